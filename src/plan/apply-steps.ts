import { isDeepStrictEqual } from 'node:util';
import type { ObjectRef } from '../api/helm-release.ts';
import { isRecord, type KubeObject } from '../api/object.ts';
import { withLiveFields } from '../manifest/crd-fields.ts';
import { comparable, notContained } from '../manifest/differences.ts';
import { isCrd, isNamespace, isSecret, isStatefulSet } from '../manifest/kinds.ts';
import { hasOtherManagers, isOnlyHelms } from '../manifest/managed-fields.ts';
import { isKept, PROTECTED_LABEL } from '../manifest/ownership.ts';
import { describeRef, type Located, refId, refOf } from '../manifest/refs.ts';
import { textAt, valueAt } from '../naming/field-values.ts';
import { listOf } from '../naming/quote.ts';
import type { Path } from '../policy/path-expression.ts';
import { bodyOf, withLiveValues, withoutStringData } from './body.ts';
import { dataNotice, lossOnDelete, lossOnScaling, undoneRevision } from './consent.ts';
import type { StandingOf } from './ownership.ts';
import type { Parts } from './parts.ts';
import { isRevision, liveAt, objectsToApply, type Snapshot } from './snapshot.ts';
import type { ApplyStep, DataLoss, DeleteStep, Notice } from './step.ts';

/** The fields that say which pods a StatefulSet has. */
const SIZE: Path[] = [
  ['spec', 'replicas'],
  ['spec', 'ordinals'],
];

/** What in its spec decides which claims a change of size deletes. An apply merges a map key by key. */
const SCALING: [string, ...string[]][] = [
  ['replicas'],
  ['ordinals', 'start'],
  ['persistentVolumeClaimRetentionPolicy', 'whenScaled'],
];

/** The steps that bring the revision's objects to what it says. What would lose data is in `last` too, or `atRisk`. */
export function applySteps(snapshot: Snapshot, standingOf: StandingOf): Partial<Parts>[] {
  const [latest, ...older] = snapshot.earlier;
  const previous = Map.groupBy(
    snapshot.earlier.flatMap(({ objects }) => objects),
    ({ ref }) => refId(ref),
  );
  // Only a revision that is deployed is known to have applied all that it lists.
  const isSettled = older.length === 0 && latest?.revision.status === 'deployed';

  return objectsToApply(snapshot).map((located, offset): Partial<Parts> => {
    const { ref, object } = located;
    const live = liveAt(snapshot, ref);
    const create: ApplyStep = {
      ...located,
      step: 'apply',
      index: snapshot.progress.applied + offset,
      body: bodyOf(located, undefined, snapshot),
      live: undefined,
    };
    if (live === undefined) return { steps: [create] };
    const standing = standingOf(live);
    // Only a revision takes an object that is offered.
    if (standing === 'foreign' || (standing === 'offered' && !isRevision(snapshot))) return { conflicts: [located] };
    if (live.metadata.deletionTimestamp !== undefined && snapshot.action !== 'repair')
      return { steps: [{ step: 'await-gone', ref }, create] };

    const before = previous.get(refId(ref))?.map((it) => it.object) ?? [];
    const body = bodyOf(located, live, snapshot);
    const isMadeAgain = snapshot.immutable.has(refId(ref));
    const data = lossOnScaling(live, isMadeAgain ? body : afterApply(body, live, before), snapshot);
    const unchanged = isSettled && !data && isDeepStrictEqual(before, [object]) && isSurelyInSync(body, live);
    const notice =
      standing === 'offered'
        ? takenNotice(ref)
        : (secretNotice(ref, body, live, snapshot) ?? keptFieldsNotice(located, live, snapshot));
    const apply: ApplyStep = { ...create, body, live, unchanged, notice, data };
    if (data !== undefined && data.allowedBy === undefined)
      return { steps: [apply], atRisk: [{ ref, data, isKeepable: false }] };
    const { now, last } = scalingDown(apply, live, snapshot);
    if (!isMadeAgain) return { steps: [now], last };
    // What is only offered may be overwritten, and not deleted.
    if (standing === 'offered') return { conflicts: [located] };
    const anew = { ...create, body: withoutLabel(now.body), data: now.data, notice: now.notice };
    return { ...recreation(anew, live, snapshot), last };
  });
}

/** Without asking the API server. A map that is replaced whole can differ by an extra key, but only if another wrote it. */
function isSurelyInSync(body: KubeObject, live: KubeObject): boolean {
  return !hasOtherManagers(live) && notContained(comparable(body), live).length === 0;
}

/** A field that the chart never set keeps its live value. One that it has dropped goes back to its default. */
function afterApply(body: KubeObject, live: KubeObject, before: KubeObject[]): KubeObject {
  // We also set a field that the chart lacks, when we hold its live value for an autoscaler or until a revision succeeds.
  const neverSet = ([field, ...within]: [string, ...string[]]): boolean =>
    [body, ...before].every((it) => valueAt(it, 'spec', field, ...within) === undefined) && !isOnlyHelms(live, field);
  const staying = SCALING.filter(neverSet).map(([field]) => ['spec', field]);
  return withLiveValues(body, live, staying);
}

/** The workload keeps its size until the revision has succeeded, so that a rollback still finds its claims. */
function scalingDown(step: ApplyStep, live: KubeObject, snapshot: Snapshot): { now: ApplyStep; last?: ApplyStep[] } {
  if (step.data === undefined) return { now: step };
  const scaled = { ...step, notice: dataNotice(step.ref, step.data, 'Scaled down') };
  if (!isRevision(snapshot) || undoneRevision(snapshot) !== undefined) return { now: scaled };
  return { now: { ...step, body: withLiveValues(step.body, live, SIZE), data: undefined }, last: [scaled] };
}

function recreation(create: ApplyStep, live: KubeObject, snapshot: Snapshot): Partial<Parts> {
  const { ref } = create;
  const orphan = isStatefulSet(live);
  const marked: DataLoss | undefined = isKept(live) ? { why: 'it is to be kept', claims: [] } : undefined;
  const data = orphan ? undefined : (lossOnDelete(live, snapshot) ?? marked);
  const message = `Deleted ${describeRef(ref)} to make it again, since a field of it cannot be changed.`;
  const notice = data
    ? dataNotice(ref, data)
    : ({ type: 'Normal', reason: 'Recreated', action: 'recreate', message } as const);
  const remove: DeleteStep = { step: 'delete', ref, live, orphan, replaced: true, data, notice };
  const mustStay = whyNotReplaced(live, snapshot);
  const atRisk = data && (mustStay || data.allowedBy === undefined) ? [{ ref, data, mustStay, isKeepable: false }] : [];
  return { steps: [remove, { step: 'await-gone', ref }, create], atRisk };
}

/** Why no consent lets an object that holds data be made again, as a sentence. */
function whyNotReplaced(live: KubeObject, snapshot: Snapshot): string | undefined {
  if (undoneRevision(snapshot) !== undefined)
    return 'The upgrade has made it anew, and making it once more would not bring its data back. Correct the upgrade.';
  const isShared =
    isCrd(live) ||
    isNamespace(live, snapshot.owner.release.namespace) ||
    snapshot.sharedNamespaces.has(refId(refOf(live)));
  return isShared || isKept(live)
    ? `It is ${isShared ? 'shared' : 'marked keep'}, so no consent replaces it. Undo the change to its immutable field.`
    : undefined;
}

/** The label of spec.protect holds the uid of the object that is going. */
function withoutLabel(body: KubeObject): KubeObject {
  const { [PROTECTED_LABEL]: _, ...labels } = body.metadata.labels ?? {};
  return { ...body, metadata: { ...body.metadata, labels } };
}

function takenNotice(ref: ObjectRef): Notice {
  const message = `Took ${describeRef(ref)}, which was handed over.`;
  return { type: 'Normal', reason: 'ObjectTaken', action: 'take-object', message };
}

/** A chart that generates a password does so anew at each rendering, while a volume may still have the old one. */
function secretNotice(ref: ObjectRef, body: KubeObject, live: KubeObject, { action }: Snapshot): Notice | undefined {
  const keys = action === 'install' || action === 'upgrade' ? changedKeys(body, live) : [];
  if (keys.length === 0) return undefined;
  const message = `The ${action} changed ${keys.length} of the values in ${describeRef(ref)}. If the chart generates those, set them in the values to keep them.`;
  return { type: 'Warning', reason: 'SecretChanged', message };
}

function keptFieldsNotice({ ref, object }: Located, live: KubeObject, snapshot: Snapshot): Notice | undefined {
  const fields = isRevision(snapshot) ? withLiveFields(object, live).kept : [];
  const message = `${describeRef(ref)} keeps ${listOf(fields, 5)}, which the chart lacks, because objects may have values there. To lose those, edit the CRD.`;
  return fields.length > 0 ? { type: 'Warning', reason: 'LeftBehind', message } : undefined;
}

/** The keys of a live Secret that would get another value. */
export function changedKeys(wanted: KubeObject, live: KubeObject): string[] {
  const data = isSecret(wanted) ? withoutStringData(wanted)['data'] : undefined;
  const differs = ([key, value]: [string, unknown]): boolean => {
    const stored = textAt(live, 'data', key);
    // A chart may wrap its base64, and the API server stores it in one line.
    return stored !== undefined && stored !== (textAt(value) ?? '').replace(/\s/g, '');
  };
  return Object.entries(isRecord(data) ? data : {})
    .filter(differs)
    .map(([key]) => key);
}
