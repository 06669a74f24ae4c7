import { type Adapter, LEAVES_OLD_RELEASE, nameAt, serviceAccountUser, specFields } from '../adapter.ts';
import { textAt } from '../field-values.ts';
import { LOCAL_CLUSTER } from '../key.ts';

/** Flux helm-operator. An object need not say which Helm it uses: the operator's flags do, and v2 is their default. */
export function helmOperator(defaultHelmVersion: 'v2' | 'v3' = 'v2'): Adapter {
  return {
    group: 'helm.fluxcd.io',
    kind: 'HelmRelease',
    plural: 'helmreleases',
    releasesOf(object) {
      const { namespace = '', name } = object.metadata;
      const target = textAt(object, 'spec', 'targetNamespace') ?? namespace;
      const byDefault =
        target === namespace
          ? { name: `${namespace}-${name}`, origin: 'the default, <namespace>-<name>' }
          : { name: `${namespace}-${target}-${name}`, origin: 'the default, <namespace>-<targetNamespace>-<name>' };
      const tiller = (textAt(object, 'spec', 'helmVersion') ?? defaultHelmVersion) === 'v2';
      return [
        {
          ...nameAt(object, ['spec', 'releaseName'], byDefault),
          ...(tiller ? { tiller, clusterWide: true } : { storage: target }),
          cluster: LOCAL_CLUSTER,
          target,
          tenant: namespace,
        },
      ];
    },
    inputs: specFields('releaseName', 'targetNamespace', 'helmVersion'),
    keepsRelease: () => false,
    writers: () => [serviceAccountUser('flux', 'helm-operator')],
    wording: { nameField: 'spec.releaseName', onRename: `helm-operator ${LEAVES_OLD_RELEASE}` },
  };
}
