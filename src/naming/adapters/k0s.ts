import { type Adapter, nameAt, objectNameDefault, specFields } from '../adapter.ts';
import { textAt } from '../field-values.ts';
import { LOCAL_CLUSTER } from '../key.ts';

const WATCHED_NAMESPACE = 'kube-system';

/** The Chart of k0s. Once it has installed a release it goes by the status, and editing the spec moves nothing. */
export const K0S: Adapter = {
  group: 'helm.k0sproject.io',
  kind: 'Chart',
  plural: 'charts',
  releasesOf(object) {
    if (object.metadata.namespace !== WATCHED_NAMESPACE) return [];
    const wanted = nameAt(object, ['spec', 'releaseName'], objectNameDefault(object));
    const installed = textAt(object, 'status', 'releaseName');
    const target =
      (installed && textAt(object, 'status', 'namespace')) ?? textAt(object, 'spec', 'namespace') ?? 'default';
    return [
      {
        ...wanted,
        ...(installed && installed !== wanted.name && { name: installed, origin: 'from status.releaseName' }),
        cluster: LOCAL_CLUSTER,
        target,
        storage: target,
        tenant: WATCHED_NAMESPACE,
      },
    ];
  },
  inputs: specFields('releaseName', 'namespace'),
  // A cluster's network is often one of these, and nothing in the object says so.
  urgentWhen: `object.metadata.name.startsWith('k0s-addon-chart-')`,
  keepsRelease: () => false,
  // k0s runs Helm with the admin kubeconfig that it made for itself.
  writers: () => ['kubernetes-admin'],
  wording: { nameField: 'spec.releaseName', onRename: 'k0s will keep the release that it has already installed' },
};
