import { CONFIG_MAPS, SECRETS } from '../api/built-in.ts';
import { ReleaseFailure } from '../api/failure.ts';
import { findCondition, type HelmReleaseSpec, type HelmReleaseStatus } from '../api/helm-release.ts';
import { mapConcurrently } from '../async/map-concurrently.ts';
import { bindDeployer } from '../deployer/binding.ts';
import type { Deployer } from '../deployer/deployer.ts';
import { valuesRefs } from '../deployer/values.ts';
import { consentOn, releaseKindOf } from '../manifest/data.ts';
import { refId } from '../manifest/refs.ts';
import { digest } from '../naming/digest.ts';
import { advance } from './advance.ts';
import { afterFailure, attemptOf, type Failures, nextLookMs, waitBeforeAttempt } from './decide/retry.ts';
import { desiredOf, missingTarget, validSpec } from './desired.ts';
import type { Pass } from './release.ts';
import { asFailure } from './report/failures.ts';
import { LOOK_AGAIN, notReady, type Outcome, targetMissing } from './report/outcomes.ts';

/** Brings a live object's release to its spec, as far as its retries allow. */
export async function converge(pass: Pass): Promise<Outcome> {
  const { request, deployer, reporter } = pass;
  const { clock } = deployer.own;
  const observed = await observeSpec(pass).catch(asFailure('ApplyFailed'));
  if ('missing' in observed) return targetMissing(observed.missing);
  const attempt = attemptOf(request.object, observed instanceof ReleaseFailure ? [] : observed.versions);
  const nextLook = (failures: Failures | undefined): number | undefined =>
    nextLookMs(failures, attempt, clock.now(), failingSince(reporter.status) ?? clock.now());

  const before = reporter.status.failures;
  const consents = await consentsOn(before, pass);
  const remedied = consents !== before?.consents || (await hasArrived(before, deployer));
  if (!remedied && !pass.exceeded && waitBeforeAttempt(before, attempt, clock.now()) > 0)
    return { nextLookMs: nextLook(before) };

  const tryIt = async (spec: HelmReleaseSpec) => advance(await desiredOf(pass, spec), pass);
  const result =
    pass.exceeded ??
    (observed instanceof ReleaseFailure ? observed : await tryIt(observed.spec).catch(asFailure('ApplyFailed')));
  if (result instanceof ReleaseFailure || result.readiness?.status === 'True') pass.memo.attempt = undefined;
  if (!(result instanceof ReleaseFailure)) return result;
  // The missing grant or CRD arrived during this attempt, so try again now.
  if (!remedied && !result.details.disruptive && (await hasArrived(before, deployer))) return LOOK_AGAIN;

  const { maxAttempts } = request.policy.releases;
  const endless = request.object.spec?.onFailure === 'Retry';
  const { failures, stalled } = afterFailure(before, {
    ...attempt,
    failure: result,
    now: clock.now(),
    maxAttempts,
    endless,
  });
  const noted = { ...failures, consents: failures.atRisk && consents };
  const isAllowedNow = (await consentsOn(noted, pass)) !== noted.consents;
  return {
    readiness: notReady(result, stalled),
    fields: { failures: noted },
    nextLookMs: isAllowedNow ? 100 : nextLook(noted),
  };
}

/** The versions of the values sources change when those do, and tell nothing of their content. */
async function observeSpec(pass: Pass): Promise<{ spec: HelmReleaseSpec; versions: string[] } | { missing: string }> {
  const { deployer } = pass;
  const { kube, namespace, signal } = deployer;
  const spec = validSpec(pass);
  const missing = await missingTarget(spec, deployer);
  if (missing !== undefined) return { missing };
  await bindDeployer(deployer);
  const refs = valuesRefs(spec, namespace);
  if (refs.length > 0) await pass.watch('values', refs);
  const found = await mapConcurrently(refs, (ref) =>
    kube.getMetadata(ref.kind === 'Secret' ? SECRETS : CONFIG_MAPS, ref, signal),
  );
  const versionOf = ({ kind, name }: { kind: string; name: string }) =>
    found[refs.findIndex((it) => it.kind === kind && it.name === name)]?.resourceVersion ?? '';
  return { spec, versions: spec.valuesFrom?.map(versionOf) ?? [] };
}

/** Identifies the consent that the objects at risk have now, and watches them for more. Undefined if they have none. */
async function consentsOn(
  failures: Failures | undefined,
  { request, deployer, watch }: Pass,
): Promise<string | undefined> {
  if (failures?.atRisk === undefined) return undefined;
  const atRisk = [...failures.atRisk, ...(failures.claimsAtRisk ?? [])];
  await watch('consent', atRisk);
  const given = await mapConcurrently(atRisk, async (ref) => {
    const live = await deployer.read(ref);
    if (live === undefined) return [refId(ref), 'gone'];
    const consent = releaseKindOf(live, request.policy)?.keepsRelease(live)
      ? 'keeps its release'
      : consentOn(live.metadata);
    return consent === undefined ? [] : [refId(ref), consent];
  });
  return given.flat().length === 0 ? undefined : digest(JSON.stringify(given.flat()), 16);
}

/** Whether the rights or the kind that the last attempt lacked are there now. */
async function hasArrived(failures: Failures | undefined, deployer: Deployer): Promise<boolean> {
  if (failures?.needsKind) return (await deployer.discovery.find(failures.needsKind, deployer.signal)) !== undefined;
  for (const permission of failures?.needs ?? []) {
    if (!(await deployer.may(permission))) return false;
  }
  return failures?.needs !== undefined;
}

function failingSince(status: HelmReleaseStatus): number | undefined {
  const ready = findCondition(status, 'Ready');
  return ready?.status === 'False' ? Date.parse(ready.lastTransitionTime) : undefined;
}
