import { SECRETS } from '../../api/built-in.ts';
import { namespaceName } from '../../api/fields.ts';
import type { KubeObject } from '../../api/object.ts';
import type { ListedObject, ReleaseSummary, Summary } from '../../api/release-summary.ts';
import { mapConcurrently } from '../../async/map-concurrently.ts';
import { subjectMay } from '../../kube/access-review.ts';
import type { StoredRelease } from '../../naming/stored-release.ts';
import type { Listing, Reading } from '../../records/listing.ts';
import { locateListing } from '../../records/locate.ts';
import type { GuardReview } from './review.ts';

const MAX_NAMESPACES = 16;

/** The release that a record belongs to, and its summary. */
export interface KnownRelease {
  /** With the namespace of its objects, which is where its summary is. */
  release: StoredRelease;
  storageNamespace: string;
  /** It may be that of a namesake whose records are elsewhere. */
  stored: ReleaseSummary | undefined;
}

export function summaryOf({ stored, storageNamespace }: Omit<KnownRelease, 'release'>): Summary | undefined {
  return stored?.spec.storageNamespace === storageNamespace ? stored.spec : undefined;
}

/** Most releases keep their records beside their objects. This needs only the record's labels. */
export async function besideRecord({ context, signal }: GuardReview, storage: StoredRelease): Promise<KnownRelease> {
  return {
    release: storage,
    storageNamespace: storage.namespace,
    stored: await context.summaries.read(storage, signal),
  };
}

/** Unpacks a record, and finds its release wherever that is. */
export async function readRecord(
  review: GuardReview,
  record: KubeObject,
  storage: StoredRelease,
): Promise<{ known: KnownRelease; reading: Reading }> {
  const { context, request, signal } = review;
  const [reading, beside] = await Promise.all([
    context.records.read({ ...record, kind: request.kind.kind }, signal),
    besideRecord(review, storage),
  ]);
  if ('problem' in reading) return { known: beside, reading };
  const known = (await elsewhere(review, beside, reading)) ?? beside;
  return { known, reading: await locateListing(reading, context.discovery, signal) };
}

/**
 * A record says which namespace its release is in, and anyone can write a record. So another namespace than the
 * record's own is believed only from a writer who could have stored the record there, or once such a writer has.
 */
async function elsewhere(
  review: GuardReview,
  beside: KnownRelease,
  { release: { namespace } }: Listing,
): Promise<KnownRelease | undefined> {
  if (namespace === beside.storageNamespace || !namespaceName.safeParse(namespace).success) return undefined;
  const release = { ...beside.release, namespace };
  const known = { ...beside, release, stored: await review.context.summaries.read(release, review.signal) };
  return summaryOf(known) || (await mayStoreIn(namespace, review)) ? known : undefined;
}

/** The other namespaces in which a revision has Secrets. A writer who could not have made those holds none of them. */
export async function secretsElsewhere(
  review: GuardReview,
  release: StoredRelease,
  objects: ListedObject[],
): Promise<string[] | undefined> {
  const secrets = objects.filter(({ kind, namespace }) => kind === SECRETS.kind && namespace !== release.namespace);
  const namespaces = [...new Set(secrets.flatMap(({ namespace }) => namespaceName.safeParse(namespace).data ?? []))];
  const proven = await mapConcurrently(namespaces.slice(0, MAX_NAMESPACES), async (it) =>
    (await mayStoreIn(it, review)) ? [it] : [],
  );
  return proven.flat().length > 0 ? proven.flat() : undefined;
}

function mayStoreIn(namespace: string, { context, request, signal }: GuardReview): Promise<boolean> {
  const permission = { verb: 'create', group: '', resource: SECRETS.plural, namespace };
  return subjectMay(context.kube, request.userInfo, permission, signal);
}

/** Changes the release's summary, or deletes it if `change` returns undefined. A dry run changes nothing. */
export async function remember(
  { context, request, signal }: GuardReview,
  { release, storageNamespace, stored }: KnownRelease,
  change: (summary: Summary) => Summary | undefined,
): Promise<void> {
  const blank = { storageNamespace };
  const changeOwn = (summary: Summary | undefined): Summary | undefined => {
    if (summary?.storageNamespace === storageNamespace) return change(summary);
    // With nothing to say, a namesake's summary stays, and no empty one is made.
    const next = change(blank);
    return next === blank || next === undefined ? summary : next;
  };
  if (!request.dryRun) await context.summaries.update(release, stored, changeOwn, signal);
}
