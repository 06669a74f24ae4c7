/** The names of the objects that an installation consists of. The manifests' RBAC is limited to them. */
export const WEBHOOK_CONFIGURATION_NAME = 'helm-tenancy';
export const GOVERNED_CONFIGURATION_NAME = 'helm-tenancy-governed';
export const LEASE_NAME = 'helm-tenancy-reconciler';
export const SYNC_RECORD_NAME = 'helm-tenancy-sync';
