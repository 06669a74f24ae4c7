import { expect, test } from 'vitest';
import { compilePolicy } from '../../src/policy/policy.ts';
import { ForeignKind, flux } from '../lab/governed.ts';
import { checked, type Files } from './files.ts';

const gitRepos = new ForeignKind('fleet.cattle.io/v1alpha1/GitRepo', {
  spec: { repo: 'https://example.com/shop.git' },
});
const DB = { defaultNamespace: 'shop', helm: { chart: 'c', releaseName: 'db' } };
const repoUrls = ['git@example.com:shop'];

/** With every name reserved, each release is a finding. */
async function releasesOf(spec: object, files: Files): Promise<string[]> {
  const policy = compilePolicy({ reservedNames: [{ pattern: '*' }] });
  const all = { 'repo.json': JSON.stringify(gitRepos.object('fleet-local/shop', spec)), ...files };
  const { findings } = await checked(all, { policy, repoUrls });
  return findings.filter(({ reason }) => reason === 'NameReserved').map(({ releaseName }) => releaseName);
}

test('two folders with one release collide, at their fleet.yaml', async () => {
  const { said, findings } = await checked({
    'repo.yaml': gitRepos.object('fleet-local/shop', { paths: ['apps'] }),
    'apps/a/fleet.yaml': DB,
    'apps/b/fleet.yml': DB,
  });
  expect(said).toEqual(['apps/b/fleet.yml:1 NameHeld']);
  expect(findings).toMatchObject([
    { object: 'fleet.cattle.io/Bundle/fleet-local/shop-apps-b', holder: { file: 'apps/a/fleet.yaml' } },
  ]);
});

test('two folders that come to one Bundle name collide', async () => {
  const files = { 'apps/a/b/fleet.yaml': {}, 'apps/a-b/fleet.yaml': {} };
  const { names } = await checked({ 'repo.yaml': gitRepos.object('fleet-local/shop', { paths: ['apps'] }), ...files });
  expect(names).toEqual(['shop-apps-a-b']);
});

const LONG = 'a-folder-whose-name-is-longer-than-helm-allows-for-a-release';

test.each<[string, object, Files, string[]]>([
  ['no paths', {}, { 'fleet.yaml': {}, 'a/fleet.yaml': '' }, ['shop', 'shop-a']],
  ['plain manifests', { paths: ['/a/'] }, { 'a/deep/x.yaml': {}, 'a/b/fleet.yaml': {} }, ['shop-a', 'shop-a-b']],
  ['a glob', { paths: ['a/*/prod'] }, { 'a/x/prod/x.yaml': {}, 'a/x/test/x.yaml': {} }, ['shop-a-x-prod']],
  ['a name of its own', { paths: ['a'] }, { 'a/fleet.yaml': { name: 'own' } }, ['own']],
  ['other characters', { paths: ['My_App'] }, { 'My_App/fleet.yaml': {} }, ['shop-my-app-f46b046a']],
  ['a long path', { paths: [LONG] }, { [`${LONG}/fleet.yaml`]: {} }, [`shop-${LONG.slice(0, 42)}-03e30`]],
  [
    'listed bundles',
    { bundles: [{ base: 'a' }, { base: 'a', options: 'prod.yaml' }] },
    { 'a/fleet.yaml': DB, 'a/prod.yaml': {}, 'a/b/fleet.yaml': {} },
    ['db', 'shop-a-prod'],
  ],
])('releases are named as Fleet does, with %s', async (_, spec, files, expected) => {
  expect(await releasesOf(spec, files)).toEqual(expected);
});

const on = (clusterName: string, more: object = {}) => ({ clusterName, ...more });
const RENAMED = { helm: { releaseName: 'other' } };

test.each<[string, object, object, string[]]>([
  ['nothing', {}, {}, ['eu', 'us']],
  ['a name for one cluster', {}, { targetCustomizations: [on('eu', RENAMED)] }, ['us']],
  ['a namespace for one', {}, { targetCustomizations: [on('us', { namespace: 'lab' })] }, ['eu']],
  ['doNotDeploy', {}, { targetCustomizations: [on('us', { doNotDeploy: true })] }, ['eu']],
  ['an earlier match', {}, { targetCustomizations: [on('eu'), on('eu', RENAMED)] }, ['eu', 'us']],
  [
    'all matches',
    {},
    { targetCustomizationMode: 'AllMatches', targetCustomizations: [on('eu'), on('eu', RENAMED)] },
    ['us'],
  ],
  ['overrideTargets', {}, { overrideTargets: [on('us'), on('asia')] }, ['us']],
  ["the GitRepo's targetNamespace", { targetNamespace: 'all' }, { namespace: 'lab' }, ['eu', 'us']],
])('with %s in the second folder, the two collide on the right clusters', async (_, spec, options, expected) => {
  const collidesOn = async (cluster: string) => {
    const { names } = await checked({
      'repo.yaml': gitRepos.object('fleet-default/shop', { paths: ['apps'], targets: [on('eu'), on('us')], ...spec }),
      'apps/a/fleet.yaml': { ...DB, overrideTargets: [on(cluster)] },
      'apps/b/fleet.yaml': { ...DB, ...options },
    });
    return names.length > 0 ? cluster : [];
  };
  expect([await collidesOn('eu'), await collidesOn('us')].flat()).toEqual(expected);
});

test('a folder collides with an object of another kind', async () => {
  const repo = gitRepos.object('fleet-local/shop', { paths: ['a'] });
  const { said } = await checked({ 'all.yaml': [repo, flux.object('shop/db')], 'a/fleet.yaml': DB });
  expect(said).toEqual(['a/fleet.yaml:1 NameHeld']);
});

test.each<[object, string]>([
  [{ repo: 'https://example.com/other.git', paths: ['a'] }, 'Remote'],
  [{ paths: ['absent'] }, 'NotFollowed'],
  [{ paths: ['b*'] }, 'NotFollowed'],
  [{ bundles: [{ base: 'a', options: 'absent.yaml' }] }, 'NotFollowed'],
])('a GitRepo with %j is listed, and so is the folder that nothing leads to', async (spec, reason) => {
  const files = { 'repo.yaml': gitRepos.object('fleet-local/shop', spec), 'a/fleet.yaml': DB };
  expect((await checked(files, { repoUrls })).said).toEqual(['a/fleet.yaml NotFollowed', `repo.yaml:1 ${reason}`]);
});

test('a manifest named fleet.yaml is a manifest', async () => {
  expect(await checked({ 'fleet.yaml': flux.object('shop/db') })).toMatchObject({ objects: 1, said: [] });
});
