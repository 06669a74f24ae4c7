import { expect, test } from 'vitest';
import type { Draft } from '../../src/engines/engine.ts';
import {
  labelsFor,
  pendingRecord,
  revisionIn,
  servedManifest,
  storedIn,
  withProgress,
  withStatus,
} from '../../src/engines/helm/record.ts';
import { decodeRecord, manifestIn, recordSecret } from '../../src/manifest/helm-record.ts';
import { newProgress } from '../../src/plan/progress.ts';
import type { Revision } from '../../src/plan/revision.ts';
import { configMap, contentOf, hook, job, located, object, owner, revision } from '../plan/snapshots.ts';

const NOW = '2026-05-01T00:00:00.000Z';
const placing = { release: owner.release, version: 3, firstDeployed: undefined, now: NOW };
const draft: Draft = {
  ...contentOf([configMap('a'), hook(job('j'), 'pre-upgrade')]),
  action: 'upgrade',
  inputs: 'now',
};
const read = (labels: Record<string, string>) => revisionIn({ name: '', namespace: 'team', labels });

test.each<[string, Revision['status'], Revision['resumable']]>([
  ['deployed', 'deployed', undefined],
  ['superseded', 'superseded', undefined],
  ['pending-install', 'pending', 'install'],
  ['pending-rollback', 'pending', 'rollback'],
  ['pending-other', 'pending', undefined],
  ['uninstalling', 'uninstalled', undefined],
  ['unknown', 'failed', undefined],
])("Helm's status %s is %s, and is resumed as %s", (label, status, resumable) => {
  expect(read({ version: '2', status: label })).toMatchObject({ number: 2, status, resumable, owner: undefined });
});

test.each<[string, Partial<Draft>, Partial<Revision>]>([
  ['an upgrade', {}, { isRollback: false, pin: undefined }],
  ['the rollback of a failure', { action: 'rollback' }, { isRollback: true, pin: undefined }],
  ['a rollback that was asked for', { action: 'rollback', asked: true, pin: 'p' }, { isRollback: false, pin: 'p' }],
])('the labels of %s read back', (_, change, expected) => {
  const before = labelsFor({ ...draft, action: 'rollback', inputs: 'old', pin: 'old' }, 2, owner.mark, undefined);
  const labels = labelsFor({ ...draft, ...change }, 3, owner.mark, {
    name: '',
    labels: { ...before, team: 'x', modifiedAt: '1' },
  });
  expect(read({ ...labels, version: '3' })).toMatchObject({ owner: owner.mark, inputs: 'now', ...expected });
  expect([labels['team'], labels['modifiedAt']]).toEqual(['x', undefined]);
});

test('a revision by hand that has inherited the label of a rollback is none', () => {
  const labels = labelsFor({ ...draft, action: 'rollback' }, 2, owner.mark, undefined);
  expect(read({ ...labels, version: '3' }).isRollback).toBe(false);
});

test("a pending record is what Helm expects, without the chart's files", () => {
  expect(
    pendingRecord({ ...draft, action: 'rollback', restores: 1 }, { ...placing, firstDeployed: 'then' }),
  ).toMatchObject({
    ...{ name: 'app', namespace: 'team', version: 3, apply_method: 'ssa', config: {} },
    info: { status: 'pending-rollback', description: 'Rollback to 1', first_deployed: 'then', last_deployed: NOW },
    chart: { metadata: { name: 'chart', version: '1.2.3' }, templates: [], files: [] },
  });
});

test('all that another reconciler needs comes back from the Secret', async () => {
  const notes = {
    ...{
      chartDigest: `sha256:${'0'.repeat(64)}`,
      secretInputs: true,
      preexisting: ['u1', 'u2'],
      changedBy: 'ann',
      retry: 'r',
    },
    dropped: [{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace: 'team', name: '1e3', uid: 'u3' }],
    values: ['{"on":"yes"}'],
  };
  const progress = { ...newProgress(), done: ['pre-upgrade/0'], runs: { 0: { phase: 'Succeeded' } } };
  const written = withStatus(withProgress(pendingRecord({ ...draft, ...notes }, placing), progress), 'failed');
  const record = decodeRecord(recordSecret(written, {}), 10_000)!;
  expect(storedIn(record, revision(3, 'failed'), draft)).toMatchObject({
    ...notes,
    progress,
    deployedAt: Date.parse(NOW),
  });
  expect(record.info).toMatchObject({ status: 'failed', description: 'Preparing upgrade' });
  expect(await manifestIn(record, async () => undefined)).toMatchObject({
    objects: [{ object: configMap('a') }],
    hooks: [{ name: 'j', lastRun: { phase: 'Succeeded' } }],
  });
});

test('a chart cannot write our notes', () => {
  const annotations = { own: 'x', 'helm-tenancy.dev/preexisting': 'forged' };
  const chart = { ...draft.chart, metadata: { ...draft.chart.metadata, annotations } };
  expect(pendingRecord({ ...draft, chart }, placing).chart.metadata.annotations).toEqual({
    own: 'x',
    'helm-tenancy.dev/secret-inputs': 'false',
  });
});

test('progress that is damaged counts as none', () => {
  const record = withProgress(pendingRecord(draft, placing), { ...newProgress(), applied: 0.5 });
  expect(storedIn(record, revision(3, 'pending'), draft).progress).toBeUndefined();
});

test('a manifest names its sources and served versions, and leaves out kinds that are gone', () => {
  const old = located(object('policy/v1beta1/PodDisruptionBudget', 'b'));
  const text = servedManifest([
    { ...old, source: 'c/templates/b.yaml', ref: { ...old.ref, apiVersion: 'policy/v1' } },
    { ...located(object('policy/v1beta1/PodSecurityPolicy', 'p')), resource: undefined },
  ]);
  expect(text).toMatch(/^---\n# Source: c\/templates\/b.yaml\napiVersion: "?policy\/v1"?\n/);
  expect(text).not.toContain('PodSecurityPolicy');
});
