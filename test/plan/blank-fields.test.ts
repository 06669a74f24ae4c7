import { expect, test } from 'vitest';
import { ReleaseFailure } from '../../src/api/failure.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { objectsIn } from '../../src/manifest/objects.ts';
import { needsOf } from '../../src/plan/needs.ts';
import { notesFor, planOf } from '../../src/plan/plan.ts';
import { stepsToTry } from '../../src/plan/trials.ts';
import {
  claim,
  crd,
  hook,
  job,
  object,
  ours,
  type Situation,
  secret,
  snapshotOf,
  statefulSet,
  withMeta,
} from './snapshots.ts';

// A template that writes a key and then nothing under it renders a null, which Kubernetes takes for an absent field.

const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'parent', uid: 'uid' }];
const METADATA = { labels: { a: 'b' }, annotations: { a: 'b' }, finalizers: ['a.test/b'], ownerReferences };
const OBJECTS = [
  claim('data'),
  crd(),
  statefulSet(3, { whenScaled: 'Delete', whenDeleted: 'Delete' }),
  { ...secret('login', { user: 'dQ==' }), stringData: { password: 'p' } },
  object('rbac.authorization.k8s.io/v1/ClusterRole', 'all', { aggregationRule: {}, rules: [{ verbs: ['get'] }] }),
  object('admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration', 'check', {
    webhooks: [{ clientConfig: { caBundle: '', service: { namespace: 'team', name: 'check' } } }],
  }),
]
  .map((it) => withMeta(it, METADATA))
  .concat(hook(job('migrate'), 'pre-install,pre-upgrade,pre-delete', { weight: 1, policy: 'hook-succeeded' }));

/** Copies of the value, each with one field or item made null. */
function* blanked(value: any): Generator<unknown> {
  if (typeof value !== 'object') return;
  for (const key of Object.keys(value)) {
    for (const blank of [null, ...blanked(value[key])]) yield Object.assign(structuredClone(value), { [key]: blank });
  }
}

function read(value: unknown): KubeObject[] {
  try {
    return objectsIn([{ value, source: undefined }]).map((it) => it.object);
  } catch (error) {
    if (error instanceof ReleaseFailure) return [];
    throw error;
  }
}

test.each(OBJECTS)('every change can be planned for a $kind, whichever of its fields is blank', (whole) => {
  const [live, variants] = [[ours(whole)], [...blanked(whole)].flatMap(read)];
  expect(variants.length).toBeGreaterThan(5);
  for (const variant of variants) {
    const situations: Situation[] = [
      { to: [variant] },
      { from: [whole], to: [variant], live },
      { from: [variant], to: [whole], live },
      { from: [variant], to: [], live },
      { action: 'repair', to: [variant], live },
      { action: 'uninstall', from: [variant], to: [variant], live },
    ];
    for (const snapshot of situations.map(snapshotOf)) {
      const plan = planOf(snapshot);
      const derive = () => [needsOf(snapshot, plan), stepsToTry(plan), notesFor(snapshot, plan)];
      expect(derive, JSON.stringify(variant)).not.toThrow();
    }
  }
});
