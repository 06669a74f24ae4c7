import { PODS, STATEFUL_SETS } from '../../api/built-in.ts';
import { type KubeObject, type OwnerReference, typeMetaOf } from '../../api/object.ts';
import type { ListedObject } from '../../api/release-summary.ts';
import { listVolumeClaims } from '../../kube/volume-claims.ts';
import { claimsScaledAway, isRetained, whyScalingLosesData } from '../../manifest/data.ts';
import { isStatefulSet } from '../../manifest/kinds.ts';
import { isOnlyHelms } from '../../manifest/managed-fields.ts';
import { refId } from '../../manifest/refs.ts';
import { valueAt } from '../../naming/field-values.ts';
import { quote } from '../../naming/quote.ts';
import {
  allowDeleteCommand,
  describeAtRisk,
  type FoundData,
  foundData,
  hasDataFromBefore,
  holdingData,
  mayBeDeleted,
} from '../../records/data-at-risk.ts';
import type { Listing, ManifestObject } from '../../records/listing.ts';
import { deny, type Verdict } from '../verdict.ts';
import { type Command, onlyVisible, undoneAttempt } from './review.ts';

// A revision can lose data by what it says of an object, without dropping it. `plan/body.ts` spares our own releases.

/** `earlier` is the object as the revision before lists it. */
type Check = (command: Command, object: ManifestObject, earlier: ListedObject | undefined) => Promise<FoundData[]>;

const CHANGES: { would: string; toKeep: string; check: Check }[] = [
  { would: 'scale down', toKeep: 'give the StatefulSet its present size in the chart', check: scaledDown },
  { would: 'scale away', toKeep: 'make the StatefulSet large enough, or delete those pods', check: podsLeftOut },
  { would: 'take Retain off', toKeep: 'set Retain in the chart too', check: losingRetain },
  { would: 'have Kubernetes collect', toKeep: 'take its ownerReferences out of the chart', check: givenDeadOwners },
];

const RETENTION = 'persistentVolumeClaimRetentionPolicy';
/** The webhook may not list pods, so it asks for this many by name on each side of a StatefulSet's ordinals. */
const PODS_ASKED_FOR = 8;

export async function guardChanges(
  command: Command,
  { objects }: Listing,
  before: ListedObject[],
): Promise<Verdict | undefined> {
  const earlier = new Map(before.map((it) => [refId(it), it]));
  for (const { would, toKeep, check } of CHANGES) {
    const found: FoundData[] = [];
    for (const object of objects) found.push(...(await check(command, object, earlier.get(refId(object)))));
    const atRisk = await onlyVisible(
      command,
      found.filter((it) => !mayBeDeleted(it)),
    );
    if (atRisk.length === 0) continue;
    return deny(
      'DataAtRisk',
      `this ${command.action} of release ${quote(command.release.name)} would ${would} ${describeAtRisk(atRisk)}. ` +
        `To keep the data, ${toKeep}. To let it go: ${allowDeleteCommand(atRisk)}`,
    );
  }
  return undefined;
}

async function scaledDown(command: Command, set: ManifestObject, earlier?: ListedObject): Promise<FoundData[]> {
  const { context, signal } = command;
  const live = isStatefulSet(set) ? await context.kube.get(STATEFUL_SETS, set, signal) : undefined;
  if (live === undefined) return [];
  const after = afterRevision(live, set, earlier);
  const why = whyScalingLosesData(live, after);
  if (why === undefined) return [];
  const claims = claimsScaledAway(live, after, await listVolumeClaims(context, set.namespace, signal));
  const undone = undoneAttempt(command);
  return undone?.since === undefined || hasDataFromBefore(undone, claims) ? [foundData(set, live.metadata, why)] : [];
}

function afterRevision(
  live: KubeObject,
  { replicas, start, whenScaled }: ManifestObject,
  earlier: ListedObject | undefined,
): KubeObject {
  // A field that the chart lacks stays if someone else has set it, and goes if an earlier revision did.
  const staying = (field: string): unknown => (isOnlyHelms(live, field) ? undefined : valueAt(live, 'spec', field));
  // Replicas that no revision has set are an autoscaler's, and Helm leaves them alone.
  const isSized = (replicas ?? earlier?.replicas) !== undefined || isOnlyHelms(live, 'replicas');
  const changed = {
    ...(isSized && { replicas }),
    ordinals: start === undefined ? staying('ordinals') : { start },
    [RETENTION]: whenScaled ? { whenScaled } : staying(RETENTION),
  };
  return { ...live, spec: { ...(live['spec'] as object), ...changed } };
}

/** Pods outlive a StatefulSet that was deleted with `--cascade=orphan`, and the next one takes them over. */
async function podsLeftOut({ live }: Command, set: ManifestObject): Promise<FoundData[]> {
  const { namespace, name, whenScaled, start = 0, replicas = 1 } = set;
  if (whenScaled !== 'Delete' || (await live.readOne(set)) !== undefined) return [];
  const pods = Array.from({ length: PODS_ASKED_FOR }, (_, at) => [start + replicas + at, start - 1 - at])
    .flat()
    .filter((ordinal) => ordinal >= 0)
    .map((ordinal) => ({ ...typeMetaOf(PODS), namespace, name: `${name}-${ordinal}` }));
  const why = 'its new StatefulSet has no room for it, and would delete its volume claims';
  return (await live.read(pods)).flatMap(([pod, found]) =>
    typeof found === 'object' && !found.deletionTimestamp ? foundData(pod, found, why) : [],
  );
}

async function losingRetain({ live }: Command, volume: ManifestObject): Promise<FoundData[]> {
  const found = (volume.reclaimPolicy ?? 'Retain') === 'Retain' ? undefined : await live.readWhole(volume);
  if (found === undefined || !isRetained(found)) return [];
  return [foundData(volume, found.metadata, 'its disk would go as soon as it has no claim')];
}

/** The garbage collector deletes an object none of whose owners exists, as when a uid comes from another cluster. */
async function givenDeadOwners(command: Command, object: ManifestObject): Promise<FoundData[]> {
  const { live } = command;
  const metadata = object.owners?.length ? await live.readOne(object) : undefined;
  if (typeof metadata !== 'object') return [];
  const mayExist = async (owner: OwnerReference): Promise<boolean> => {
    const found = await live.readOne({ ...owner, namespace: object.namespace });
    return found === 'unreadable' || found?.uid === owner.uid;
  };
  const owners = [...(object.owners ?? []), ...(metadata.ownerReferences ?? [])];
  return (await Promise.all(owners.map(mayExist))).includes(true) ? [] : holdingData(live, [object], command);
}
