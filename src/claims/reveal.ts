import { NAMESPACES } from '../api/built-in.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Policy } from '../policy/policy.ts';
import { shareTenant } from '../policy/tenant.ts';

/** Whether a message for the namespace `viewer` may name a holder in the namespace `home`. In doubt, it may not. */
export async function mayNameHolder(
  { kube, policy, signal }: { kube: KubeClient; policy: Policy; signal: AbortSignal },
  viewer: string | undefined,
  home: string,
): Promise<boolean> {
  const { names, tenantLabel } = policy;
  if (names.revealHolders || home === (viewer ?? '')) return true;
  if (tenantLabel === undefined || viewer === undefined) return false;
  const read = (name: string) => kube.getMetadata(NAMESPACES, { name }, signal).catch(() => undefined);
  return shareTenant(await Promise.all([viewer, home].map(read)), policy);
}
