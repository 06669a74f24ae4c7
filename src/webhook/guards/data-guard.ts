import type { ListedObject } from '../../api/release-summary.ts';
import { ALLOW_DELETE, RESOURCE_POLICY } from '../../manifest/data.ts';
import { HOOK_ANNOTATION, HOOK_DELETE_POLICY } from '../../manifest/hooks.ts';
import { distinctRefs, refId } from '../../manifest/refs.ts';
import { quote } from '../../naming/quote.ts';
import {
  allowDeleteCommand,
  annotateAtRisk,
  describeAtRisk,
  type FoundData,
  mayBeDeleted,
  wasMadeBy,
} from '../../records/data-at-risk.ts';
import type { Listing } from '../../records/listing.ts';
import { baseOf } from '../../records/summary.ts';
import { takingOthersAlong } from '../../records/taken-along.ts';
import { deny, type Verdict } from '../verdict.ts';
import { guardChanges } from './change-guard.ts';
import { type Command, type Revising, undoneAttempt, visibleData } from './review.ts';
import { guardUninstall } from './uninstall-guard.ts';

const LATER_EVENT = /test|-delete/;

/** Refuses a command with which data would go that nobody has let go. */
export async function guardData(command: Command): Promise<Verdict | undefined> {
  const { action, listing } = command;
  if (listing === undefined) return undefined;
  if (action === 'uninstall') return guardUninstall(command, listing);
  return (await guardHooks(command, listing)) ?? guardRevision(command, listing);
}

async function guardRevision(command: Command, listing: Listing): Promise<Verdict | undefined> {
  const before = await objectsBefore(command);
  const listed = new Set(listing.objects.map(refId));
  const revising = { ...command, before, dropped: before.filter((it) => !listed.has(refId(it))) };
  // What this record lists in a way that we cannot read would look dropped.
  const verdict = listing.unread > 0 ? undefined : await guardDrops(revising);
  return verdict ?? guardChanges(revising, listing.objects);
}

/** The objects that Helm deletes if the new revision lacks them. */
async function objectsBefore({ action, live, release, summary }: Command): Promise<ListedObject[]> {
  if (action !== 'upgrade' && action !== 'rollback') return [];
  const base = await live.objectsIn(release, baseOf(action, summary));
  // A rollback that fails may supersede the deployed revision, and Helm then starts from the newest.
  return distinctRefs([...((summary?.rollbackFailed && summary.attempt?.objects) || []), ...base]);
}

/** Helm replaces a hook's object whatever its resource policy says. One that goes after each run is only scratch space. */
async function guardHooks(command: Command, { hooks }: Listing): Promise<Verdict | undefined> {
  const { action, release } = command;
  const replacedOn = (matches: (event: string) => boolean) =>
    visibleData(
      command,
      hooks.filter(({ events, replaces }) => replaces && events.some(matches)),
    );
  const now = await replacedOn((event) => event.endsWith(`-${action}`));
  // Helm makes way for a test or a delete hook before it writes any record, so this is the last moment to refuse one.
  const later = await replacedOn((event) => LATER_EVENT.test(event));
  const isLeftover = ({ annotations }: FoundData): boolean => LATER_EVENT.test(annotations[HOOK_ANNOTATION] ?? '');
  const replaced = [...now, ...later.filter((it) => !isLeftover(it))].filter(
    (it) => !mayBeDeleted(it) && !it.annotations[HOOK_DELETE_POLICY]?.includes('hook-succeeded'),
  );
  if (replaced.length === 0) return undefined;
  return deny(
    'DataAtRisk',
    `a hook of this ${action} of release ${quote(release.name)} would delete ${describeAtRisk(replaced)}. ` +
      `To keep it, take that hook out of the chart. To let it go: ${allowDeleteCommand(replaced)}`,
  );
}

async function guardDrops(command: Revising): Promise<Verdict | undefined> {
  const { action, release, before, dropped } = command;
  const undone = undoneAttempt(command);
  // An upgrade honours `keep` on the live object, but only as it is written here.
  const unasked = (await visibleData(command, dropped)).filter(
    (it) => it.annotations[RESOURCE_POLICY] !== 'keep' && !mayBeDeleted(it),
  );
  const older = unasked.filter((it) => !wasMadeBy(undone, release, it));
  const deleted = older.length > 0 ? older : await takingOthersAlong(unasked, { ...command, own: before });
  if (deleted.length === 0) return undefined;
  return deny(
    'DataAtRisk',
    `this ${action} of release ${quote(release.name)} would delete ${describeAtRisk(deleted)}. To let that go, annotate ` +
      `it with ${ALLOW_DELETE}=true. To leave it behind: ${annotateAtRisk(deleted, `${RESOURCE_POLICY}=keep`)}`,
  );
}
