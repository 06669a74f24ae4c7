import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { encodeSecretData } from '../../src/kube/secret-data.ts';
import { decodeRecord, manifestIn, recordHookOf, recordSecret } from '../../src/manifest/helm-record.ts';
import { hookOf } from '../../src/manifest/hooks.ts';
import { configMap, hook, job, secret } from '../plan/snapshots.ts';

const record = {
  ...{ name: 'app', namespace: 'team', version: 2, info: { status: 'deployed' }, of_a_later_helm: true },
  chart: { metadata: { name: 'c', version: '1' } },
};
const holding = (bytes: Buffer) => secret('s', encodeSecretData({ release: bytes.toString('base64') }));

test("a record's Secret has the name, type and labels that Helm looks for, and reads back whole", () => {
  const written = recordSecret(record, { team: 'x', status: 'stale' });
  expect(written).toMatchObject({
    type: 'helm.sh/release.v1',
    metadata: {
      name: 'sh.helm.release.v1.app.v2',
      labels: { owner: 'helm', name: 'app', version: '2', status: 'deployed', team: 'x' },
    },
  });
  expect(decodeRecord(written, 1000)).toEqual(record);
});

test.each([
  ['no data', secret('s')],
  ['no gzip', holding(Buffer.from('text'))],
  ['no JSON', holding(gzipSync('{'))],
  ['a field of another type', holding(gzipSync(JSON.stringify({ ...record, hooks: [{ manifest: 1 }] })))],
])('a record with %s is damaged', (_, damaged) => {
  expect(decodeRecord(damaged, 1000)).toBeUndefined();
});

test('a record that unpacks to too much is not taken for a damaged one', () => {
  expect(() => decodeRecord(recordSecret(record, {}), 50)).toThrow(RangeError);
});

test('a hook of several objects reads back with its settings', async () => {
  const objects = [job('j'), configMap('c')].map((it) => ({
    object: hook(it, 'pre-install,test-success', { weight: -5, policy: 'hook-failed' }),
    source: 'c/templates/h.yaml',
  }));
  const { hooks } = await manifestIn({ ...record, hooks: [recordHookOf(hookOf(objects))] }, async () => undefined);
  expect(hooks).toEqual([
    {
      name: 'j',
      objects,
      events: ['pre-install', 'test'],
      weight: -5,
      deletePolicies: ['hook-failed'],
      logPolicies: [],
      lastRun: { phase: '' },
    },
  ]);
});

test("a hook's events are the record's, however its annotation is spelt, and an empty hook is dropped", async () => {
  const manifest = JSON.stringify(hook(job('j'), 'pre-İnstall'));
  const { hooks } = await manifestIn(
    { ...record, hooks: [{ manifest, events: ['pre-install'] }, { manifest: '# nothing' }] },
    async () => undefined,
  );
  expect(hooks.map(({ events }) => events)).toEqual([['pre-install']]);
});
