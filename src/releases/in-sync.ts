import { posix } from 'node:path';
import { ReleaseFailure } from '../api/failure.ts';
import { findCondition } from '../api/helm-release.ts';
import { Execution, NO_JOURNAL } from '../deployer/execute.ts';
import { checkRights, forbiddenToRead } from '../deployer/rights.ts';
import { inputsDigest } from '../deployer/values.ts';
import { runsOnce } from '../manifest/health.ts';
import { allObjects } from '../manifest/hooks.ts';
import { isNamespace } from '../manifest/kinds.ts';
import { describeAll, placedOutside, refId, refsOf, unlessData } from '../manifest/refs.ts';
import { quote } from '../naming/quote.ts';
import { planOf } from '../plan/plan.ts';
import type { Revision, Stored } from '../plan/revision.ts';
import type { Desired } from './desired.ts';
import { intervalMsOf } from './interval.ts';
import { chartIdOf, type Pass, snapshotOf } from './release.ts';
import { blocked, deployed, type Outcome } from './report/outcomes.ts';

/** How a pass ends over a revision that is what the spec asks for. `byHand` is set if someone else has just made it. */
export async function reportDeployed(
  latest: Revision,
  { spec }: Desired,
  byHand: boolean,
  pass: Pass,
): Promise<Outcome> {
  const { request, reporter, deployer } = pass;
  const { release } = request.owner;
  const { status } = reporter;
  const ready = findCondition(status, 'Ready');
  const common = { revision: latest.number, takenOver: latest.legacy && inputsDigest(spec, []) };
  const nextLookMs = intervalMsOf(spec);
  if (status.revision === latest.number && ready?.reason === 'Deployed' && status.placed === undefined)
    return { ...deployed(release, latest, common), nextLookMs };

  const stored = await pass.engine.content(latest);
  await restorePlaced(stored, pass);
  const placed = placedOutside(deployer.namespace, allObjects(stored, spec));
  const fields = { ...common, ...chartIdOf(stored), placed: placed.length > 0 ? placed : undefined };
  const chart = stored.chart.metadata.name;
  if (
    (byHand || ready?.reason === 'ChangedByHand') &&
    stored.chartDigest === undefined &&
    chart !== posix.basename(spec.chartName)
  ) {
    const message = `someone has upgraded release ${release.name} by hand to the chart ${quote(chart)}. Roll that back, or change the spec.`;
    return blocked('ChangedByHand', message, fields);
  }
  return { ...deployed(release, latest, fields), nextLookMs };
}

/** Puts back what a deployed revision has outside its namespace, whatever spec.drift says. */
async function restorePlaced(stored: Stored, pass: Pass): Promise<void> {
  const { deployer, reporter } = pass;
  const lasting = stored.objects.filter(
    ({ object, ref, resource }) =>
      resource && ref.namespace !== deployer.namespace && !runsOnce(ref) && !isNamespace(object, deployer.namespace),
  );
  if (lasting.length === 0) return;
  await pass.watch('placed', refsOf(lasting));
  const snapshot = await snapshotOf(
    { action: 'repair', target: { objects: lasting, hooks: [] }, earlier: [stored] },
    pass,
  );
  const unreadable = lasting.filter(({ ref }) => snapshot.live.get(refId(ref)) === 'forbidden');
  if (unreadable.length > 0) throw await forbiddenToRead(unreadable, 'They are put back once it may.', deployer);

  const missing = lasting.filter(({ ref }) => !snapshot.live.has(refId(ref)));
  if (missing.length > 0) {
    await checkRights([{ objects: missing, verbs: ['create', 'patch'] }], deployer);
    const execution = new Execution({ ...snapshot, target: { objects: missing, hooks: [] } }, NO_JOURNAL, pass);
    await reporter.perform(
      { action: 'restore', chart: chartIdOf(stored), done: `Restored ${describeAll(missing)}.` },
      () => execution.run(),
    );
  }
  const taken = planOf(snapshot).conflicts;
  if (taken.length === 0) return;
  const message = `${describeAll(taken)} is no longer this release's, so it was left alone.${unlessData(taken, ' Remove it to get ours back.')}`;
  throw new ReleaseFailure('ObjectConflict', message);
}
