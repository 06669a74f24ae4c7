import { z } from 'zod';
import type { KubeObject, TypeMeta } from '../api/object.ts';
import { groupKindOf } from './kinds.ts';
import { conditions, holds, type Workload, workload } from './workload.ts';

// Whether a live object is well, by the conventions of kstatus. Healthy and spec.wait both go by these rules.

export interface HealthProblem {
  /** `InProgress` may pass by itself. */
  state: 'InProgress' | 'Failed' | 'NotFound';
  /** Continues a sentence that starts with the object's name. */
  why: string;
}

const inProgress = (why: string): HealthProblem => ({ state: 'InProgress', why });
const failed = (why: string): HealthProblem => ({ state: 'Failed', why });

const RULES: Record<string, (it: Workload) => HealthProblem | undefined> = {
  'apps/Deployment'(it) {
    const { spec, status } = it;
    if (spec.paused) return undefined;
    if (status.conditions.some(({ reason }) => reason === 'ProgressDeadlineExceeded'))
      return failed('has passed its progress deadline');
    const counts = {
      ready: status.readyReplicas,
      updated: status.updatedReplicas,
      available: status.availableReplicas,
    };
    return (
      short(spec.replicas, counts) ??
      surplus(it) ??
      (holds(it, 'Available', 'False') ? inProgress('is not available') : undefined)
    );
  },
  'apps/StatefulSet'(it) {
    const { spec, status } = it;
    const toUpdate = updatesItself(it) ? spec.replicas - (spec.updateStrategy?.rollingUpdate?.partition ?? 0) : 0;
    return (
      short(spec.replicas, { ready: status.readyReplicas }) ??
      short(toUpdate, { updated: status.updatedReplicas }) ??
      surplus(it)
    );
  },
  'apps/DaemonSet'(it) {
    const { status } = it;
    if (status.observedGeneration === 0) return inProgress('has not been seen by its controller yet');
    const updated = updatesItself(it) && { updated: status.updatedNumberScheduled };
    return short(status.desiredNumberScheduled, {
      ready: status.numberReady,
      ...updated,
      available: status.numberAvailable,
    });
  },
  'apps/ReplicaSet': replicaSet,
  '/ReplicationController': replicaSet,
  'batch/Job'(it) {
    if (holds(it, 'Failed')) return failed('has failed');
    return it.status.startTime !== undefined || it.spec.suspend ? undefined : inProgress('has not started');
  },
  '/Service': ({ spec, status }) =>
    spec.type === 'LoadBalancer' && spec.externalIPs.length === 0 && status.loadBalancer?.ingress === undefined
      ? inProgress('has no address from its load balancer')
      : undefined,
  '/Pod'(it) {
    if (it.status.containerStatuses.some(({ state }) => state.waiting?.reason === 'CrashLoopBackOff'))
      return failed('is in a crash loop');
    if (it.status.phase === 'Failed') return failed('has failed');
    return it.status.phase === 'Succeeded' || holds(it, 'Ready') ? undefined : inProgress('is not ready');
  },
  '/PersistentVolumeClaim': ({ status }) => (status.phase === 'Bound' ? undefined : inProgress('is not bound')),
  'apiextensions.k8s.io/CustomResourceDefinition'(it) {
    if (holds(it, 'NamesAccepted', 'False')) return failed('has names that are taken');
    return holds(it, 'Established') ? undefined : inProgress('is not established');
  },
};

const anyObject = z.object({
  status: z
    .object({ observedGeneration: z.number().optional().catch(undefined), conditions })
    .catch({ conditions: [] }),
});

/** Whether a release is unwell without an object of this kind. A Job or a Pod may end and be removed by design. */
export function mustExist(type: TypeMeta): boolean {
  return isWorkload(type) && !runsOnce(type) && type.kind !== 'Service';
}

/** What spec.wait waits for by itself, as `helm --wait` does. */
export function isWorkload(type: TypeMeta): boolean {
  return Object.hasOwn(RULES, groupKindOf(type)) && type.kind !== 'Job';
}

/** These end by design, and creating one again would run it again. */
export function runsOnce(type: TypeMeta): boolean {
  return ['/Pod', 'batch/Job'].includes(groupKindOf(type));
}

/** Undefined for an object that is well. */
export function healthProblemOf(live: KubeObject): HealthProblem | undefined {
  const { generation, deletionTimestamp } = live.metadata;
  const it = anyObject.parse(live);
  const because = (type: string): string =>
    it.status.conditions.find((each) => each.type === type)?.reason.slice(0, 100) || 'no reason given';
  if (deletionTimestamp !== undefined) return runsOnce(live) ? undefined : inProgress('is being deleted');
  const observed = [it.status, ...it.status.conditions.filter(({ type }) => type === 'Ready')];
  if (observed.some(({ observedGeneration = generation }) => observedGeneration !== generation))
    return inProgress('has not been seen by its controller yet');
  if (holds(it, 'Stalled')) return failed(`is stalled (${because('Stalled')})`);
  if (holds(it, 'Reconciling')) return inProgress(`is reconciling (${because('Reconciling')})`);
  const rule = RULES[groupKindOf(live)];
  if (rule !== undefined) return rule(workload.parse(live));
  return holds(it, 'Ready', 'False') || holds(it, 'Ready', 'Unknown')
    ? inProgress(`is not ready (${because('Ready')})`)
    : undefined;
}

function replicaSet({ spec, status }: Workload): HealthProblem | undefined {
  return short(spec.replicas, { ready: status.readyReplicas, available: status.availableReplicas });
}

/** With OnDelete, pods are updated only as someone deletes them. */
function updatesItself({ spec }: Workload): boolean {
  return spec.updateStrategy?.type !== 'OnDelete';
}

function short(wanted: number, counts: Record<string, number>): HealthProblem | undefined {
  const [what, has] = Object.entries(counts).find(([, count]) => count < wanted) ?? [];
  return what === undefined ? undefined : inProgress(`has ${has} of ${wanted} pods ${what}`);
}

function surplus({ spec, status }: Workload): HealthProblem | undefined {
  return status.replicas > spec.replicas
    ? inProgress(`has ${status.replicas - spec.replicas} pods to stop`)
    : undefined;
}
