import { join } from 'node:path';

export const ROOT = join(import.meta.dirname, '..', '..');
export const PROGRAM = join(ROOT, 'dist/cli/main.js');
export const HELM = { 3: join(ROOT, '.tools/helm3/bin/helm'), 4: join(ROOT, '.tools/helm4/bin/helm') };
/** helmfile, and OpenTofu with Terraform's provider for Helm. */
export const HELM_USERS = join(ROOT, '.tools/helm-users');

export function clusterTool(name: 'etcd' | 'kube-apiserver' | 'kube-controller-manager' | 'kubectl'): string {
  return join(ROOT, '.tools/cluster/bin', name);
}

/** All that the lab's programs inherit. The last two only save processor time, and `make test` sets them. */
export const INHERITED = Object.fromEntries(
  ['PATH', 'GOGC', 'NODE_COMPILE_CACHE'].map((name) => [name, process.env[name]]),
);
