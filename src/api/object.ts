export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
}

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
}

export function hasOwner({ ownerReferences = [] }: ObjectMeta, owner: OwnerReference | null): boolean {
  return ownerReferences.some(({ uid }) => uid === owner?.uid);
}

/** Any Kubernetes object, as plain JSON. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  [field: string]: unknown;
}

/** The two fields by which an object says what it is. */
export type TypeMeta = Pick<KubeObject, 'apiVersion' | 'kind'>;

/** Where a kind is served. The core group is the empty string. */
export interface Resource {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

/** A kind of helm-tenancy's own API group. */
export function ownResource(kind: string, plural: string, scope: 'namespaced' | 'cluster'): Resource {
  return { group: 'helm-tenancy.dev', version: 'v1alpha1', kind, plural, namespaced: scope === 'namespaced' };
}

export function apiVersionOf({ group, version }: Pick<Resource, 'group' | 'version'>): string {
  return group === '' ? version : `${group}/${version}`;
}

export function typeMetaOf(type: Pick<Resource, 'group' | 'version' | 'kind'>): TypeMeta {
  return { apiVersion: apiVersionOf(type), kind: type.kind };
}

export function splitApiVersion(apiVersion: string): Pick<Resource, 'group' | 'version'> {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

export function splitTypeMeta({ apiVersion, kind }: TypeMeta): Pick<Resource, 'group' | 'version' | 'kind'> {
  return { ...splitApiVersion(apiVersion), kind };
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function wasCreatedSince(time: number, { creationTimestamp = '' }: ObjectMeta): boolean {
  // Creation times are cut to the second.
  return Date.parse(creationTimestamp) + 1000 > time;
}
