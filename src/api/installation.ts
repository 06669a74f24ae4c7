/** The names of the objects that an installation consists of. The manifests' RBAC is limited to them. */
export const WEBHOOK_CONFIGURATION_NAME = 'helm-tenancy';
export const GOVERNED_CONFIGURATION_NAME = 'helm-tenancy-governed';
export const LEASE_NAME = 'helm-tenancy-reconciler';
export const SYNC_RECORD_NAME = 'helm-tenancy-sync';
export const ADMISSION_POLICY_NAMES = ['helm-tenancy-protected-objects', 'helm-tenancy-protected-releases'];
export const ADMISSION_BINDING_NAMES = [...ADMISSION_POLICY_NAMES, 'helm-tenancy-protected-records'];
export const MAX_REPLICAS = 16;

/** A reconciler's seat is a number below MAX_REPLICAS. */
export function fenceSecretName(seat: number): string {
  return `helm-tenancy-fence-${seat}`;
}
