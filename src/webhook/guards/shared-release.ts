import { partiesOf } from '../../claims/claim.ts';
import type { LiveHolder } from '../../claims/holder-check.ts';
import { mayNameHolder } from '../../claims/reveal.ts';
import type { Release } from '../../naming/adapter.ts';
import { kubectl, patchCommand } from '../../naming/commands.ts';
import { isOurKind, keysOfRelease, namespacesOf, refTo } from '../../naming/governed-kind.ts';
import { describeHolderTo, holderId } from '../../naming/holder.ts';
import { quote } from '../../naming/quote.ts';
import { MAX_RELEASES } from '../../policy/name-rules.ts';
import { allow, deny, underMode, type Verdict } from '../verdict.ts';
import { type GuardReview, underGuard } from './review.ts';

const CONTROL_PLANE = /^system:(kube-controller-manager$|serviceaccount:kube-system:(namespace-|generic-garbage-))/;

/** Refuses the delete of an object whose controller would then uninstall a release that another object uses too. */
export async function guardSharedRelease(review: GuardReview, deleted: LiveHolder): Promise<Verdict> {
  const { context, policy, request, signal } = review;
  const { kind, object } = deleted;
  const { namespace, deletionTimestamp, ownerReferences } = object.metadata;
  // The garbage collector, under whichever name it runs, deletes dependents by uid.
  const collected = ownerReferences !== undefined && Boolean(request.options?.preconditions?.uid);
  const goesAnyway =
    deletionTimestamp !== undefined || collected || CONTROL_PLANE.test(request.userInfo.username ?? '');
  if (!policy.guards.helmCli || goesAnyway || kind.keepsRelease(object)) return allow('Deleted');
  const shared = await sharerOf(review, deleted);
  if (shared === undefined) return allow('Deleted');

  const { release, other } = shared;
  const holder = holderId(other.kind, other.object.metadata);
  const named = await mayNameHolder({ ...context, policy, signal }, namespace, other.object.metadata.namespace ?? '');
  const used = `release ${quote(release.name)} is also used by ${describeHolderTo(namespace, holder, named)}`;
  const patch = kind.keepPatch ?? kind.suspendPatch;
  const target = [refTo(kind, object)];
  const objection = deny(
    'ReleaseOwned',
    `${used}, and deleting this object would uninstall it. First make this object keep its release (${kind.wording.toKeep}): ` +
      (patch ? patchCommand(target, patch) : kubectl('edit', target)),
    { holder, releaseName: release.name, advice: `${used}, which may lose its workload with this object.` },
  );
  const verdict = await underGuard(review, policy.guards.helmCli, objection, deleted);
  // Ours uninstalls only what it has installed, Argo CD stores no release, and some kinds have no way to keep one.
  const onlyWarns = isOurKind(kind) || kind.mildMode || other.kind.mildMode || kind.wording.toKeep === undefined;
  const warns = verdict.verdict !== 'allowed' || verdict.warnings !== undefined;
  return onlyWarns && warns ? underMode(objection, 'Warn', { advisory: true }) : verdict;
}

async function sharerOf(
  { context: { ledger, holders }, signal }: GuardReview,
  { kind, object }: LiveHolder,
): Promise<{ release: Release; other: LiveHolder } | undefined> {
  const self = holderId(kind, object.metadata);
  for (const release of kind.releasesOf(object).slice(0, MAX_RELEASES)) {
    const claims = await Promise.all(keysOfRelease(release).map((key) => ledger.store.read(key, signal)));
    for (const { claim } of claims.filter((stored) => stored !== undefined)) {
      // Our reconciler leaves a release to the object that has handed it over.
      const parties = partiesOf(isOurKind(kind) ? { ...claim, predecessor: undefined } : claim);
      for (const party of [...parties, claim.rival]) {
        const other = party === undefined || party === self ? undefined : await holders.userOf(party, claim, signal);
        if (other === undefined || other.object.metadata.deletionTimestamp !== undefined) continue;
        if (other.kind.releasesOf(other.object).some((it) => isSameRelease(it, release))) return { release, other };
      }
    }
  }
  return undefined;
}

/** Two objects can share a cluster-wide name and still have a release each. */
function isSameRelease(a: Release, b: Release): boolean {
  const together = (a.tiller && b.tiller) || namespacesOf(a).some((namespace) => namespacesOf(b).includes(namespace));
  return a.cluster === b.cluster && a.name === b.name && together;
}
