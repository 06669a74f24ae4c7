import { digest } from './digest.ts';
import { quote } from './quote.ts';

export const LOCAL_CLUSTER = 'local';
/** No namespace can have this name. */
export const CLUSTER_WIDE = '*';

/** What can have only one owner. */
export interface Key {
  cluster: string;
  /** A namespace, or CLUSTER_WIDE. */
  scope: string;
  releaseName: string;
}

export function distinctKeys(keys: Key[]): Key[] {
  return [...new Map(keys.map((key) => [keyId(key), key])).values()];
}

/** Equal exactly for equal keys. */
export function keyId({ cluster, scope, releaseName }: Key): string {
  return JSON.stringify([cluster, scope, releaseName]);
}

export function sameKey(a: Key, b: Key): boolean {
  return a.cluster === b.cluster && a.scope === b.scope && a.releaseName === b.releaseName;
}

/** Where a key applies, worded to follow a release name in a message. */
export function describeScope({ cluster, scope }: Key): string {
  const namespace = scope === CLUSTER_WIDE || scope === '' ? '' : ` in namespace ${scope}`;
  return cluster === LOCAL_CLUSTER ? namespace : `${namespace} on cluster ${quote(cluster)}`;
}

/** The name of the key's ReleaseClaim. The hash identifies it; the prefix is for people. Stored, so never change it. */
export function claimNameOf({ cluster, scope, releaseName }: Key): string {
  const readable = releaseName
    .slice(0, 53)
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['release'];
  return `${readable.join('-')}.${digest(JSON.stringify([cluster, scope, releaseName]), 32)}`;
}
