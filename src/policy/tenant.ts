import type { KubeObject, ObjectMeta } from '../api/object.ts';
import type { Policy } from './policy.ts';

const MAX_LABELS = 64;

/** The name of the tenant that a namespace belongs to. One without the policy's label is a tenant by itself. */
export function tenantOf({ name, labels }: ObjectMeta, { tenantLabel }: Pick<Policy, 'tenantLabel'>): string {
  return (tenantLabel !== undefined && labels?.[tenantLabel]) || name;
}

/** Whether both carry one tenant's label. A namespace's name is no proof, since its creator may have chosen it. */
export function shareTenant(
  namespaces: (ObjectMeta | undefined)[],
  { tenantLabel }: Pick<Policy, 'tenantLabel'>,
): boolean {
  const [ours, theirs] = namespaces.map((it) => tenantLabel && it?.labels?.[tenantLabel]);
  return Boolean(ours) && ours === theirs;
}

/** A namespace in a fixed number of bytes. Labels beside the tenant's are kept for a policy that names another one later. */
export function slimNamespace(
  { metadata, ...type }: KubeObject,
  { tenantLabel }: Pick<Policy, 'tenantLabel'>,
): KubeObject {
  const { name, uid, resourceVersion, deletionTimestamp } = metadata;
  const labels = Object.entries(metadata.labels ?? {}).filter(([key], at) => at < MAX_LABELS || key === tenantLabel);
  return { ...type, metadata: { name, uid, resourceVersion, deletionTimestamp, labels: Object.fromEntries(labels) } };
}
