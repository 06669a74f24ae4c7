import type { KubeObject } from '../../api/object.ts';
import { listVolumeClaims } from '../../kube/volume-claims.ts';
import {
  deletesClaims,
  RESOURCE_POLICY,
  takesOlderData,
  whyHoldsData,
  whyScalingLosesData,
} from '../../manifest/data.ts';
import { isHook } from '../../manifest/hooks.ts';
import { isStatefulSet } from '../../manifest/kinds.ts';
import { isOnlyHelms } from '../../manifest/managed-fields.ts';
import { annotatedRelease } from '../../manifest/ownership.ts';
import { refId } from '../../manifest/refs.ts';
import { withCode } from '../../naming/commands.ts';
import { sameType } from '../../naming/governed-kind.ts';
import { quote } from '../../naming/quote.ts';
import { releaseNameProblem } from '../../naming/release-name.ts';
import {
  allowDeleteCommand,
  dependentsOf,
  describeAtRisk,
  foundData,
  hasDataFromBefore,
  mayBeDeleted,
} from '../../records/data-at-risk.ts';
import { COMMON_KINDS, releaseShownBy } from '../../records/live-objects.ts';
import type { AdmissionRequest } from '../review.ts';
import { allow, deny, type Verdict, withWarnings } from '../verdict.ts';
import { type GuardReview, reviewedRef, underGuard } from './review.ts';

// Some losses of data do not show in a revision's record, so they are refused at the object. That stops Helm halfway,
// which is still better than the loss.

/** `--force` replaces a StatefulSet with the chart's, and so resets a size that an autoscaler or a person has set. */
export async function guardReplacement(review: GuardReview, replacement: KubeObject): Promise<Verdict> {
  const live = review.request.oldObject;
  const why = live && !isOnlyHelms(live, 'replicas') && whyScalingLosesData(live, replacement);
  const words = (what: string) =>
    `Helm would scale down ${what}. Someone else has set that size. To keep it, set it in the chart's values too`;
  return (why && (await objection(review, live, why, words))) || allow('NotGoverned');
}

/**
 * Helm deletes without a record that shows it in two cases: when the webhook has not seen the revision that it starts
 * from, and when `--cleanup-on-fail` removes what a failed upgrade made.
 */
export async function guardDropped(review: GuardReview, live: KubeObject): Promise<Verdict | undefined> {
  const { context, request, policy, signal } = review;
  const release = annotatedRelease(live.metadata);
  if (isJudgedByRecord(review, live) || !release?.namespace || releaseNameProblem(release.name)) return undefined;
  const attempt = (await context.summaries.read(release, signal))?.spec.attempt;
  if (attempt === undefined) return undefined;
  const listed = attempt.objects.find((it) => refId(it) === refId(reviewedRef(request, live)));
  const isCleanUp = listed?.created === true && attempt.since !== undefined && takesDependents(request);
  const isUnseenDrop = listed === undefined && attempt.baseUnseen === true;
  if (!isCleanUp && !isUnseenDrop) return undefined;

  const claims = await listVolumeClaims(context, live.metadata.namespace, signal);
  if (isCleanUp && !hasDataFromBefore(attempt, await dependentsOf(review.live, live, claims, policy))) return undefined;
  const why = whyHoldsData(live, claims, policy);
  const words = (what: string) =>
    `this would delete ${what}, whose data is older than revision ${attempt.number} of release ${quote(release.name)}. ` +
    (isCleanUp
      ? 'To keep it, correct the release with helm upgrade'
      : `To leave it behind, annotate it with ${RESOURCE_POLICY}=keep`);
  return why === undefined ? undefined : objectionToDelete(review, live, why, words);
}

/** Helm and Tiller delete a hook's object once it has run, and a StatefulSet may have taken over older claims by then. */
export async function guardHookCleanUp(review: GuardReview, live: KubeObject): Promise<Verdict | undefined> {
  const { context, request, policy, signal } = review;
  if (!isHook(live) || !deletesClaims(live, 'whenDeleted') || !takesDependents(request)) return undefined;
  if (!takesOlderData(live, await listVolumeClaims(context, live.metadata.namespace, signal), policy)) return undefined;
  const words = (what: string) =>
    `this would delete the hook ${what}. To keep those, set whenDeleted: Retain in the chart, and delete it with --cascade=orphan`;
  return objectionToDelete(review, live, 'volume claims that are older than it would go with it', words);
}

function takesDependents({ options }: AdmissionRequest): boolean {
  return options?.propagationPolicy !== 'Orphan';
}

/** The record's own check finds the objects of common kinds by listing them. Only a StatefulSet among those takes claims over. */
function isJudgedByRecord({ request }: GuardReview, live: KubeObject): boolean {
  const isFound = COMMON_KINDS.some((it) => sameType(it, request.kind)) && releaseShownBy(live.metadata) !== undefined;
  return isFound && !isStatefulSet(live);
}

/** Undefined if the guard is off, or the object's data may go. `words` makes the message from the object's description. */
async function objection(
  review: GuardReview,
  live: KubeObject,
  why: string,
  words: (what: string) => string,
): Promise<Verdict | undefined> {
  const { data } = review.policy.guards;
  const found = foundData(reviewedRef(review.request, live), live.metadata, why);
  if (data === undefined || mayBeDeleted(found)) return undefined;
  const message = `${words(describeAtRisk([found]))}. To let the data go: ${allowDeleteCommand([found])}`;
  const releaseName = annotatedRelease(live.metadata)?.name;
  return underGuard(review, data, deny('DataAtRisk', message, { releaseName }), undefined);
}

/** Helm 3 hides the reason for a refused delete, and prints warnings. */
async function objectionToDelete(...args: Parameters<typeof objection>): Promise<Verdict | undefined> {
  const verdict = await objection(...args);
  return verdict?.verdict === 'denied' ? withWarnings(verdict, [withCode(verdict.message, verdict.reason)]) : verdict;
}
