import { NAMESPACES } from '../../api/built-in.ts';
import type { KubeObject } from '../../api/object.ts';
import type { ListedObject, RefusedUninstall, ReleaseSummary, Summary } from '../../api/release-summary.ts';
import { whyTypeHoldsData } from '../../manifest/data.ts';
import { isStatefulSet } from '../../manifest/kinds.ts';
import { annotatedRelease } from '../../manifest/ownership.ts';
import { refId } from '../../manifest/refs.ts';
import { deletedByUninstall } from '../../records/data-at-risk.ts';
import { allow, deny, type Verdict } from '../verdict.ts';
import { type Command, type GuardReview, reviewedRef } from './review.ts';

// Helm only logs it when an uninstall's write to the record is refused, and goes on to its hooks, its objects and its
// records. So the refusal is noted in the release's summary, and for a while those are refused to the same user too.

const NOTE_MS = 60_000;
const MAX_NOTES = 8;
const MAX_TOUCHED = 200;

export async function noteOfRefusal(
  { context, policy, live, listing, user }: Command,
  { reason, message = '' }: Verdict,
): Promise<RefusedUninstall> {
  const hooks = listing?.hooks.filter(({ events }) => events.some((it) => it.endsWith('-delete'))) ?? [];
  const objects = deletedByUninstall(listing?.objects ?? []);
  const holdsData = (it: ListedObject): boolean => isStatefulSet(it) || whyTypeHoldsData(it, policy) !== undefined;
  const sample = await live.read(objects.slice(0, 16));
  return {
    user,
    until: new Date(context.kube.clock.now() + NOTE_MS).toISOString(),
    reason: reason === 'ReleaseOwned' ? reason : 'DataAtRisk',
    message,
    touches: [...hooks, ...objects.toSorted((a, b) => Number(holdsData(b)) - Number(holdsData(a)))]
      .slice(0, MAX_TOUCHED)
      .map(refId),
    reachesHistory: !sample.some(([, found]) => typeof found === 'object'),
  };
}

/** Replaces this user's note, or with undefined clears it. Notes that have run out go too. */
export function withNote(summary: Summary, { context, user }: Command, note: RefusedUninstall | undefined): Summary {
  if (note === undefined && summary.refusedUninstalls === undefined) return summary;
  const now = context.kube.clock.now();
  const others = summary.refusedUninstalls?.filter((it) => it.user !== user && Date.parse(it.until) > now) ?? [];
  const notes = [...others, ...(note ? [note] : [])].slice(-MAX_NOTES);
  return { ...summary, refusedUninstalls: notes.length === 0 ? undefined : notes };
}

/** The refusal of a request that continues this user's refused uninstall, if `continues` says that it does. */
export async function refusalOf(
  { context: { kube }, request: { userInfo, namespace }, signal }: GuardReview,
  summary: ReleaseSummary | undefined,
  continues: (note: RefusedUninstall) => boolean,
): Promise<Verdict | undefined> {
  const note = summary?.spec.refusedUninstalls?.find(({ user }) => user === userInfo.username);
  if (note === undefined || Date.parse(note.until) <= kube.clock.now() || !continues(note)) return undefined;
  if (namespace && (await kube.getMetadata(NAMESPACES, { name: namespace }, signal))?.deletionTimestamp)
    return undefined;
  const message = `this is taken for part of an uninstall that was refused less than a minute ago: ${note.message}`;
  return deny(note.reason, message, { releaseName: summary?.metadata.name });
}

/** Decides on the delete of an object that may be a release's, or the create of a hook that runs on an uninstall. */
export async function guardRestOfUninstall(review: GuardReview, object: KubeObject): Promise<Verdict> {
  const { context, request, signal } = review;
  const id = refId(reviewedRef(request, object));
  const release = request.operation === 'DELETE' ? annotatedRelease(object.metadata) : undefined;
  // An object that names no release is nearly always in its release's namespace, where the list is quick in any cluster.
  for (const namespace of new Set(release ? [release.namespace] : [object.metadata.namespace, undefined])) {
    for (const summary of await context.summaries.withRefusals(namespace || undefined, signal)) {
      // Helm deletes by name, so also an object that another release has taken since.
      const continues = ({ touches }: RefusedUninstall) =>
        summary.metadata.name === release?.name || touches.includes(id);
      const refusal = await refusalOf(review, summary, continues);
      if (refusal !== undefined) return refusal;
    }
  }
  return allow(release ? 'Deleted' : 'NotGoverned', { releaseName: release?.name });
}
