import type { KubeObject } from '../../api/object.ts';
import type { Revision } from '../../engines/engine.ts';
import { isStillOurs, ownershipOf } from '../objects/ownership.ts';
import { removeObjects, survey } from '../objects/survey.ts';
import { type EnginePass, type Pass, perform } from '../pass.ts';
import { isFailedInstall } from '../state.ts';
import { storedObjects } from './stored.ts';

/**
 * Removes a release that is ours. Helm deletes by name, so it is used only when all that the manifest names is ours
 * and within reach. Otherwise we delete what is ours, one by one, and no delete hook runs.
 */
export async function removeRelease(pass: EnginePass, history: Revision[]): Promise<void> {
  const { engine, release, options, signal } = pass;
  const [latest] = history;
  if (latest === undefined) return;
  const stored = await storedObjects(pass, latest);
  const sightings = await survey(
    pass,
    stored.objects.map(({ ref }) => ref),
  );

  if (isFailedInstall(history)) {
    const done = { reason: 'Discarded', message: `Removed what the failed install of ${release.name} had created.` };
    return perform(pass, { action: 'discard', done, failed: 'UninstallFailed' }, async () => {
      await removeObjects(
        pass,
        sightings,
        (live) => ownershipOf(live, pass) === 'ours' && !stored.preexisting.includes(live.metadata.uid ?? ''),
      );
      await engine.forget(release, signal);
    });
  }

  // After a failed upgrade, the revision that is running may have objects that the newest one lacks.
  const running = history.slice(1).find(({ status }) => status === 'deployed');
  const older = running === undefined ? [] : (await storedObjects(pass, running)).objects.map(({ ref }) => ref);
  const applied = latest.status !== 'failed' && latest.status !== 'pending';
  const isOurs = (live: KubeObject): boolean =>
    applied ? isStillOurs(live, pass) : ownershipOf(live, pass) === 'ours';
  const safeForHelm = sightings.every((it) => it.state === 'absent' || (it.state === 'present' && isOurs(it.live)));
  const how = safeForHelm ? '' : ', without its delete hooks, because some of its objects were gone or not its own';
  const done = { reason: 'Uninstalled', message: `Uninstalled ${release.name}${how}.` };
  await perform(pass, { action: 'uninstall', done, failed: 'UninstallFailed', values: [stored.values] }, async () => {
    if (safeForHelm) await engine.uninstall(release, options, signal);
    else await removeObjects(pass, sightings, isOurs);
    await removeObjects(pass, await survey(pass, older), (live) => ownershipOf(live, pass) === 'ours');
    if (!safeForHelm) await engine.forget(release, signal);
  });
}

/** Removes what the status lists outside the namespace. It needs no record, chart or right in the namespace itself. */
export async function removePlaced(pass: Pass): Promise<void> {
  const isOurs = (live: KubeObject): boolean => ownershipOf(live, pass) === 'ours';
  const sightings = await survey(pass, pass.object.status?.placed ?? []);
  if (!sightings.some((it) => it.state === 'forbidden' || (it.state === 'present' && isOurs(it.live)))) return;
  const done = {
    reason: 'CleanedUp',
    message: `Removed the objects of ${pass.release.name} outside ${pass.namespace}.`,
  };
  await perform(pass, { action: 'clean-up', done, failed: 'UninstallFailed' }, () =>
    removeObjects(pass, sightings, isOurs),
  );
}
