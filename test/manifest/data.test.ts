import { expect, test } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import {
  ALLOW_DELETE,
  consentOn,
  RESOURCE_POLICY,
  whyHoldsData,
  whyScalingLosesData,
} from '../../src/manifest/data.ts';
import { compilePolicy } from '../../src/policy/policy.ts';

const policy = compilePolicy({ dataTypes: ['s3.example.com/Bucket'] });
const claims = [
  { metadata: { name: 'pg-1' }, ownerUids: ['instance', 'cluster'] },
  { metadata: { name: 'cache', annotations: { [ALLOW_DELETE]: 'true' } }, ownerUids: ['cache'] },
];
const object = (apiVersion: string, kind: string, uid = 'other', spec = {}): KubeObject => ({
  apiVersion,
  kind,
  metadata: { name: 'it', uid },
  spec,
});
const statefulSet = (policy: object, replicas?: number): KubeObject =>
  object('apps/v1', 'StatefulSet', 'other', {
    replicas,
    volumeClaimTemplates: [{}],
    persistentVolumeClaimRetentionPolicy: policy,
  });

test.each<[string, KubeObject, string]>([
  ['a claim', object('v1', 'PersistentVolumeClaim'), 'volume claim'],
  ['a snapshot', object('snapshot.storage.k8s.io/v1', 'VolumeSnapshot'), 'snapshot'],
  ['a type in the policy', object('s3.example.com/v2', 'Bucket'), 'dataTypes'],
  ['an indirect owner', object('pg.example.com/v1', 'Cluster', 'cluster'), 'owns the volume claim pg-1'],
  ['a StatefulSet that deletes its claims', statefulSet({ whenDeleted: 'Delete' }), 'retention policy'],
  ['a StatefulSet that retains them', statefulSet({ whenScaled: 'Delete' }), 'no data'],
  ['the owner of a claim that may go', object('pg.example.com/v1', 'Cluster', 'cache'), 'no data'],
  ["another group's Namespace", object('servicebus.example.com/v1', 'Namespace'), 'no data'],
])('whether %s holds data', (_name, live, why) => {
  expect(whyHoldsData(live, claims, policy) ?? 'no data').toContain(why);
});

test('scaling down loses data only under whenScaled: Delete, and no replicas means one', () => {
  const deleting = { whenScaled: 'Delete' };
  expect(whyScalingLosesData(statefulSet(deleting, 3), statefulSet(deleting))).toContain('from 3 replicas to 1');
  expect(whyScalingLosesData(statefulSet(deleting, 3), statefulSet(deleting, 3))).toBeUndefined();
  expect(whyScalingLosesData(statefulSet(deleting, 3), statefulSet({}, 1))).toBeUndefined();
});

test.each([
  [{ [RESOURCE_POLICY]: ' Keep' }, 'keep'],
  [{ [ALLOW_DELETE]: 'true' }, 'allow-delete'],
  [{ [ALLOW_DELETE]: 'true', [RESOURCE_POLICY]: 'keep' }, 'keep'],
  [{ [ALLOW_DELETE]: 'yes' }, undefined],
])('the consent in %j is %s', (annotations, consent) => {
  expect(consentOn({ annotations })).toBe(consent);
});
