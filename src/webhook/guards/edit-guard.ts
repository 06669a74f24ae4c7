import type { KubeObject } from '../../api/object.ts';
import type { Summary } from '../../api/release-summary.ts';
import type { LiveHolder } from '../../claims/holder-check.ts';
import { ALLOW_DELETE, RESOURCE_POLICY } from '../../manifest/data.ts';
import type { Release } from '../../naming/adapter.ts';
import { releasesLeft } from '../../naming/governed-kind.ts';
import { LOCAL_CLUSTER } from '../../naming/key.ts';
import { quote } from '../../naming/quote.ts';
import { MAX_RELEASES } from '../../policy/name-rules.ts';
import {
  annotateAtRisk,
  deletedByUninstall,
  describeAtRisk,
  holdingData,
  isMarkedKeep,
  mayBeDeleted,
  wasMadeBy,
} from '../../records/data-at-risk.ts';
import { newestOf } from '../../records/summary.ts';
import { allow, deny, type Verdict } from '../verdict.ts';
import { type GuardReview, underGuard } from './review.ts';

/** Refuses an edit after which an object's controller would uninstall a release that has data, and install another. */
export async function guardEdit(review: GuardReview, owner: LiveHolder): Promise<Verdict> {
  const { context, policy, live, request, signal } = review;
  const { oldObject } = request;
  if (!policy.guards.data || !oldObject) return allow('NotGoverned');
  // A controller cannot reach a release on a cluster that its object has left.
  const isLocal = ({ cluster }: Release): boolean => cluster === LOCAL_CLUSTER;
  const reachable = owner.kind.releasesOf(owner.object).some(isLocal) ? owner.kind.releasesOf(oldObject) : [];

  for (const old of reachable.filter(isLocal).slice(0, MAX_RELEASES)) {
    const release = { namespace: old.target, name: old.name };
    const summary = (await context.summaries.read(release, signal))?.spec;
    if (!isUninstalled(old, owner, oldObject, summary)) continue;
    const objects = deletedByUninstall(await live.objectsIn(release, newestOf(summary)));
    const found = (await holdingData(live, objects, { policy, summary })).filter(
      (it) =>
        isMarkedKeep(it) || !(mayBeDeleted(it) || (summary?.neverDeployed && wasMadeBy(summary.attempt, release, it))),
    );
    if (found.length === 0) continue;
    const message =
      `after this edit, the object's controller would uninstall release ${quote(old.name)} and delete ` +
      `${describeAtRisk(found)}. To keep it, first upgrade to a chart that marks it ${RESOURCE_POLICY}=keep: an ` +
      'uninstall ignores that mark on the live object. To let it go: ' +
      annotateAtRisk(found, `${ALLOW_DELETE}=true`, ...(found.some(isMarkedKeep) ? [`${RESOURCE_POLICY}-`] : []));
    return underGuard(review, policy.guards.data, deny('DataAtRisk', message, { releaseName: old.name }), owner);
  }
  return allow('NoDataAtRisk');
}

function isUninstalled(
  old: Release,
  { kind, object }: LiveHolder,
  before: KubeObject,
  summary: Summary | undefined,
): boolean {
  const { reinstalls } = kind;
  // A summary of records in another namespace is about a namesake.
  if (reinstalls === undefined || (summary && summary.storageNamespace !== old.storage)) return false;
  if (releasesLeft(kind, before, object).some((it) => it.name === old.name && it.target === old.target)) return true;
  const chart = reinstalls.changesChartInPlace?.(object) ? undefined : reinstalls.chartOf?.(object);
  // Going back to the chart that runs is how to undo an edit whose uninstall was refused.
  return chart !== undefined && chart !== reinstalls.chartOf?.(before) && chart !== newestOf(summary)?.chart;
}
