import { CRDS, NAMESPACES } from '../api/built-in.ts';
import { deployerUser } from '../api/deployer.ts';
import { ReleaseFailure } from '../api/failure.ts';
import { FINALIZER, HELM_RELEASES, type HelmRelease } from '../api/helm-release.ts';
import { EngineUnavailable, isPrivileged } from '../engines/privileged.ts';
import { hasCode, messageOf } from '../kube/errors.ts';
import { removeFinalizer } from '../kube/finalizer.ts';
import { holderId } from '../naming/holder.ts';
import { releaseNameProblem } from '../naming/release-name.ts';
import { removePlaced, removeRelease } from './actions/remove.ts';
import type { NextLook } from './converge.ts';
import { ensureDeployer } from './deployer.ts';
import { namespaceIsGone } from './objects/survey.ts';
import { asFailure, type EnginePass, type Pass, report } from './pass.ts';
import { confined } from './privileged/confined.ts';
import { bearsMark } from './state.ts';
import { oneLine } from './status.ts';

export function keepsReleaseOnDelete({ spec }: HelmRelease): boolean {
  return spec?.suspend === true || spec?.deletionPolicy === 'Orphan';
}

/** Cleans up after a deleted object and lets it go. The claim is left for the sweep, which alone can tell it is Free. */
export async function finalize(pass: Pass, holdsName: boolean): Promise<NextLook> {
  const { engine, object, kube, signal } = pass;
  if (!object.metadata.finalizers?.includes(FINALIZER)) return undefined;
  if (engine !== undefined && holdsName && !keepsReleaseOnDelete(object) && !(await crdIsBeingDeleted(pass))) {
    try {
      await cleanUp(confined({ ...pass, engine }));
    } catch (error) {
      signal.throwIfAborted();
      const message = messageOf(asFailure(error, 'UninstallFailed'));
      const deletingFor = kube.clock.now() - Date.parse(object.metadata.deletionTimestamp ?? '');
      const left = pass.policy.cleanupDeadlineMs - deletingFor;
      // Only a refusal ends in giving up. An outage of ours is no reason to abandon a tenant's workloads.
      if (
        hasCode(error, 0, 429) ||
        error instanceof EngineUnavailable ||
        (error instanceof Error && error.name === 'AbortError')
      )
        throw error;
      if (left > 0) {
        await report(pass, { status: 'False', reason: 'UninstallFailed', message });
        return Math.min(Math.max(deletingFor / 5, 2000), left);
      }
      await abandon(pass, message);
    }
  }
  await removeFinalizer(kube, object, signal);
  return undefined;
}

/** Deleting the CRD deletes every HelmRelease, and nobody who does that means to uninstall them all. */
async function crdIsBeingDeleted({ kube, signal }: Pass): Promise<boolean> {
  const crd = await kube.get(CRDS, { name: `${HELM_RELEASES.plural}.${HELM_RELEASES.group}` }, signal);
  return crd === undefined || crd.metadata.deletionTimestamp !== undefined;
}

async function cleanUp(pass: EnginePass): Promise<void> {
  const { engine, release, object, signal } = pass;
  if (releaseNameProblem(release.name) !== undefined) return;
  // A namespace's deletion removes its own objects, and may have taken the deployer's binding and the records already.
  if (!(await namespaceIsGone(pass, pass.namespace))) {
    const history = await ensureDeployer(pass)
      .then(() => engine.history(release, signal))
      .catch((error: unknown) => {
        // A deployer that cannot even read the records never installed anything, unless the status says otherwise.
        if (object.status?.revision === undefined && (error instanceof ReleaseFailure || hasCode(error, 403)))
          return [];
        throw error;
      });
    if (history.length > 0 && !bearsMark(history, pass.mark)) return;
    await removeRelease(pass, history);
  } else if (isPrivileged(engine) && bearsMark(await engine.history(release, signal), pass.mark)) {
    // Tiller's records are elsewhere, and would keep the name from every other namespace.
    await engine.forget(release, signal);
  }
  await removePlaced(pass);
}

async function abandon(pass: Pass, cause: string): Promise<void> {
  const { object, namespace, release, kube, signal } = pass;
  const message = oneLine(
    `Gave up cleaning up release ${release.name} of HelmRelease ${namespace}/${object.metadata.name}: ${cause}`,
  );
  pass.audit({
    audit: 'release',
    action: 'abandon',
    object: holderId(HELM_RELEASES, object.metadata),
    releaseName: release.name,
    user: deployerUser(namespace),
    outcome: 'failed',
    reason: 'CleanupAbandoned',
    message,
    durationMs: 0,
  });
  // A namespace that is being deleted takes no new Events. One about the Namespace itself goes to `default`.
  const home = await kube.get(NAMESPACES, { name: namespace }, signal);
  const about = home?.metadata.deletionTimestamp === undefined ? object : home;
  await pass.recordEvent(about, { type: 'Warning', reason: 'CleanupAbandoned', message });
}
