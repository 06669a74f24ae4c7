import type { ObjectRef } from '../api/helm-release.ts';
import type { KubeObject, Resource } from '../api/object.ts';
import { digest } from '../naming/digest.ts';
import { listOf } from '../naming/quote.ts';
import { whyTypeHoldsData } from './data.ts';
import { groupKindOf } from './kinds.ts';

export type Named = { ref: ObjectRef };

/** An object of a chart. `source` is the template that it came from. */
export interface Rendered {
  object: KubeObject;
  source?: string;
}

/** A rendered object, and where it goes. */
export interface Located extends Named, Rendered {
  /** Undefined when the cluster does not serve its kind. */
  resource: Resource | undefined;
}

export function refOf({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): ObjectRef {
  return { apiVersion, kind, namespace, name };
}

/** The same for every version of a kind. */
export function refId(ref: ObjectRef): string {
  return `${groupKindOf(ref)}/${ref.namespace ?? ''}/${ref.name}`;
}

/** Stands for an object in the main process, which keeps no text whose length a tenant chooses. */
export function objectKey(ref: ObjectRef): string {
  return digest(refId(ref), 16);
}

/** Later entries win. */
export function distinctRefs<T extends ObjectRef>(refs: T[]): T[] {
  return [...new Map(refs.map((ref) => [refId(ref), ref])).values()];
}

export function describeRef({ kind, namespace, name }: ObjectRef): string {
  return `${kind} ${namespace === undefined ? '' : `${namespace}/`}${name}`.slice(0, 200);
}

export function describeAll(objects: Named[], most = 5): string {
  return listOf(refsOf(objects).map(describeRef), most);
}

export function refsOf(objects: Named[]): ObjectRef[] {
  return objects.map(({ ref }) => ref);
}

export function without<T extends Named>(objects: T[], others: Named[]): T[] {
  const ids = new Set(refsOf(others).map(refId));
  return objects.filter(({ ref }) => !ids.has(refId(ref)));
}

export function among<T extends Named>(objects: T[], others: Named[]): T[] {
  return without(objects, without(objects, others));
}

/** The named objects that are not in `namespace`, which no deletion of that namespace would take along. */
export function placedOutside(namespace: string, located: Located[]): ObjectRef[] {
  return refsOf(located).filter((ref) => ref.namespace !== namespace && ref.name !== '');
}

/** `advice` is to remove `objects`, and is left out if that could lose data. */
export function unlessData(objects: Named[], advice: string): string {
  return objects.some(({ ref }) => whyTypeHoldsData(ref, { isDataType: () => false })) ? '' : advice;
}

/** Whether a stored object names an API version that is no longer served. Neither engine can read such a record. */
export function isRetired({ object, ref, resource }: Located): boolean {
  return resource === undefined || ref.apiVersion !== object.apiVersion;
}
