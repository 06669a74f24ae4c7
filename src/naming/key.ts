import { digest } from './digest.ts';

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

/** The name of the key's ReleaseClaim. The hash identifies it; the prefix is for people. Stored, so never change it. */
export function claimNameOf({ cluster, scope, releaseName }: Key): string {
  const readable = releaseName
    .slice(0, 53)
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['release'];
  return `${readable.join('-')}.${digest(JSON.stringify([cluster, scope, releaseName]), 32)}`;
}
