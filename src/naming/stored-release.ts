import { holderId } from './holder.ts';

/** A release by its name and a namespace, as Helm itself knows it. */
export interface StoredRelease {
  namespace: string;
  name: string;
}

/** Stands where a holder's id does. No API server serves this kind. */
export function storedReleaseId({ namespace, name }: StoredRelease): string {
  return holderId(
    { group: 'helm.sh', kind: 'Release' },
    { namespace: namespace.slice(0, 63), name: name.slice(0, 253) },
  );
}

export function sameRelease(a: StoredRelease | undefined, b: StoredRelease): boolean {
  return a?.namespace === b.namespace && a.name === b.name;
}
