import { ALLOW_DELETE, RESOURCE_POLICY } from '../../manifest/data.ts';
import { describeRef, refId } from '../../manifest/refs.ts';
import { holderId } from '../../naming/holder.ts';
import { quote } from '../../naming/quote.ts';
import {
  allowDeleteCommand,
  annotateAtRisk,
  deletedByUninstall,
  describeAtRisk,
  type FoundData,
  isMarkedKeep,
  mayBeDeleted,
  wasMadeBy,
} from '../../records/data-at-risk.ts';
import type { Listing } from '../../records/listing.ts';
import { takingOthersAlong } from '../../records/taken-along.ts';
import { deny, type Verdict } from '../verdict.ts';
import { describeOwner, firstShared } from './held-objects.ts';
import { isSurelyNotController, mayWorkByHand } from './owner-guard.ts';
import { type Command, visibleData } from './review.ts';

/** An uninstall asks for its release's data to go. This refuses one that would take more, or that nobody asked for. */
export async function guardUninstall(command: Command, listing: Listing): Promise<Verdict | undefined> {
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
  // Such an uninstall may be the install's own clean-up, as with --atomic.
  if (unasked.length > 0 && isFailedInstall(command)) {
    // Helm upgrades no release whose record is pending, and takes its own objects over at an install.
    const toKeep =
      statusOf(command) === 'pending-install'
        ? `wait a minute, delete ${describeRef(command.record)}, and run helm upgrade --install`
        : 'correct the release with helm upgrade';
    return deny(
      'DataAtRisk',
      `${what} ${describeAtRisk(unasked)}, whose data was there before its failed install. To keep it, ${toKeep}. ` +
        `To let it go: ${allowDeleteCommand(unasked)}`,
    );
  }
  const owner = unasked.length > 0 ? await stayingOwner(command) : undefined;
  if (owner !== undefined) {
    return deny(
      'DataAtRisk',
      `${what} ${describeAtRisk(unasked)}, although the object that owns the release stays. To keep it, undo what made ` +
        `its controller uninstall, or have the chart mark it ${RESOURCE_POLICY}=keep. To let it go: ${allowDeleteCommand(unasked)}`,
      { holder: owner },
    );
  }
  const others = await takingOthersAlong(unconsented, { ...command, own: [...listing.objects, ...listing.hooks] });
  if (others.length === 0) return undefined;
  return deny(
    'DataAtRisk',
    `${what} ${describeAtRisk(others)}. To keep it, first upgrade to a chart that marks it ${RESOURCE_POLICY}=keep, ` +
      `and then uninstall. To let it go: ${allowDeleteCommand(others)}`,
  );
}

function statusOf({ request }: Command): string | undefined {
  return request.oldObject?.metadata.labels?.['status'];
}

function isFailedInstall(command: Command): boolean {
  const [{ summary, revision }, status] = [command, statusOf(command)];
  return summary?.neverDeployed ?? (status === 'pending-install' || (status === 'failed' && revision === 1));
}

/** Without a summary, what a failed install lists is taken for its own. */
function wasCreated({ summary, release }: Command, found: FoundData): boolean {
  return summary?.attempt === undefined || wasMadeBy(summary.attempt, release, found);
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
