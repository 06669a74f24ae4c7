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

export function describeHolder(id: string): string {
  const { kind, namespace, name } = parseHolder(id);
  return namespace === '' ? `${kind} ${name}` : `${kind} ${namespace}/${name}`;
}
