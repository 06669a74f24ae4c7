import type { Resource } from './object.ts';

function v1(group: string, kind: string, scope: 'namespaced' | 'cluster'): Resource {
  const plural = `${kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie')}s`;
  return { group, version: 'v1', kind, plural, namespaced: scope === 'namespaced' };
}

export const CONFIG_MAPS = v1('', 'ConfigMap', 'namespaced');
export const EVENTS = v1('', 'Event', 'namespaced');
export const NAMESPACES = v1('', 'Namespace', 'cluster');
export const PODS = v1('', 'Pod', 'namespaced');
export const SECRETS = v1('', 'Secret', 'namespaced');
export const SERVICE_ACCOUNTS = v1('', 'ServiceAccount', 'namespaced');
export const VOLUME_CLAIMS = v1('', 'PersistentVolumeClaim', 'namespaced');
export const VOLUMES = v1('', 'PersistentVolume', 'cluster');
export const SERVICES = v1('', 'Service', 'namespaced');
export const DEPLOYMENTS = v1('apps', 'Deployment', 'namespaced');
export const DAEMON_SETS = v1('apps', 'DaemonSet', 'namespaced');
export const CRON_JOBS = v1('batch', 'CronJob', 'namespaced');
export const STATEFUL_SETS = v1('apps', 'StatefulSet', 'namespaced');
export const AUTOSCALERS = v1('autoscaling', 'HorizontalPodAutoscaler', 'namespaced');
export const STORAGE_CLASSES = v1('storage.k8s.io', 'StorageClass', 'cluster');
export const CRDS = v1('apiextensions.k8s.io', 'CustomResourceDefinition', 'cluster');
export const LEASES = v1('coordination.k8s.io', 'Lease', 'namespaced');
export const ROLES = v1('rbac.authorization.k8s.io', 'Role', 'namespaced');
export const CLUSTER_ROLES = v1('rbac.authorization.k8s.io', 'ClusterRole', 'cluster');
export const CLUSTER_ROLE_BINDINGS = v1('rbac.authorization.k8s.io', 'ClusterRoleBinding', 'cluster');
export const ROLE_BINDINGS = v1('rbac.authorization.k8s.io', 'RoleBinding', 'namespaced');
export const ACCESS_REVIEWS = v1('authorization.k8s.io', 'SubjectAccessReview', 'cluster');
export const SELF_ACCESS_REVIEWS = v1('authorization.k8s.io', 'SelfSubjectAccessReview', 'cluster');
export const SELF_SUBJECT_REVIEWS = v1('authentication.k8s.io', 'SelfSubjectReview', 'cluster');
export const MUTATING_WEBHOOKS = v1('admissionregistration.k8s.io', 'MutatingWebhookConfiguration', 'cluster');
export const VALIDATING_WEBHOOKS = v1('admissionregistration.k8s.io', 'ValidatingWebhookConfiguration', 'cluster');
export const ADMISSION_POLICIES = v1('admissionregistration.k8s.io', 'ValidatingAdmissionPolicy', 'cluster');
export const ADMISSION_POLICY_BINDINGS = v1(
  'admissionregistration.k8s.io',
  'ValidatingAdmissionPolicyBinding',
  'cluster',
);
