import { PODS, STATEFUL_SETS } from '../../api/built-in.ts';
import { hasOwner, type KubeObject, typeMetaOf } from '../../api/object.ts';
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
import type { ManifestObject } from '../../records/listing.ts';
import { deny, type Verdict } from '../verdict.ts';
import { type Command, onlyVisible, type Revising, undoneAttempt } from './review.ts';

// A revision can lose data by what it says of an object, without dropping it. `plan/body.ts` spares our own releases.

type Check = (revising: Revising, object: ManifestObject) => Promise<FoundData[]>;

const CHANGES: { would: string; toKeep: string; check: Check }[] = [
  { would: 'scale down', toKeep: 'give the StatefulSet its present size in the chart', check: scaledDown },
  { would: 'delete', toKeep: 'give the StatefulSet more replicas, or delete those pods first', check: podsLeftOut },
  { would: 'take Retain off', toKeep: 'set Retain in the chart', check: losingRetain },
  { would: 'give a new owner to', toKeep: 'take its ownerReferences out of the chart', check: givenDoubtfulOwners },
];

const RETENTION = 'persistentVolumeClaimRetentionPolicy';
/** The webhook may not list pods, so it asks for this many by name on each side of a StatefulSet's ordinals. */
const PODS_ASKED_FOR = 8;
const POD_OF_SET = 'statefulset.kubernetes.io/pod-name';

export async function guardChanges(revising: Revising, objects: ManifestObject[]): Promise<Verdict | undefined> {
  const { action, release } = revising;
  for (const { would, toKeep, check } of CHANGES) {
    const found: FoundData[] = [];
    for (const object of objects) found.push(...(await check(revising, object)));
    const atRisk = await onlyVisible(
      revising,
      found.filter((it) => !mayBeDeleted(it)),
    );
    if (atRisk.length === 0) continue;
    return deny(
      'DataAtRisk',
      `this ${action} of release ${quote(release.name)} would ${would} ${describeAtRisk(atRisk)}. To keep the data, ` +
        `${action === 'rollback' ? 'upgrade instead, and ' : ''}${toKeep}. To let it go: ${allowDeleteCommand(atRisk)}`,
    );
  }
  return undefined;
}

async function scaledDown(revising: Revising, set: ManifestObject): Promise<FoundData[]> {
  const { context, before, signal } = revising;
  const live = isStatefulSet(set) ? await context.kube.get(STATEFUL_SETS, set, signal) : undefined;
  if (live === undefined) return [];
  const earlier = before.find((it) => refId(it) === refId(set));
  const after = afterRevision(live, set, earlier);
  const why = whyScalingLosesData(live, after);
  if (why === undefined) return [];
  const claims = claimsScaledAway(live, after, await listVolumeClaims(context, set.namespace, signal));
  const undone = undoneAttempt(revising);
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
  const why = 'its new StatefulSet is too small for it, and its volume claims go too';
  return (await live.read(pods)).flatMap(([pod, found]) =>
    typeof found === 'object' && found.labels?.[POD_OF_SET] && !found.deletionTimestamp
      ? foundData(pod, found, why)
      : [],
  );
}

async function losingRetain({ live }: Command, volume: ManifestObject): Promise<FoundData[]> {
  const found = (volume.reclaimPolicy ?? 'Retain') === 'Retain' ? undefined : await live.readWhole(volume);
  if (found === undefined || !isRetained(found)) return [];
  return [foundData(volume, found.metadata, 'its disk would go as soon as it has no claim')];
}

/** An owner may be dead from the start, as when its uid comes from another cluster or an old revision. */
async function givenDoubtfulOwners(revising: Revising, object: ManifestObject): Promise<FoundData[]> {
  const { live, dropped } = revising;
  const { namespace, owners = [] } = object;
  const metadata = owners.length > 0 ? await live.readOne(object) : undefined;
  if (typeof metadata !== 'object' || owners.every((it) => hasOwner(metadata, it))) return [];
  for (const owner of owners) {
    const found = await live.readOne({ ...owner, namespace });
    const exists = typeof found === 'object' && found.uid === owner.uid;
    if (exists && !dropped.map(refId).includes(refId({ ...owner, namespace: found.namespace }))) return [];
  }
  const why = 'Kubernetes deletes it once its owners are gone, and none is known to stay';
  return (await holdingData(live, [object], revising)).map((it) => ({ ...it, why }));
}
