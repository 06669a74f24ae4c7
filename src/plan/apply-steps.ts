import { isDeepStrictEqual } from 'node:util';
import type { KubeObject } from '../api/object.ts';
import { comparable, notContained } from '../manifest/differences.ts';
import { hasOtherManagers, isOnlyHelms } from '../manifest/managed-fields.ts';
import { refId } from '../manifest/refs.ts';
import { valueAt } from '../naming/field-values.ts';
import type { Path } from '../policy/path-expression.ts';
import { bodyOf, withLiveValues } from './body.ts';
import { lossOnScaling, undoneRevision } from './consent.ts';
import { dataNotice, keptFieldsNotice, secretChangedNotice, takenNotice } from './notices.ts';
import type { StandingOf } from './ownership.ts';
import type { Parts } from './parts.ts';
import { recreateSteps } from './recreate-steps.ts';
import { isRevision, liveAt, objectsToApply, type Snapshot } from './snapshot.ts';
import type { ApplyStep } from './step.ts';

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
    const { ref } = located;
    const live = liveAt(snapshot, ref);
    const index = snapshot.progress.applied + offset;
    const applying = (over?: KubeObject): ApplyStep => ({
      ...located,
      step: 'apply',
      index,
      body: bodyOf(located, over, snapshot),
      live: over,
    });
    if (live === undefined) return { steps: [applying()] };
    const standing = standingOf(live);
    // An object that is offered may be overwritten by a revision. No repair takes it, and nothing deletes it.
    const mayTake = isRevision(snapshot) && !snapshot.immutable.has(refId(ref));
    if (standing === 'foreign' || (standing === 'offered' && !mayTake)) return { conflicts: [located] };
    if (live.metadata.deletionTimestamp !== undefined && snapshot.action !== 'repair')
      return { steps: [{ step: 'await-gone', ref }, applying()] };

    const update = applying(live);
    const before = previous.get(refId(ref))?.map((it) => it.object) ?? [];
    const unchanged = isSettled && isDeepStrictEqual(before, [located.object]) && isSurelyInSync(update.body, live);
    const notice =
      standing === 'offered'
        ? takenNotice(ref)
        : (secretChangedNotice(ref, update.body, live, snapshot) ?? keptFieldsNotice(located, live, snapshot));
    return updateSteps({ ...update, unchanged, notice }, live, before, snapshot);
  });
}

/** `before` is the object as the earlier revisions list it. */
function updateSteps(update: ApplyStep, live: KubeObject, before: KubeObject[], snapshot: Snapshot): Partial<Parts> {
  const { ref, body } = update;
  const isMadeAgain = snapshot.immutable.has(refId(ref));
  const data = lossOnScaling(live, isMadeAgain ? body : afterApply(body, live, before), snapshot);
  const step = data === undefined ? update : { ...update, data, unchanged: false };
  if (data !== undefined && data.allowedBy === undefined)
    return { steps: [step], atRisk: [{ ref, data, isKeepable: false }] };
  const { now, last } = scalingDown(step, live, snapshot);
  return isMadeAgain ? { ...recreateSteps(now, live, snapshot), last } : { steps: [now], last };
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
