import { adoptionOf } from '../api/helm-release.ts';
import { type ObjectMeta, wasCreatedSince } from '../api/object.ts';
import type { ListedObject, RevisionSummary, Summary } from '../api/release-summary.ts';
import { listVolumeClaims, type OwnedClaim } from '../kube/volume-claims.ts';
import {
  ALLOW_DELETE,
  claimsGoingWith,
  consentOn,
  isJudgedBySpec,
  mustStay,
  whyHoldsData,
  whyTypeHoldsData,
} from '../manifest/data.ts';
import { annotatedRelease } from '../manifest/ownership.ts';
import { describeRef, refId } from '../manifest/refs.ts';
import { annotateCommand } from '../naming/commands.ts';
import { listOf } from '../naming/quote.ts';
import { type StoredRelease, sameRelease } from '../naming/stored-release.ts';
import type { Policy } from '../policy/policy.ts';
import type { LiveObjects } from './live-objects.ts';
import { marksOn } from './summary.ts';

/** An object that holds data, which a command of Helm's would delete or shrink. */
export interface AtRisk {
  object: ListedObject;
  /** A clause on why it holds data. */
  why: string;
  /** Those of the live object. */
  annotations: Record<string, string>;
  /** Whether those were read from it. Otherwise they are only the marks that were seen to be written. */
  wasRead?: boolean;
  /** The volume claims that would go with it. */
  claims: ObjectMeta[];
}

const MOST_NAMED = 3;
/** Keeps a message within what the API server shows of a warning. The next refusal names the rest. */
const MOST_IN_COMMAND = 10;
/** Each costs a list of its claims. */
const MAX_NAMESPACES = 16;

/** Which of these objects exist and hold data. `summary` stands in for those that we may not read. */
export async function holdingData(
  live: LiveObjects,
  objects: ListedObject[],
  { policy, summary }: { policy: Policy; summary: Summary | undefined },
): Promise<AtRisk[]> {
  const namespaces = [...new Set(objects.flatMap((it) => it.namespace ?? []))].slice(0, MAX_NAMESPACES);
  const claims = (await Promise.all(namespaces.map((it) => listVolumeClaims(live, it, live.signal)))).flat();
  const suspects = objects.filter(
    (it) => whyTypeHoldsData(it, policy) || isJudgedBySpec(it, policy) || uidAsOwner(it, claims) !== undefined,
  );
  const found: AtRisk[] = [];
  for (const [object, read] of await live.read(suspects)) {
    if (read === undefined) continue;
    const metadata: ObjectMeta =
      read === 'unreadable'
        ? {
            namespace: object.namespace,
            name: object.name,
            uid: uidAsOwner(object, claims),
            annotations: marksOn(object, summary),
          }
        : read;
    const whole = { ...(isJudgedBySpec(object, policy) && (await live.readWhole(object))), ...object, metadata };
    const why = whyHoldsData(whole, claims, policy);
    if (why === undefined || metadata.deletionTimestamp) continue;
    const annotations = metadata.annotations ?? {};
    found.push({ object, why, annotations, wasRead: read !== 'unreadable', claims: claimsGoingWith(whole, claims) });
  }
  return found;
}

/** Whether a failed attempt made this object and every claim that would go with it, so that undoing it may delete them. */
export function wasMadeBy(attempt: RevisionSummary | undefined, release: StoredRelease, found: AtRisk): boolean {
  const wasAbsent = attempt?.objects.find((it) => refId(it) === refId(found.object))?.created === true;
  // The attempt may have failed before it came to this object, whose name someone else has used since.
  const isOurs = !found.wasRead || sameRelease(annotatedRelease({ name: '', annotations: found.annotations }), release);
  return wasAbsent && isOurs && !hasDataFromBefore(attempt, found);
}

/** A new StatefulSet or operator takes over the claims that an earlier one has left, and a new object may adopt a release. */
export function hasDataFromBefore(
  attempt: RevisionSummary | undefined,
  found: Pick<AtRisk, 'claims' | 'annotations'>,
): boolean {
  const since = Date.parse(attempt?.since ?? '');
  return adoptionOf(found) !== false || found.claims.some((it) => mustStay(it) && !wasCreatedSince(since, it));
}

/** An uninstall goes by the `keep` in the manifest alone. */
export function deletedByUninstall<T extends ListedObject>(objects: T[]): T[] {
  return objects.filter(({ marks }) => consentOn({ annotations: marks }) !== 'keep');
}

export function isMarkedKeep({ annotations }: AtRisk): boolean {
  return consentOn({ annotations }) === 'keep';
}

export function mayBeDeleted({ annotations }: AtRisk): boolean {
  return annotations[ALLOW_DELETE] === 'true';
}

export function describeAtRisk(found: AtRisk[]): string {
  const described = found.map(({ object, why }) => `${describeRef(object)} (${why})`);
  return listOf(described, MOST_NAMED);
}

export function annotateAtRisk(found: AtRisk[], ...annotations: string[]): string {
  const objects = found.slice(0, MOST_IN_COMMAND).map(({ object }) => object);
  return annotateCommand(objects, ...annotations);
}

export function letGo(found: AtRisk[]): string {
  return annotateAtRisk(found, `${ALLOW_DELETE}=true`);
}

/** A claim's owner references give the uid of an object that we may not read, such as an operator's database. */
function uidAsOwner({ kind, namespace, name }: ListedObject, claims: OwnedClaim[]): string | undefined {
  return claims
    .filter(({ metadata }) => (namespace ?? metadata.namespace) === metadata.namespace)
    .flatMap(({ owners }) => owners)
    .find((owner) => owner.kind === kind && owner.name === name)?.uid;
}
