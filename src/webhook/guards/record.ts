import { RELEASE_EXTRA } from '../../api/deployer.ts';
import { HELM_RELEASES } from '../../api/helm-release.ts';
import type { KubeObject } from '../../api/object.ts';
import { REPLACE_CHART, type Summary } from '../../api/release-summary.ts';
import { textAt } from '../../naming/field-values.ts';
import { holderId } from '../../naming/holder.ts';
import { markIn } from '../../naming/owner-mark.ts';
import { releaseNameProblem } from '../../naming/release-name.ts';
import type { StoredRelease } from '../../naming/stored-release.ts';
import { endsWith, isContinuedBy, newestOf, summarize, withDeployed, withFailure } from '../../records/summary.ts';
import { allow, type Verdict, withWarnings } from '../verdict.ts';
import { judgeCommand } from './command.ts';
import { besideRecord, readRecord, remember, secretsElsewhere, summaryOf } from './known-release.ts';
import { ownersOf } from './owner-guard.ts';
import { refusalOf } from './refused-uninstall.ts';
import { type GuardReview, type HelmAction, reviewedRef } from './review.ts';

/** A write to one of Helm's records, as its labels describe it. */
interface RecordWrite {
  record: KubeObject;
  /** With the namespace of the record. */
  storage: StoredRelease;
  number: number;
  status: string;
  /** Undefined when the record is being created. */
  statusBefore: string | undefined;
  byReconciler: boolean;
}

const MISSED_REVISIONS =
  'helm-tenancy has missed revisions of this release, so it checked this one only against the live objects.';

/** Judges the write with which a command of Helm's begins, and learns from those with which it ends. */
export async function reviewRecord(review: GuardReview, record: KubeObject): Promise<Verdict> {
  const { operation, oldObject, namespace, userInfo } = review.request;
  const label = (key: string, object = record): string => textAt(object, 'metadata', 'labels', key) ?? '';
  if (!namespace || label('owner') !== 'helm' || releaseNameProblem(label('name'))) return allow('NotGoverned');
  const write = {
    record,
    storage: { namespace, name: label('name') },
    number: Number(/^\d{1,9}$/.exec(label('version'))?.[0] ?? 0),
    status: label('status'),
    statusBefore: oldObject ? label('status', oldObject) : undefined,
    byReconciler: userInfo.extra?.[RELEASE_EXTRA] !== undefined,
  };
  if (operation === 'DELETE') return reviewDelete(review, write);
  // Our reconciler's plan has judged its writes.
  const action = write.byReconciler ? undefined : actionBegunBy(write);
  if (action !== undefined) return reviewCommand(review, write, action);
  await noteOutcome(review, write);
  return allow('Noted');
}

function actionBegunBy({ status, statusBefore }: RecordWrite): HelmAction | undefined {
  if (statusBefore === undefined)
    return (['install', 'upgrade', 'rollback'] as const).find((action) => status === `pending-${action}`);
  return status.startsWith('uninstall') && !statusBefore.startsWith('uninstall') ? 'uninstall' : undefined;
}

async function reviewCommand(
  review: GuardReview,
  { record, storage, number, statusBefore }: RecordWrite,
  action: HelmAction,
): Promise<Verdict> {
  const [{ known, reading }, owners] = await Promise.all([
    readRecord(review, record, storage),
    ownersOf(review, storage),
  ]);
  // An install starts anew. An uninstall makes no revision, so it continues a summary that has its record.
  const before = action === 'install' ? undefined : summaryOf(known);
  const isContinued = before && isContinuedBy(before, action === 'uninstall' ? number + 1 : number);
  const listing = 'problem' in reading ? undefined : reading;
  // The record that an uninstall starts from says all that a missing summary would.
  const learnt =
    action === 'uninstall' && statusBefore === 'deployed' && listing
      ? withDeployed(
          before ?? { storageNamespace: storage.namespace },
          summarize(number, listing.chart, listing.objects),
        )
      : undefined;
  // A rollback deletes by the newest record, even if that was uninstalled and its names are someone else's by now.
  const revived = action === 'rollback' && before?.uninstalled?.number === number - 1 ? before.uninstalled : undefined;
  const summary = revived ? { storageNamespace: storage.namespace, attempt: revived } : isContinued ? before : learnt;
  const verdict = await judgeCommand(known, {
    ...review,
    action,
    user: review.request.userInfo.username ?? '',
    release: known.release,
    labels: record.metadata.labels ?? {},
    record: reviewedRef(review.request, record),
    revision: number,
    listing,
    summary,
    owners,
  });
  return withWarnings(verdict, [
    ...('problem' in reading ? [`helm-tenancy could not check this revision: the record ${reading.problem}.`] : []),
    ...(newestOf(before) && !summary ? [MISSED_REVISIONS] : []),
  ]);
}

async function noteOutcome(review: GuardReview, write: RecordWrite): Promise<void> {
  const { record, storage, number, status, statusBefore, byReconciler } = write;
  const { known, reading } = await readRecord(review, record, storage);
  const seen = 'problem' in reading ? undefined : summarize(number, reading.chart, reading.objects);
  // Helm creates only pending records, so one that is created in another state comes from a backup.
  const restored = statusBefore === undefined;
  // Helm passes a record's labels on to the next revision, so on anyone else's record our mark may be a leftover.
  const mark = byReconciler || restored ? markIn(record.metadata.labels) : undefined;
  const now = review.context.kube.clock.timestamp();
  const replaceChart = record.metadata.annotations?.[REPLACE_CHART]?.slice(0, 253);
  const deployed = seen &&
    status === 'deployed' && {
      ...seen,
      consent: record.metadata.labels?.[REPLACE_CHART],
      secretsIn: await secretsElsewhere(review, known.release, seen.objects),
    };
  await remember(review, known, (summary): Summary | undefined => {
    if (status === 'uninstalled')
      return endsWith(summary, write) ? seen && { storageNamespace: storage.namespace, uninstalled: seen } : summary;
    if (status === statusBefore) {
      const isMissed = deployed && number > (newestOf(summary)?.number ?? 0);
      return { ...(isMissed ? withDeployed(summary, deployed) : summary), replaceChart };
    }
    if (seen && status === 'failed' && !restored) {
      const failed = withFailure(summary, { ...seen, failedAt: now }, statusBefore === 'pending-install');
      return statusBefore === 'pending-rollback' ? { ...failed, rollbackFailed: true } : failed;
    }
    if (!deployed) return summary;
    return {
      ...withDeployed(summary, deployed),
      ...(mark && { owner: holderId(HELM_RELEASES, mark), controller: undefined }),
      restoredAt: restored ? now : undefined,
    };
  });
}

async function reviewDelete(review: GuardReview, write: RecordWrite): Promise<Verdict> {
  const beside = await besideRecord(review, write.storage);
  const known = summaryOf(beside) ? beside : (await readRecord(review, write.record, write.storage)).known;
  // Helm trims old revisions before it stores a new one, and that is no part of an uninstall.
  const old = write.number < (summaryOf(known)?.deployed?.number ?? 0);
  const refusal = await refusalOf(review, known.stored, ({ reachesHistory }) => reachesHistory || !old);
  if (refusal !== undefined) return refusal;
  await remember(review, known, (summary) => (endsWith(summary, write) ? undefined : summary));
  return allow('Noted');
}
