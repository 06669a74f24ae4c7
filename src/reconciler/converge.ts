import { ReleaseFailure } from '../api/failure.ts';
import { ADOPT_ANNOTATION } from '../api/helm-release.ts';
import { selfMay } from '../kube/access-review.ts';
import { deploy } from './actions/deploy.ts';
import { rollback, unlock } from './actions/recover.ts';
import { removeRelease } from './actions/remove.ts';
import { ensureDeployer } from './deployer.ts';
import { attemptOf, type Desired, inputsDigest, validSpec } from './desired.ts';
import { reportDeployed, reportForeign, reportMissingTarget, watchPlaced } from './outcomes.ts';
import { asFailure, type EnginePass, report } from './pass.ts';
import { confined } from './privileged/confined.ts';
import { afterFailure, waitBeforeAttempt } from './retry.ts';
import { type Action, actionFor, stateOf } from './state.ts';
import { loadValues } from './values.ts';

/** Milliseconds until the next look, or undefined if only a change calls for one. */
export type NextLook = number | undefined;

const AT_ONCE = 100;
const FOREIGN_RECHECK_MS = 30_000;

/** Brings a live object's release to its spec, as far as its retries allow. */
export async function converge(pass: EnginePass): Promise<NextLook> {
  let attempt = attemptOf(pass.object);
  let due = false;
  try {
    const spec = validSpec(pass.object);
    if (await reportMissingTarget(pass, spec)) return undefined;
    await ensureDeployer(pass);
    const values = await loadValues(pass, spec);
    attempt = attemptOf(pass.object, values.versions);
    due = await attemptIsDue(pass, attempt);
    if (!due) return nextAttemptIn(pass, attempt);
    if (values.missing !== undefined) throw values.missing;
    return await advance(confined(pass), { spec, values, inputs: inputsDigest(spec, values.texts) });
  } catch (error) {
    const failure = asFailure(error, 'ApplyFailed');
    if (!(failure instanceof ReleaseFailure)) throw failure;
    const now = pass.kube.clock.now();
    // A failure before the retry check is found again on every look, and counts only when an attempt was due.
    if (!due && !(await attemptIsDue(pass, attempt))) return nextAttemptIn(pass, attempt);
    const { failures, stalled } = afterFailure(pass.object.status?.failures, {
      attempt,
      failure,
      now,
      maxAttempts: pass.policy.maxAttempts,
    });
    watchPlaced(pass, []);
    await report(pass, { status: 'False', reason: failure.reason, message: failure.message, stalled }, { failures });
    return nextAttemptIn(pass, attempt);
  }
}

/** Observe, name the state, take one action, and again. No action is taken twice. */
async function advance(pass: EnginePass, desired: Desired): Promise<NextLook> {
  const { engine, release, mark, object, signal } = pass;
  const wish = { mark, inputs: desired.inputs, adopt: object.metadata.annotations?.[ADOPT_ANNOTATION] === 'true' };
  const tried = new Set<Action>();
  for (;;) {
    const history = await engine.history(release, signal);
    const state = stateOf(history, wish);
    if (state.state === 'foreign') return reportForeign(pass, state.latest).then(() => FOREIGN_RECHECK_MS);
    if (state.state === 'in-sync') return reportDeployed(pass, state.latest).then(() => undefined);
    const action = actionFor(state, tried);
    if (action === undefined || pass.stopping.aborted) return undefined;
    if (tried.has(action))
      throw new ReleaseFailure(
        'UpgradeFailed',
        `the release is ${state.state} again after ${action}. Is something else changing it?`,
      );
    tried.add(action);

    if (state.state === 'pending') await unlock(pass, state.latest);
    else if (action === 'remove') await removeRelease(pass, history);
    else if (state.state === 'failed-upgrade' && action === 'rollback')
      await rollback(pass, state.latest, state.lastGood).catch(unlessFault);
    else if (!(await deploy(pass, desired, history, wish))) return AT_ONCE;
  }
}

/** A failed rollback is in the audit log, and the upgrade that follows may well cure it. */
function unlessFault(error: unknown): void {
  if (!(error instanceof ReleaseFailure)) throw error;
}

async function attemptIsDue({ object, kube, deployer, signal }: EnginePass, attempt: string): Promise<boolean> {
  const failures = object.status?.failures;
  if (waitBeforeAttempt(failures, attempt, kube.clock.now()) === 0) return true;
  for (const permission of failures?.needs ?? []) {
    if (!(await selfMay(deployer, permission, signal))) return false;
  }
  return failures?.needs !== undefined;
}

function nextAttemptIn({ object, kube }: EnginePass, attempt: string): NextLook {
  const now = kube.clock.now();
  const { failures, conditions } = object.status ?? {};
  let wait = waitBeforeAttempt(failures, attempt, now);
  if (failures?.needs !== undefined) {
    // A grant can come by many routes, so we ask instead of watching, and less often the longer it takes.
    const failingFor = now - Date.parse(conditions?.[0]?.lastTransitionTime ?? '') || 0;
    wait = Math.min(wait, Math.max(failingFor / 10, 2000), 60_000);
  }
  return Number.isFinite(wait) ? Math.max(wait, AT_ONCE) : undefined;
}
