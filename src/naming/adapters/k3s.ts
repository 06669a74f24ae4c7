import type { KubeObject } from '../../api/object.ts';
import { type Adapter, LEAVES_OLD_RELEASE, serviceAccountUser, specFields } from '../adapter.ts';
import { textAt, valueAt } from '../field-values.ts';
import { offersHandOver } from '../hand-over.ts';
import { LOCAL_CLUSTER } from '../key.ts';

const UNMANAGED_ANNOTATION = 'helmcharts.helm.cattle.io/unmanaged';
const UNMANAGED = ['metadata', 'annotations', UNMANAGED_ANNOTATION];

/** The HelmChart of k3s and RKE2. */
export const K3S: Adapter = {
  group: 'helm.cattle.io',
  kind: 'HelmChart',
  plural: 'helmcharts',
  releasesOf(object) {
    // Being ignored is how one of these keeps its release, and its name must stay held until the successor has it.
    if (isIgnored(object) && !offersHandOver(object)) return [];
    const { namespace = '', name } = object.metadata;
    const target = textAt(object, 'spec', 'targetNamespace') ?? namespace;
    const origin = "the object's name";
    return [{ name, origin, explicit: false, cluster: LOCAL_CLUSTER, target, storage: target, tenant: namespace }];
  },
  inputs: [...specFields('targetNamespace', 'chart', 'chartContent'), UNMANAGED],
  // These bring up the network that the webhook needs.
  urgentWhen: 'object.?spec.?bootstrap.orValue(false) == true',
  finalizer: 'wrangler.cattle.io/on-helm-chart-remove',
  keepsRelease: isIgnored,
  writers: ({ metadata: { namespace = '', name } }) => [serviceAccountUser(namespace, `helm-${name}`)],
  knownBy: 'account',
  suspendPatch: { metadata: { annotations: { [UNMANAGED_ANNOTATION]: 'true' } } },
  wording: {
    nameField: 'metadata.name',
    onRename: `k3s ${LEAVES_OLD_RELEASE}`,
    toKeep: `add the annotation ${UNMANAGED_ANNOTATION}`,
  },
};

function isIgnored(object: KubeObject): boolean {
  const chart = textAt(object, 'spec', 'chart') ?? textAt(object, 'spec', 'chartContent');
  return chart === undefined || valueAt(object, ...UNMANAGED) !== undefined;
}
