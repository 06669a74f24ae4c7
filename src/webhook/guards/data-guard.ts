import { STATEFUL_SETS } from '../../api/built-in.ts';
import type { ListedObject } from '../../api/release-summary.ts';
import { ALLOW_DELETE, RESOURCE_POLICY, whyScalingLosesData } from '../../manifest/data.ts';
import { refId } from '../../manifest/refs.ts';
import { holderId } from '../../naming/holder.ts';
import {
  type AtRisk,
  annotateAtRisk,
  deletedByUninstall,
  describeAtRisk,
  holdingData,
  isMarkedKeep,
  mayBeDeleted,
} from '../../records/data-at-risk.ts';
import type { Listing } from '../../records/listing.ts';
import { newestOf, upgradeBaseOf } from '../../records/summary.ts';
import { deny, quote, type Verdict } from '../verdict.ts';
import { describeOwner, firstShared } from './held-objects.ts';
import { isSurelyNotController, mayWorkByHand } from './owner-guard.ts';
import { type Command, isVisible } from './review.ts';

const letGo = (found: AtRisk[]): string => annotateAtRisk(found, `${ALLOW_DELETE}=true`);

/** Refuses an upgrade, rollback or uninstall with which data would go that nobody has let go. */
export async function guardData(command: Command): Promise<Verdict | undefined> {
  const { action, listing } = command;
  if (listing === undefined || action === 'install') return undefined;
  return action === 'uninstall' ? guardUninstall(command, listing) : guardRevision(command, listing);
}

async function guardRevision(command: Command, listing: Listing): Promise<Verdict | undefined> {
  const { action, summary, release } = command;
  // What this record lists in a way that we cannot read would look dropped.
  if (listing.unread > 0) return undefined;
  const before = await command.live.objectsIn(
    release,
    action === 'rollback' ? newestOf(summary) : upgradeBaseOf(summary),
  );
  const listed = new Set(listing.objects.map(refId));
  // The rollback of a failed upgrade may remove what that upgrade created.
  const dropped = before.filter((it) => !listed.has(refId(it)) && !(action === 'rollback' && it.created));
  // An upgrade honours `keep` on the live object, but only as it is written here.
  const deleted = (await visibleData(command, dropped)).filter(
    (it) => it.annotations[RESOURCE_POLICY] !== 'keep' && !mayBeDeleted(it),
  );
  const what = `this ${action} of release ${quote(release.name)} would`;
  if (deleted.length > 0) {
    return deny(
      'DataAtRisk',
      `${what} delete ${describeAtRisk(deleted)}. To let that go, annotate it with ${ALLOW_DELETE}=true. ` +
        `To leave it behind: ${annotateAtRisk(deleted, `${RESOURCE_POLICY}=keep`)}`,
    );
  }
  const scaled = await scaledDown(command, listing, before);
  if (scaled.length === 0) return undefined;
  return deny('DataAtRisk', `${what} scale down ${describeAtRisk(scaled)}. To let them go: ${letGo(scaled)}`);
}

async function scaledDown(command: Command, listing: Listing, before: ListedObject[]): Promise<AtRisk[]> {
  const { context, signal, action, summary } = command;
  const replicasIn = (objects: ListedObject[] | undefined, id: string): number | undefined =>
    objects?.find((it) => refId(it) === id)?.replicas;
  const found: AtRisk[] = [];
  for (const { spec, ...object } of listing.objects) {
    if (spec === undefined) continue;
    const id = refId(object);
    // Replicas that neither revision sets are an autoscaler's, and Helm leaves them alone.
    if (object.replicas === undefined && replicasIn(before, id) === undefined) continue;
    const undoesFailure = action === 'rollback' && summary?.attempt !== undefined;
    if (undoesFailure && (object.replicas ?? 1) >= (replicasIn(summary.deployed?.objects, id) ?? 1)) continue;
    const live = await context.kube.get(STATEFUL_SETS, object, signal);
    const why = live && whyScalingLosesData(live, { ...live, spec });
    if (why && (await isVisible(command, object)))
      found.push({ object, why, annotations: live.metadata.annotations ?? {} });
  }
  return found.filter((it) => !mayBeDeleted(it));
}

async function guardUninstall(command: Command, listing: Listing): Promise<Verdict | undefined> {
  const found = await visibleData(command, deletedByUninstall(listing.objects));
  const what = `uninstalling release ${quote(command.release.name)} would delete`;
  const marked = found.filter(isMarkedKeep);
  if (marked.length > 0) {
    return deny(
      'DataAtRisk',
      `${what} ${describeAtRisk(marked)}. It is marked ${RESOURCE_POLICY}=keep, but an uninstall honours that only in ` +
        `the chart. To keep it, upgrade to a chart that has the mark. To let it go: ${annotateAtRisk(marked, `${RESOURCE_POLICY}-`)}`,
    );
  }
  const unconsented = found.filter((it) => !mayBeDeleted(it));
  const shared = await firstShared(
    command,
    unconsented.map(({ object }) => object),
  );
  if (shared !== undefined) {
    const theirs = unconsented.filter(({ object }) => refId(object) === refId(shared.object));
    return deny(
      'DataAtRisk',
      `${what} ${describeAtRisk(theirs)}, which ${await describeOwner(command, shared)} has too. To let it go, annotate it ` +
        `with ${ALLOW_DELETE}=true. To keep it, upgrade to a chart without it after: ${annotateAtRisk(theirs, `${RESOURCE_POLICY}=keep`)}`,
    );
  }
  const unasked = unconsented.filter((it) => !(isFailedInstall(command) && wasCreated(command, it)));
  const owner = unasked.length > 0 ? await stayingOwner(command) : undefined;
  if (owner === undefined) return undefined;
  return deny(
    'DataAtRisk',
    `${what} ${describeAtRisk(unasked)}, although the object that owns the release stays. To keep it, undo what made ` +
      `its controller uninstall, or have the chart mark it ${RESOURCE_POLICY}=keep. To let it go: ${letGo(unasked)}`,
    { holder: owner },
  );
}

function isFailedInstall({ summary, request, revision }: Command): boolean {
  const status = request.oldObject?.metadata.labels?.['status'];
  return summary?.neverDeployed ?? (status === 'pending-install' || (status === 'failed' && revision === 1));
}

/** Without a summary, what a failed install lists is taken for its own. */
function wasCreated({ summary }: Command, { object }: AtRisk): boolean {
  const noted = summary?.attempt?.objects.find((it) => refId(it) === refId(object));
  return noted === undefined || noted.created === true;
}

/** The object whose controller may be uninstalling the release, although nobody has deleted that object. */
async function stayingOwner(command: Command): Promise<string | undefined> {
  const { context, signal, owners, summary, user } = command;
  if (owners.length > 0 && (mayWorkByHand(command) || isSurelyNotController(command))) return undefined;
  // An object that was given another release name no longer holds this one.
  const renamed = owners.length === 0 && summary?.controller === user ? summary.owner : undefined;
  const owner = renamed === undefined ? owners[0] : await context.holders.read(renamed, signal);
  return owner && !owner.object.metadata.deletionTimestamp ? holderId(owner.kind, owner.object.metadata) : undefined;
}

async function visibleData(command: Command, objects: ListedObject[]): Promise<AtRisk[]> {
  const found = await holdingData(command.live, objects, command);
  const visible = await Promise.all(
    found.map(async ({ object }) => object.namespace === command.release.namespace || isVisible(command, object)),
  );
  return found.filter((_, index) => visible[index]);
}
