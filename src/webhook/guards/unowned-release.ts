import { ADOPT_ANNOTATION, adoptionOf, HELM_RELEASES } from '../../api/helm-release.ts';
import type { Release } from '../../naming/adapter.ts';
import { fluxOwnerIn } from '../../naming/adapters/flux.ts';
import { listAt, textAt } from '../../naming/field-values.ts';
import { isOurKind, isUsableNamespace, namespacesOf } from '../../naming/governed-kind.ts';
import { holderId } from '../../naming/holder.ts';
import { LOCAL_CLUSTER } from '../../naming/key.ts';
import { markIn, markOf } from '../../naming/owner-mark.ts';
import { releaseNameProblem } from '../../naming/release-name.ts';
import { type StoredRelease, storedReleaseId } from '../../naming/stored-release.ts';
import { modeNamespaces } from '../../policy/assess.ts';
import { mildest } from '../../policy/modes.ts';
import { describeRelease } from '../../policy/name-rules.ts';
import { LiveObjects } from '../../records/live-objects.ts';
import { newestOf } from '../../records/summary.ts';
import type { GovernedWrite, WebhookContext } from '../context.ts';
import { liveMode } from '../namespace-facts.ts';
import { deny, underMode, type Verdict } from '../verdict.ts';
import { ownersOf } from './owner-guard.ts';

/** A restore brings records back before the objects that own them, which may then be applied afresh from Git. */
const RESTORE_GRACE_MS = 600_000;
/** This guard fails open, and must leave time for the claim, which does not. */
const BUDGET_MS = 3000;

/** Refuses a name that a release has which was made by hand, or left behind by another object. */
export async function checkUnowned(
  context: WebhookContext,
  it: GovernedWrite,
  added: Release[],
): Promise<Verdict | undefined> {
  const { kind, policy, write } = it;
  const guard = policy.guards.unowned;
  if (guard === undefined || adoptionOf(write.object.metadata) || isRestored(it)) return undefined;
  for (const release of added.filter(({ cluster, tiller }) => cluster === LOCAL_CLUSTER && !tiller)) {
    // With its records elsewhere it would still overwrite the objects, whose annotations name the target namespace.
    for (const namespace of namespacesOf(release).filter((name) => name !== '' && isUsableNamespace(name))) {
      const stored = { namespace, name: release.name };
      // The index can lag. Our reconciler never touches a release that is not marked as its own, so that is safe for ours.
      if (releaseNameProblem(stored.name) || (isOurKind(kind) && !context.index.mayHave(stored))) continue;
      if (!(await isHeldAgainst(context, it, stored).catch(() => false))) continue;
      const held = `${describeRelease(release)} in namespace ${namespace} is held by a Helm release that no object owns`;
      const objection = deny(
        'NameHeld',
        `${held}. To take that release over, add the annotation ${ADOPT_ANNOTATION}: "true". Otherwise set ` +
          `${kind.wording.nameField} to another name. To see what it is: helm status ${stored.name} -n ${namespace}`,
        { holder: storedReleaseId(stored), releaseName: release.name, advice: `${held}, and may overwrite it.` },
      );
      const mode = await liveMode(context.kube, it, modeNamespaces(write.object, added));
      return underMode(objection, mildest(mode, guard.atMost), { advisory: kind.mildMode !== undefined });
    }
  }
  return undefined;
}

async function isHeldAgainst(
  context: WebhookContext,
  { kind, write, ...it }: GovernedWrite,
  release: StoredRelease,
): Promise<boolean> {
  const signal = AbortSignal.any([it.signal, AbortSignal.timeout(BUDGET_MS)]);
  const live = new LiveObjects(context, signal);
  // An owner mark shortens a long name.
  const self = holderId(kind, isOurKind(kind) ? markOf(write.object) : write.object.metadata);
  const summary = (await context.summaries.read(release, signal))?.spec;
  const restoredMsAgo = context.kube.clock.now() - Date.parse(summary?.restoredAt ?? '');
  if (summary?.owner === self || (summary?.owner === undefined && restoredMsAgo < RESTORE_GRACE_MS)) return false;

  const found = await live.find(release);
  const lastOwners = found.map(({ live: { labels } }) => {
    const mark = markIn(labels);
    return mark ? holderId(HELM_RELEASES, mark) : fluxOwnerIn(labels);
  });
  if (lastOwners.includes(self)) return false;
  const exists = found.length > 0 || (summary && newestOf(summary) && (await live.showsRunning(release, summary)));
  // If an object owns it, the claim decides, and its refusal says whom to ask.
  return Boolean(exists) && (await ownersOf({ context, signal }, release)).length === 0;
}

/**
 * A restore may bring the records back before their owner, and other controllers leave no mark on them. Their objects
 * get a finalizer once they are stored, so one that arrives with the controller's own is a copy.
 */
function isRestored({ kind, write: { object, oldObject } }: GovernedWrite): boolean {
  if (oldObject !== undefined || isOurKind(kind)) return false;
  const byVelero = textAt(object, 'metadata', 'labels', 'velero.io/restore-name') !== undefined;
  return (
    byVelero || (kind.finalizer !== undefined && listAt(object, 'metadata', 'finalizers').includes(kind.finalizer))
  );
}
