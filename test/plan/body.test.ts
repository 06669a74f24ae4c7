import { expect, test } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import { RESOURCE_POLICY } from '../../src/manifest/data.ts';
import { comparable, notContained } from '../../src/manifest/differences.ts';
import { MANAGED_BY, PROTECTED_LABEL } from '../../src/manifest/ownership.ts';
import { bodyOf } from '../../src/plan/body.ts';
import {
  annotated,
  claim,
  configMap,
  deployment,
  idsOf,
  KEEP,
  located,
  object,
  ours,
  type Situation,
  snapshotOf,
  withMeta,
} from './snapshots.ts';

const sent = (wanted: KubeObject, live: KubeObject | undefined, situation: Situation = {}): any =>
  bodyOf(located(wanted), live, snapshotOf({ action: 'upgrade', ...situation }));
const pod = (spec: object) => object('v1/Pod', 'x', { spec });

// An item that is added to a list is for the API server to judge, since only it knows how that list merges.
test.each<[string, object, object, string[], string[][]?]>([
  ['a default', { a: 1 }, { a: 1, b: 2 }, []],
  [
    'a value left to the cluster',
    { clusterIP: '', rules: [], x: null },
    { clusterIP: '10.0.0.1', rules: [{}], x: 1 },
    [],
  ],
  ['a changed field of a named item', { l: [{ name: 'a', v: 1 }] }, { l: [{ name: 'a', v: 2 }] }, ['spec.l[a].v']],
  ['a named item that is gone', { l: [{ name: 'a', v: 1 }] }, { l: [] }, ['spec.l']],
  ['an argument that is added', { args: ['a'] }, { args: ['a', 'b'] }, ['spec.args']],
  ['a map that is gone', { m: { a: 1 } }, {}, ['spec.m.a']],
  [
    'an ignored field in every item',
    { l: [{ name: 'a', v: 1 }] },
    { l: [{ name: 'a', v: 2 }] },
    [],
    [['spec', 'l', '*', 'v']],
  ],
  [
    'an ignored field by index',
    { l: [{ name: 'a', v: 1 }] },
    { l: [{ name: 'a', v: 2 }] },
    [],
    [['spec', 'l', '0', 'v']],
  ],
  ['an ignored field that is gone', { a: 1 }, {}, [], [['spec', 'a']]],
  [
    'an item added to an ignored list',
    { l: [{ name: 'a' }] },
    { l: [{ name: 'a' }, { name: 'b' }] },
    [],
    [['spec', 'l', '*']],
  ],
])('what a repair may have to put back: %s', (_, wanted, now, expected, ignored = []) => {
  const live = ours(pod(now));
  const body = sent(pod(wanted), live, { action: 'repair', rules: { ignored: () => ignored } });
  expect(notContained(comparable(body), live)).toEqual(expected);
});

test("an object is sent with Helm's marks, and without a uid or version of the chart's choosing", () => {
  expect(sent(withMeta(configMap('a'), { uid: 'u', resourceVersion: '7' }), undefined).metadata).toEqual({
    ...{ name: 'a', namespace: 'team', labels: { [MANAGED_BY]: 'Helm' } },
    annotations: { 'meta.helm.sh/release-name': 'app', 'meta.helm.sh/release-namespace': 'team' },
  });
});

test('stringData is sent as data, so that a dropped key goes', () => {
  const body = sent(
    object('v1/Secret', 's', { data: { a: 'eA==', b: 'eA==' }, stringData: { b: 'y', c: null } }),
    undefined,
  );
  expect([body.data, body.stringData]).toEqual([{ a: 'eA==', b: 'eQ==', c: '' }, undefined]);
});

test.each([
  ['1Gi', '5Gi', '5Gi'],
  ['2Gi', '1Gi', '2Gi'],
  ['1G', '1Gi', '1Gi'],
  ['1500Mi', '1Gi', '1500Mi'],
  ['1e9', '2G', '2G'],
  ['0.5Ti', '600Gi', '600Gi'],
])('a claim of %s in the chart and %s live gets %s', (wanted, live, expected) => {
  expect(sent(claim('c', wanted), ours(claim('c', live))).spec.resources.requests.storage).toBe(expected);
});

test.each([
  [{}, true, 8],
  [{ replicas: 2 }, true, 8],
  [{ replicas: 2 }, false, 2],
  [{}, false, undefined],
])('a workload of eight that the chart gives %j (autoscaled: %s) is sent with %s', (spec, isAutoscaled, replicas) => {
  const live = ours(deployment('web', { replicas: 8 }));
  expect(sent(deployment('web', spec), live, { autoscaled: isAutoscaled ? idsOf(live) : idsOf() }).spec.replicas).toBe(
    replicas,
  );
});

test.each([
  ['Cg==', 'injected'],
  ['', 'injected'],
  ['own', 'own'],
])('a webhook whose chart has the caBundle %j is sent with %j', (wanted, expected) => {
  const webhook = (caBundle: string) =>
    object('admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration', 'w', {
      webhooks: [{ name: 'a', clientConfig: { caBundle } }],
    });
  expect(sent(webhook(wanted), ours(webhook('injected'))).webhooks[0].clientConfig.caBundle).toBe(expected);
});

test('an aggregated role keeps the rules that it was given', () => {
  const role = (rules: object[]) =>
    object('rbac.authorization.k8s.io/v1/ClusterRole', 'r', { aggregationRule: {}, rules });
  expect(sent(role([]), ours(role([{ verbs: ['get'] }]))).rules).toEqual([{ verbs: ['get'] }]);
});

test("a repair keeps a NetworkPolicy's empty list empty", () => {
  const policy = (ingress: object[]) => object('networking.k8s.io/v1/NetworkPolicy', 'p', { spec: { ingress } });
  expect(sent(policy([]), ours(policy([{}])), { action: 'repair' }).spec.ingress).toEqual([]);
});

test("an upgrade keeps the label of spec.protect, and a repair keeps Tiller's label too", () => {
  const labels = { [MANAGED_BY]: 'Tiller', [PROTECTED_LABEL]: 'uid' };
  const live = withMeta(ours(configMap('a')), { labels });
  expect(sent(configMap('a'), live).metadata.labels).toEqual({ ...labels, [MANAGED_BY]: 'Helm' });
  expect(sent(configMap('a'), live, { action: 'repair' }).metadata.labels).toEqual(labels);
});

test.each(['upgrade', 'repair'] as const)("a change by %s does not turn a volume's Retain into Delete", (action) => {
  const volume = (persistentVolumeReclaimPolicy: string) =>
    object('v1/PersistentVolume', 'pv', { spec: { persistentVolumeReclaimPolicy } });
  expect(sent(volume('Delete'), ours(volume('Retain')), { action }).spec).toEqual(volume('Retain')['spec']);
  expect(sent(volume('Retain'), ours(volume('Delete')), { action }).spec).toEqual(volume('Retain')['spec']);
});

test('an existing claim gets no new owner, which might be gone or going, and can lose an old one', () => {
  const owned = (...uids: string[]) =>
    withMeta(claim('data'), {
      ownerReferences: uids.map((uid) => ({ apiVersion: 'v1', kind: 'ConfigMap', name: uid, uid })),
    });
  expect(sent(owned('old', 'new'), ours(owned('old', 'dropped'))).metadata.ownerReferences).toMatchObject([
    { uid: 'old' },
  ]);
});

test('a chart takes keep off an object only if it has put it there', () => {
  const [marked, blank] = [annotated(claim('data'), KEEP), annotated(claim('data'), { [RESOURCE_POLICY]: '' })];
  const policyAfter = (from: KubeObject) =>
    sent(blank, ours(marked), { from: [from] }).metadata.annotations[RESOURCE_POLICY];
  expect([policyAfter(claim('data')), policyAfter(marked)]).toEqual(['keep', '']);
});
