import { expect, test } from 'vitest';
import { substitute } from '../../src/inspect/build/flux/substitute.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import { ForeignKind, flux } from '../lab/governed.ts';
import { checked } from './files.ts';

const kustomizations = new ForeignKind('kustomize.toolkit.fluxcd.io/v1/Kustomization', {
  spec: { sourceRef: { kind: 'GitRepository', name: 'flux-system' } },
});
const sync = (name: string, path: string, spec = {}) => kustomizations.object(`flux-system/${name}`, { path, ...spec });
const named = (name: string, releaseName: string) => flux.object(`shop/${name}`, { releaseName });
const variables = (kind: string, data: object) => ({ apiVersion: 'v1', kind, metadata: { name: 'vars' }, ...data });
/** Spells a Flux variable. */
const v = (expression: string) => `\${${expression}}`;

test('each cluster is judged by itself, from its bootstrap down', async () => {
  const cluster = (name: string) => ({
    [`clusters/${name}/flux-system/kustomization.yaml`]: { resources: ['sync.yaml'] },
    [`clusters/${name}/flux-system/sync.yaml`]: sync('flux-system', `./clusters/${name}`),
    [`clusters/${name}/apps.yaml`]: [sync('shared', './shared'), sync('own', `./apps/${name}`)],
    [`apps/${name}/r.yaml`]: [named(name, 'db'), named('extra', `${name}-only`)],
  });
  const files = { ...cluster('prod'), ...cluster('staging'), 'shared/r.yaml': named('web', 'web') };
  expect(await checked(files)).toMatchObject({
    said: [],
    entryPoints: [
      { name: 'clusters/prod', objects: 3 },
      { name: 'clusters/staging', objects: 3 },
    ],
  });
  const planted = { ...files, 'shared/twin.yaml': named('twin', 'prod-only') };
  expect((await checked(planted)).findings).toMatchObject([
    { file: 'shared/twin.yaml', entryPoints: ['clusters/prod'] },
  ]);
  expect((await checked(planted, { paths: ['clusters/prod'] })).said).toEqual(['shared/twin.yaml:1 NameHeld']);
});

test('folders that each define the same Kustomization are different clusters, whatever they are called', async () => {
  const site = (name: string) => ({
    [`sites/${name}/s.yaml`]: sync('apps', name),
    [`${name}/r.yaml`]: named(name, 'db'),
  });
  expect(await checked({ ...site('eu'), ...site('us') })).toMatchObject({ objects: 2, said: [] });
});

test("targetNamespace and patches count, also a parent's patch of its child", async () => {
  const patch = (kind: string, path: string, value: unknown) => [
    { target: { kind }, patch: JSON.stringify([{ op: 'add', path, value }]) },
  ];
  const renaming = patch('HelmRelease', '/spec/releaseName', 'one');
  const { findings } = await checked({
    'top.yaml': sync('top', 'middle', { patches: patch('Kustomization', '/spec/patches', renaming) }),
    'middle/m.yaml': sync('middle', 'apps', { targetNamespace: 'moved' }),
    'apps/r.yaml': [flux.object('a/x'), flux.object('b/z')],
  });
  expect(findings).toMatchObject([{ releaseName: 'one', object: flux.holder('moved/z'), file: 'apps/r.yaml' }]);
});

test.each<[string, object, object[], string]>([
  ['a default', { substitute: { OTHER: 'x' } }, [], 'NameHeld'],
  ['an inline value', { substitute: { NAME: 'free' } }, [], ''],
  [
    'a ConfigMap',
    { substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }] },
    [variables('ConfigMap', { data: { NAME: 'free' } })],
    '',
  ],
  [
    'a Secret',
    { substituteFrom: [{ kind: 'Secret', name: 'vars' }] },
    [variables('Secret', { data: { NAME: btoa('db') } })],
    'NameHeld',
  ],
  [
    'an encrypted one',
    { substituteFrom: [{ kind: 'Secret', name: 'vars' }] },
    [variables('Secret', { data: { NAME: 'ENC[x]' } })],
    'Unresolved',
  ],
  [
    'one that is not in the files',
    { substitute: { A: 'b' }, substituteFrom: [{ kind: 'Secret', name: 'vars' }] },
    [],
    'Unresolved',
  ],
  ['no variable at all, so Flux does not substitute', {}, [], 'Unresolved'],
])('postBuild with %s', async (_, postBuild, others, reason) => {
  const { said } = await checked({
    'sync.yaml': [sync('apps', 'apps', { postBuild }), ...others],
    'apps/a.yaml': flux.object('shop/db'),
    'apps/b.yaml': named('b', v('NAME:=db')),
  });
  expect(said).toEqual(reason ? [`apps/b.yaml:1 ${reason}`] : []);
});

test('variables that a sibling Kustomization generates are waited for', async () => {
  const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }] };
  const { names } = await checked({
    'clusters/prod/a.yaml': sync('apps', 'apps', { postBuild }),
    'clusters/prod/b.yaml': sync('vars', 'vars'),
    'vars/kustomization.yaml': {
      namespace: 'flux-system',
      configMapGenerator: [{ name: 'vars', envs: ['vars.env'], options: { disableNameSuffixHash: true } }],
    },
    'vars/vars.env': 'NAME=db\n',
    'apps/r.yaml': [flux.object('shop/db'), named('b', v('NAME'))],
  });
  expect(names).toEqual(['db']);
});

test.each([
  [`x-${v('A')}`, 'x-a.b.c'],
  [v('EMPTY:=d'), 'd'],
  [v(`NONE:-${v('A')}`), 'a.b.c'],
  [v('A//./-'), 'a-b-c'],
  [v('A:2:1'), 'b'],
  [v('A^^'), 'A.B.C'],
  [v('NONE:=true'), true],
  [`$${v('A')}`, v('A')],
  [v('NONE'), v('NONE')],
  [v('A%%.*'), v('A%%.*')],
])('%s becomes %j', (text, expected) => {
  const values = new Map(Object.entries({ A: 'a.b.c', EMPTY: '' }));
  expect(substitute(text, { values, complete: true })).toBe(expected);
});

test('a Kustomization with a kubeConfig applies to another cluster, which an alias can bring back', async () => {
  const files = {
    'sync.yaml': [sync('here', 'a'), sync('there', 'b', { kubeConfig: { secretRef: { name: 'far' } } })],
    'a/r.yaml': named('a', 'db'),
    'b/r.yaml': named('b', 'db'),
  };
  const policy = compilePolicy({ clusterAliases: [{ alias: 'secret:flux-system/far', cluster: 'local' }] });
  expect([(await checked(files)).names, (await checked(files, { policy })).names]).toEqual([[], ['db']]);
});

test("another repository's path is not taken for a folder of the same name here", async () => {
  const source = new ForeignKind('source.toolkit.fluxcd.io/v1/GitRepository');
  const files = {
    'clusters/prod/sync.yaml': [
      source.object('flux-system/other', { url: 'https://example.com/them/other.git' }),
      sync('apps', 'apps', { sourceRef: { name: 'other' }, targetNamespace: 'one' }),
    ],
    'apps/r.yaml': [flux.object('a/x', { releaseName: 'db' }), flux.object('b/db')],
  };
  expect((await checked(files, { repoUrls: ['git@example.com:us/ours'] })).said).toEqual([
    expect.stringMatching(/^clusters\/prod\/sync.yaml:\d+ Remote$/),
  ]);
  expect((await checked(files, { repoUrls: ['git@example.com:them/other'] })).names).toEqual(['db']);
});

test('a path in a generated artifact is traced to its folder', async () => {
  const generator = new ForeignKind('source.extensions.fluxcd.io/v1beta1/ArtifactGenerator').object('flux-system/g', {
    sources: [{ alias: 'repo', kind: 'GitRepository', name: 'flux-system' }],
    artifacts: [{ name: 'apps', copy: [{ from: '@repo/deep/apps/**', to: '@artifact/prod/' }] }],
  });
  const sourceRef = { kind: 'ExternalArtifact', name: 'apps' };
  const { names } = await checked({
    'sync.yaml': [generator, sync('apps', './prod', { sourceRef, targetNamespace: 'one' })],
    'deep/apps/r.yaml': [flux.object('a/x', { releaseName: 'db' }), flux.object('b/db')],
  });
  expect(names).toEqual(['db']);
});

test('an app that its kustomization has switched off does not collide with its replacement', async () => {
  const { said } = await checked({
    'top.yaml': sync('top', 'apps'),
    'apps/kustomization.yaml': { resources: ['new/ks.yaml'] },
    'apps/new/ks.yaml': sync('new', 'apps/new/app'),
    'apps/new/app/r.yaml': named('new', 'db'),
    'apps/old/ks.yaml': sync('old', 'apps/old/app'),
    'apps/old/app/r.yaml': named('old', 'db'),
  });
  expect(said).toEqual(['apps/old/app/r.yaml:1 NotApplied', 'apps/old/ks.yaml:1 NotApplied']);
});

test('a Kustomization that keeps applying a changed self is stopped', async () => {
  const self = (name: string, path: string, value: string) =>
    sync(name, path, { postBuild: { substitute: { NAME: value } } });
  const { said } = await checked({
    'top.yaml': self('top', 'loop', 'x'),
    'loop/l.yaml': self('loop', 'loop', `x${v('NAME')}`),
  });
  expect(said).toEqual(['loop/l.yaml:1 NotFollowed']);
});

test.each([
  [true, []],
  [false, ['sync.yaml:1 BuildFailed']],
])('with ignoreMissingComponents: %s, a missing component gives %j', async (ignoreMissingComponents, expected) => {
  const { said } = await checked({
    'sync.yaml': sync('apps', 'apps', { components: ['../absent'], ignoreMissingComponents }),
    'apps/r.yaml': named('db', 'db'),
  });
  expect(said).toEqual(expected);
});

test('commonMetadata reaches every object, so its labels choose the mode of a namespace', async () => {
  const policy = compilePolicy({ namespaceModes: [{ selector: { matchLabels: { trial: 'first' } }, mode: 'Audit' }] });
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop', labels: { trial: 'second' } } };
  const files = {
    'sync.yaml': sync('apps', 'apps', { commonMetadata: { labels: { trial: 'first' } } }),
    'apps/r.yaml': [namespace, named('a', 'db'), named('b', 'db')],
  };
  expect((await checked(files, { policy })).findings).toMatchObject([{ level: 'note' }]);
});
