import { ReleaseFailure } from '../api/failure.ts';
import { inputsDigest } from '../deployer/values.ts';
import type { Owner } from '../manifest/ownership.ts';
import type { Revision } from '../plan/revision.ts';
import type { Notice } from '../plan/step.ts';
import { endCutOffAttempt } from './cut-off.ts';
import { changeByHand, manualHelmGraceMs } from './decide/by-hand.ts';
import { type ReleaseState, stateOf } from './decide/state.ts';
import { deploy } from './deploy.ts';
import type { Desired } from './desired.ts';
import { finish } from './finish.ts';
import { reportDeployed } from './in-sync.ts';
import { newerChart } from './interval.ts';
import { resolvePending } from './pending.ts';
import { historyOf, type Pass } from './release.ts';
import { asFailure } from './report/failures.ts';
import { changedByHand, failedBeforeUs, notAtRest, notOwned, type Outcome, progressing } from './report/outcomes.ts';
import { rollBack, undo } from './rollback.ts';
import { uninstall } from './uninstall.ts';

/** Observe, name the state, take one action, and again. No action is taken twice in a pass. */
export async function advance(desired: Desired, pass: Pass): Promise<Outcome> {
  const met = new Set<ReleaseState['state']>();
  let byHand: Notice | undefined;
  for (;;) {
    const history = await historyOf(pass);
    const state = stateOf(history, desired);
    if (met.size === 0) byHand = changeByHand(pass.reporter.status, state);
    if (met.size === 0 && byHand !== undefined) await pass.reporter.tell(byHand);
    const stop = outcomeIfBarred(state, desired, pass.request.owner.release);
    if (stop !== undefined) return stop;
    if (pass.stopping.aborted && state.state !== 'in-sync') return {};

    const isAgain = met.has(state.state);
    met.add(state.state);
    const outcome = await act(state, { desired, history, isAgain, byHand: byHand !== undefined }, pass).catch(
      (error: unknown) => {
        if (!(error instanceof ReleaseFailure)) throw error;
        return undo(error, desired, pass);
      },
    );
    if (outcome !== undefined) return outcome;
  }
}

/** The states in which the release is not ours to change. */
export function outcomeIfBarred(
  state: ReleaseState,
  { spec }: Desired,
  release: Owner['release'],
): Outcome | undefined {
  if (state.state === 'foreign') return notOwned(release, state.latest);
  if (state.state === 'not-at-rest') return notAtRest(release, state.latest);
  if (state.state !== 'failed-before-us') return undefined;
  // The status is what keeps the release this object's once its spec has changed.
  return {
    ...failedBeforeUs(release, state.latest),
    fields: { revision: state.latest.number, takenOver: inputsDigest(spec, []) },
  };
}

interface Seen {
  desired: Desired;
  history: Revision[];
  /** Whether this pass has acted on the same state before. */
  isAgain: boolean;
  byHand: boolean;
}

/** Resolves to an outcome only if the pass ends here. */
async function act(
  state: ReleaseState,
  { desired, history, isAgain, byHand }: Seen,
  pass: Pass,
): Promise<Outcome | undefined> {
  if (isAgain && state.state !== 'in-sync' && state.state !== 'failed-upgrade')
    throw new ReleaseFailure('UpgradeFailed', `the release is ${state.state} again. Is something else changing it?`, {
      disruptive: true,
    });
  const ending = await endCutOffAttempt(state, history, desired, pass);
  if (ending !== undefined) return ending;
  switch (state.state) {
    case 'in-sync': {
      const newer = isAgain ? undefined : await newerChart(state.latest, desired, pass);
      return newer ? deploy(desired, history, pass, newer) : reportDeployed(state.latest, desired, byHand, pass);
    }
    case 'coming-up':
      return (await finish(state.latest, pass)) ?? reportDeployed(state.latest, desired, false, pass);
    case 'pending':
      return resolvePending(state.latest, desired, history, pass);
    case 'half-removed': {
      if (manualHelmGraceMs(pass.request, state.state, pass.deployer.own.clock.now()) > 0)
        return changedByHand(pass.request.owner.release);
      const waiting = await uninstall(pass, history, { asked: false });
      return waiting && progressing(waiting);
    }
    case 'rollback-asked':
      return rollBack(state.to, history, pass, { asked: desired });
    case 'failed-upgrade': {
      // A failure that is on record has been left in place, perhaps because the old version can no longer run.
      const isCorrected = pass.reporter.status.failures !== undefined && state.latest.inputs !== desired.inputs;
      if (isAgain || isCorrected || desired.spec.onFailure === 'Retry') return deploy(desired, history, pass);
      // A rollback that cannot succeed is in the audit log, and must not keep a corrected spec out.
      return rollBack(state.to, history, pass).catch((error: unknown) => {
        if (asFailure('RollbackFailed')(error).details.outage) throw error;
        return undefined;
      });
    }
    default:
      return deploy(desired, history, pass);
  }
}
