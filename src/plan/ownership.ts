import { type KubeObject, wasCreatedSince } from '../api/object.ts';
import { isHook, type Manifest, objectsOf } from '../manifest/hooks.ts';
import { isOffered, type Owner, ownershipOf } from '../manifest/ownership.ts';
import { refId, refOf } from '../manifest/refs.ts';
import { markIn } from '../naming/owner-mark.ts';
import type { Stored } from './revision.ts';
import type { Snapshot } from './snapshot.ts';

/**
 * Whether a release may overwrite or delete a live object.
 *
 * | The object                                                            | Standing  | Overwrite | Delete |
 * |-----------------------------------------------------------------------|-----------|-----------|--------|
 * | Has the release's marks                                               | `ours`    | yes       | yes    |
 * | Names the release in `hand-over-to`                                   | `offered` | yes       | no     |
 * | Is a leftover hook of a release that no longer exists                 | `ours`    | yes       | yes    |
 * | Has no marks, is in the release's namespace, and a revision made it   | `ours`    | yes       | yes    |
 * | Is a hook with no marks elsewhere, and a revision made it with none   | `ours`    | yes       | yes    |
 * | Is anything else                                                      | `foreign` | no        | no     |
 */
export type Standing = 'ours' | 'offered' | 'foreign';

export type StandingOf = (live: KubeObject) => Standing;

type Listing = Manifest & Pick<Stored, 'revision' | 'deployedAt'>;

export function standings({
  owner,
  earlier,
  abandonedHooks,
}: { owner: Owner; earlier: Listing[] } & Partial<Pick<Snapshot, 'abandonedHooks'>>): StandingOf {
  const listedBy = Map.groupBy(
    earlier.flatMap((stored) => stored.objects.map(({ ref }) => ({ id: refId(ref), stored }))),
    ({ id }) => id,
  );
  const hooks = new Map(earlier.flatMap((it) => objectsOf(it.hooks)).map(({ ref, object }) => [refId(ref), object]));

  return (live) => {
    const id = refId(refOf(live));
    const marks = ownershipOf(live, owner);
    if (marks === 'ours') return 'ours';
    if (isOffered(live, owner)) return 'offered';
    if (marks === 'theirs') return abandonedHooks?.has(id) ? 'ours' : 'foreign';
    // In the tenant's own namespace, a missing mark means an edit by hand, such as `kubectl replace`.
    const isHome = live.metadata.namespace === owner.release.namespace;
    const hook = isHook(live) ? hooks.get(id) : undefined;
    if (hook !== undefined && (isHome || markIn(hook.metadata.labels) === undefined)) return 'ours';
    return isHome && listedBy.get(id)?.some(({ stored }) => hasMade(stored, live)) ? 'ours' : 'foreign';
  };
}

/** A revision that never came up may have failed on the very object that it names. */
function hasMade(stored: Listing, live: KubeObject): boolean {
  const { status, legacy } = stored.revision;
  // helm-crd marked nothing, so for its revisions the time at which the object appeared has to tell.
  return (
    (status !== 'failed' && status !== 'pending') ||
    (legacy !== undefined && wasCreatedSince(stored.deployedAt, live.metadata))
  );
}
