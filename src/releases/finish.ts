import { ReleaseFailure } from '../api/failure.ts';
import { Execution, NO_JOURNAL } from '../deployer/execute.ts';
import { awaitWorkloads } from '../deployer/workloads.ts';
import type { Draft } from '../engines/engine.ts';
import { among } from '../manifest/refs.ts';
import { newProgress } from '../plan/progress.ts';
import type { Revision, Stored } from '../plan/revision.ts';
import { chartIdOf, type Pass, snapshotOf } from './release.ts';
import { publicMessageOf } from './report/compose.ts';
import { asFailure } from './report/failures.ts';
import { type Outcome, progressing } from './report/outcomes.ts';
import { failing } from './revise.ts';

/**
 * Sees a revision that is applied through to being good: its workloads come up and its tests pass. Only then is the
 * data deleted that someone has let go. Resolves to an outcome while it has to wait.
 */
export async function finish(latest: Revision, pass: Pass): Promise<Outcome | undefined> {
  const { request, engine, reporter, deployer } = pass;
  const { wait } = reporter.status;
  if (wait === undefined) return undefined;
  const since = wait.since ?? deployer.own.clock.timestamp();
  const action = latest.isInstall ? 'install' : 'upgrade';

  if (request.options.wait && wait.workloads.length > 0) {
    const waiting = await awaitWorkloads(wait.workloads, Date.parse(since), pass).catch(asFailure('ApplyFailed'));
    if (waiting instanceof ReleaseFailure) {
      await reporter.progress(waiting.message, { wait: { ...wait, timedOut: true } });
      await engine.markFailed(latest, 'Its workloads did not become ready');
      return failed(waiting.with({ disruptive: true }), 'wait', await engine.content(latest), pass, action);
    }
    if (waiting !== undefined) return progressing(waiting, { wait: { ...wait, since } });
  }

  const stored = await engine.content(latest);
  const progress = stored.progress ?? newProgress();
  const tests = await snapshotOf(
    { action: 'finish', target: { objects: [], hooks: stored.hooks }, earlier: [], progress },
    pass,
  );
  const waiting = await engine
    .resume(stored, tests)
    .catch((error: unknown) => failed(asFailure('ApplyFailed')(error), 'test', stored, pass, action));
  if (waiting !== undefined) return progressing(waiting, { wait: { ...wait, workloads: [] } });
  await deleteData(stored, pass);
  return undefined;
}

function failed(
  failure: ReleaseFailure,
  what: 'wait' | 'test',
  stored: Stored,
  { reporter }: Pass,
  action: Draft['action'],
): never {
  const reason = action === 'install' ? 'InstallFailed' : 'UpgradeFailed';
  reporter.audit(chartIdOf(stored), {
    action: what,
    outcome: 'failed',
    reason,
    message: publicMessageOf(failure),
    durationMs: 0,
  });
  return failing(action, [stored])(failure);
}

/** The revision is good by now, so a refusal here leaves the data where it is, and rolls nothing back. */
async function deleteData(stored: Stored, pass: Pass): Promise<void> {
  const { dropped } = stored;
  if (dropped.length === 0) return;
  // A StatefulSet that is listed stays, and has kept its size until now.
  const objects = among(
    stored.objects,
    dropped.map((ref) => ({ ref })),
  );
  const snapshot = await snapshotOf({ action: 'finish', target: { objects, hooks: [] }, earlier: [stored] }, pass);
  const failure = await new Execution(snapshot, NO_JOURNAL, pass).run().catch(asFailure('ApplyFailed'));
  if (!(failure instanceof ReleaseFailure)) return;
  if (failure.details.outage) throw failure;
  await pass.reporter.warn('LeftBehind', publicMessageOf(failure));
}
