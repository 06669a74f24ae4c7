import type { ReleaseFailure } from '../api/failure.ts';
import type { Waiting } from '../deployer/context.ts';
import { Execution, NO_JOURNAL } from '../deployer/execute.ts';
import { hooksSkipped } from '../deployer/hooks.ts';
import type { Hook } from '../manifest/hooks.ts';
import { describeAll, unlessData } from '../manifest/refs.ts';
import { planOf } from '../plan/plan.ts';
import { newProgress } from '../plan/progress.ts';
import { neverCameUp, type Revision } from '../plan/revision.ts';
import type { Snapshot } from '../plan/snapshot.ts';
import { stepsOf } from '../plan/step.ts';
import { authorize, chartIdOf, liveRevisions, type Pass, snapshotOf } from './release.ts';
import { publicMessageOf } from './report/compose.ts';
import { asFailure } from './report/failures.ts';

/** Removes a release that is ours. Unless deleting the HelmRelease `asked` for that, what holds data stays. */
export async function uninstall(
  pass: Pass,
  history: Revision[],
  { asked }: { asked: boolean },
): Promise<Waiting | undefined> {
  const { request, engine, reporter } = pass;
  const earlier = await liveRevisions(history, pass);
  const [latest] = earlier;
  if (latest === undefined) return undefined;

  const id = `delete-${request.object.metadata.uid}`;
  const progress = latest.progress?.id === id ? latest.progress : { ...newProgress(), id };
  const snapshotWith = (hooks: Hook[]) =>
    snapshotOf({ action: 'uninstall', target: { objects: [], hooks }, earlier, progress, rules: { asked } }, pass);
  // What never came up has nothing to shut down, and an uninstall by hand has run the hooks already.
  const hasHooks =
    asked && !neverCameUp(history) && (latest.revision.status !== 'uninstalled' || progress === latest.progress);
  let snapshot = await snapshotWith(hasHooks ? latest.hooks : []);
  const obstacle = await obstacleToHooks(snapshot, pass);
  if (obstacle !== undefined) {
    await reporter.tell(hooksSkipped(obstacle));
    snapshot = await snapshotWith([]);
  }

  const { name } = request.owner.release;
  const deed = asked
    ? ({ action: 'uninstall', done: `Uninstalled ${name}.` } as const)
    : ({ action: 'discard', done: `Removed what was left of ${name}.` } as const);
  return reporter.perform({ ...deed, chart: chartIdOf(latest) }, () =>
    engine
      .uninstall(latest, snapshot)
      .catch((error: unknown) => Promise.reject(withWhatIsLeft(asFailure('ApplyFailed')(error), snapshot))),
  );
}

/** A hook that cannot be placed is skipped, since it must not keep the release from going. */
async function obstacleToHooks(snapshot: Snapshot, pass: Pass): Promise<ReleaseFailure | undefined> {
  const plan = planOf(snapshot);
  if (plan.refusal !== undefined || plan.managed.length === 0) return plan.refusal;
  return (await authorize(snapshot, { ...plan, steps: [] }, pass).catch(asFailure('Forbidden'))) ?? undefined;
}

function withWhatIsLeft(failure: ReleaseFailure, snapshot: Snapshot): ReleaseFailure {
  const secretInputs = failure.details.secretInputs ?? snapshot.earlier.some((it) => it.secretInputs);
  const plan = planOf(snapshot);
  const left = stepsOf(plan, 'delete').filter(({ replaced }) => !replaced);
  if (failure.reason !== 'ApplyFailed' || !/pre-delete/.test(publicMessageOf(failure)) || left.length === 0)
    return failure.with({ secretInputs });
  const advice = unlessData(
    left,
    ` To do without the hook, uninstall ${snapshot.owner.release.name} by hand with --no-hooks.`,
  );
  return failure.with({
    secretInputs,
    message: `Still there: ${describeAll(left)}, because ${failure.message}${advice}`,
  });
}

/** Removes what the status lists outside the namespace. It needs no record, chart or right in the namespace itself. */
export async function removePlaced(pass: Pass): Promise<void> {
  const { reporter, request } = pass;
  const dropped = reporter.status.placed;
  if (dropped === undefined) return;
  const snapshot = await snapshotOf(
    {
      action: 'uninstall',
      target: { objects: [], hooks: [] },
      earlier: [],
      dropped,
      rules: { asked: true },
    },
    pass,
  );
  if (stepsOf(planOf(snapshot), 'delete').length === 0) return;
  const { name, namespace } = request.owner.release;
  const done = `Removed the objects of ${name} outside ${namespace}.`;
  await reporter.perform({ action: 'clean-up', chart: reporter.status, done }, () =>
    new Execution(snapshot, NO_JOURNAL, pass).run(),
  );
}
