import type { LiveHolder } from '../../claims/holder-check.ts';
import { mayNameHolder } from '../../claims/reveal.ts';
import { kubectl, patchCommand } from '../../naming/commands.ts';
import { isSuspended, keysOf, refTo } from '../../naming/governed-kind.ts';
import { describeHolderTo, holderId } from '../../naming/holder.ts';
import { CLUSTER_WIDE, LOCAL_CLUSTER, sameKey } from '../../naming/key.ts';
import { quote } from '../../naming/quote.ts';
import type { StoredRelease } from '../../naming/stored-release.ts';
import { matchesAny } from '../../policy/glob.ts';
import { allow, deny, type Verdict } from '../verdict.ts';
import type { Command, GuardReview } from './review.ts';

/** The stored objects with a right to a release's name in a namespace: its holder, and during a hand-over the successor. */
export async function ownersOf(
  { context: { ledger, holders }, signal }: Pick<GuardReview, 'context' | 'signal'>,
  { namespace, name }: StoredRelease,
): Promise<LiveHolder[]> {
  const key = { cluster: LOCAL_CLUSTER, scope: namespace, releaseName: name };
  // While ours is the only governed kind installed, it claims only the cluster-wide key.
  const claims = await Promise.all([key, { ...key, scope: CLUSTER_WIDE }].map((it) => ledger.store.read(it, signal)));
  for (const { claim } of claims.filter((stored) => stored !== undefined)) {
    const parties = [claim.holder, claim.successor].filter((party) => party !== undefined);
    const users = await Promise.all(parties.map((party) => holders.userOf(party, claim, signal)));
    const owners = users.flatMap((user) =>
      user && keysOf(user.kind, user.object).some((it) => sameKey(it, key)) ? user : [],
    );
    if (owners.length > 0) return owners;
  }
  return [];
}

/** The owner whose controller this writer surely is. */
export function controlledBy({ owners, user, action, listing, summary }: Command): LiveHolder | undefined {
  // A rollback or an uninstall has the manifest of an earlier revision, whoever asks for it.
  const renderedFor = action === 'install' || action === 'upgrade' ? listing?.renderedFor : undefined;
  return owners.find(({ kind, object }) => {
    const id = holderId(kind, object.metadata);
    const remembered = summary?.owner === id && summary.controller === user;
    return remembered || renderedFor === id || matchesAny(kind.writers(object), user);
  });
}

/** Whether the policy or the owner lets this writer work on the release by hand. */
export function mayWorkByHand({ policy, owners, user }: Command): boolean {
  const listed = matchesAny(policy.guards.helmCli?.allowedUsers ?? [], user);
  return listed || owners.every(({ kind, object }) => isSuspended(kind, object));
}

/** A controller can run under any ServiceAccount, so one is ruled out only if something shows which is the right one. */
export function isSurelyNotController(command: Command): boolean {
  const { owners, user, action, listing, summary } = command;
  if (controlledBy(command) !== undefined) return false;
  if (!user.startsWith('system:serviceaccount:')) return true;
  const rendered = (action === 'install' || action === 'upgrade') && Boolean(listing?.objects.length);
  return owners.every(
    ({ kind, object }) =>
      kind.knownBy === 'account' ||
      (kind.knownBy === 'labels' && rendered) ||
      (summary?.owner === holderId(kind, object.metadata) && summary.controller !== undefined),
  );
}

/** Refuses any command on a release that an object owns, unless its controller may be the one who gives it. */
export async function guardOwner(command: Command): Promise<Verdict | undefined> {
  const { context, policy, signal, owners, user, action, release, record } = command;
  const [owner] = owners;
  if (owner === undefined) return undefined;
  const leaving = action === 'uninstall' && owners.every(({ object }) => object.metadata.deletionTimestamp);
  if (leaving || controlledBy(command) || mayWorkByHand(command)) return allow('WriterAllowed');

  const { kind, object } = owner;
  const holder = holderId(kind, object.metadata);
  const named = await mayNameHolder({ ...context, policy, signal }, record.namespace, object.metadata.namespace ?? '');
  const owned = `release ${quote(release.name)} is owned by ${describeHolderTo(record.namespace, holder, named)}`;
  if (!isSurelyNotController(command)) {
    const doubt = `${owned}, and ${quote(user)} may not be its controller. If it is, add it to the kind's controllers`;
    return allow('WriterUnknown', { holder, warnings: [`${doubt}: kubectl edit tenancypolicy default`] });
  }
  const target = [refTo(kind, object)];
  const wayOn = !named
    ? `Ask its owner, or use another release name than these: helm list -n ${record.namespace}`
    : kind.suspendPatch === undefined
      ? `Change that object instead: ${kubectl('edit', target)}`
      : `Change that object instead, or suspend it to work by hand: ${patchCommand(target, kind.suspendPatch)}`;
  return deny('ReleaseOwned', `${owned}, and ${quote(user)} is not its controller. ${wayOn}`, { holder });
}
