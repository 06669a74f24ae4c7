import { ReleaseFailure } from '../api/failure.ts';
import type { Draft } from '../engines/engine.ts';
import { mapManifest } from '../manifest/hooks.ts';
import { planOf } from '../plan/plan.ts';
import { newProgress, type Progress } from '../plan/progress.ts';
import type { Revision } from '../plan/revision.ts';
import { causeOf } from './cause.ts';
import { stateOf } from './decide/state.ts';
import type { Desired } from './desired.ts';
import { authorize, chartIdOf, historyOf, liveRevisions, type Pass, snapshotOf } from './release.ts';
import { bounded, publicMessageOf } from './report/compose.ts';
import { asFailure } from './report/failures.ts';
import type { Outcome } from './report/outcomes.ts';
import { begin } from './revise.ts';

type Cause = NonNullable<Progress['cause']>;

/** Goes back to a revision, through the same plan and checks as any other change. `asked` is set if a person asked for it. */
export async function rollBack(
  to: number,
  history: Revision[],
  pass: Pass,
  { cause, asked }: { cause?: Cause; asked?: Desired } = {},
): Promise<Outcome | undefined> {
  const { engine, request } = pass;
  const { mark, release } = request.owner;
  // Tiller's history ends at the revision that is deployed.
  const known = history.find(({ number }) => number === to);
  const good = await engine.content(
    known ?? { number: to, status: 'superseded', namespace: release.namespace, owner: mark, inputs: undefined },
  );
  const target = mapManifest(good, (objects) => objects.filter(({ resource }) => resource !== undefined));
  const earlier = await liveRevisions(history, pass);
  const snapshot = await snapshotOf(
    {
      action: 'rollback',
      target,
      earlier,
      progress: { ...newProgress(), cause },
      rules: { byPerson: asked !== undefined },
    },
    pass,
  );
  const plan = planOf(snapshot);
  if (plan.refusal !== undefined) throw plan.refusal;
  await authorize(snapshot, plan, pass);
  // With the digest of today's inputs, a rollback that was asked for counts as in sync until those change.
  const { inputs, pin } = asked ?? good.revision;
  const draft: Draft = {
    ...good,
    ...target,
    action: 'rollback',
    restores: to,
    asked: asked !== undefined,
    inputs,
    pin,
    ...(asked ? causeOf(request.object, asked, undefined) : { changedBy: undefined }),
  };
  return begin(draft, snapshot, history, pass);
}

/** Rolls a failed upgrade back, and throws its failure with how that went. Resolves only if the rollback has to wait. */
export async function undo(failure: ReleaseFailure, desired: Desired, pass: Pass): Promise<Outcome> {
  if (!failure.details.disruptive || failure.details.undone || desired.spec.onFailure === 'Retry') throw failure;
  let state = stateOf(await historyOf(pass), desired);
  if (
    state.state === 'pending' &&
    (await pass.engine.markFailed(state.latest, 'Interrupted before it finished')) === undefined
  )
    state = stateOf(await historyOf(pass), desired);
  if (state.state !== 'failed-upgrade') throw failure;
  const { reason, message, details } = failure;
  const cause = {
    reason,
    message: `Rolled back to revision ${state.to}, because: ${message}`.trimEnd(),
    // It goes into the rollback's record, which has little room.
    said: details.said && bounded(details.said, 2048),
    secretInputs: details.secretInputs,
  };
  pass.memo.attempt = { inputs: desired.inputs, generation: pass.request.object.metadata.generation, cause };
  const history = await historyOf(pass);
  return endRollback(cause, pass, () => rollBack(state.to, history, pass, { cause }));
}

/** Runs what is left of the rollback of a failed upgrade, and then throws that upgrade's failure. */
export async function endRollback(
  { reason, message, ...quoted }: Cause,
  pass: Pass,
  work: () => Promise<Outcome | undefined>,
): Promise<Outcome> {
  const failure = new ReleaseFailure(reason, message, { ...quoted, disruptive: true, undone: true });
  const result = await work().catch(asFailure('RollbackFailed'));
  if (result instanceof ReleaseFailure) {
    if (result.details.outage) throw result;
    const upgrade = publicMessageOf(failure).replace(/^Rolled back to revision \d+, because: |\.$/g, '');
    throw result.with({
      reason: 'RollbackFailed',
      message: `The upgrade failed: ${upgrade}. So did the rollback: ${result.message}`,
      disruptive: true,
      undone: true,
    });
  }
  if (result !== undefined) return result;
  const [restored] = await historyOf(pass);
  const chart = restored && chartIdOf(await pass.engine.content(restored));
  await pass.reporter.progress('Rolled back.', { revision: restored?.number, ...chart, wait: undefined });
  throw failure;
}
