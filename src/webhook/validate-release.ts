import { namespaceName, objectName } from '../api/fields.ts';
import type { Ledger } from '../claims/claim.ts';
import { type Refusal, reserve } from '../claims/reserve.ts';
import type { KubeClient } from '../kube/client.ts';
import { messageOf } from '../kube/errors.ts';
import { OUR_KIND } from '../naming/governed-kind.ts';
import { describeHolder, holderId, parseHolder } from '../naming/holder.ts';
import { effectiveReleaseName, type ReleaseName, releaseNameProblem } from '../naming/release-name.ts';
import type { Policy } from '../policy/policy.ts';
import type { Write } from './review.ts';
import { reviewTargets } from './target-namespaces.ts';
import { allow, deny, quote, unavailable, type Verdict } from './verdict.ts';

export interface ReleaseContext {
  kube: KubeClient;
  ledger: Ledger;
  policy(): Policy;
  firstSyncDone(): boolean;
  /** For an engine whose names are global: refuses a new object whose name a release elsewhere already has. */
  checkExistingRelease?(write: Write, release: ReleaseName, signal: AbortSignal): Promise<Verdict | undefined>;
}

/** Decides on a HelmRelease of ours. The claim comes last, so that a write refused for anything else holds no name. */
export async function validateRelease(context: ReleaseContext, write: Write, signal: AbortSignal): Promise<Verdict> {
  const { name, namespace, uid } = write.object.metadata;
  if (!objectName.safeParse(name).success || !namespaceName.safeParse(namespace).success || typeof uid !== 'string') {
    return deny('BadReview', 'the object in this review lacks a valid name, namespace or uid.');
  }
  const release = effectiveReleaseName(write.object);
  const releaseName = release.name;
  try {
    const refusal = checkName(write, release);
    if (refusal !== undefined) return { ...refusal, releaseName };
    const targets = await reviewTargets(context.kube, write, context.policy().releases.deployerRole, signal);
    if ('verdict' in targets) return { ...targets, releaseName };
    const verdict = write.oldObject ? allow('NameKept') : await claim(context, write, release, signal);
    return { ...verdict, ...targets, releaseName };
  } catch (error) {
    const message = `helm-tenancy could not check release name ${quote(releaseName)}: ${messageOf(error)}. Try again.`;
    return unavailable('Fault', message, { releaseName });
  }
}

function checkName({ oldObject }: Write, { name, origin }: ReleaseName): Verdict | undefined {
  if (oldObject !== undefined) {
    const current = effectiveReleaseName(oldObject).name;
    if (current === name) return undefined;
    return deny(
      'NameChanged',
      `the release name cannot change from ${quote(current)} to ${quote(name)}, because Helm cannot rename a release. ` +
        `Keep spec.releaseName ${quote(current)}, or create another HelmRelease for the new name.`,
    );
  }
  const problem = releaseNameProblem(name);
  if (problem === undefined) return undefined;
  return deny(
    'NameInvalid',
    `release name ${quote(name)} (${origin}) is not valid: ${problem}. Change spec.releaseName.`,
  );
}

async function claim(
  context: ReleaseContext,
  write: Write,
  release: ReleaseName,
  signal: AbortSignal,
): Promise<Verdict> {
  if (!context.firstSyncDone()) {
    return unavailable(
      'FirstSyncPending',
      'helm-tenancy is still recording who holds the existing release names. Try again shortly; ' +
        'if this lasts, ask a cluster admin to check its reconciler.',
    );
  }
  const existing = await context.checkExistingRelease?.(write, release, signal);
  if (existing !== undefined) return existing;
  const { object, dryRun = false } = write;
  const holder = holderId(write.kind, object.metadata);
  const request = { keys: OUR_KIND.keysOf(object), holder, createdUid: object.metadata.uid, dryRun };
  const refusal = await reserve(context.ledger, request, signal);
  if (refusal === undefined) return allow('Claimed');
  return deny('NameHeld', heldMessage(release, refusal, write.object.metadata.namespace), { holder: refusal.holder });
}

function heldMessage({ name, origin }: ReleaseName, refusal: Refusal, namespace: string | undefined): string {
  const release =
    parseHolder(refusal.holder).namespace === namespace
      ? 'delete that object first'
      : 'ask its owner to delete that object';
  const lapse =
    refusal.reservedForMs === undefined
      ? ''
      : ` If it was never stored or is already gone, the name is free in ${Math.ceil(refusal.reservedForMs / 1000)} s.`;
  return (
    `release name ${quote(name)} (${origin}) is held by ${describeHolder(refusal.holder)}. ` +
    `Set spec.releaseName to another name, or ${release}.${lapse}`
  );
}
