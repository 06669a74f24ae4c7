import type { ObjectRef } from '../api/helm-release.ts';
import { isRecord, type KubeObject } from '../api/object.ts';
import { takesOlderData } from '../manifest/data.ts';
import { runsOnce } from '../manifest/health.ts';
import { deletePoliciesOf, type Hook, hooksOn, isHook } from '../manifest/hooks.ts';
import { groupKindOf, isCrd } from '../manifest/kinds.ts';
import { isKept } from '../manifest/ownership.ts';
import { type Located, refId } from '../manifest/refs.ts';
import { bodyOf } from './body.ts';
import { lossOnDelete, undoneRevision } from './consent.ts';
import { dataNotice } from './notices.ts';
import type { StandingOf } from './ownership.ts';
import type { Parts } from './parts.ts';
import { liveAt, type Snapshot } from './snapshot.ts';
import type { ApplyStep, CleanStep, DeleteStep } from './step.ts';

/** On a hook's object: the rendering, attempt and event that it was made for. It is why no hook runs twice. */
export const HOOK_RUN_ANNOTATION = 'helm-tenancy.dev/hook-run';

/** Whether a live object is this run's. One that a Helm process made has no annotation, and counts once it is noted. */
export function isOfRun(live: KubeObject, run: string, isStarted: boolean): boolean {
  const annotation = live.metadata.annotations?.[HOOK_RUN_ANNOTATION];
  return annotation === undefined ? isStarted : annotation === run;
}

/** The steps that run an event's hooks, one after the other, and then tidy up as their delete policies say. */
export function hookSteps(event: string | undefined, snapshot: Snapshot, standingOf: StandingOf): Partial<Parts>[] {
  const { target, progress } = snapshot;
  if (event === undefined || progress.done.includes(event)) return [];
  const runs = hooksOn(event, target.hooks).map((hook) => {
    const index = target.hooks.indexOf(hook);
    const id = `${event}/${index}`;
    return { hook, index, id, run: `${progress.id}/${progress.attempt}/${id}` };
  });
  if (runs.length === 0) return [];

  const cleaning =
    (outcome: CleanStep['outcome']) =>
    ({ hook, run }: (typeof runs)[number]): CleanStep => ({ step: 'clean-hook', hook, run, outcome });
  const succeeded = runs.map(cleaning('hook-succeeded'));
  const running = runs.flatMap((it, at): Partial<Parts>[] => {
    if (progress.done.includes(it.id)) return [];
    const onFailure = [cleaning('hook-failed')(it), ...succeeded.slice(0, at)];
    const creating =
      progress.started?.id === it.id
        ? []
        : it.hook.objects.map((located) => creation(located, it, snapshot, standingOf));
    return [...creating, { steps: [{ ...it, step: 'await-hook', event, onFailure }] }];
  });
  return [...running, { steps: [...succeeded.toReversed(), { step: 'done', id: event }] }];
}

function creation(
  located: Located,
  { hook, run }: { hook: Hook; run: string },
  snapshot: Snapshot,
  standingOf: StandingOf,
): Partial<Parts> {
  const { ref } = located;
  const live = liveAt(snapshot, ref);
  const applying = (over?: KubeObject): ApplyStep => ({
    ...located,
    step: 'apply',
    body: forRun(bodyOf(located, over, snapshot), run),
    live: over,
  });
  if (live === undefined) return { steps: [applying()] };
  if (isOfRun(live, run, false)) return {};
  if (standingOf(live) !== 'ours') return { conflicts: [located] };
  if (live.metadata.deletionTimestamp !== undefined) return { steps: [{ step: 'await-gone', ref }, applying()] };
  if (!replacesLastRun(hook, ref) || isCrd(live)) return { steps: [applying(live)] };

  const isScratch =
    deletePoliciesOf(live).includes('hook-succeeded') &&
    isHook(live) &&
    !takesOlderData(live, snapshot.claims, snapshot.rules);
  const data = isScratch ? undefined : lossOnDelete(live, snapshot);
  const isOfThisRendering = live.metadata.annotations?.[HOOK_RUN_ANNOTATION]?.startsWith(`${snapshot.progress.id}/`);
  // A rollback has to get through, and a test comes too late to refuse, so they too go on with the object that is there.
  const isUnaskedTest = snapshot.action === 'finish' && data?.allowedBy === undefined;
  const stays = isKept(live) || isOfThisRendering || isUnaskedTest || undoneRevision(snapshot) !== undefined;
  if ((data !== undefined && stays) || snapshot.sharedNamespaces.has(refId(ref))) return {};
  const remove: DeleteStep = { step: 'delete', ref, live, replaced: true, data, notice: data && dataNotice(ref, data) };
  const atRisk = data !== undefined && data.allowedBy === undefined ? [{ ref, data }] : [];
  return { steps: [remove, { step: 'await-gone', ref }, applying()], atRisk };
}

/** Helm clears the last run only by default, or when the chart asks. A leftover Job would then block every retry. */
function replacesLastRun({ deletePolicies }: Hook, ref: ObjectRef): boolean {
  const asked = deletePolicies.some((it) => it === 'before-hook-creation' || it === 'hook-succeeded');
  return deletePolicies.length === 0 || asked || runsOnce(ref);
}

/** A Job gets its ttlSecondsAfterFinished only once its outcome is noted, or it could go before anyone has seen that. */
function forRun(body: KubeObject, run: string): KubeObject {
  const metadata = { ...body.metadata, annotations: { ...body.metadata.annotations, [HOOK_RUN_ANNOTATION]: run } };
  const { spec } = body;
  if (groupKindOf(body) !== 'batch/Job' || !isRecord(spec)) return { ...body, metadata };
  return { ...body, metadata, spec: { ...spec, ttlSecondsAfterFinished: undefined } };
}
