import { deployerUser } from '../../api/deployer.ts';
import { HELM_RELEASES } from '../../api/helm-release.ts';
import { type Adapter, specFields } from '../adapter.ts';
import { valueAt } from '../field-values.ts';
import { LOCAL_CLUSTER } from '../key.ts';
import { defaultReleaseName, effectiveReleaseName } from '../release-name.ts';

/** Our own kind. */
export const HELM_CRD: Adapter = {
  ...HELM_RELEASES,
  releasesOf(object) {
    const { namespace = '', name } = object.metadata;
    const release = effectiveReleaseName(object);
    const explicit = release.name !== defaultReleaseName(namespace, name);
    return [{ ...release, explicit, cluster: LOCAL_CLUSTER, target: namespace, tenant: namespace, clusterWide: true }];
  },
  inputs: specFields('releaseName'),
  keepsRelease: ({ spec }) => valueAt(spec, 'suspend') === true || valueAt(spec, 'deletionPolicy') === 'Orphan',
  writers: ({ metadata }) => [deployerUser(metadata.namespace ?? '')],
  knownBy: 'account',
  suspendPatch: { spec: { suspend: true } },
  wording: {
    nameField: 'spec.releaseName',
    onRename: 'helm-tenancy refuses it',
    toKeep: 'set spec.suspend: true or spec.deletionPolicy: Orphan',
  },
};
