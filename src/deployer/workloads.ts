import { z } from 'zod';
import { PODS, STORAGE_CLASSES } from '../api/built-in.ts';
import { ReleaseFailure } from '../api/failure.ts';
import { type ObjectRef, specField } from '../api/helm-release.ts';
import { type KubeObject, typeMetaOf } from '../api/object.ts';
import { ignoring } from '../kube/errors.ts';
import { servedBy } from '../manifest/crds.ts';
import { type HealthProblem, healthProblemOf } from '../manifest/health.ts';
import { isVolumeClaim } from '../manifest/kinds.ts';
import { describeAll, describeRef, type Located } from '../manifest/refs.ts';
import { typeMatcher } from '../manifest/spec-types.ts';
import { textAt, valueAt } from '../naming/field-values.ts';
import { type PassContext, type Waiting, waitingSince } from './context.ts';
import type { Deployer } from './deployer.ts';

/** A workload that is not ready. */
export interface Unready {
  ref: ObjectRef;
  /** Continues a sentence that starts with its name. */
  why: string;
  /** Undefined if it does not exist, or cannot be read. */
  live?: KubeObject;
}

export const MOST_NAMED = 5;

/** As `healthProblemOf`, with the one rule that needs a second object. */
export async function healthOf(live: KubeObject, deployer: Deployer): Promise<HealthProblem | undefined> {
  const problem = healthProblemOf(live);
  const name = isVolumeClaim(live) ? textAt(live, 'spec', 'storageClassName') : undefined;
  const isAskedFor = live.metadata.annotations?.['volume.kubernetes.io/selected-node'] !== undefined;
  if (problem === undefined || name === undefined || isAskedFor || valueAt(live, 'status', 'phase') !== 'Pending')
    return problem;
  // A claim of such a class is bound only once a pod asks for it, which a CronJob may not do until tonight.
  const storageClass = await deployer.own.get(STORAGE_CLASSES, { name }, deployer.signal).catch(ignoring(400, 403));
  return storageClass?.['volumeBindingMode'] === 'WaitForFirstConsumer' ? undefined : problem;
}

/** The first few of `workloads` that are not ready. */
export async function unreadyAmong(workloads: ObjectRef[], deployer: Deployer): Promise<Unready[]> {
  const unready: Unready[] = [];
  for (const ref of workloads) {
    const live = await deployer.read(ref);
    const why = live === undefined ? 'is missing, or may not be read' : (await healthOf(live, deployer))?.why;
    if (why !== undefined) unready.push({ ref, why, live });
    if (unready.length === MOST_NAMED) break;
  }
  return unready;
}

/** Resolves to undefined once all the workloads are ready at one look, and throws if `since` is longer ago than the timeout. */
export async function awaitWorkloads(
  workloads: ObjectRef[],
  since: number,
  context: PassContext,
): Promise<Waiting | undefined> {
  const { deployer, memo } = context;
  await context.watch('progress', workloads);
  // Each look starts at the first that was not ready last time, so the reads grow only with the number of workloads.
  const from = (memo.firstUnready ?? 0) % workloads.length;
  const unready = await unreadyAmong([...workloads.slice(from), ...workloads.slice(0, from)], deployer);
  memo.firstUnready = unready[0] && workloads.indexOf(unready[0].ref);
  if (unready.length === 0) return undefined;
  const waiting = waitingSince(since, `Waiting for ${describeAll(unready)} to become ready.`, context);
  if (waiting !== undefined) return waiting;
  const seconds = context.request.options.timeoutSeconds;
  throw new ReleaseFailure(
    'ApplyFailed',
    `the workloads were not ready after ${seconds} s. ${await describeUnready(unready, deployer)}`,
  );
}

/** Names each workload, and what its pods are stuck on. */
export async function describeUnready(unready: Unready[], deployer: Deployer): Promise<string> {
  const sentences = unready.map(async ({ ref, why, live }) => {
    const causes = live === undefined ? [] : [live, ...(await podsOf(live, deployer))].flatMap(causesIn);
    return `${describeRef(ref)} ${why}${causes.length > 0 ? `: ${[...new Set(causes)].slice(0, 3).join(', ')}` : ''}.`;
  });
  return (await Promise.all(sentences)).join(' ');
}

const selecting = z.object({
  spec: z.object({ selector: z.object({ matchLabels: z.record(z.string(), z.string()) }) }),
});

export async function podsOf(workload: KubeObject, { kube, signal }: Deployer): Promise<KubeObject[]> {
  const labels = selecting.safeParse(workload).data?.spec.selector.matchLabels;
  if (labels === undefined) return [];
  const labelSelector = Object.entries(labels)
    .map((pair) => pair.join('='))
    .join(',');
  const selection = { namespace: workload.metadata.namespace, labelSelector, pageSize: 50 };
  return (await kube.firstPage(PODS, selection, signal).catch(ignoring(400, 403))) ?? [];
}

const reasoned = z.object({ reason: z.string().optional() }).optional();
const containers = z
  .array(
    z.object({
      name: z.string(),
      state: z.object({ waiting: reasoned }).optional(),
      lastState: z.object({ terminated: reasoned }).optional(),
    }),
  )
  .catch([]);
const reporting = z.object({
  status: z.object({
    conditions: z
      .array(
        z.object({
          type: z.string(),
          status: z.string(),
          reason: z.string().optional(),
          message: z.string().optional(),
        }),
      )
      .catch([]),
    initContainerStatuses: containers,
    containerStatuses: containers,
  }),
});

const IN_WORDS: Record<string, string> = {
  ErrImagePull: 'cannot pull its image',
  ImagePullBackOff: 'cannot pull its image',
  InvalidImageName: 'cannot pull its image',
  CrashLoopBackOff: 'is in a crash loop',
  CreateContainerConfigError: 'lacks a Secret, a ConfigMap or a setting',
};

/** Reasons only, since a message can quote the pod's spec. The scheduler's speaks of nodes alone. */
function causesIn(object: KubeObject): string[] {
  const status = reporting.safeParse(object).data?.status;
  if (status === undefined) return [];
  const fromConditions = status.conditions.flatMap(({ type, status, reason, message = '' }) => {
    if (type === 'PodScheduled' && status === 'False')
      return [`a pod is unschedulable (${reason}: ${message.slice(0, 200)})`];
    return type === 'ReplicaFailure' && status === 'True' ? [`its pods are refused (${reason}); see its Events`] : [];
  });
  const fromContainers = [...status.initContainerStatuses, ...status.containerStatuses].flatMap(
    ({ name, state, lastState }) => {
      const reasons = [state?.waiting?.reason, lastState?.terminated?.reason].filter(Boolean).join(', after ');
      return state?.waiting
        ? [`container ${name} ${IN_WORDS[state.waiting.reason ?? ''] ?? 'is waiting'} (${reasons})`]
        : [];
    },
  );
  return [...fromConditions, ...fromContainers];
}

/** A misspelt type would match nothing, and the release would be Ready without the wait that was asked for. */
export async function checkAwaitedTypes(objects: Located[], { request, deployer }: PassContext): Promise<void> {
  for (const [index, { type }] of (specField(request.object, 'waitFor') ?? []).entries()) {
    const matches = typeMatcher(type);
    if (objects.some(({ ref }) => matches(ref))) continue;
    const declared = objects.flatMap(({ object }) => servedBy(object));
    const served = [...declared, ...(await deployer.discovery.all(deployer.signal))];
    if (served.some((it) => matches(typeMetaOf(it)))) continue;
    throw new ReleaseFailure(
      'RenderFailed',
      `spec.waitFor[${index}].type is a type that neither the chart nor the cluster has. Check its spelling.`,
    );
  }
}
