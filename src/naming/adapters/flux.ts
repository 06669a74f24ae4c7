import type { KubeObject } from '../../api/object.ts';
import { type Adapter, nameAt, objectNameDefault, serviceAccountUser, specFields } from '../adapter.ts';
import { digest } from '../digest.ts';
import { textAt, valueAt } from '../field-values.ts';
import { holderId } from '../holder.ts';
import { LOCAL_CLUSTER } from '../key.ts';
import { MAX_RELEASE_NAME, type ReleaseName } from '../release-name.ts';

/** Flux helm-controller. These fields are the same in v2beta1, v2beta2 and v2. */
export const FLUX: Adapter = {
  group: 'helm.toolkit.fluxcd.io',
  kind: 'HelmRelease',
  plural: 'helmreleases',
  releasesOf(object) {
    const { namespace = '' } = object.metadata;
    const target = textAt(object, 'spec', 'targetNamespace');
    const byDefault =
      target === undefined
        ? objectNameDefault(object)
        : { name: `${target}-${object.metadata.name}`, origin: 'the default, <targetNamespace>-<name>' };
    return [
      {
        ...shortened(nameAt(object, ['spec', 'releaseName'], shortened(byDefault))),
        cluster: fluxClusterOf(object),
        target: target ?? namespace,
        storage: textAt(object, 'spec', 'storageNamespace') ?? namespace,
        tenant: namespace,
      },
    ];
  },
  inputs: specFields('releaseName', 'targetNamespace', 'storageNamespace', 'kubeConfig'),
  finalizer: 'finalizers.fluxcd.io',
  keepsRelease: ({ spec }) => valueAt(spec, 'suspend') === true,
  writers({ spec, metadata: { namespace = '' } }) {
    const impersonated = textAt(spec, 'serviceAccountName');
    const controller = serviceAccountUser('flux-system', 'helm-controller');
    return impersonated === undefined ? [controller] : [controller, serviceAccountUser(namespace, impersonated)];
  },
  knownBy: 'labels',
  suspendPatch: { spec: { suspend: true } },
  reinstalls: {
    inputs: specFields('chart.spec.chart'),
    chartOf(object) {
      const chart = valueAt(object, 'spec', 'chart', 'spec');
      // For these two sources the field is a path, which need not end in the chart's name.
      const isPath = ['GitRepository', 'Bucket'].includes(textAt(chart, 'sourceRef', 'kind') ?? '');
      return isPath ? undefined : textAt(chart, 'chart')?.split('/').at(-1);
    },
    changesChartInPlace: ({ spec }) => textAt(spec, 'upgrade', 'chartNameChangeStrategy') === 'InPlaceUpdate',
  },
  wording: {
    nameField: 'spec.releaseName',
    storageField: 'spec.storageNamespace',
    onRename: 'Flux will uninstall the old release, with any volumes its chart made, and install the new one',
    toKeep: 'set spec.suspend: true',
  },
};

/** The HelmRelease that Flux rendered an object with these labels for, under whichever account, as a holder's id. */
export function fluxOwnerIn(labels: unknown): string | undefined {
  const [namespace, name] = ['namespace', 'name'].map((label) => textAt(labels, `${FLUX.group}/${label}`));
  return namespace && name && holderId(FLUX, { namespace, name }).slice(0, 400);
}

/** Unlike our own shortening, Flux trims nothing at the cut. */
function shortened<T extends ReleaseName>(release: T): T {
  const { name, origin } = release;
  if (name.length <= MAX_RELEASE_NAME) return release;
  // By code points, because half of a surrogate pair would not read back from the API server as it was written.
  const head = Array.from(name).slice(0, 40).join('').toWellFormed();
  return { ...release, name: `${head}-${digest(name, 12)}`, origin: `${origin}, shortened by Flux` };
}

/** A reference is resolved in the object's namespace, so equal names in two namespaces are two clusters. */
export function fluxClusterOf({ spec, metadata: { namespace = '' } }: KubeObject): string {
  const secret = textAt(spec, 'kubeConfig', 'secretRef', 'name');
  if (secret !== undefined) {
    const key = textAt(spec, 'kubeConfig', 'secretRef', 'key') ?? 'value';
    return `secret:${namespace}/${secret}${key === 'value' || key === 'value.yaml' ? '' : `/${key}`}`;
  }
  const configMap = textAt(spec, 'kubeConfig', 'configMapRef', 'name');
  return configMap === undefined ? LOCAL_CLUSTER : `configmap:${namespace}/${configMap}`;
}
