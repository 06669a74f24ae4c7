import { describe, expect, test } from 'vitest';
import { renderGoTemplate } from '../../src/inspect/build/argo-cd/go-template.ts';
import { argo, ForeignKind, flux } from '../lab/governed.ts';
import { checked, type Files } from './files.ts';

const sets = new ForeignKind('argoproj.io/v1alpha1/ApplicationSet');
const HERE = { name: 'in-cluster', namespace: 'shop' };
const app = (name: string, source: object, destination: object = HERE) =>
  argo.object(`argocd/${name}`, { source, destination });
const chart = (releaseName: string) => ({ chart: 'c', helm: { releaseName } });

describe('an Application', () => {
  const twins = { 'apps/a.yaml': flux.object('db'), 'apps/deep/b.yaml': flux.object('shop/b', { releaseName: 'db' }) };

  test.each<[object, string[]]>([
    [{ recurse: true }, ['db']],
    [{}, []],
    [{ recurse: true, exclude: '{x.yaml,deep/*}' }, []],
  ])('with the directory options %j gives objects its namespace', async (directory, expected) => {
    expect((await checked({ ...twins, 'root.yaml': app('root', { path: 'apps', directory }) })).names).toEqual(
      expected,
    );
  });

  test.each<[object, string[]]>([
    [{ directory: { recurse: false } }, ['x-db']],
    [{ directory: { recurse: false, jsonnet: {} }, kustomize: { images: [] } }, ['x-db']],
    [{ directory: { include: 'a.yaml' } }, []],
  ])('with the options %j builds its kustomization unless they say something', async (options, expected) => {
    const { names, skipped } = await checked({
      'root.yaml': [app('root', { path: 'apps', ...options }), app('other', chart('x-db'))],
      'apps/kustomization.yaml': { namePrefix: 'x-', resources: ['a.yaml'] },
      'apps/a.yaml': flux.object('db'),
    });
    expect(names).toEqual(expected);
    expect(skipped.filter(({ reason }) => reason !== 'NotCompared')).toEqual([]);
  });

  test('has its kustomize options applied', async () => {
    const { names } = await checked({
      'root.yaml': [app('root', { path: 'apps', kustomize: { namePrefix: 'x-' } }), app('other', chart('x-db'))],
      'apps/kustomization.yaml': { resources: ['a.yaml'] },
      'apps/a.yaml': flux.object('db'),
    });
    expect(names).toEqual(['x-db']);
  });

  test('holds a release if its path has a chart, whose own Applications are said to be unseen', async () => {
    const { said } = await checked({
      'apps.yaml': [app('db', { path: 'chart' })],
      'more.yaml': app('other', chart('db')),
      'chart/Chart.yaml': 'name: c',
      'chart/templates/t.yaml': '{{ range .Values.apps }}\nkind: Application\n{{ end }}',
    });
    expect(said).toEqual(['more.yaml:1 NameHeld', 'chart/templates/t.yaml:2 Template']);
  });

  test('that manages itself is one object, in the namespace that it ends up in', async () => {
    const root = argo.object('root', { source: { path: 'apps' }, destination: { ...HERE, namespace: 'argocd' } });
    const db = argo.object('db', { source: { chart: 'c' }, destination: HERE });
    expect(await checked({ 'apps/all.yaml': [root, db] })).toMatchObject({ objects: 2, said: [] });
  });

  test('applies to its destination, where names of other clusters do not count', async () => {
    const to = (name: string) => ({ name, namespace: 'shop' });
    const { findings } = await checked({
      'root.yaml': [
        app('eu', { path: 'apps' }, to('eu')),
        app('us', chart('db'), to('us')),
        app('x', chart('db'), to('eu')),
      ],
      'apps/a.yaml': flux.object('db'),
    });
    expect(findings).toMatchObject([{ file: 'apps/a.yaml', holder: { object: argo.holder('argocd/x') } }]);
  });
});

describe('an ApplicationSet', () => {
  const list = (...names: string[]) => ({ list: { elements: names.map((name) => ({ name })) } });
  const folders = { git: { directories: [{ path: 'teams/*' }, { path: 'teams/old', exclude: true }] } };
  const configs = { git: { files: [{ path: 'teams/*/config.json' }] } };
  const secret = (name: string, env: string) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name, labels: { 'argocd.argoproj.io/secret-type': 'cluster', env } },
    stringData: { name, server: `https://${name}.example.com` },
  });
  const FILES: Files = {
    'teams/a/config.json': '{"app": {"id": "one"}}',
    'teams/b/config.json': '[{"app": {"id": "two"}}, {"app": {"id": "three"}}]',
    'teams/old/README.md': '',
    'registered.yaml': [secret('eu', 'prod'), secret('lab', 'test')],
  };
  const set = (name: string, generator: object, releaseName: string, spec = {}, destination: object = HERE) =>
    sets.object(`argocd/${name}`, {
      generators: [generator],
      template: { metadata: { name: `${name}-${releaseName}` }, spec: { source: chart(releaseName), destination } },
      ...spec,
    });
  /** Two sets alike collide on every name that they make. */
  const namesOf = async (generator: object, releaseName: string, spec = {}) => {
    const twins = ['first', 'second'].map((name) => set(name, generator, releaseName, spec));
    const { names, skipped } = await checked({ ...FILES, 'sets.yaml': twins });
    return [...names, ...new Set(skipped.map(({ reason }) => reason))];
  };

  test.each<[string, object, string, string, string[]]>([
    ['list', list('a', 'b'), '{{name}}', '{{ .name }}', ['a', 'b']],
    [
      'git folders',
      folders,
      '{{path[0]}}-{{path.basename}}',
      '{{index .path.segments 0}}-{{.path.basename}}',
      ['teams-a', 'teams-b'],
    ],
    ['git files', configs, '{{app.id}}', '{{.app.id}}', ['one', 'two', 'three']],
    [
      'matrix',
      { matrix: { generators: [list('x'), folders] } },
      '{{name}}{{path.basename}}',
      '{{.name}}{{.path.basename}}',
      ['xa', 'xb'],
    ],
    ['clusters', { clusters: {} }, '{{name}}', '{{.name}}', ['eu', 'lab', 'in-cluster']],
    [
      'selected clusters',
      { clusters: { selector: { matchLabels: { env: 'prod' } }, values: { v: 'x' } } },
      '{{metadata.labels.env}}-{{values.v}}',
      '{{.metadata.labels.env}}-{{.values.v}}',
      ['prod-x'],
    ],
    [
      'merge',
      {
        merge: {
          mergeKeys: ['name'],
          generators: [
            { clusters: { values: { v: 'x' } } },
            { list: { elements: [{ name: 'eu', values: { v: 'z' } }] } },
          ],
        },
      },
      '{{name}}{{values.v}}',
      '{{.name}}{{.values.v}}',
      ['euz', 'labx', 'in-clusterx'],
    ],
    [
      'a post-selector',
      { ...list('a', 'b'), selector: { matchLabels: { name: 'b' } } },
      '{{name}}',
      '{{.name}}',
      ['b'],
    ],
    ['a missing parameter', list('a'), '{{nope}}', '{{.nope}}', ['Unresolved']],
    ['pull requests', { pullRequest: {} }, '{{branch}}', '{{.branch}}', ['Generator']],
  ])('with %s, in both styles', async (_, generator, plain, go, expected) => {
    expect(await namesOf(generator, plain)).toEqual(expected);
    expect(await namesOf(generator, go, { goTemplate: true })).toEqual(expected);
  });

  test("a matrix's second generator sees the first one's parameters", async () => {
    const generators = [list('b'), { git: { files: [{ path: 'teams/{{.name}}/config.json' }] } }];
    expect(await namesOf({ matrix: { generators } }, '{{.app.id}}', { goTemplate: true })).toEqual(['two', 'three']);
  });

  test('templatePatch applies last', async () => {
    const templatePatch = 'spec:\n  source:\n  {{- if eq .name "a" }}\n    helm: {releaseName: patched}\n  {{- end }}';
    expect(await namesOf(list('a'), '{{.name}}', { goTemplate: true, templatePatch })).toEqual(['patched']);
  });

  test('templatePatch applies without goTemplate too', async () => {
    const templatePatch = 'spec: {source: {helm: {releaseName: "patched-{{name}}"}}}';
    expect(await namesOf(list('a'), '{{name}}', { templatePatch })).toEqual(['patched-a']);
  });

  test.each([
    ['apps/**/config.json', ['deep', 'deeper']],
    ['apps/*/b/*.json', ['deeper', 'hidden', 'deepest']],
    ['apps/[a-c]/config.jso?', ['deep']],
    ['apps/a/b/c', ['deepest']],
  ])('the git files %s are those that git ls-files lists', async (path, expected) => {
    const twins = ['first', 'second'].map((name) => set(name, { git: { files: [{ path }] } }, '{{id}}'));
    const { names } = await checked({
      'sets.yaml': twins,
      'apps/config.json': { id: 'top' },
      'apps/a/config.json': { id: 'deep' },
      'apps/a/b/config.json': { id: 'deeper' },
      'apps/a/b/.app.json': { id: 'hidden' },
      'apps/a/b/c/other.json': { id: 'deepest' },
    });
    expect(names.toSorted()).toEqual(expected.toSorted());
  });

  test('with clusters that are not in the files is compared with sets of the same selector, and says so', async () => {
    const onEach = (name: string, env: string) =>
      set(
        name,
        { clusters: { selector: { matchLabels: { env } } } },
        'db',
        {},
        { server: '{{server}}', namespace: 'a' },
      );
    const { said } = await checked({
      'a.yaml': onEach('a', 'prod'),
      'b.yaml': onEach('b', 'prod'),
      'c.yaml': onEach('c', 'test'),
    });
    expect(said).toEqual(['b.yaml:1 NameHeld', 'a.yaml:1 Selector', 'b.yaml:1 Selector', 'c.yaml:1 Selector']);
  });
});

describe('Go templates', () => {
  const data = { name: 'My_App', off: false, list: ['a', 'b'], map: { z: 1, 'a-b': 2 } };

  test.each([
    ['{{ .name | lower | replace "_" "-" }}', 'my-app'],
    ['{{ normalize .name | trunc 2 }}', 'my'],
    ['{{ .missing | default "d" }} {{ .missing }}', 'd <no value>'],
    ['{{ printf "%s-%s" (index .list 1) (first .list) }}', 'b-a'],
    ['{{ index .map "a-b" }} {{ dig "map" "q" "none" . }} {{ (.map).z }}', '2 none 1'],
    ['a {{- /* note */ -}} b {{ "}}" }}', 'ab }}'],
    ['{{ if .off }}1{{ else if not .off }}2{{ else }}3{{ end }}', '2'],
    ['{{ range $k, $v := .map }}{{ $k }}={{ $v }};{{ end }}', 'a-b=2;z=1;'],
    ['{{ $x := "q" }}{{ with .map }}{{ .z }}{{ $x }}{{ $.name }}{{ end }}', '1qMy_App'],
    ['{{ $x := 1 }}{{ if true }}{{ $x := 2 }}{{ $x }}{{ end }}{{ $x }}', '21'],
    ['{{ $x := 1 }}{{ if .off }}{{ else }}{{ $x := 2 }}{{ end }}{{ $x }}', '1'],
    ['{{ $x := 1 }}{{ range .list }}{{ $x = . }}{{ end }}{{ $x }}', 'b'],
    ['{{ $x := 1 }}{{ range $x := .list }}{{ end }}{{ $x }}', '1'],
  ])('%s', (template, expected) => {
    expect(renderGoTemplate(template, data)).toBe(expected);
  });

  test.each(['{{ now }}', '{{ if .off }}', '{{ end }}', '{{ .list }}', '{{ .map.a-b }}', '{{ constructor }}'])(
    '%s is not guessed at',
    (template) => {
      expect(() => renderGoTemplate(template, data)).toThrow();
    },
  );
});
