import { z } from 'zod';
import { PODS } from '../api/built-in.ts';
import { ReleaseFailure } from '../api/failure.ts';
import type { ObjectRef } from '../api/helm-release.ts';
import type { KubeObject } from '../api/object.ts';
import { pathOf } from '../kube/client.ts';
import { ignoring } from '../kube/errors.ts';
import { consentOn, takesOlderData } from '../manifest/data.ts';
import { runsOnce } from '../manifest/health.ts';
import type { Hook } from '../manifest/hooks.ts';
import { isCrd } from '../manifest/kinds.ts';
import { describeRef, refsOf } from '../manifest/refs.ts';
import { holds, workload } from '../manifest/workload.ts';
import { textAt, valueAt } from '../naming/field-values.ts';
import { isOfRun } from '../plan/hook-steps.ts';
import type { Change } from '../plan/snapshot.ts';
import type { AwaitHookStep, CleanStep, Notice } from '../plan/step.ts';
import { type PassContext, type Waiting, waitingSince } from './context.ts';
import type { Deployer } from './deployer.ts';
import { claimsBeside } from './observe.ts';
import { refusedWrite } from './refusal.ts';
import { sharedNamespacesAmong } from './shared-namespaces.ts';
import { podsOf } from './workloads.ts';

const LOG_LINES = 20;

/** Only a Job or a Pod has anything to wait for. */
export function runningObjects({ objects }: Hook): ObjectRef[] {
  return refsOf(objects).filter(runsOnce);
}

/** Resolves to undefined once the hook has succeeded, and throws if it has failed or has had its time. */
export async function awaitHook(
  step: AwaitHookStep,
  since: number | undefined,
  context: PassContext,
): Promise<Waiting | undefined> {
  const { deployer } = context;
  const refs = runningObjects(step.hook);
  if (refs.length > 0) await context.watch('progress', refs);
  for (const ref of refs) {
    const what = `the ${step.event} hook ${describeRef(ref)}`;
    const live = await deployer.read(ref);
    if (live === undefined || !isOfRun(live, step.run, since !== undefined))
      throw new ReleaseFailure('ApplyFailed', `${what} was deleted before it ended.`);
    const phase = phaseOf(live);
    if (phase === 'Succeeded') continue;
    const waiting = waitingSince(since ?? deployer.kube.clock.now(), `Waiting for ${what}.`, context);
    if (phase !== 'Failed' && waiting !== undefined) return waiting;
    const how =
      phase === 'Failed' ? `failed${reasonOf(live)}` : `did not end within ${context.request.options.timeoutSeconds} s`;
    const said = step.hook.logPolicies.includes('hook-failed') ? await lastLines(live, deployer) : undefined;
    // A pod can print any Secret that it mounts, whatever went into the chart.
    throw new ReleaseFailure('ApplyFailed', `${what} ${how}.`, said ? { said, secretInputs: true } : {});
  }
  return undefined;
}

/** `Running` is for a hook whose pod runs, which nothing may cut off. One that has not started can be given up. */
export function phaseOf(live: KubeObject): 'Pending' | 'Running' | 'Succeeded' | 'Failed' {
  if (live.kind === 'Pod')
    return z.enum(['Running', 'Succeeded', 'Failed']).safeParse(valueAt(live, 'status', 'phase')).data ?? 'Pending';
  const job = workload.parse(live);
  if (holds(job, 'Complete')) return 'Succeeded';
  if (holds(job, 'Failed')) return 'Failed';
  return Number(valueAt(live, 'status', 'ready')) > 0 ? 'Running' : 'Pending';
}

function reasonOf(live: KubeObject): string {
  const reason = workload.parse(live).status.conditions.find(({ type }) => type === 'Failed')?.reason;
  return reason ? ` (${reason.slice(0, 100)})` : '';
}

async function lastLines(hook: KubeObject, deployer: Deployer): Promise<string | undefined> {
  const { kube, signal } = deployer;
  const pod = hook.kind === 'Pod' ? hook : (await podsOf(hook, deployer)).at(-1);
  const container = textAt(pod, 'spec', 'containers', '0', 'name');
  if (pod === undefined || container === undefined) return undefined;
  const query = new URLSearchParams({ container, tailLines: String(LOG_LINES), limitBytes: '16384' });
  const path = `${pathOf(PODS, pod.metadata)}/log?${query.toString()}`;
  // The hook has failed whether or not its node answers.
  const bytes = await kube.call<Uint8Array>({ method: 'GET', path, unparsed: true, signal }).catch(() => undefined);
  return new TextDecoder().decode(bytes);
}

/** Deletes the objects of one run if the hook's policy says so. A Job that stays gets its time to live. */
export async function cleanHook({ hook, run, outcome }: CleanStep, change: Change, deployer: Deployer): Promise<void> {
  const { kube, signal } = deployer;
  for (const { ref, resource, object } of hook.objects) {
    const ttlSecondsAfterFinished = ref.kind === 'Job' ? valueAt(object, 'spec', 'ttlSecondsAfterFinished') : undefined;
    const goes = hook.deletePolicies.includes(outcome) && !isCrd(object);
    const live = goes || ttlSecondsAfterFinished !== undefined ? await deployer.read(ref) : undefined;
    if (resource === undefined || live === undefined || !isOfRun(live, run, false)) continue;
    if (goes && !(await isOnlyScratch(live, change, deployer))) continue;
    const { uid } = live.metadata;
    const body = { metadata: { uid }, spec: { ttlSecondsAfterFinished } };
    await (goes ? kube.delete(resource, { ...ref, uid }, signal) : kube.mergePatch(resource, ref, body, signal))
      .catch(ignoring(404, 409))
      .catch(refusedWrite(ref));
  }
}

/** While the hooks ran, others may have moved into a Namespace, and an object may have taken over older data. */
async function isOnlyScratch(live: KubeObject, change: Change, deployer: Deployer): Promise<boolean> {
  if (runsOnce(live)) return true;
  if ((await sharedNamespacesAmong([live], change, deployer)).size > 0) return false;
  return (
    consentOn(live.metadata) === 'allow-delete' ||
    !takesOlderData(live, await claimsBeside([live], deployer), change.rules)
  );
}

export function hooksSkipped({ message }: ReleaseFailure): Notice {
  return { type: 'Warning', reason: 'HooksSkipped', message: `The delete hooks are not run, because ${message}` };
}
