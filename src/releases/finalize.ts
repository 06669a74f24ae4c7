import { CRDS, NAMESPACES } from '../api/built-in.ts';
import { ReleaseFailure } from '../api/failure.ts';
import { findCondition, HELM_RELEASES } from '../api/helm-release.ts';
import { readHolder } from '../claims/holder-check.ts';
import { bindDeployer } from '../deployer/binding.ts';
import type { Waiting } from '../deployer/context.ts';
import { straysOf } from '../deployer/search.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode, ignoring } from '../kube/errors.ts';
import { removeFinalizer } from '../kube/finalizer.ts';
import { describeAll } from '../manifest/refs.ts';
import { HELM_CRD } from '../naming/adapters/helm-crd.ts';
import { describeHolder, parseHolder } from '../naming/holder.ts';
import { releaseNameProblem } from '../naming/release-name.ts';
import { governedKind } from '../policy/policy.ts';
import { afterRefusal } from './decide/cleanup.ts';
import { bearsMark } from './decide/state.ts';
import { keepProtection } from './protect.ts';
import { historyOf, type Pass } from './release.ts';
import { publicMessageOf } from './report/compose.ts';
import { asFailure } from './report/failures.ts';
import { notReady, type Outcome, progressing } from './report/outcomes.ts';
import { removePlaced, uninstall } from './uninstall.ts';

const OUTAGE_RETRY_MS = 5000;

/** Cleans up after a deleted object and lets it go. The claim is left for the sweep, which alone can tell it is Free. */
export async function finalize(pass: Pass): Promise<Outcome> {
  const { object } = pass.request;
  const { own: kube, signal } = pass.deployer;
  // What outlives the object would have nobody left to lift it.
  if (pass.exceeded === undefined) await keepProtection(false, pass);
  if (!HELM_CRD.keepsRelease(object) && !(await crdIsBeingDeleted(kube, signal)) && !(await goesBack(pass))) {
    const notYet = await cleanUpOrGiveUp(pass);
    if (notYet !== undefined) return notYet;
  }
  await removeFinalizer(kube, object, signal);
  return { gone: true };
}

/** Only a refusal ends in giving up. An outage is no reason to abandon a tenant's workloads. */
async function cleanUpOrGiveUp(pass: Pass): Promise<Outcome | undefined> {
  const { request, deployer, reporter } = pass;
  const { clock } = deployer.own;
  const startedAt = clock.now();
  const { cleanup: before } = reporter.status;
  const backOffMs =
    findCondition(reporter.status, 'Ready')?.reason === 'LimitExceeded'
      ? Date.parse(before?.retryAt ?? '') - startedAt
      : 0;
  if (backOffMs > 0) return { nextLookMs: backOffMs };

  const result = pass.exceeded ?? (await cleanUp(pass).catch(asFailure('UninstallFailed')));
  if (!(result instanceof ReleaseFailure)) return result && progressing(result);
  const isOverLimit = result.reason === 'LimitExceeded';
  const readiness = notReady(isOverLimit ? result : result.with({ reason: 'UninstallFailed' }));
  if (result.details.outage) return { readiness, nextLookMs: OUTAGE_RETRY_MS };
  const now = clock.now();
  const deadlineMs = request.policy.releases.cleanupDeadlineMs;
  // A hook that was waited for was no time in which we could not ask.
  const cleanup = afterRefusal(before, {
    startedAt: result.details.disruptive ? 0 : startedAt,
    now,
    deadlineMs,
    leastMs: isOverLimit ? 30_000 : 2000,
  });
  if (cleanup !== undefined) return { readiness, fields: { cleanup }, nextLookMs: Date.parse(cleanup.retryAt) - now };
  await abandon(publicMessageOf(result), pass);
  return undefined;
}

/** Deleting the CRD deletes every HelmRelease, and nobody who does that means to uninstall them all. */
async function crdIsBeingDeleted(kube: KubeClient, signal: AbortSignal): Promise<boolean> {
  const crd = await kube.get(CRDS, { name: `${HELM_RELEASES.plural}.${HELM_RELEASES.group}` }, signal);
  return crd === undefined || crd.metadata.deletionTimestamp !== undefined;
}

/** A hand-over ends only when the object that made it is deleted. Until then the release is still that object's too. */
async function goesBack({ predecessor, request, deployer, reporter }: Pass): Promise<boolean> {
  const { release } = request.owner;
  const holder = parseHolder(predecessor ?? '');
  const kind = governedKind(request.policy, holder);
  if (predecessor === undefined || kind === undefined) return false;
  const live = await readHolder(deployer.own, kind, holder, deployer.signal);
  if (!live || live.metadata.deletionTimestamp || !kind.releasesOf(live).some(({ name }) => name === release.name))
    return false;
  const message = `Release ${release.name} was left running, because ${describeHolder(predecessor)} has handed it over and still exists.`;
  await reporter.warn('LeftBehind', message);
  return true;
}

async function cleanUp(pass: Pass): Promise<Waiting | undefined> {
  const { deployer, engine } = pass;
  const { object, owner } = pass.request;
  if (releaseNameProblem(owner.release.name) !== undefined) return undefined;
  // A namespace's deletion removes its own objects, and may have taken the deployer's binding and the records already.
  if (await deployer.namespaceIsGone()) {
    await removePlaced(pass);
    if (bearsMark((await historyOf(pass).catch(ignoring(403))) ?? [], owner.mark)) await engine.forget();
    return undefined;
  }
  const history = await bindDeployer(deployer)
    .then(() => historyOf(pass))
    .catch((error: unknown) => {
      // A deployer that cannot even read the records never installed anything, unless the status says otherwise.
      if (object.status?.revision === undefined && (error instanceof ReleaseFailure || hasCode(error, 403))) return [];
      throw error;
    });
  if (history.length > 0 && !bearsMark(history, owner.mark)) return undefined;
  const waiting = await uninstall(pass, history, { asked: true });
  if (waiting !== undefined) return waiting;
  if (history.length === 0 && object.status?.revision !== undefined) await reportStrays(pass);
  await removePlaced(pass);
  return undefined;
}

/** Deleting the records by hand is a known way to keep a release's objects, so they stay, and the tenant is told. */
async function reportStrays(pass: Pass): Promise<void> {
  const strays = await straysOf(pass.request.owner, pass.deployer);
  if (strays.length > 0) await abandon(`its record is gone, so these were left: ${describeAll(strays, 20)}.`, pass);
}

async function abandon(cause: string, { request, deployer, reporter }: Pass): Promise<void> {
  const { object } = request;
  const { release } = request.owner;
  const { namespace, name } = object.metadata;
  const message = `Gave up cleaning up release ${release.name} of HelmRelease ${namespace}/${name}: ${cause}`;
  reporter.audit(reporter.status, {
    action: 'abandon',
    outcome: 'failed',
    reason: 'CleanupAbandoned',
    message,
    durationMs: 0,
  });
  // A namespace that is being deleted takes no new Events. One about the Namespace itself goes to `default`.
  const home = await deployer.own.get(NAMESPACES, { name: namespace }, deployer.signal);
  await reporter.warn('CleanupAbandoned', message, home?.metadata.deletionTimestamp === undefined ? object : home);
}
