import type { KubeObject } from '../../api/object.ts';
import {
  type Adapter,
  LEAVES_OLD_RELEASE,
  nameAt,
  objectNameDefault,
  serviceAccountUser,
  specFields,
} from '../adapter.ts';
import { listAt, textAt, valueAt } from '../field-values.ts';
import { offersHandOver } from '../hand-over.ts';

const EXTERNAL_NAME = ['metadata', 'annotations', 'crossplane.io/external-name'];
const NAME_FIELD = 'the annotation crossplane.io/external-name';

function crossplane(group: string, clusterOf: (config: string, object: KubeObject) => string): Adapter {
  return {
    group,
    kind: 'Release',
    plural: 'releases',
    releasesOf(object) {
      const writes = ['Create', 'Update', 'Delete'].some((action) => may(object, action));
      if (!writes && !offersHandOver(object)) return [];
      const { namespace } = object.metadata;
      const target = textAt(object, 'spec', 'forProvider', 'namespace') ?? namespace ?? '';
      return [
        {
          ...nameAt(object, EXTERNAL_NAME, objectNameDefault(object), NAME_FIELD),
          cluster: clusterOf(textAt(object, 'spec', 'providerConfigRef', 'name') ?? 'default', object),
          target,
          storage: target,
          tenant: namespace ?? target,
        },
      ];
    },
    inputs: [...specFields('forProvider.namespace', 'providerConfigRef', 'managementPolicies'), EXTERNAL_NAME],
    finalizer: 'finalizer.managedresource.crossplane.io',
    keepsRelease(object) {
      const policies = listAt(object, 'spec', 'managementPolicies');
      // A list that spells out Delete overrides deletionPolicy.
      if (policies.includes('Delete')) return false;
      return !may(object, 'Delete') || textAt(object, 'spec', 'deletionPolicy') === 'Orphan';
    },
    writers: () => [serviceAccountUser('crossplane-system', '*provider-helm*')],
    suspendPatch: { metadata: { annotations: { 'crossplane.io/paused': 'true' } } },
    keepPatch: { spec: { managementPolicies: ['Observe', 'Create', 'Update', 'LateInitialize'] } },
    wording: {
      nameField: NAME_FIELD,
      onRename: `Crossplane ${LEAVES_OLD_RELEASE}`,
      toKeep: 'list spec.managementPolicies without Delete',
    },
  };
}

function may({ spec }: KubeObject, action: string): boolean {
  const policies = valueAt(spec, 'managementPolicies');
  // An empty list pauses the object, which has not given its release up.
  if (Array.isArray(policies) && policies.length === 0) return action !== 'Delete';
  return !Array.isArray(policies) || policies.includes('*') || policies.includes(action);
}

export const CROSSPLANE_CLUSTER = crossplane('helm.crossplane.io', (config) => `providerconfig:${config}`);

export const CROSSPLANE_NAMESPACED = crossplane('helm.m.crossplane.io', (config, { spec, metadata }) =>
  textAt(spec, 'providerConfigRef', 'kind') === 'ProviderConfig'
    ? `providerconfig:${metadata.namespace ?? ''}/${config}`
    : `clusterproviderconfig:${config}`,
);
