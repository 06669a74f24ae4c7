import { namespaceName } from '../api/fields.ts';
import { HELM_RELEASES, type ObjectRef } from '../api/helm-release.ts';
import { isRecord, type KubeObject, type Resource } from '../api/object.ts';
import type { Mode } from '../api/tenancy-policy.ts';
import type { Adapter, Release } from './adapter.ts';
import { shorten } from './digest.ts';
import { valueAt } from './field-values.ts';
import { CLUSTER_WIDE, distinctKeys, type Key, sameKey } from './key.ts';

export type GroupKind = Pick<Resource, 'group' | 'kind'>;

/** A kind whose objects hold release names: its adapter, with the policy's settings applied. */
export interface GovernedKind extends Adapter {
  /** Names the kind in the first-sync record. It changes whenever an object would get other keys. */
  id: string;
  /** The mode that the policy gives this kind by name. */
  mode?: Mode;
  /** As the policy sets it. */
  clusterWideNames?: boolean;
}

/** Longer text names no release or cluster, and would only bloat a claim. */
const MAX_KEY_PART = 1024;

export function typeOf({ group, kind }: GroupKind): string {
  return group === '' ? kind : `${group}/${kind}`;
}

export function sameType(a: GroupKind, b: GroupKind): boolean {
  return a.group === b.group && a.kind === b.kind;
}

export function isOurKind(type: GroupKind): boolean {
  return sameType(type, HELM_RELEASES);
}

export function namespacesOf({ target, storage = target }: Release): string[] {
  return storage === target ? [target] : [storage, target];
}

/** Whether the key is that of the namespace which has the release's records and none of its resources. */
export function isStorageKey({ storage, target }: Release, { scope }: Key): boolean {
  return scope === storage && storage !== target;
}

/** How to make an object keep its release when it is deleted. Undefined if nothing does. */
export function keepingAdvice({ wording: { toKeep, deleteCaution } }: Adapter): string | undefined {
  return toKeep && deleteCaution ? `${toKeep}. ${deleteCaution}` : toKeep;
}

export function isSuspended({ suspendPatch }: Adapter, object: KubeObject): boolean {
  const has = (value: unknown, patch: unknown): boolean =>
    isRecord(patch) ? Object.keys(patch).every((key) => has(valueAt(value, key), patch[key])) : value === patch;
  return suspendPatch !== undefined && has(object, suspendPatch);
}

export function refTo({ kind }: Adapter, { apiVersion, metadata: { namespace, name } }: KubeObject): ObjectRef {
  return { apiVersion, kind, namespace, name };
}

/** The releases that an edit renames, moves or drops. */
export function releasesLeft(kind: Adapter, before: KubeObject, after: KubeObject): Release[] {
  const place = ({ cluster, target, name }: Release): string => JSON.stringify([cluster, target, name]);
  const kept = new Map(kind.releasesOf(after).map((release) => [place(release), release]));
  return kind.releasesOf(before).filter((old) => {
    const now = kept.get(place(old));
    // Records that move between Tiller and Helm 3 are a migration of the same release.
    return now === undefined || (!old.tiller && !now.tiller && old.storage !== now.storage);
  });
}

/** Tenants write these, and one that said `*` would otherwise take the cluster-wide key. */
export function isUsableNamespace(namespace: string): boolean {
  return namespace === '' || namespaceName.safeParse(namespace).success;
}

export function keysOfRelease(release: Release): Key[] {
  const { clusterWide } = release;
  // A key must read back from the API server as it was written, and Go replaces half a surrogate pair.
  const cluster = shorten(release.cluster.toWellFormed(), MAX_KEY_PART, 32);
  const releaseName = shorten(release.name.toWellFormed(), MAX_KEY_PART, 32);
  const scopes = [...(clusterWide ? [CLUSTER_WIDE] : []), ...namespacesOf(release).filter(isUsableNamespace)];
  return scopes.map((scope) => ({ cluster, scope, releaseName }));
}

/** Every key on which this object can collide with another. */
export function keysOf(kind: Adapter, object: KubeObject): Key[] {
  return distinctKeys(kind.releasesOf(object).flatMap(keysOfRelease));
}

/** The keys worth a claim. Until another governed kind is installed, our cluster-wide key says it all. */
export function keysToClaim(kind: Adapter, object: KubeObject, othersInstalled: boolean): Key[] {
  const keys = keysOf(kind, object);
  const clusterWide = keys.filter(({ scope }) => scope === CLUSTER_WIDE);
  return isOurKind(kind) && !othersInstalled && clusterWide.length > 0 ? clusterWide : keys;
}

/** The namespace that the object's release of this key is installed into. Undefined if it does not say. */
export function targetOf(kind: Adapter, object: KubeObject, key: Key): string | undefined {
  return kind.releasesOf(object).find((it) => keysOfRelease(it).some((own) => sameKey(own, key)))?.target || undefined;
}
