import { HELM_RELEASES } from '../api/helm-release.ts';
import type { ObjectMeta, Resource } from '../api/object.ts';

/** An object by name. It outlives the uid, so a restored or recreated object keeps what it held. */
export interface Holder {
  group: string;
  kind: string;
  /** Empty for a cluster-scoped object. */
  namespace: string;
  name: string;
}

/** The form stored in claims: group/kind/namespace/name. No part can contain a slash. */
export function holderId({ group, kind }: Pick<Resource, 'group' | 'kind'>, { namespace, name }: ObjectMeta): string {
  return `${group}/${kind}/${namespace ?? ''}/${name}`;
}

export function parseHolder(id: string): Holder {
  const [group = '', kind = '', namespace = '', name = ''] = id.split('/');
  return { group, kind, namespace, name };
}

/** Three projects call their kind HelmRelease, so any but ours comes with its group. */
export function describeHolder(id: string): string {
  const { group, kind, namespace, name } = parseHolder(id);
  const object = namespace === '' ? `${kind} ${name}` : `${kind} ${namespace}/${name}`;
  return group === HELM_RELEASES.group || group === '' ? object : `${object} (${group})`;
}

/** As `describeHolder`, for a tenant of `viewer` whom the policy may not allow to learn of other namespaces. */
export function describeHolderTo(viewer: string | undefined, id: string, reveal: boolean): string {
  return reveal || parseHolder(id).namespace === (viewer ?? '')
    ? describeHolder(id)
    : 'an object outside this namespace';
}
