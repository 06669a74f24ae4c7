import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { helmfileFindings, helmfileSubjects } from '../../src/inspect/check/helmfile-releases.ts';
import { keyId, LOCAL_CLUSTER } from '../../src/naming/key.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import { argo, flux, ours } from '../lab/governed.ts';
import { checked, type Files, folderWith, runCheck } from './files.ts';

const db = (more: object = {}) => ({ name: 'db', namespace: 'shop', chart: 'charts/db', ...more });
const withReleases = (...releases: object[]) => ({ releases });
/** One line of a list of releases. */
const DB = '- {name: db, namespace: shop, chart: charts/db}\n';
const reasonsIn = async (files: Files) => (await checked(files)).said.map((it) => it.replace(/.* /, ''));

describe('a helmfile is known', () => {
  test.each(['helmfile.yaml', 'helmfile.yaml.gotmpl', 'clusters/prod.yaml', 'deploy/apps.gotmpl', 'Helmfile'])(
    'as %s',
    async (name) => {
      const report = await checked({ [name]: `repositories: []\nreleases:\n${DB}${DB}` });
      expect(report).toMatchObject({ objects: 2, said: [`${name}:4 NameHeld`] });
    },
  );

  test('as JSON on one line', async () => {
    expect((await checked({ 'a.json': JSON.stringify(withReleases(db(), db())) })).names).toEqual(['db']);
  });

  test.each<[string, object]>([
    ['changelog.yaml', withReleases({ name: 'v1' }, { name: 'v1' })],
    ['helmfile.yaml', { apiVersion: 'example.com/v1', kind: 'Plan', ...withReleases(db(), db()) }],
    ['charm.yaml', { bases: [{ name: 'ubuntu' }] }],
  ])('and %s is none', async (name, content) => {
    expect(await checked({ [name]: content })).toMatchObject({ objects: 0, said: [] });
  });

  const CLEAN = `# Données de la boutique\nreleases:\n${DB}{{ if .Values.café }}\n${DB}{{ end }}\n${DB}`;
  test.each<[string, string | Buffer]>([
    ['nothing odd', CLEAN],
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['CR', CLEAN.replaceAll('\n', '\r')],
    ['a byte order mark', `\ufeff${CLEAN}`],
    ['Latin-1 accents', Buffer.from(CLEAN, 'latin1')],
    ['no last line end', CLEAN.trimEnd()],
  ])('when saved with %s', async (_, content) => {
    expect((await checked({ 'a.yaml': content })).said).toEqual(['a.yaml:7 NameHeld', 'a.yaml:5 Template']);
  });

  test.each<[string | Buffer, RegExp]>([
    ['releases:\n  name: db\n', /releases is not a list/],
    ['releases:\n- db\n', /must be a map/],
    ['releases:\n- chart: c\n', /has no name/],
    ['releases:\n- <<: *absent\n', /no anchor comes before the alias \*absent/],
    [`releases:\n${DB}releases:\n${DB}`, /appears twice/],
    ['releases:\n- name:\u00a0db\n  chart: c\n', /no-break space/],
    [Buffer.from(`releases:\n${DB}`, 'utf16le'), /save it as UTF-8/],
  ])('and %j is unusable', async (content, message) => {
    const { problems, findings } = await checked({ 'helmfile.yaml': content });
    expect(problems).toMatchObject([{ file: 'helmfile.yaml', message: expect.stringMatching(message) }]);
    expect(findings).toEqual([]);
  });
});

describe('two releases of one name', () => {
  const inherits = (...names: string[]) => ({ name: 'db', inherit: names.map((template) => ({ template })) });
  const templates = {
    shop: { namespace: 'shop' },
    lab: { namespace: 'lab' },
    nested: { inherit: [{ template: 'shop' }] },
  };

  test.each<[string, object, boolean]>([
    ['the same namespace', withReleases(db()), true],
    ['another namespace', withReleases(db({ namespace: 'lab' })), false],
    ["the file's namespace over its own", { namespace: 'shop', ...withReleases(db({ namespace: 'lab' })) }, true],
    ['installed: false', withReleases(db({ installed: false })), false],
    ['another kubeContext', withReleases(db({ kubeContext: 'eu' })), false],
    ['one from helmDefaults', { helmDefaults: { kubeContext: 'eu' }, ...withReleases(db()) }, false],
    ['one from each environment', { environments: { a: { kubeContext: 'eu' } }, ...withReleases(db()) }, false],
    ['an environment with none', { environments: { a: { kubeContext: 'eu' }, b: {} }, ...withReleases(db()) }, true],
    ['a template of a template', { templates, ...withReleases(inherits('nested')) }, true],
    ['a later template', { templates, ...withReleases(inherits('shop', 'lab')) }, false],
    [
      'a template beside a hidden one',
      { templates: { ...templates, '{{ .x }}': {} }, ...withReleases(inherits('shop')) },
      true,
    ],
    ['defaultInherit', { templates, defaultInherit: 'shop', ...withReleases({ name: 'db' }) }, true],
  ])('in included files, the second with %s, collide: %s', async (_, second, collides) => {
    const { said } = await checked({
      'helmfile.yaml': { helmfiles: ['a/one.yaml', { path: 'b/*.yaml' }] },
      'a/one.yaml': withReleases(db()),
      'b/two.yaml': second,
    });
    expect(said.map((it) => it.replace(/:\d+/, ''))).toEqual(collides ? ['b/two.yaml NameHeld'] : []);
  });

  test('are one finding that names both places', async () => {
    const { stdout, exitCode } = await runCheck(folderWith({ 'helmfile.yaml': `releases:\n${DB}${DB}` }));
    expect(exitCode).toBe(1);
    expect(stdout).toContain(
      'helmfile.yaml:3: error: Release shop/db (helmfile): release name "db" (from releases[].name) in namespace shop ' +
        'is also used by Release shop/db (helmfile) (helmfile.yaml:2).',
    );
  });

  test('collide across the files of helmfile.d', async () => {
    const files = { 'helmfile.d/1.yaml': withReleases(db()), 'helmfile.d/2.yaml.gotmpl': withReleases(db()) };
    expect(await checked(files)).toMatchObject({ names: ['db'], entryPoints: [{ name: 'helmfile.d', objects: 2 }] });
  });

  test('collide across a base, whose settings count too', async () => {
    const { said } = await checked({
      'helmfile.yaml': [
        { bases: ['.shared/settings.yaml'] },
        { bases: ['base.yaml'], ...withReleases(db({ namespace: 'x' })) },
      ],
      '.shared/settings.yaml': { namespace: 'shop' },
      'base.yaml': withReleases(db()),
    });
    expect(said).toEqual(['helmfile.yaml:7 NameHeld']);
  });

  test('collide through anchors, however many use one', async () => {
    const many = Array.from({ length: 150 }, (_, n) => `- {<<: [*shop, *lab], name: r${n}}\n`).join('');
    const text = `templates: {a: &shop {namespace: shop}, b: &lab {namespace: lab}}\nreleases:\n${many}${DB.replace('db', 'r7')}`;
    expect(await checked({ 'helmfile.yaml': text })).toMatchObject({ objects: 151, names: ['r7'] });
  });

  test('are not compared in files that nothing joins, unless asked', async () => {
    const files = { 'eu.yaml': withReleases(db()), 'us.yaml': withReleases(db()) };
    expect((await checked(files)).said).toEqual(['us.yaml:2 NotCompared']);
    expect((await checked(files, { oneCluster: true })).said).toEqual(['us.yaml:2 NameHeld']);
    expect((await checked(files, { build: false })).said).toEqual(['us.yaml:2 NameHeld']);
  });

  test('are in different clusters in clusters/NAME.yaml', async () => {
    const files = { 'clusters/eu.yaml': withReleases(db()), 'clusters/us.yaml': withReleases(db()) };
    expect(await checked(files)).toMatchObject({ objects: 2, said: [] });
  });

  test('are one if files include each other', async () => {
    const files = {
      'a.yaml': { helmfiles: ['b.yaml', 'b.yaml'] },
      'b.yaml': { helmfiles: ['a.yaml'], ...withReleases(db()) },
    };
    expect(await checked(files)).toMatchObject({ said: [], entryPoints: [{ name: 'a.yaml', objects: 1 }] });
  });

  test.each<[object, string[]]>([
    [{ selectors: ['tier=data'] }, ['NameHeld']],
    [{ selectors: ['name=web', 'tier=data,name!=db'] }, []],
    [{ selectors: ['tier={{ .Values.tier }}'] }, ['Template']],
    [{ inherits: ['helmDefaults'] }, []],
  ])('with %j on the included file give %j', async (options, expected) => {
    const own = withReleases(db({ kubeContext: 'inherits' in options ? 'us' : undefined }));
    const helmDefaults = { kubeContext: 'inherits' in options ? 'eu' : undefined };
    const files = {
      'helmfile.yaml': { helmDefaults, helmfiles: [{ path: 'sub.yaml', ...options }], ...own },
      'sub.yaml': withReleases(db({ labels: { tier: 'data' } })),
    };
    expect(await reasonsIn(files)).toEqual(expected);
  });

  test("are one if a later document replaces the first one's list, which is said", async () => {
    expect(await reasonsIn({ 'helmfile.yaml': [withReleases(db()), withReleases(db())] })).toEqual(['NotApplied']);
  });

  test('collide in the output of helmfile build', async () => {
    const input = `---\nfilepath: a.yaml\nreleases:\n${DB}---\nfilepath: b.yaml\nhelmfiles: [{path: a.yaml}]\nreleases:\n${DB}`;
    const { stdout } = await runCheck(folderWith({}), ['-'], input);
    expect(stdout).toMatch(/^<stdin>:9: error: .*\n2 objects checked: 1 finding.$/);
  });
});

test("the policy's name rules apply, and --namespace is the default", async () => {
  const policy = compilePolicy({ reservedNames: [{ pattern: 'db', namespaces: ['shop'] }] });
  const files = { 'helmfile.yaml': withReleases(db({ namespace: undefined }), db({ name: 'Web_1' })) };
  const reasons = async (namespace: string) =>
    (await checked(files, { policy, namespace })).findings.map((it) => it.reason);
  expect(await reasons('lab')).toEqual(['NameReserved', 'NameInvalid']);
  expect(await reasons('shop')).toEqual(['NameInvalid']);
});

describe('a template', () => {
  /** The text comes after two releases that collide, from line 4. */
  const after = async (text: string) => {
    const { said, objects } = await checked({ 'helmfile.yaml.gotmpl': `releases:\n${DB}${DB}${text}\n` });
    expect(said[0]).toBe('helmfile.yaml.gotmpl:3 NameHeld');
    return { judged: objects - 2, skips: said.slice(1).map((it) => it.replace('helmfile.yaml.gotmpl', '')) };
  };

  test.each([
    '- name: web\n  version: {{ .Values.version | default "1.0" }}',
    '- name: web {{/* the "shop }} */}}\n  values:\n  - a: "{{ env "A" }}"\n    b: {{`{{ .Release.Name }}`}}',
    '- name: web\n  values:\n  -\n{{ toYaml .Values.web | indent 4 }}',
    '- name: web\n  {{- if .Values.a }}\n  wait: true\n  {{- else }}\n  wait: false\n  {{- end }}',
    '- name: web\n  {{ if .Values.a }}needs: [db]{{ end }}',
    '{{ $a := dict\n  "b" 1 }}\n- name: web',
  ])('hides nothing in %j', async (text) => {
    expect(await after(text)).toEqual({ judged: 1, skips: [] });
  });

  test.each([
    ['- name: {{ .Values.name }}', ':4'],
    ['- name: db{{ if .Values.a }}-a{{ end }}\n  namespace: shop', ':4'],
    ['- name: db\n  namespace: "{{ .Values.namespace }}"', ':4'],
    ['- name: db\n  {{- if .Values.a }}\n  namespace: shop\n  {{- end }}', ':4'],
    ['- name: db\n  namespace: shop\n  kubeContext: {{ .Values.context }}', ':4'],
    ['- name: db\n  namespace: shop\n  installed: {{ .Values.on }}', ':4'],
    ['- name: db\n  namespace: shop\n  condition: db.enabled', ':4'],
    ['- name: db\n  {{- include "rest" . | nindent 2 }}', ':4'],
    ['- name: db\n  inherit: [template: elsewhere]', ':4'],
    [`{{ range\n  .Values.shops }}\n${DB}{{ end }}`, ':6'],
    ['{{ readFile "more.yaml" }}', ':4'],
    ['- {{ toJson .Values.release }}', ''],
    ['helmfiles: ["{{ .Environment.Name }}.yaml"]', ''],
  ])('in %j is a skip, and the rest is judged', async (text, line) => {
    expect(await after(text)).toEqual({ judged: 0, skips: [`${line} Template`] });
  });

  test('that decides whether a namesake is installed names the other', async () => {
    const { skipped } = await checked({ 'helmfile.yaml': `releases:\n${DB}{{ if .Values.a }}\n${DB}{{ end }}` });
    expect(skipped).toMatchObject([
      { line: 4, message: expect.stringContaining('collide with the one at helmfile.yaml:2') },
    ]);
  });

  test("that hides a file's kubeContext leaves its releases to be compared with each other", async () => {
    const { said } = await checked({
      'helmfile.d/a.yaml': `helmDefaults:\n  kubeContext: {{ .Values.context }}\nreleases:\n${DB}${DB}`,
      'helmfile.d/b.yaml': withReleases(db()),
    });
    expect(said).toEqual(['helmfile.d/a.yaml:5 NameHeld', 'helmfile.d/a.yaml Template']);
  });
});

test('a manifest that a helmfile names as a base is still judged', async () => {
  const twins = [flux.object('shop/db'), flux.object('shop/twin', { releaseName: 'db' })];
  expect((await checked({ 'helmfile.yaml': { bases: ['a.yaml'] }, 'a.yaml': twins })).names).toEqual(['db']);
});

test('what is remote, missing or outside the repository is not read, and is listed', async () => {
  const helmfiles = ['git::https://me:secret@example.com/a.git@b.yaml', 'absent/*.yaml', '../outside.yaml', 'link'];
  const folder = folderWith({
    'repo/helmfile.yaml': { helmfiles, ...withReleases(db()) },
    'outside.yaml': withReleases(db()),
  });
  mkdirSync(join(folder, 'repo/.git'));
  symlinkSync('../outside.yaml', join(folder, 'repo/link'));
  const { stdout } = await runCheck(folder, ['repo']);
  expect(stdout.match(/\[\w+\]$/gm)).toEqual(['[Remote]', '[NotFollowed]', '[NotFollowed]', '[NotFollowed]']);
  expect(stdout).toContain('1 object checked: 0 findings');
  expect(stdout).not.toContain('secret');
});

describe('a release that an object has too', () => {
  const adopting = { annotations: { 'helm-tenancy.dev/adopt': 'true' } };
  const application = { source: { chart: 'c' }, destination: { name: 'in-cluster', namespace: 'shop' } };
  const oursSpec = { releaseName: 'db', chartName: 'c' };

  test.each<[string, object, string[], string[]]>([
    ['Flux', flux.object('shop/db'), ['Bootstrap'], ['Bootstrap']],
    ['Argo CD', argo.object('argocd/db', application), ['Bootstrap'], ['Bootstrap']],
    ['Flux, which adopts it', flux.object('shop/db', {}, adopting), [], []],
    ['ours', ours.object('shop/db', oursSpec), ['NotCompared'], ['NameHeld']],
    ['ours, which adopts it', ours.object('shop/db', oursSpec, adopting), [], []],
  ])('of %s', async (_, object, apart, together) => {
    const files = { 'bootstrap/helmfile.yaml': withReleases(db()), 'apps/db.yaml': object };
    const onHelmfile = (reasons: string[]) => reasons.map((it) => `bootstrap/helmfile.yaml:2 ${it}`);
    expect((await checked(files)).said).toEqual(onHelmfile(apart));
    expect((await checked(files, { oneCluster: true })).said).toEqual(onHelmfile(together));
  });

  test('names the annotation, and hides no collision on either side', async () => {
    const files = {
      'helmfile.yaml': withReleases(db(), db()),
      'apps.yaml': [flux.object('shop/db'), flux.object('shop/twin', { releaseName: 'db' })],
    };
    const { findings, skipped } = await checked(files, { oneCluster: true });
    expect(findings.map(({ file }) => file)).toEqual(['apps.yaml', 'helmfile.yaml']);
    expect(skipped[0]?.message).toContain('helm-tenancy.dev/adopt');
  });
});

test.each([
  ['', ours.holder('shop/db'), 1],
  ['prod', ours.holder('shop/db'), 1],
  ['staging', ours.holder('shop/db'), 0],
  ['prod', flux.holder('shop/db'), 0],
])(
  'against the cluster prod, a release for the context %j and a claim of %s give %i findings',
  (context, holder, count) => {
    const release = {
      ...db(),
      kubeContexts: [context],
      place: { file: 'a', line: 1 },
      declaration: 'a',
      unknown: undefined,
    };
    const subjects = helmfileSubjects(
      [release],
      { policy: compilePolicy(undefined), namespace: 'default', context: 'prod' },
      () => ({}),
    );
    const claim = keyId({ cluster: LOCAL_CLUSTER, scope: 'shop', releaseName: 'db' });
    const held = new Map([[claim, { holder, successor: undefined, ceiling: 'Enforce' as const }]]);
    expect(helmfileFindings(subjects, [], held)).toHaveLength(count);
  },
);
