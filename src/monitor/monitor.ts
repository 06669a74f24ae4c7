import { ReleaseFailure } from '../api/failure.ts';
import { findCondition, type ObjectRef, REPAIR_ANNOTATION } from '../api/helm-release.ts';
import { mapConcurrently } from '../async/map-concurrently.ts';
import type { Deployer } from '../deployer/deployer.ts';
import { describeUnready, MOST_NAMED } from '../deployer/workloads.ts';
import { isOurs } from '../manifest/ownership.ts';
import { type Located, type Named, objectKey, type Rendered, refId } from '../manifest/refs.ts';
import { releaseNameProblem } from '../naming/release-name.ts';
import { repairIdOf, retryIdOf } from '../naming/request-ids.ts';
import { type DriftSettings, driftSettingsOf } from '../plan/drift-rules.ts';
import { planOf } from '../plan/plan.ts';
import type { Stored } from '../plan/revision.ts';
import type { Snapshot } from '../plan/snapshot.ts';
import { stepsOf } from '../plan/step.ts';
import { CHANGED_BY_HAND } from '../releases/decide/by-hand.ts';
import { bearsMark } from '../releases/decide/state.ts';
import { protectObjects } from '../releases/protect.ts';
import { historyOf, type Pass, snapshotOf } from '../releases/release.ts';
import { publicMessageOf } from '../releases/report/compose.ts';
import { asFailure } from '../releases/report/failures.ts';
import { notReady, type Outcome } from '../releases/report/outcomes.ts';
import { driftedCondition, type Examined, healthyCondition, unknownConditions } from './conditions.ts';
import { examine, type Finding } from './examine.ts';
import { afterRepair, isRepairable, type Repairs, repair, repairDueInMs } from './repair.ts';

/** What the monitor knows of a deployed revision between looks, so that a change to one object costs one read. */
export interface MonitorState {
  /** Of the revision and the spec. */
  id?: string;
  /** By `objectKey`, for the objects that are not well. */
  findings: Record<string, Finding>;
  repairs: Record<string, Repairs>;
}

export interface Look extends Outcome {
  state: MonitorState;
  /** The release is not what the status says, which is for a pass to sort out. */
  needsPass?: boolean;
}

/** Watches these objects, and resolves to the keys of those that may have changed since the last call. */
export type WatchObjects = (objects: (Named & Partial<Rendered>)[]) => Promise<Set<string>>;

/** Drift can end without a change to the object: an autoscaler or a grant arrives, or a repair falls due. */
const RECHECK_MS = 60_000;
const AFTER_LIMIT_MS = 300_000;

/** Says whether the deployed revision's objects are well and as it made them, and repairs them if the spec asks for that. */
export async function monitor(pass: Pass, state: MonitorState, watchObjects: WatchObjects): Promise<Look> {
  const now = pass.deployer.own.clock.now();
  const backOffMs = Date.parse(pass.reporter.status.monitorAt ?? '') - now;
  if (backOffMs > 0) return { state, nextLookMs: backOffMs };
  const result = pass.exceeded ?? (await look(pass, state, watchObjects).catch(asFailure('ApplyFailed')));
  const checked = retryIdOf(pass.request.object);
  if (!(result instanceof ReleaseFailure))
    return { ...result, fields: { ...result.fields, checked, monitorAt: undefined } };
  const monitorAt = result.reason === 'LimitExceeded' ? new Date(now + AFTER_LIMIT_MS).toISOString() : undefined;
  const observed = unknownConditions(publicMessageOf(result));
  return {
    state: { ...state, id: undefined },
    observed,
    fields: { checked, monitorAt },
    nextLookMs: monitorAt ? AFTER_LIMIT_MS : RECHECK_MS,
  };
}

async function look(pass: Pass, before: MonitorState, watchObjects: WatchObjects): Promise<Look> {
  const { request, engine, reporter } = pass;
  const { object, owner } = request;
  const history = releaseNameProblem(owner.release.name) ? [] : await historyOf(pass);
  const [latest] = history;
  const isReported = ['Deployed', CHANGED_BY_HAND].includes(findCondition(reporter.status, 'Ready')?.reason ?? '');
  const isDeployed = latest?.status === 'deployed' && bearsMark(history, owner.mark);
  if (isReported && (!isDeployed || latest.number !== reporter.status.revision))
    return { state: before, needsPass: true };
  if (!isDeployed) return watchObjects([]).then(() => ({ state: { findings: {}, repairs: {} }, observed: [] }));

  const stored = await engine.content(latest);
  const asked = object.metadata.annotations?.[REPAIR_ANNOTATION];
  const repaired = asked && repairIdOf(asked);
  const id = JSON.stringify([latest.number, latest.inputs, object.metadata.generation, repaired]);
  const state =
    before.id === id
      ? structuredClone(before)
      : { id, findings: {}, repairs: before.id === undefined ? before.repairs : {} };
  const protects = object.spec?.protect === true;
  const records = engine.recordsOf(latest).map((ref) => ({ ref }));
  // A StatefulSet's next claim comes with a change to its status.
  const changed = await watchObjects([...stored.objects, ...records]);
  const isDue = ({ ref }: Located): boolean =>
    before.id !== id || changed.has(objectKey(ref)) || state.findings[objectKey(ref)]?.drift !== undefined;

  const settings = driftSettingsOf(object);
  const isAsked = repaired !== undefined && repaired !== reporter.status.repaired;
  const { mode, ignored } = isAsked ? driftSettingsOf(object, 'Repair') : settings;
  const how = { state, ignored, repairs: mode === 'Repair', protects, isAsked };
  const atRisk = await examineAll(stored, stored.objects.filter(isDue), how, pass);

  // `helm upgrade` writes its record first, so objects that it changed do not pass for drift.
  if (records.some(({ ref }) => changed.has(objectKey(ref)))) {
    const [now] = await historyOf(pass);
    if (now?.number !== latest.number || now.status !== latest.status)
      return { state: { ...state, id: undefined }, nextLookMs: 100 };
  }
  const all = stored.objects.map(({ ref }) => examinedOf(ref, state, settings.mode === 'Repair'));
  const healthy = healthyCondition(all, await describeProblems(all, pass.deployer));
  const ready = findCondition(reporter.status, 'Ready');
  return {
    state,
    // Whoever asked for a repair has to learn that it failed, even where drift is otherwise not reported.
    observed:
      settings.mode !== 'Ignore' || (isAsked && all.some(({ drift }) => drift))
        ? [healthy, driftedCondition(all)]
        : [healthy],
    readiness: atRisk && ready?.status === 'True' ? notReady(atRisk) : undefined,
    needsPass: atRisk === undefined && ready?.reason === 'DataAtRisk' && reporter.status.failures === undefined,
    fields: { repaired, repairAtRisk: atRisk?.details.atRisk },
    nextLookMs: all.some(({ drift }) => drift) ? RECHECK_MS : undefined,
  };
}

interface Examining {
  /** It is brought up to date. */
  state: MonitorState;
  ignored: DriftSettings['ignored'];
  repairs: boolean;
  /** A person has asked for this repair, so it does not back off. */
  isAsked: boolean;
  protects: boolean;
}

/** Resolves to the refusal of a repair that would lose data, if there is one. */
async function examineAll(
  stored: Stored,
  objects: Located[],
  how: Examining,
  pass: Pass,
): Promise<ReleaseFailure | undefined> {
  const { state, ignored } = how;
  const { deployer } = pass;
  async function examineThese(some: Located[]): Promise<Snapshot> {
    const rules = { ignored: (ref: ObjectRef) => [ignored(ref)].flatMap((it) => (it === 'all' ? [] : it)) };
    const snapshot = await snapshotOf(
      { action: 'repair', target: { objects: some, hooks: [] }, earlier: [stored], rules },
      pass,
    );
    const steps = new Map(stepsOf(planOf(snapshot), 'apply').map((step) => [refId(step.ref), step]));
    await mapConcurrently(some, async (located) => {
      const { ref } = located;
      const finding = await examine(
        located,
        { snapshot, step: steps.get(refId(ref)), isIgnored: ignored(ref) === 'all' },
        deployer,
      );
      if (finding.drift || finding.problem) state.findings[objectKey(ref)] = finding;
      else delete state.findings[objectKey(ref)];
    });
    const own = [...steps.values()].flatMap(({ live }) => (live && isOurs(live, snapshot.owner) ? [live] : []));
    if (how.protects) await protectObjects(own, pass).catch(asFailure('ApplyFailed'));
    return snapshot;
  }

  const snapshot = await examineThese(objects);
  const repaired: Located[] = [];
  let atRisk: ReleaseFailure | undefined;
  for (const located of how.repairs ? objects : []) {
    const key = objectKey(located.ref);
    const { drift } = state.findings[key] ?? {};
    if (!isRepairable(drift) || (!how.isAsked && repairDueInMs(state.repairs[key], Date.now()) > 0)) continue;
    const failure = await repair(located, drift, snapshot, pass);
    state.repairs[key] = afterRepair(state.repairs[key], failure, Date.now());
    if (failure?.reason === 'DataAtRisk') atRisk ??= failure;
    repaired.push(located);
  }
  if (repaired.length > 0) await examineThese(repaired);
  return atRisk;
}

function examinedOf(ref: ObjectRef, { findings, repairs }: MonitorState, isRepairing: boolean): Examined {
  const finding = findings[objectKey(ref)] ?? {};
  const past = repairs[objectKey(ref)];
  if (!isRepairable(finding.drift)) return { ref, ...finding };
  if (past?.failure !== undefined)
    return { ref, ...finding, unrepaired: { reason: 'RepairFailed', note: `its repair failed: ${past.failure}` } };
  const isBackingOff = isRepairing && repairDueInMs(past, Date.now()) > 0;
  const note = 'something keeps changing it, so repairs are backing off';
  return { ref, ...finding, unrepaired: isBackingOff ? { reason: 'RepairBackOff', note } : undefined };
}

async function describeProblems(all: Examined[], deployer: Deployer): Promise<string> {
  const unhealthy = all.flatMap(({ ref, problem }) => (problem ? [{ ref, why: problem.why }] : []));
  const named = await mapConcurrently(unhealthy.slice(0, MOST_NAMED), async (it) => ({
    ...it,
    live: await deployer.read(it.ref),
  }));
  const more = unhealthy.length - named.length;
  return `${await describeUnready(named, deployer)}${more > 0 ? ` And ${more} more.` : ''}`;
}
