import { NAMESPACES } from '../api/built-in.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Policy } from '../policy/policy.ts';

/** Whether a message for the namespace `viewer` may name a holder in the namespace `home`. In doubt, it may not. */
export async function mayNameHolder(
  { kube, policy, signal }: { kube: KubeClient; policy: Policy; signal: AbortSignal },
  viewer: string | undefined,
  home: string,
): Promise<boolean> {
  const { names, tenantLabel } = policy;
  if (names.revealHolders || home === (viewer ?? '')) return true;
  if (tenantLabel === undefined || viewer === undefined) return false;
  const tenantOf = async (name: string): Promise<string | undefined> =>
    (await kube.getMetadata(NAMESPACES, { name }, signal).catch(() => undefined))?.labels?.[tenantLabel];
  const [ours, theirs] = await Promise.all([viewer, home].map(tenantOf));
  return Boolean(ours) && ours === theirs;
}
