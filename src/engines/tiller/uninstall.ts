import { ReleaseFailure } from '../../api/failure.ts';
import { Execution, NO_JOURNAL } from '../../deployer/execute.ts';
import { hooksSkipped } from '../../deployer/hooks.ts';
import { observe } from '../../deployer/observe.ts';
import { checkRights } from '../../deployer/rights.ts';
import { describeAll, refId } from '../../manifest/refs.ts';
import { planOf } from '../../plan/plan.ts';
import type { Stored } from '../../plan/revision.ts';
import { hooksToRun, type Snapshot } from '../../plan/snapshot.ts';
import { stepsOf } from '../../plan/step.ts';
import { asRefusal } from '../engine-error.ts';
import { doomedByTiller, hooksLeftAlone, wouldDelete } from './checks.ts';
import { removeLeftoverHooks, type Tiller, tellOf } from './deploy.ts';
import { checkSpelling, type Misreadings } from './misreadings.ts';
import { isStuck } from './revision.ts';

/**
 * Tiller deletes all that its newest manifest names, with its own rights. So it does the deleting, and runs the hooks,
 * only if the plan deletes the same and the deployer could. Otherwise the deployer takes the plan's deletes itself.
 */
export async function uninstallByTiller(
  latest: Stored,
  snapshot: Snapshot,
  misreadings: Misreadings,
  tiller: Tiller,
): Promise<void> {
  const { request, deployer, session, storage, tell } = tiller;
  const { name } = request.owner.release;
  const plan = planOf(snapshot);
  const listed = new Set(latest.objects.map(({ ref }) => refId(ref)));
  const obstacle = async (): Promise<ReleaseFailure | undefined> => {
    const doomed = doomedByTiller(plan, 'purge').filter(({ ref }) => listed.has(refId(ref)));
    if (doomed.length > 0) return wouldDelete(doomed, snapshot);
    const kept = hooksLeftAlone(plan);
    if (kept.length > 0) return new ReleaseFailure('ObjectConflict', `Tiller would replace ${describeAll(kept)}.`);
    if (misreadings.keptItem)
      return new ReleaseFailure('ObjectConflict', 'Tiller would delete an item of a List that asks to be kept.');
    const checks = async (): Promise<undefined> => {
      checkSpelling(misreadings, 'the stored release');
      await checkRights([{ objects: stepsOf(plan, 'delete'), verbs: ['get', 'delete'] }], deployer);
    };
    return checks().catch((error: unknown) => (error instanceof ReleaseFailure ? error : Promise.reject(error)));
  };
  const inTheWay = await obstacle();
  const { stuck, status } = latest.revision;
  // Only a real purge clears a revision that is stuck.
  if (stuck && inTheWay !== undefined) throw inTheWay;

  const hasHooks = hooksToRun(snapshot).length > 0;
  if (hasHooks && inTheWay !== undefined) await tell(hooksSkipped(inTheWay));
  if (hasHooks && inTheWay === undefined && status !== 'uninstalled') {
    await removeLeftoverHooks(plan, tiller);
    const refusal = await session
      .change('UninstallRelease', { name, timeout: request.options.timeoutSeconds })
      .catch(asRefusal);
    // Tiller deletes only once. What it left is ours to remove, or to report.
    if (refusal !== undefined && !/^DELET/.test((await storage.existing())[0].info.status.code)) throw refusal;
    await tellOf({ ...plan, steps: stepsOf(plan, 'delete') }, tiller);
  }
  const rest = await observe({ ...snapshot, target: { objects: [], hooks: [] } }, deployer);
  await new Execution(rest, NO_JOURNAL, tiller).run();
  const [now] = (await storage.locate()) ?? [];
  await (now !== undefined && isStuck(now) ? storage.purge() : storage.forget());
}
