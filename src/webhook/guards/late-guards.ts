import type { KubeObject } from '../../api/object.ts';
import { listVolumeClaims } from '../../kube/volume-claims.ts';
import { RESOURCE_POLICY, whyHoldsData, whyScalingLosesData } from '../../manifest/data.ts';
import { isOnlyHelms } from '../../manifest/managed-fields.ts';
import { refId } from '../../manifest/refs.ts';
import { withCode } from '../../naming/commands.ts';
import { releaseNameProblem } from '../../naming/release-name.ts';
import { type AtRisk, describeAtRisk, letGo, mayBeDeleted } from '../../records/data-at-risk.ts';
import { COMMON_KINDS, releaseShownBy } from '../../records/live-objects.ts';
import { allow, deny, quote, type Verdict, withWarnings } from '../verdict.ts';
import { type GuardReview, refOf, underGuard } from './review.ts';

// Two losses of data do not show in a revision's record, so they are refused at the object. That stops Helm halfway,
// which is still better than the loss.

/** `--force` replaces a StatefulSet with the chart's, and so resets a size that an autoscaler or a person has set. */
export async function guardReplacement(review: GuardReview, replacement: KubeObject): Promise<Verdict> {
  const live = review.request.oldObject;
  const why = live && !isOnlyHelms(live, 'replicas') && whyScalingLosesData(live, replacement);
  if (!why) return allow('NotGoverned');
  return refuse(
    review,
    atRisk(review, live, why),
    (what) => `Helm would scale down ${what}. To keep the size, upgrade without --force`,
  );
}

/** If the webhook has not seen the revision that Helm starts from, it learns only now what the new one drops. */
export async function guardDropped(review: GuardReview, live: KubeObject): Promise<Verdict | undefined> {
  const { context, request, policy, signal } = review;
  const release = releaseShownBy(live.metadata);
  // The record's own check has found the objects of the common kinds by listing them.
  const isCommon = COMMON_KINDS.some(({ group }) => group === request.kind.group);
  if (isCommon || !release?.namespace || releaseNameProblem(release.name)) return undefined;
  const attempt = (await context.summaries.read(release, signal))?.spec.attempt;
  const id = refId(refOf(request, live));
  if (!attempt?.baseUnseen || attempt.objects.some((it) => refId(it) === id)) return undefined;
  const claims = await listVolumeClaims(context, live.metadata.namespace, signal);
  const why = whyHoldsData(live, { claims, isDataType: policy.isDataType });
  if (why === undefined) return undefined;
  return refuse(
    review,
    atRisk(review, live, why),
    (what) =>
      `revision ${attempt.number} of release ${quote(release.name)} would delete ${what}. To leave it behind, ` +
      `annotate it with ${RESOURCE_POLICY}=keep`,
  );
}

function atRisk({ request }: GuardReview, live: KubeObject, why: string): AtRisk {
  return { object: refOf(request, live), why, annotations: live.metadata.annotations ?? {} };
}

async function refuse(review: GuardReview, found: AtRisk, words: (what: string) => string): Promise<Verdict> {
  const { data } = review.policy.guards;
  if (data === undefined || mayBeDeleted(found)) return allow('NotGoverned');
  const message = `${words(describeAtRisk([found]))}. To let the data go: ${letGo([found])}`;
  const verdict = await underGuard(review, data, deny('DataAtRisk', message), undefined);
  // Helm 3 hides the reason for a refused delete, and prints warnings.
  const isHidden = verdict.verdict !== 'allowed' && review.request.operation === 'DELETE';
  return isHidden ? withWarnings(verdict, [withCode(message, 'DataAtRisk')]) : verdict;
}
