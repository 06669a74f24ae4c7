import { ReleaseFailure } from '../api/failure.ts';
import type { Revision } from '../plan/revision.ts';
import type { ReleaseState } from './decide/state.ts';
import type { Desired } from './desired.ts';
import type { Pass } from './release.ts';
import { failing } from './revise.ts';
import { endRollback, rollBack } from './rollback.ts';

/**
 * Throws the failure of an attempt whose pass was cut off before it could report that. Otherwise the attempt would
 * be made again at once, uncounted, and nobody would learn why.
 */
export async function endCutOffAttempt(state: ReleaseState, history: Revision[], { inputs }: Desired, pass: Pass) {
  const { attempt } = pass.memo;
  // After an edit, such as a suspension, the release may be someone else's work.
  if (attempt?.inputs !== inputs || attempt.generation !== pass.request.object.metadata.generation) return undefined;
  if (state.state !== 'failed-upgrade' && state.state !== 'outdated') return undefined;
  const { cause } = attempt;
  if (cause !== undefined)
    return endRollback(cause, pass, async () =>
      state.state === 'failed-upgrade' ? rollBack(state.to, history, pass, { cause }) : undefined,
    );
  const { number, status, isInstall } = state.latest;
  if (number !== attempt.revision || status !== 'failed') return undefined;
  const stored = await pass.engine.content(state.latest);
  const details = { said: stored.description, disruptive: true };
  const failure = new ReleaseFailure('ApplyFailed', `revision ${number} failed`, details);
  return failing(isInstall ? 'install' : 'upgrade', [stored])(failure);
}
