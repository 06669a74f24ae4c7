import { STATEFUL_SETS } from '../../api/built-in.ts';
import type { ListedObject } from '../../api/release-summary.ts';
import { listVolumeClaims } from '../../kube/volume-claims.ts';
import { ALLOW_DELETE, claimsScaledAway, RESOURCE_POLICY, whyScalingLosesData } from '../../manifest/data.ts';
import { HOOK_ANNOTATION, HOOK_DELETE_POLICY } from '../../manifest/hooks.ts';
import { isStatefulSet } from '../../manifest/kinds.ts';
import { isOnlyHelms } from '../../manifest/managed-fields.ts';
import { distinctRefs, refId } from '../../manifest/refs.ts';
import { valueAt } from '../../naming/field-values.ts';
import { quote } from '../../naming/quote.ts';
import {
  allowDeleteCommand,
  annotateAtRisk,
  describeAtRisk,
  type FoundData,
  hasDataFromBefore,
  mayBeDeleted,
  wasMadeBy,
} from '../../records/data-at-risk.ts';
import type { Listing } from '../../records/listing.ts';
import { baseOf, undoneBy } from '../../records/summary.ts';
import { takingOthersAlong } from '../../records/taken-along.ts';
import { deny, type Verdict } from '../verdict.ts';
import { type Command, isVisible, visibleData } from './review.ts';
import { guardUninstall } from './uninstall-guard.ts';

const RETENTION = 'persistentVolumeClaimRetentionPolicy';
const LATER_EVENT = /test|-delete/;

/** Refuses a command with which data would go that nobody has let go. */
export async function guardData(command: Command): Promise<Verdict | undefined> {
  const { action, listing } = command;
  if (listing === undefined) return undefined;
  if (action === 'uninstall') return guardUninstall(command, listing);
  return (
    (await guardHooks(command, listing)) ?? (action === 'install' ? undefined : guardRevision(command, action, listing))
  );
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

async function guardRevision(
  command: Command,
  action: 'upgrade' | 'rollback',
  listing: Listing,
): Promise<Verdict | undefined> {
  const { summary, release } = command;
  // What this record lists in a way that we cannot read would look dropped.
  if (listing.unread > 0) return undefined;
  const base = await command.live.objectsIn(release, baseOf(action, summary));
  // A rollback that fails may supersede the deployed revision, and Helm then starts from the newest.
  const before = distinctRefs([...((summary?.rollbackFailed && summary.attempt?.objects) || []), ...base]);
  const listed = new Set(listing.objects.map(refId));
  const dropped = before.filter((it) => !listed.has(refId(it)));
  // The rollback of a failed upgrade may remove what that upgrade created.
  const undone = action === 'rollback' ? undoneBy(command.context.kube.clock.now(), summary) : undefined;
  // An upgrade honours `keep` on the live object, but only as it is written here.
  const unasked = (await visibleData(command, dropped)).filter(
    (it) => it.annotations[RESOURCE_POLICY] !== 'keep' && !mayBeDeleted(it),
  );
  const older = unasked.filter((it) => !wasMadeBy(undone, release, it));
  const deleted = older.length > 0 ? older : await takingOthersAlong(unasked, { ...command, own: before });
  const what = `this ${action} of release ${quote(release.name)} would`;
  if (deleted.length > 0) {
    return deny(
      'DataAtRisk',
      `${what} delete ${describeAtRisk(deleted)}. To let that go, annotate it with ${ALLOW_DELETE}=true. ` +
        `To leave it behind: ${annotateAtRisk(deleted, `${RESOURCE_POLICY}=keep`)}`,
    );
  }
  const scaled = (await scaledDown(command, listing, before)).filter(
    (it) => !mayBeDeleted(it) && (undone?.since === undefined || hasDataFromBefore(undone, it.dependents)),
  );
  if (scaled.length === 0) return undefined;
  return deny(
    'DataAtRisk',
    `${what} scale down ${describeAtRisk(scaled)}. To let them go: ${allowDeleteCommand(scaled)}`,
  );
}

async function scaledDown(command: Command, listing: Listing, before: ListedObject[]): Promise<FoundData[]> {
  const { context, signal } = command;
  const found: FoundData[] = [];
  for (const { whenScaled, start, ...object } of listing.objects.filter(isStatefulSet)) {
    const earlier = before.find((it) => refId(it) === refId(object));
    const live = await context.kube.get(STATEFUL_SETS, object, signal);
    if (live === undefined) continue;
    // A field that the chart lacks stays if someone else has set it, and goes if an earlier revision did.
    const staying = (field: string): unknown => (isOnlyHelms(live, field) ? undefined : valueAt(live, 'spec', field));
    // Replicas that no revision has set are an autoscaler's, and Helm leaves them alone.
    const isSized = (object.replicas ?? earlier?.replicas) !== undefined || isOnlyHelms(live, 'replicas');
    const changed = {
      ...(isSized && { replicas: object.replicas }),
      ordinals: start === undefined ? staying('ordinals') : { start },
      [RETENTION]: whenScaled ? { whenScaled } : staying(RETENTION),
    };
    const after = { ...live, spec: { ...(live['spec'] as object), ...changed } };
    const why = whyScalingLosesData(live, after);
    if (why === undefined || !(await isVisible(command, object))) continue;
    const dependents = claimsScaledAway(live, after, await listVolumeClaims(context, object.namespace, signal));
    found.push({ object, why, annotations: live.metadata.annotations ?? {}, dependents });
  }
  return found;
}
