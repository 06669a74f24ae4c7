import { ReleaseFailure } from '../../api/failure.ts';
import type { Revision } from '../../engines/engine.ts';
import { describeRefs, refId } from '../objects/located.ts';
import { isStillOurs, ownershipOf } from '../objects/ownership.ts';
import { survey } from '../objects/survey.ts';
import { type EnginePass, perform, report } from '../pass.ts';
import { storedObjects } from './stored.ts';

/** One worker has each release name, so a pending revision that it comes upon has no process of ours behind it. */
export function unlock(pass: EnginePass, { number }: Revision): Promise<void> {
  const done = { reason: 'Unlocked', message: `Revision ${number} was left pending, and is now marked failed.` };
  return perform(pass, { action: 'unlock', done, failed: 'ApplyFailed' }, () =>
    pass.engine.unlock(pass.release, number, pass.signal),
  );
}

export async function rollback(pass: EnginePass, failed: Revision, lastGood: Revision): Promise<void> {
  const { engine, release, options, signal } = pass;
  const [from, to] = [await storedObjects(pass, failed), await storedObjects(pass, lastGood)];
  const done = { reason: 'RolledBack', message: `Rolled ${release.name} back to revision ${lastGood.number}.` };
  await perform(
    pass,
    { action: 'rollback', done, failed: 'RollbackFailed', values: [from.values, to.values] },
    async () => {
      // Helm deletes by name whatever only the failed revision lists, even if it failed on someone else's object.
      const wasListed = new Set(to.objects.map(({ ref }) => refId(ref)));
      const foreign = (
        await survey(
          pass,
          from.objects.map(({ ref }) => ref),
        )
      ).filter(
        (it) =>
          it.state === 'present' &&
          !(wasListed.has(refId(it.ref)) ? isStillOurs(it.live, pass) : ownershipOf(it.live, pass) === 'ours'),
      );
      if (foreign.length > 0) {
        throw new ReleaseFailure(
          'RollbackFailed',
          `it would remove ${describeRefs(foreign.map(({ ref }) => ref))}, which this release does not own.`,
        );
      }
      await engine.rollback(release, lastGood.number, options, signal);
    },
  );
  // Not always the next number: under Tiller a rollback can take three revisions.
  const [restored] = await engine.history(release, signal);
  const fields = { revision: restored?.number, chartVersion: to.chartVersion };
  await report(pass, { status: 'Unknown', reason: 'Progressing', message: done.message }, fields);
}
