import type { KubeObject } from '../api/object.ts';
import { RELEASE_SUMMARIES, type ReleaseSummary, type Summary } from '../api/release-summary.ts';
import type { KubeClient } from '../kube/client.ts';
import { describeRef, refId } from '../manifest/refs.ts';
import { digest } from '../naming/digest.ts';
import { printable } from '../naming/quote.ts';
import { newestOf } from '../records/summary.ts';
import { MAX_RESULTS, type SharedObject } from './findings.ts';

// Which releases list the same object, by the summaries that the webhook keeps of everyone's records.

/** A summary as it is cached: 8 bytes for each of its objects, of which it has at most 500. */
export interface Listed extends KubeObject {
  metadata: KubeObject['metadata'] & { namespace: string };
  isOwned: boolean;
  /** The hashes of its objects. The first `nearby` are in its own namespace or in none. */
  objects: Float64Array;
  nearby: number;
}

/** One chart that is installed twice can share all of its objects, and the first few tell the story. */
const MAX_SHARED = 5;

const hashOf = (id: string): number => Number.parseInt(digest(id, 13), 16);

export function slimSummary({ apiVersion, kind, metadata, spec }: KubeObject): Listed {
  const { namespace = '', name, resourceVersion, creationTimestamp } = metadata;
  const refs = newestOf(spec as Summary)?.objects ?? [];
  const nearby = new Set(refs.filter((it) => (it.namespace ?? namespace) === namespace).map(refId));
  const objects = Float64Array.from(nearby.union(new Set(refs.map(refId))), hashOf);
  const facts = { isOwned: (spec as Summary).owner !== undefined, objects, nearby: nearby.size };
  return { apiVersion, kind, metadata: { namespace, name, resourceVersion, creationTimestamp }, ...facts };
}

/**
 * Each `object` is still a hash. Anyone can write a record, and must not learn from it what exists in another
 * namespace, so an object there is reported only for the releases of that namespace.
 */
export function sharedAmong(releases: Listed[]): SharedObject[] {
  const all = Float64Array.from(releases.flatMap(({ objects }) => [...objects])).sort();
  const listers = new Map(
    all
      .filter((hash, at) => hash === all[at + 1])
      .values()
      .map((it) => [it, [] as Listed[]]),
  );
  if (listers.size === 0) return [];
  const idOf = ({ metadata }: Listed): string => `${metadata.namespace}/${metadata.name}`;
  const sorted = releases.toSorted((a, b) => (idOf(a) < idOf(b) ? -1 : 1));
  for (const release of sorted) for (const hash of release.objects) listers.get(hash)?.push(release);
  return sorted.flatMap((release) => {
    const shared = [...release.objects.slice(0, release.nearby)].flatMap((hash) => {
      const other = listers.get(hash)?.find((it) => it !== release)?.metadata;
      return other ? { release: release.metadata, object: String(hash), other } : [];
    });
    return shared.slice(0, MAX_SHARED);
  });
}

/** Puts each object's name in the place of its hash, with one call for each release that a report has room for. */
export async function named(shared: SharedObject[], kube: KubeClient, signal: AbortSignal): Promise<SharedObject[]> {
  const names = new Map<string, string>();
  for (const release of new Set(shared.slice(0, MAX_RESULTS).map((it) => it.release))) {
    const summary = await kube.get<ReleaseSummary>(RELEASE_SUMMARIES, release, signal);
    for (const ref of newestOf(summary?.spec)?.objects ?? []) names.set(String(hashOf(refId(ref))), describeRef(ref));
  }
  return shared.map((it) => ({ ...it, object: printable(names.get(it.object) ?? 'an object') }));
}
