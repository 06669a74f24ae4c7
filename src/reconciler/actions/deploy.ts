import { ReleaseFailure } from '../../api/failure.ts';
import type { Revision } from '../../engines/engine.ts';
import type { Desired } from '../desired.ts';
import { distinctRefs } from '../objects/located.ts';
import { type EnginePass, perform, report, untilDeleted } from '../pass.ts';
import { stateOf, type Wish } from '../state.ts';
import { stillCurrent } from './confirm.ts';
import { outwait } from './outwait.ts';
import { prepare } from './prepare.ts';
import { rollback, unlock } from './recover.ts';

/** Installs when `history` is empty, and upgrades otherwise. Resolves to false if things changed before it began. */
export async function deploy(pass: EnginePass, desired: Desired, history: Revision[], wish: Wish): Promise<boolean> {
  const { engine, release, options, object } = pass;
  const { plan, placed, present } = await prepare(pass, desired, history);
  if (history.length === 0 && (await outwait(pass, present))) return false;
  if (pass.stopping.aborted || !(await stillCurrent(pass, history))) return false;

  const chart = `${plan.rendering.metadata.name} ${plan.rendering.metadata.version}`;
  const installing = history.length === 0;
  // Written first: if the namespace is deleted meanwhile, this is all that says what to clean up elsewhere.
  const everPlaced = distinctRefs([...(object.status?.placed ?? []), ...placed]);
  await report(
    pass,
    { status: 'Unknown', reason: 'Progressing', message: `${installing ? 'Installing' : 'Upgrading to'} ${chart}.` },
    {
      placed: everPlaced.length > 0 ? everPlaced : undefined,
      revision: installing ? undefined : object.status?.revision,
    },
  );

  const { values } = plan;
  const signal = untilDeleted(pass);
  if (installing) {
    const done = { reason: 'Installed', message: `Installed ${chart} as ${release.name}.` };
    await perform(pass, { action: 'install', done, failed: 'InstallFailed', values }, () =>
      engine.install(release, plan, options, signal),
    );
    return true;
  }

  const done = { reason: 'Upgraded', message: `Upgraded ${release.name} to ${chart}.` };
  // A failed patch can quote the old values as well as the new.
  const previous = await engine.content(release, history[0]?.number ?? 0, pass.signal);
  try {
    const step = { action: 'upgrade', done, failed: 'UpgradeFailed' as const, values: [...values, previous.values] };
    await perform(pass, step, () => engine.upgrade(release, plan, options, signal));
    return true;
  } catch (error) {
    throw error instanceof ReleaseFailure ? await undone(pass, wish, error) : error;
  }
}

/** Rolls a failed upgrade back, and says in its failure how that went. */
async function undone(pass: EnginePass, wish: Wish, failure: ReleaseFailure): Promise<ReleaseFailure> {
  const observe = async () => stateOf(await pass.engine.history(pass.release, pass.signal), wish);
  try {
    let state = await observe();
    if (state.state === 'pending') {
      await unlock(pass, state.latest);
      state = await observe();
    }
    if (state.state !== 'failed-upgrade') return failure;
    await rollback(pass, state.latest, state.lastGood);
    return new ReleaseFailure(
      'UpgradeFailed',
      `Rolled back to revision ${state.lastGood.number}, because: ${failure.message}`,
    );
  } catch (error) {
    if (!(error instanceof ReleaseFailure)) throw error;
    return new ReleaseFailure(
      'RollbackFailed',
      `The upgrade failed: ${failure.message}. So did the rollback: ${error.message}`,
    );
  }
}
