import { FINALIZER, HELM_RELEASES, type HelmRelease } from '../api/helm-release.ts';
import type { Claim } from '../claims/claim.ts';
import { describeHolderTo, holderId } from '../naming/holder.ts';
import { converge, type NextLook } from './converge.ts';
import { finalize } from './finalize.ts';
import { inheriting } from './inheritance.ts';
import { beginPass, report, type Services, type Signals } from './pass.ts';

/** Creates and settles the claims of an object of ours, and resolves to them as they now are. */
export type KeepClaims = (
  object: HelmRelease,
  signal: AbortSignal,
) => Promise<{ claims: (Claim | undefined)[]; revealHolders: boolean }>;

/** One pass over one object. `seen` comes from a cache and only says which object to look at. */
export async function reconcile(
  services: Services,
  keepClaims: KeepClaims,
  seen: HelmRelease,
  signals: Signals,
): Promise<NextLook> {
  const { kube, engine } = services;
  const { signal } = signals;
  const { claims, revealHolders } = await keepClaims(seen, signal);
  const live = await kube.get<HelmRelease>(HELM_RELEASES, seen.metadata, signal);
  // Its successor has an event of its own coming, and its own claims to settle.
  if (live?.metadata.uid !== seen.metadata.uid) return undefined;
  if (claims.includes(undefined)) return 1000;

  const rival = claims.find((claim) => claim?.holder !== holderId(HELM_RELEASES, live.metadata));
  if (live.metadata.deletionTimestamp !== undefined)
    return finalize(beginPass(services, live, signals), rival === undefined);

  const pass = beginPass(services, rival === undefined ? await withFinalizer(services, live, signal) : live, signals);
  if (rival !== undefined) {
    const message = conflictMessage(live, rival, revealHolders);
    await report(pass, { status: 'False', reason: 'Conflict', message }, { failures: undefined });
  } else if (engine === undefined) {
    await report(pass, {
      status: 'Unknown',
      reason: 'NoEngine',
      message: 'The name is held, but the reconciler runs with --engine none.',
    });
  } else if (pass.object.spec?.suspend === true) {
    await report(pass, {
      status: 'Unknown',
      reason: 'Suspended',
      message: 'spec.suspend is set: the name is held and Helm is not run.',
    });
  } else {
    return converge({ ...pass, engine: inheriting(engine, claims) });
  }
  services.subscriptions.drop(live.metadata.uid);
  return undefined;
}

function conflictMessage({ metadata }: HelmRelease, claim: Claim, revealHolders: boolean): string {
  const name = `release name ${JSON.stringify(claim.releaseName)}`;
  const holder = describeHolderTo(metadata.namespace, claim.holder, revealHolders);
  const remedy = 'Delete this object, which leaves that release alone';
  return claim.predecessor === holderId(HELM_RELEASES, metadata)
    ? `${name} was handed over to ${holder}. ${remedy}.`
    : `${name} is held by ${holder}, so Helm was not run. ${remedy}, and create it again with another spec.releaseName.`;
}

/** An object that predates the webhook may lack it. */
async function withFinalizer({ kube }: Services, object: HelmRelease, signal: AbortSignal): Promise<HelmRelease> {
  const { finalizers = [], resourceVersion } = object.metadata;
  if (finalizers.includes(FINALIZER)) return object;
  return kube.patch<HelmRelease>(
    HELM_RELEASES,
    object.metadata,
    [
      { op: 'test', path: '/metadata/resourceVersion', value: resourceVersion },
      { op: 'add', path: '/metadata/finalizers', value: [...finalizers, FINALIZER] },
    ],
    signal,
  );
}
