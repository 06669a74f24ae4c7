import { type Adapter, LEAVES_OLD_RELEASE, specFields } from '../adapter.ts';
import { textAt } from '../field-values.ts';

/** Cluster API's Helm add-on provider makes one of these for each cluster that a HelmChartProxy selects. */
export const CLUSTER_API: Adapter = {
  group: 'addons.cluster.x-k8s.io',
  kind: 'HelmReleaseProxy',
  plural: 'helmreleaseproxies',
  releasesOf({ spec, metadata: { namespace = '' } }) {
    const name = textAt(spec, 'releaseName');
    // The controller generates one and writes it into the spec, and that update claims it.
    if (name === undefined) return [];
    const target = textAt(spec, 'namespace') ?? 'default';
    const home = textAt(spec, 'clusterRef', 'namespace') ?? namespace;
    // Cluster API keeps a cluster's kubeconfig in this Secret, so Flux objects that use it are compared too.
    const cluster = `secret:${home}/${textAt(spec, 'clusterRef', 'name') ?? ''}-kubeconfig`;
    return [
      { name, origin: 'from spec.releaseName', explicit: true, cluster, target, storage: target, tenant: namespace },
    ];
  },
  inputs: specFields('releaseName', 'namespace', 'clusterRef'),
  keepsRelease: ({ spec }) => textAt(spec, 'reconcileStrategy') === 'InstallOnce',
  writers: () => [],
  // No `toKeep`, because the strategy is immutable.
  wording: { nameField: 'spec.releaseName', onRename: `Cluster API ${LEAVES_OLD_RELEASE}` },
};
