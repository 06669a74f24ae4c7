import { findCondition } from '../api/helm-release.ts';
import { type Waiting, waitingSince } from '../deployer/context.ts';
import { phaseOf, runningObjects } from '../deployer/hooks.ts';
import { ignoring } from '../kube/errors.ts';
import { isOurs } from '../manifest/ownership.ts';
import { describeRef } from '../manifest/refs.ts';
import { type Progress, progressOfHelmRun } from '../plan/progress.ts';
import type { Revision, Stored } from '../plan/revision.ts';
import { manualHelmGraceMs } from './decide/by-hand.ts';
import type { Desired } from './desired.ts';
import { chartIdOf, type Pass } from './release.ts';
import { changedByHand, type Outcome, progressing } from './report/outcomes.ts';
import { carryOn } from './revise.ts';
import { endRollback } from './rollback.ts';

/**
 * Carries on with a pending revision if it is ours and still wanted. Any other is marked failed, once nothing works on
 * it any more. Resolves to an outcome if the pass ends here.
 */
export async function resolvePending(
  latest: Revision,
  desired: Desired,
  history: Revision[],
  pass: Pass,
): Promise<Outcome | undefined> {
  const { request, engine, reporter, deployer } = pass;
  const action = latest.resumable;
  const stored = action && (await engine.content(latest));
  if (stored?.progress === undefined && manualHelmGraceMs(request, 'pending', deployer.own.clock.now()) > 0)
    return changedByHand(request.owner.release);

  if (stored !== undefined && action !== undefined) {
    const wasOurs =
      stored.chartDigest !== undefined && findCondition(reporter.status, 'Ready')?.reason === 'Progressing';
    const progress = stored.progress ?? (wasOurs ? progressOfHelmRun(action, stored) : undefined);
    if (progress !== undefined && (latest.inputs === desired.inputs || action === 'rollback')) {
      const work = () => carryOn(stored, action, progress, history, pass);
      return progress.cause ? endRollback(progress.cause, pass, work) : work();
    }
    const waiting = progress && (await giveUpHook(stored, progress, pass));
    if (waiting !== undefined) return progressing(waiting);
  }

  const done = `Revision ${latest.number} was left pending, and is now marked failed.`;
  const chart = stored ? chartIdOf(stored) : {};
  const waiting = await reporter.perform({ action: 'unlock', chart, done }, () =>
    engine.markFailed(latest, 'Interrupted before it finished'),
  );
  return waiting && progressing(waiting);
}

/** A hook whose pod runs is left to finish, since it may be halfway through a migration. One that has not started is removed. */
async function giveUpHook({ hooks }: Stored, { started }: Progress, pass: Pass): Promise<Waiting | undefined> {
  const { deployer, request } = pass;
  const hook = hooks[Number(started?.id.split('/')[1])];
  if (started === undefined || hook === undefined) return undefined;
  await pass.watch('progress', runningObjects(hook));
  for (const ref of runningObjects(hook)) {
    const [live, resource] = [await deployer.read(ref), await deployer.resourceOf(ref)];
    if (live === undefined || resource === undefined || !isOurs(live, request.owner)) continue;
    if (phaseOf(live) === 'Running')
      return waitingSince(started.at, `Waiting for the hook ${describeRef(ref)} before the next change.`, pass);
    if (phaseOf(live) !== 'Pending') continue;
    await deployer.kube.delete(resource, live.metadata, deployer.signal).catch(ignoring(404));
  }
  return undefined;
}
