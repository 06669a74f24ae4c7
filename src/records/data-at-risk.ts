import { namespaceName } from '../api/fields.ts';
import { type KubeObject, type ObjectMeta, wasCreatedSince } from '../api/object.ts';
import type { ListedObject, RevisionSummary, Summary } from '../api/release-summary.ts';
import { mapConcurrently } from '../async/map-concurrently.ts';
import { listVolumeClaims, type OwnedClaim, type VolumeClaim } from '../kube/volume-claims.ts';
import {
  ALLOW_DELETE,
  claimsGoingWith,
  consentOn,
  isJudgedBySpec,
  mustStay,
  releasesGoingWith,
  whyHoldsData,
  whyTypeHoldsData,
} from '../manifest/data.ts';
import { annotatedRelease } from '../manifest/ownership.ts';
import { describeRef, refId } from '../manifest/refs.ts';
import { annotateCommand } from '../naming/commands.ts';
import { LOCAL_CLUSTER } from '../naming/key.ts';
import { listOf } from '../naming/quote.ts';
import { type StoredRelease, sameRelease } from '../naming/stored-release.ts';
import type { Policy } from '../policy/policy.ts';
import type { LiveObjects } from './live-objects.ts';
import { isListedAsKept, marksOn } from './summary.ts';

/** An object that holds data, which a command of Helm's would delete or shrink. */
export interface FoundData {
  object: ListedObject;
  /** A clause on why it holds data. */
  why: string;
  /** Those of the live object. */
  annotations: Record<string, string>;
  /** Whether those were read from it. Otherwise they are only the marks that were seen to be written. */
  wasRead?: boolean;
  /** The volume claims that would go with it, or the objects of the release that would. */
  dependents: ObjectMeta[];
}

const MOST_NAMED = 3;
/** Keeps a message within what the API server shows of a warning. The next refusal names the rest. */
const MOST_IN_COMMAND = 10;
/** Each costs a list of its claims. */
const MAX_NAMESPACES = 16;

export function foundData(object: ListedObject, { annotations = {} }: ObjectMeta, why: string): FoundData {
  return { object, why, annotations, dependents: [] };
}

/** Which of these objects exist and hold data. `summary` stands in for those that we may not read. */
export async function holdingData(
  live: LiveObjects,
  objects: ListedObject[],
  { policy, summary }: { policy: Policy; summary: Summary | undefined },
): Promise<FoundData[]> {
  const namespaces = [...new Set(objects.flatMap((it) => it.namespace ?? []))].slice(0, MAX_NAMESPACES);
  const claims = (await Promise.all(namespaces.map((it) => listVolumeClaims(live, it, live.signal)))).flat();
  const suspects = objects.filter(
    (it) => whyTypeHoldsData(it, policy) || isJudgedBySpec(it, policy) || uidAsOwner(it, claims) !== undefined,
  );
  const found: FoundData[] = [];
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
    const dependents = await dependentsOf(live, whole, claims, policy);
    found.push({ ...foundData(object, metadata, why), wasRead: read !== 'unreadable', dependents });
  }
  return found;
}

export async function dependentsOf(
  live: LiveObjects,
  object: KubeObject,
  claims: VolumeClaim[],
  policy: Policy,
): Promise<ObjectMeta[]> {
  const releases = releasesGoingWith(object, policy).filter(
    ({ cluster, target }) => cluster === LOCAL_CLUSTER && namespaceName.safeParse(target).success,
  );
  const found = await mapConcurrently(releases.slice(0, MAX_NAMESPACES), ({ target, name }) =>
    live.find({ namespace: target, name }),
  );
  return [...claimsGoingWith(object, claims), ...found.flat().map((it) => it.live)];
}

/** Whether a failed attempt made this object and all that would go with it, so that undoing it may delete them. */
export function wasMadeBy(attempt: RevisionSummary | undefined, release: StoredRelease, found: FoundData): boolean {
  const wasAbsent = attempt?.objects.find((it) => refId(it) === refId(found.object))?.created === true;
  // The attempt may have failed before it came to this object, whose name someone else has used since.
  const isOurs = !found.wasRead || sameRelease(annotatedRelease({ name: '', annotations: found.annotations }), release);
  return wasAbsent && isOurs && !hasDataFromBefore(attempt, found.dependents);
}

/** A new StatefulSet or operator takes over the claims that an earlier one has left, and a new HelmRelease its release. */
export function hasDataFromBefore(attempt: RevisionSummary | undefined, dependents: ObjectMeta[]): boolean {
  const since = Date.parse(attempt?.since ?? '');
  return dependents.some((it) => mustStay(it) && !wasCreatedSince(since, it));
}

/** An uninstall goes by the `keep` in the manifest alone. */
export function deletedByUninstall<T extends ListedObject>(objects: T[]): T[] {
  return objects.filter((it) => !isListedAsKept(it));
}

export function isMarkedKeep({ annotations }: FoundData): boolean {
  return consentOn({ annotations }) === 'keep';
}

export function mayBeDeleted({ annotations }: FoundData): boolean {
  return annotations[ALLOW_DELETE] === 'true';
}

export function describeAtRisk(found: FoundData[]): string {
  const described = found.map(({ object, why }) => `${describeRef(object)} (${why})`);
  return listOf(described, MOST_NAMED);
}

export function annotateAtRisk(found: FoundData[], ...annotations: string[]): string {
  const objects = found.slice(0, MOST_IN_COMMAND).map(({ object }) => object);
  return annotateCommand(objects, ...annotations);
}

export function allowDeleteCommand(found: FoundData[]): string {
  return annotateAtRisk(found, `${ALLOW_DELETE}=true`);
}

/** A claim's owner references give the uid of an object that we may not read, such as an operator's database. */
function uidAsOwner({ kind, namespace, name }: ListedObject, claims: OwnedClaim[]): string | undefined {
  return claims
    .filter(({ metadata }) => (namespace ?? metadata.namespace) === metadata.namespace)
    .flatMap(({ owners }) => owners)
    .find((owner) => owner.kind === kind && owner.name === name)?.uid;
}
