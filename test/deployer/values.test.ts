import { tmpdir } from 'node:os';
import { expect, test } from 'vitest';
import type { HelmReleaseSpec } from '../../src/api/helm-release.ts';
import type { Deployer } from '../../src/deployer/deployer.ts';
import { inputsDigest, loadValues } from '../../src/deployer/values.ts';
import { parseLikeGo } from '../../src/manifest/go-yaml.ts';
import { parseValues } from '../../src/manifest/values.ts';
import { digest } from '../../src/naming/digest.ts';
import { Outgrown } from '../../src/sandbox/limits.ts';
import { sandboxIn } from '../lab/helm.ts';
import { configMap, secret } from '../plan/snapshots.ts';

/** The ConfigMap and the Secret `v` both have `text` as their values.yaml. */
function load(spec: Omit<HelmReleaseSpec, 'chartName'>, text = 'a: 1', size: 'small' | 'large' = 'large') {
  const sources = [
    configMap('v', { 'values.yaml': text }),
    secret('v', { 'values.yaml': Buffer.from(text).toString('base64') }),
  ];
  const get = async ({ kind }: { kind: string }, { name }: { name: string }) =>
    sources.find((it) => it.kind === kind && it.metadata.name === name);
  const deployer = { namespace: 'team', get } as unknown as Deployer;
  return loadValues({ chartName: 'c', ...spec }, { deployer, sandbox: sandboxIn(tmpdir(), { size }) });
}

const [fromSecret, fromConfigMap] = [
  { kind: 'Secret', name: 'v' },
  { kind: 'ConfigMap', name: 'v' },
] as const;

test.each<[string, string, object]>([
  ['db.password', 'p,a=s{s}\n"', { db: { password: 'p,a=s{s}\n"' } }],
  ['port', '0755', { port: '0755' }],
  ['on', 'yes', { on: 'yes' }],
  ['empty', '', { empty: '' }],
  ['users[1].key', 'null', { users: [null, { key: 'null' }] }],
  ['labels.a\\.io/b', 'x', { labels: { 'a.io/b': 'x' } }],
])('the targetPath %s gets %j as text', async (targetPath, text, expected) => {
  const { texts, secrets } = await load({ valuesFrom: [{ ...fromSecret, targetPath }] }, text);
  expect(texts.map((it) => parseLikeGo(it)?.value)).toEqual([expected]);
  expect(secrets).toEqual(texts);
});

test('a targetPath wins over inline values, and keeps the rest of its list', async () => {
  const valuesFrom = [
    { ...fromSecret, targetPath: 'users[0].pw' },
    { ...fromConfigMap, targetPath: 'users[1].pw' },
    { ...fromSecret, targetPath: 'db' },
  ];
  const { texts, secrets } = await load({ valuesFrom, values: '{db: changeme, users: [{name: a}, {name: b}]}' }, 'x');
  const users = ['a', 'b'].map((name) => ({ name, pw: 'x' }));
  expect(parseValues(texts.join('\n---\n'))).toEqual({ db: 'x', users });
  expect(secrets).toEqual(texts.slice(1));
});

test.each(['a=b', 'a,b', 'a[x]', 'a[-1]', 'a[', 'a[999999999]'])('%s is no targetPath', async (targetPath) => {
  await expect(load({ valuesFrom: [fromConfigMap, { ...fromSecret, targetPath }] })).rejects.toMatchObject({
    reason: 'InvalidSpec',
    message: expect.stringContaining('spec.valuesFrom[1].targetPath'),
  });
});

test('sources come first, then valuesObject, and then values', async () => {
  const valuesFrom = [fromConfigMap, { ...fromSecret, name: 'absent', optional: true }];
  const { texts, origins, secrets } = await load({ values: 'a: 3', valuesObject: { a: 2 }, valuesFrom });
  expect(texts.map((it) => parseLikeGo(it)?.value)).toEqual([{ a: 1 }, { a: 2 }, { a: 3 }]);
  expect(origins).toEqual(['key "values.yaml" of ConfigMap team/v', 'spec.valuesObject', 'spec.values']);
  expect(secrets).toEqual([]);
});

test.each([
  { ...fromSecret, name: 'absent' },
  { ...fromSecret, key: 'constructor' },
  { ...fromConfigMap, key: 'constructor' },
])('%j is unavailable', async (entry) => {
  await expect(load({ valuesFrom: [entry] })).rejects.toMatchObject({ reason: 'ValuesUnavailable' });
});

test('a source counts against the limit each time that it is listed', async () => {
  const listed = (times: number, size: 'small' | 'large') =>
    load({ valuesFrom: Array(times).fill(fromConfigMap) }, '#'.repeat(1_000_000), size);
  await expect(listed(2, 'small')).rejects.toThrow(Outgrown);
  expect((await listed(8, 'large')).texts).toHaveLength(8);
  await expect(listed(9, 'large')).rejects.toMatchObject({ reason: 'LimitExceeded' });
});

test('a spec without patches keeps the digest that older revisions have, so nothing is deployed again', () => {
  const spec = { chartName: 'c', version: '1', targetNamespaces: ['b', 'a'], allowDelete: ['*'] };
  const before = digest('["","c","1","Create",["a","b"],["a: 1"]]', 40);
  expect([inputsDigest(spec, ['a: 1']), inputsDigest({ ...spec, patches: [] }, ['a: 1'])]).toEqual([before, before]);
  expect(inputsDigest({ ...spec, patches: [{ type: 'Pod', patch: {} }] }, ['a: 1'])).not.toBe(before);
});
