import { expect, test } from 'vitest';
import { healthProblemOf, isWorkload } from '../../src/manifest/health.ts';
import { job, object, withMeta } from '../plan/snapshots.ts';

const problemOf = (type: string, spec: object, status: object | undefined) =>
  healthProblemOf(withMeta(object(type, 'x', { spec, status }), { generation: 2 }));

const seen = { observedGeneration: 2 };
const rolling = (maxUnavailable: number | string) => ({ rollingUpdate: { maxUnavailable, maxSurge: '25%' } });

test.each<[string, object, object | undefined, string | undefined]>([
  ['apps/v1/Deployment', { replicas: 1, strategy: rolling('25%') }, undefined, 'has 0 of 1 pods ready'],
  [
    'apps/v1/Deployment',
    { replicas: 4, strategy: rolling('25%') },
    { ...seen, replicas: 4, updatedReplicas: 4, readyReplicas: 3 },
    'has 3 of 4 pods ready',
  ],
  [
    'apps/v1/Deployment',
    { replicas: 1 },
    { ...seen, replicas: 2, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 },
    'has 1 pods to stop',
  ],
  [
    'apps/v1/Deployment',
    { replicas: 1 },
    { observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1 },
    'has not been seen by its controller yet',
  ],
  ['apps/v1/Deployment', { replicas: 1, paused: true }, undefined, undefined],
  [
    'apps/v1/StatefulSet',
    { replicas: 3 },
    { ...seen, readyReplicas: 3, updatedReplicas: 1 },
    'has 1 of 3 pods updated',
  ],
  [
    'apps/v1/StatefulSet',
    { replicas: 3, updateStrategy: { rollingUpdate: { partition: 2 } } },
    { ...seen, readyReplicas: 3, updatedReplicas: 1 },
    undefined,
  ],
  ['apps/v1/StatefulSet', { replicas: 3, updateStrategy: { type: 'OnDelete' } }, seen, 'has 0 of 3 pods ready'],
  [
    'apps/v1/StatefulSet',
    { replicas: 3, updateStrategy: { type: 'OnDelete' } },
    { ...seen, readyReplicas: 3 },
    undefined,
  ],
  [
    'apps/v1/DaemonSet',
    { updateStrategy: rolling(1) },
    { ...seen, desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberReady: 1 },
    'has 1 of 3 pods ready',
  ],
  ['v1/Service', { type: 'LoadBalancer' }, { loadBalancer: {} }, 'has no address from its load balancer'],
  ['v1/Service', { type: 'ClusterIP' }, {}, undefined],
  ['v1/PersistentVolumeClaim', {}, { phase: 'Pending' }, 'is not bound'],
  ['v1/Pod', {}, { conditions: [{ type: 'Ready', status: 'True' }] }, undefined],
])('%s with %j and %j: %s', (type, spec, status, expected) => {
  expect(problemOf(type, spec, status)?.why).toBe(expected);
});

test('spec.wait does not wait for a Job', () => {
  expect([job('x'), object('v1/Pod', 'x')].map(isWorkload)).toEqual([false, true]);
});

const up = { observedGeneration: 2, replicas: 1, readyReplicas: 1, updatedReplicas: 1, availableReplicas: 1 };
const having = (type: string, status: string, reason = 'Why') => ({ conditions: [{ type, status, reason }] });

test.each<[string, object | undefined, string | undefined]>([
  ['apps/v1/Deployment', up, undefined],
  ['apps/v1/Deployment', { ...up, observedGeneration: 1 }, 'InProgress'],
  ['apps/v1/Deployment', { ...up, replicas: 2 }, 'InProgress'],
  ['apps/v1/Deployment', { ...up, ...having('Progressing', 'False', 'ProgressDeadlineExceeded') }, 'Failed'],
  ['apps/v1/StatefulSet', { ...up, readyReplicas: 0 }, 'InProgress'],
  ['apps/v1/DaemonSet', undefined, 'InProgress'],
  ['batch/v1/Job', having('Failed', 'True'), 'Failed'],
  ['batch/v1/Job', {}, 'InProgress'],
  ['v1/Pod', { containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] }, 'Failed'],
  ['example.com/v1/Widget', { conditions: [{ type: 'Ready', status: 'True', observedGeneration: 1 }] }, 'InProgress'],
  ['example.com/v1/Widget', { conditions: [{ type: 'Ready', status: 'True', observedGeneration: 2 }] }, undefined],
  ['v1/Pod', { phase: 'Succeeded' }, undefined],
  ['v1/PersistentVolumeClaim', { phase: 'Lost' }, 'InProgress'],
  ['example.com/v1/Widget', undefined, undefined],
  ['example.com/v1/Widget', having('Ready', 'False'), 'InProgress'],
  ['example.com/v1/Widget', having('Stalled', 'True'), 'Failed'],
])('health of %s with %j: %s', (type, status, expected) => {
  expect(problemOf(type, {}, status)?.state).toBe(expected);
});
