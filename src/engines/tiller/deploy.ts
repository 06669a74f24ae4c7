import { isDeepStrictEqual } from 'node:util';
import { ReleaseFailure } from '../../api/failure.ts';
import { isRecord, type KubeObject } from '../../api/object.ts';
import { mapConcurrently } from '../../async/map-concurrently.ts';
import type { Deployer } from '../../deployer/deployer.ts';
import { Execution, NO_JOURNAL } from '../../deployer/execute.ts';
import { observe } from '../../deployer/observe.ts';
import type { ReleaseRequest } from '../../deployer/request.ts';
import { describeUnready, unreadyAmong } from '../../deployer/workloads.ts';
import { ignoring, messageOf } from '../../kube/errors.ts';
import { deletePoliciesOf, mapManifest } from '../../manifest/hooks.ts';
import { literalManifest } from '../../manifest/literal-yaml.ts';
import { among, isRetired, type Located, type Rendered, refOf, without } from '../../manifest/refs.ts';
import { valueAt } from '../../naming/field-values.ts';
import { markIn, sameMark } from '../../naming/owner-mark.ts';
import { withLiveValues } from '../../plan/body.ts';
import { planOf } from '../../plan/plan.ts';
import type { Revision } from '../../plan/revision.ts';
import type { Change, Snapshot } from '../../plan/snapshot.ts';
import { type ApplyStep, type Plan, stepsOf } from '../../plan/step.ts';
import { type Path, parsePath } from '../../policy/path-expression.ts';
import type { Deployment } from '../../tiller/messages.ts';
import type { Draft, EngineContext } from '../engine.ts';
import { asRefusal, EngineError } from '../engine-error.ts';
import { INPUTS_KEY } from '../notes.ts';
import { busySeconds, chartFor } from './chart.ts';
import { doomedByTiller, hooksLeftAlone } from './checks.ts';
import { encodeChart } from './encoder.ts';
import { deployedIn, manifestsOf } from './revision.ts';
import type { TillerSession } from './session.ts';
import { holdBack, letGo } from './sparing.ts';
import type { TillerStorage } from './storage.ts';

export interface Tiller extends EngineContext {
  session: TillerSession;
  storage: TillerStorage;
}

type Announce = (revision: number) => Promise<void>;

/** Has Tiller install or upgrade, from a chart of the checked objects. */
export async function deployByTiller(
  draft: Draft,
  snapshot: Snapshot,
  announce: Announce,
  tiller: Tiller,
): Promise<void> {
  const { deployer, storage } = tiller;
  const plan = planOf(snapshot);
  const calls = await callsFor(draft, plan, tiller);

  const doomed = doomedByTiller(plan, 'upgrade');
  const late = plan.last.flatMap(({ step, live }) => (step === 'delete' && live ? [live] : []));
  await holdBack(
    doomed.filter(({ because }) => because !== 'foreign').map(({ live }) => live),
    deployer,
    { forGood: true },
  );
  const [latest] = snapshot.earlier;
  if (latest !== undefined && doomed.some(({ because }) => because === 'foreign'))
    await storage.bridge(await manifestOf(without(latest.objects, doomed), deployer));
  await removeLeftoverHooks(plan, tiller);

  for (const { call, inputs } of calls) {
    const history = (await storage.locate()) ?? [];
    await announce((history[0]?.version ?? 0) + 1);
    await holdBack(late, deployer);
    const refusal = await storage
      .addRevision(history, call, busySeconds(draft.hooks, tiller.request.options))
      .catch(asRefusal);
    await letGo(late.map(refOf), deployer);
    await confirm({ ...draft, inputs }, snapshot, refusal ?? undefined, tiller).catch(async (error: unknown) => {
      throw await withUnready(error, plan, tiller);
    });
  }
  await tellOf(plan, tiller);
}

/**
 * Tiller applies all of a revision at once. So a StatefulSet that would lose claims keeps its size in a first one, with
 * the hooks and the wait, and is scaled down by a second. Only that one has the digest that makes the release in sync.
 */
async function callsFor(draft: Draft, plan: Plan, { request, deployer, helm }: Tiller) {
  const { hooks } = mapManifest(draft, (objects) => without(objects, hooksLeftAlone(plan)));
  const callOf = async (steps: ApplyStep[], inputs: string | undefined, options: Partial<Deployment>) => {
    const files = chartFor({ ...draft, hooks, inputs }, steps.map(objectFor), request);
    const encoded = await encodeChart(files, draft, helm, deployer.signal);
    return {
      inputs,
      call: { name: request.owner.release.name, ...encoded, disableHooks: hooks.length === 0, ...options },
    };
  };
  const steps = stepsOf(plan, 'apply').filter(({ index }) => index !== undefined);
  const scaled = stepsOf({ steps: plan.last }, 'apply');
  if (scaled.length === 0) return [await callOf(steps, draft.inputs, waitOptions(plan, request))];
  const finalSteps = steps.map((step) => scaled.find(({ index }) => index === step.index) ?? step);
  return [
    await callOf(steps, undefined, { ...waitOptions(plan, request), wait: request.options.wait }),
    await callOf(finalSteps, draft.inputs, { disableHooks: true }),
  ];
}

/** Where a plan may depart from the chart to spare data. */
const HELD_PATHS = [
  'spec.replicas',
  'spec.ordinals',
  'spec.resources.requests.storage',
  'spec.versions',
  'spec.persistentVolumeReclaimPolicy',
  'metadata.ownerReferences',
].map(parsePath);

function heldPaths({ object, body }: ApplyStep): Path[] {
  return HELD_PATHS.filter((path) => !isDeepStrictEqual(valueAt(object, ...path), valueAt(body, ...path)));
}

/** Tiller patches by the difference between two manifests, so what has to stay as it is live goes into the new one. */
function objectFor(step: ApplyStep): KubeObject {
  return withLiveValues(step.object, step.body, heldPaths(step));
}

/** A post hook runs only once the workloads are ready, so ahead of one Tiller has to do the waiting. */
function waitOptions(plan: Plan, { options }: ReleaseRequest): { wait: boolean; timeout: number } {
  return { wait: stepsOf(plan, 'await-workloads').length > 0, timeout: options.timeoutSeconds };
}

/** Tiller answers DEPLOYED even when it could not store the record, or when another install had the name first. */
async function confirm(
  draft: Draft,
  snapshot: Snapshot,
  refusal: EngineError | undefined,
  tiller: Tiller,
): Promise<void> {
  const { release, mark } = tiller.request.owner;
  const [latest] = await tiller.session.history();
  const annotations = latest?.chart.metadata.annotations;
  const isOurs = latest?.namespace === release.namespace && sameMark(markIn(annotations), mark);
  if (!isOurs && snapshot.earlier.length === 0) {
    await removeUnrecorded(draft, snapshot, tiller);
    if (refusal === undefined && latest !== undefined)
      throw new EngineError(`another client installed a release named ${release.name} at the same moment`);
    throw (
      refusal ??
      new EngineError(
        "Tiller could not store the release's record: it is over 1 MiB, or was refused. Tiller's log says which",
      )
    );
  }
  if (refusal !== undefined) throw refusal;
  if (!isOurs || latest.info.status.code !== 'DEPLOYED' || annotations?.[INPUTS_KEY] !== draft.inputs)
    throw new EngineError("Tiller applied the chart but could not record that. Tiller's log says why");
}

/** With no record, no later pass could find what this install has just created. */
async function removeUnrecorded(draft: Draft, snapshot: Snapshot, tiller: Tiller): Promise<void> {
  const { owner } = snapshot;
  const revision: Revision = {
    number: 1,
    status: 'failed',
    namespace: owner.release.namespace,
    owner: owner.mark,
    inputs: undefined,
  };
  const earlier = [{ ...draft, revision, deployedAt: 0 }];
  const change: Change = { ...snapshot, action: 'uninstall', target: { objects: [], hooks: [] }, earlier };
  // What holds data is left, as by any removal that nobody asked for.
  await new Execution(await observe(change, tiller.deployer), NO_JOURNAL, tiller).run();
}

/** Has Tiller go back to the revision that the draft restores. */
export async function rollBackByTiller(
  draft: Draft,
  snapshot: Snapshot,
  announce: Announce,
  tiller: Tiller,
): Promise<void> {
  const { request, deployer, session, storage } = tiller;
  const [from] = snapshot.earlier;
  if (from === undefined || draft.restores === undefined) throw new RangeError('a rollback has two revisions');
  const plan = planOf(snapshot);
  const version = await readableTarget(draft.restores, draft.objects, tiller);

  // Tiller starts from the newest manifest. That must not list what stays, nor differ from the target in a field that stays.
  const doomed = [...doomedByTiller(plan, 'upgrade'), ...plan.last];
  const held = stepsOf(plan, 'apply').filter((step) => step.index !== undefined && heldPaths(step).length > 0);
  const agreeing = held.map((step) => {
    const [{ object } = step] = among(from.objects, [step]);
    return { ...step, object: withLiveValues(object, step.object, heldPaths(step)) };
  });
  const start = [...agreeing, ...without(from.objects, [...doomed, ...held])];
  const needsBridge =
    doomed.length > 0 || held.length > 0 || from.objects.some(isRetired) || version !== draft.restores;
  if (needsBridge) await storage.bridge(await manifestOf(start, deployer));
  await removeLeftoverHooks(plan, tiller);

  const [latest] = await storage.existing();
  await announce(latest.version + 1);
  // A rollback whose own hook failed stays pending, and blocks every upgrade until another one gets through.
  const disableHooks = latest.info.status.code === 'PENDING_ROLLBACK' || hooksLeftAlone(plan).length > 0;
  const call = { name: request.owner.release.name, version, disableHooks, ...waitOptions(plan, request) };
  const refusal = await session.change('RollbackRelease', call).catch(asRefusal);
  if (refusal !== undefined) {
    if (!refusal.message.includes("already exists in the cluster and wasn't defined in the previous release"))
      throw refusal;
    // The upgrade failed before it removed what it had dropped, and Tiller no longer knows those objects as its own.
    await storage.addInert('bridge', [manifestsOf(latest).manifest, (await storage.read(version)).manifest]);
    await session.change('RollbackRelease', call);
  }
  await tellOf(plan, tiller);
}

/** Tiller cannot read a revision that names a retired API version. It replaces one by adding another. */
async function readableTarget(version: number, objects: Located[], { deployer, storage }: Tiller): Promise<number> {
  // After a wait that timed out, the revision to leave is the deployed one, and the upgrade that follows sees to it.
  if (!objects.some(isRetired) || deployedIn(await storage.existing())?.version !== version) return version;
  await storage.rewrite(version, await manifestOf(objects, deployer));
  return (await storage.existing())[0].version;
}

/**
 * A manifest that Tiller can start from and changes nothing for. It would create an object that is missing, with its
 * own rights. It also validates what it records, so an object of a retired version takes its spec's parts as they are now.
 */
export async function manifestOf(objects: Located[], deployer: Deployer): Promise<string> {
  const current = await mapConcurrently(objects, async (located): Promise<Rendered[]> => {
    const live = await deployer.read(located.ref);
    if (live === undefined) return [];
    const object = { ...located.object, apiVersion: located.ref.apiVersion };
    const [before, now] = [located.object['spec'], live['spec']];
    if (!isRetired(located) || !isRecord(before) || !isRecord(now)) return [{ object }];
    const spec = Object.fromEntries(Object.entries(now).filter(([field]) => field in before || field === 'selector'));
    return [{ object: { ...object, spec } }];
  });
  return literalManifest(current.flat());
}

/** Tiller clears a hook's last run only under `before-hook-creation`, and fails on any other leftover. */
export async function removeLeftoverHooks(plan: Plan, tiller: Tiller): Promise<void> {
  const { kube, signal } = tiller.deployer;
  for (const { ref, live } of stepsOf(plan, 'delete').filter(({ replaced }) => replaced)) {
    const resource = await tiller.deployer.resourceOf(ref);
    if (resource === undefined || live === undefined || deletePoliciesOf(live).includes('before-hook-creation'))
      continue;
    await kube.delete(resource, { ...ref, uid: live.metadata.uid }, signal).catch(ignoring(404, 409));
  }
}

/** Tiller says only that its time ran out. */
async function withUnready(error: unknown, plan: Plan, { deployer }: Tiller): Promise<unknown> {
  const workloads = stepsOf(plan, 'await-workloads').flatMap((it) => it.workloads);
  const unready =
    error instanceof EngineError && error.message.includes('timed out') ? await unreadyAmong(workloads, deployer) : [];
  return unready.length === 0
    ? error
    : new ReleaseFailure('ApplyFailed', await describeUnready(unready, deployer), {
        said: messageOf(error),
        disruptive: true,
      });
}

export async function tellOf({ steps, last }: Plan, { tell }: Tiller): Promise<void> {
  for (const { notice } of [...steps, ...last.filter(({ step }) => step === 'apply')]) if (notice) await tell(notice);
}
