import { FINALIZER, HELM_RELEASES } from '../../src/api/helm-release.ts';
import { RELEASE_CLAIMS } from '../../src/api/release-claim.ts';
import { claimNameOf } from '../../src/naming/key.ts';
import type { Cluster } from '../lab/cluster.ts';
import { soon } from '../lab/tenant.ts';

export function release(namespace: string, name: string, spec: object = {}) {
  const values = 'replicaCount: 2\nimage:\n  tag: "1.27"\nresources:\n  requests: {cpu: 100m, memory: 128Mi}\n';
  return {
    apiVersion: 'helm.bitnami.com/v1',
    kind: 'HelmRelease',
    metadata: { namespace, name },
    spec: { chartName: 'hello', version: '1.0.0', values, ...spec },
  };
}

/** As the mutating webhook leaves it. */
export function defaulted(namespace: string, name: string, spec: object = {}) {
  const object = release(namespace, name, { releaseName: `${namespace}-${name}`, ...spec });
  return { ...object, metadata: { ...object.metadata, finalizers: [FINALIZER] } };
}

export function storeRelease(cluster: Cluster, object: ReturnType<typeof release>): Promise<unknown> {
  return cluster.admin.create(HELM_RELEASES, object, soon());
}

export function storeClaim(cluster: Cluster, namespace: string, name: string): Promise<unknown> {
  const key = { cluster: 'local', scope: '*', releaseName: `${namespace}-${name}` };
  const spec = { ...key, holder: `helm.bitnami.com/HelmRelease/${namespace}/${name}` };
  return cluster.admin.create(RELEASE_CLAIMS, { metadata: { name: claimNameOf(key) }, spec }, soon());
}
