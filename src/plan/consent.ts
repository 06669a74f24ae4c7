import { VOLUME_CLAIMS } from '../api/built-in.ts';
import { ReleaseFailure } from '../api/failure.ts';
import { type KubeObject, type ObjectMeta, wasCreatedSince } from '../api/object.ts';
import {
  ALLOW_DELETE,
  claimsGoingWith,
  claimsOwnedBy,
  claimsScaledAway,
  RESOURCE_POLICY,
  releasesGoingWith,
  whyHoldsData,
  whyHoldsDataItself,
  whyScalingLosesData,
} from '../manifest/data.ts';
import { describeRef, refsOf } from '../manifest/refs.ts';
import { matchesObject } from '../manifest/spec-types.ts';
import { listOf } from '../naming/quote.ts';
import type { AtRisk } from './parts.ts';
import type { Stored } from './revision.ts';
import type { Change, Snapshot } from './snapshot.ts';
import type { DataLoss } from './step.ts';

// Whether a step would lose data, and who has allowed that. `manifest/data.ts` says what holds data.

/** The status lists this many objects, and as many claims, whose consent is then watched for. */
const MOST_WATCHED = 20;

export function lossOnDelete(live: KubeObject, snapshot: Snapshot): DataLoss | undefined {
  // Consent is weighed below, so that a claim which may go still counts as data, and goes last.
  const claims = snapshot.claims.map((it) => ({ ...it, metadata: { ...it.metadata, annotations: undefined } }));
  const why = whyHoldsData(live, claims, snapshot.rules);
  if (why === undefined) return undefined;
  const owned = whyHoldsDataItself(live, snapshot.rules) === undefined ? claimsOwnedBy(live, snapshot.claims) : [];
  return { why, claims: owned, allowedBy: whoAllows(live, owned, snapshot) };
}

export function lossOnScaling(live: KubeObject, after: KubeObject, snapshot: Snapshot): DataLoss | undefined {
  const why = whyScalingLosesData(live, after);
  if (why === undefined) return undefined;
  const claims = claimsScaledAway(live, after, snapshot.claims);
  const failed = undoneRevision(snapshot);
  const isUndone = failed !== undefined && claims.every((claim) => mayUndo(snapshot) && wasCreatedBy(failed, claim));
  return { why, claims, allowedBy: isUndone ? UNDOING : whoAllows(live, claims, snapshot) };
}

export const UNDOING = 'the rollback of the failed revision that created it';

/** The failed revision that this change rolls back by itself, if it does. */
export function undoneRevision({ action, rules, earlier: [latest] }: Change): Stored | undefined {
  return action === 'rollback' && !rules.byPerson && latest?.revision.status === 'failed' ? latest : undefined;
}

/**
 * Whether the data that a failed revision created may go with it, without anyone's consent. Only a rollback that
 * follows straight on our own failure has a cause. By the time of any other, that data may be in use.
 */
export function mayUndo({ rules, progress }: Change): boolean {
  return !rules.protect && progress.cause !== undefined;
}

function wasCreatedBy(stored: Stored, metadata: ObjectMeta): boolean {
  return !stored.preexisting.includes(metadata.uid ?? '') && wasCreatedSince(stored.deployedAt, metadata);
}

/** Whether the revision made this object and all that would go with it. A new object may have found old claims, or an old release. */
export function wasAllCreatedBy(stored: Stored, live: KubeObject, { claims, rules }: Snapshot): boolean {
  const going = [live.metadata, ...claimsGoingWith(live, claims)];
  return releasesGoingWith(live, rules).length === 0 && going.every((it) => wasCreatedBy(stored, it));
}

/** Consent is given for the object itself, or for each of the claims that would go with it. */
function whoAllows(live: KubeObject, claims: ObjectMeta[], { rules }: Snapshot): string | undefined {
  if (rules.protect) return undefined;
  const consentFor = (kind: string, { name, annotations }: ObjectMeta): string | undefined => {
    if (annotations?.[ALLOW_DELETE] === 'true') return `the annotation ${ALLOW_DELETE}`;
    return matchesObject(rules.allowDelete, { kind, name }) ? 'spec.allowDelete' : undefined;
  };
  const ofClaims = claims.map((claim) => consentFor('PersistentVolumeClaim', claim));
  return consentFor(live.kind, live.metadata) ?? (ofClaims.includes(undefined) ? undefined : ofClaims[0]);
}

export function dataAtRisk(atRisk: AtRisk[], change: Change): ReleaseFailure {
  const named = atRisk.map(({ ref, data }) => `${describeRef(ref)} (${data.why})`);
  const claims = atRisk
    .flatMap(({ data }) => data.claims)
    .slice(0, MOST_WATCHED)
    .map(({ namespace, name }) => ({ apiVersion: 'v1', kind: VOLUME_CLAIMS.kind, namespace, name }));
  return new ReleaseFailure(
    'DataAtRisk',
    `the ${change.action} would lose the data of ${listOf(named, 5)}, so it was stopped. ${waysOn(atRisk, change)}`,
    { atRisk: refsOf(atRisk.slice(0, MOST_WATCHED)), claimsAtRisk: claims.length > 0 ? claims : undefined },
  );
}

function waysOn(atRisk: AtRisk[], { rules }: Change): string {
  const final = atRisk.find(({ mustStay }) => mustStay)?.mustStay;
  if (final !== undefined) return final;
  const [{ ref } = { ref: { kind: '', name: '' } }] = atRisk;
  const toLetGo = rules.protect
    ? 'While spec.protect is set, nothing lets it go.'
    : `To let it go, annotate it ${ALLOW_DELETE}=true, or add "${ref.kind}/${ref.name}" to spec.allowDelete.`;
  if (atRisk.every(({ isKeepable }) => isKeepable === false)) return toLetGo;
  return `To leave an object behind instead of deleting it, annotate it ${RESOURCE_POLICY}=keep. ${toLetGo}`;
}
