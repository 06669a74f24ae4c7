import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { readEntries } from '../../src/inspect/read/documents.ts';
import type { Problem } from '../../src/inspect/report.ts';
import { PROGRAM } from '../lab/tools.ts';
import { folderWith, runCheck } from './files.ts';

const ours = (namespace: string, name: string, spec = '{chartName: x}') =>
  `apiVersion: helm.bitnami.com/v1\nkind: HelmRelease\nmetadata:\n  name: ${name}\n  namespace: ${namespace}\nspec: ${spec}\n`;
const flux = (namespace: string, name: string, spec = '{}') =>
  ours(namespace, name, spec).replace('helm.bitnami.com/v1', 'helm.toolkit.fluxcd.io/v2');
const policy = (spec: string) =>
  `apiVersion: helm-tenancy.dev/v1alpha1\nkind: TenancyPolicy\nmetadata: {name: default}\nspec: ${spec}\n`;
const [A, B] = [ours('team-a', 'api'), ours('team', 'a-api')];

test('the program reports a collision once, with both places, and exits with 1', async () => {
  const folder = folderWith({
    'a.yaml': A,
    'b/b.yml': `# the second\n\n${B}`,
    'README.md': 'x: [',
    'chart/Chart.yaml': 'name: c',
    'chart/templates/t.yaml': '{{ if }}: [',
  });
  symlinkSync(folder, join(folder, 'loop'));
  const { stdout, exitCode } = await execa(process.execPath, [PROGRAM, 'check', '.', 'a.yaml'], {
    cwd: folder,
    reject: false,
    env: { KUBECONFIG: '/nonexistent' },
  });
  expect(stdout).toMatch(
    /^b\/b.yml:3: error: .*team\/a-api: release name "team-a-api" \(the default.*team-a\/api \(a.yaml:1\).*\[NameHeld\]\n2 objects checked: 1 finding\.$/,
  );
  expect(exitCode).toBe(1);
});

test('what the webhook would admit is clean', async () => {
  const successor = flux('shop', 'new', '{releaseName: old}');
  const holder = flux('shop', 'old', '{suspend: yes}').replace(
    'metadata:',
    'metadata:\n  annotations: {helm-tenancy.dev/hand-over-to: new}',
  );
  const generated = ours('ci', '""').replace('metadata:', 'metadata:\n  generateName: run-');
  const input = [A, A, flux('a', 'redis'), flux('b', 'redis'), successor, holder, generated, generated].join('---\n');
  expect(await runCheck(folderWith({}), ['-'], input)).toMatchObject({
    exitCode: 0,
    stdout: '8 objects checked: 0 findings.',
  });
});

test('--namespace places objects that name none, across kinds', async () => {
  const folder = folderWith({ 'a.yaml': flux('null', 'shop-db'), 'b.yaml': ours('shop', 'db') });
  expect([(await runCheck(folder)).exitCode, (await runCheck(folder, ['.', '--namespace=shop'])).exitCode]).toEqual([
    0, 1,
  ]);
});

test("--policy applies the policy's rules and modes, and a bad one exits with 2", async () => {
  const folder = folderWith({
    'a.yaml': A,
    p: policy('{mode: Warn, reservedNames: [{pattern: "team-*"}]}'),
    bad: policy('{mode: Maybe}'),
    misspelt: policy('{reservedNames: [{pattern: a, namespace: [b]}]}'),
  });
  const { stdout } = await runCheck(folder, ['.', '--policy=p', '--format=json']);
  expect(JSON.parse(stdout).findings).toMatchObject([
    { reason: 'NameReserved', level: 'warning', file: 'a.yaml', line: 1, releaseName: 'team-a-api' },
  ]);
  expect(await runCheck(folder, ['.', '--policy=bad'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('spec.mode'),
  });
  expect(await runCheck(folder, ['.', '--policy=misspelt'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('spec.reservedNames[0].namespace: unknown field'),
  });
});

test('--policy reads a policy as the API server does', async () => {
  const folder = folderWith({
    'a.yaml': A,
    blank: policy('{reservedNames: null}'),
    misplaced: `${policy('{}')}reservedNames: [{pattern: "team-*"}]\n`,
  });
  expect((await runCheck(folder, ['.', '--policy=blank'])).exitCode).toBe(0);
  expect(await runCheck(folder, ['.', '--policy=misplaced'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('misplaced: reservedNames: unknown field'),
  });
});

test.each(['', '/', './'])('--exclude %j, as an unset variable leaves it, does not make all clean', async (glob) => {
  expect(await runCheck(folderWith({ 'a.yaml': A, 'b.yaml': B }), ['.', '--exclude', glob])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('--exclude'),
  });
});

test('an alias inside its own anchor is unusable, and hides no finding', async () => {
  const loop = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: &x {a: *x}\n';
  const { stdout } = await runCheck(folderWith({ 'a.yaml': A, 'b.yaml': B, 'c.yaml': loop }));
  expect(stdout).toMatch(/^b.yaml:1: error: .*\nc.yaml:1: unusable: .*\*x is inside its own anchor/);
});

test('unusable input is named with its line, hides no finding, and exits with 2', async () => {
  const folder = folderWith({
    'a.yaml': `a: b\n\tc: d\n---\n${A}`,
    'b b.yaml': B,
    'joined.yaml': ours('x', 'one') + ours('x', 'two'),
    'number.yaml': ours('x', 'y1', '{releaseName: 2024}'),
    'typo.yaml': A.replace('HelmRelease', 'helmrelease'),
    'wide.yaml': Buffer.from(`\ufeff${A}`, 'utf16le'),
  });
  const { stdout, exitCode } = await runCheck(folder, ['.', 'missing.yaml']);
  expect(exitCode).toBe(2);
  for (const line of [
    /^b b.yaml:1: error/m,
    /^a.yaml:[12]: unusable/m,
    /^joined.yaml:7: .*line of ---/m,
    /^number.yaml:1: .*releaseName is not a string/m,
    /^typo.yaml:1: .*misspelt/m,
    /^wide.yaml: .*UTF-16/m,
    /^missing.yaml: .*no such file/m,
  ]) {
    expect(stdout).toMatch(line);
  }

  const [run] = JSON.parse((await runCheck(folder, ['.', '-o', 'sarif'])).stdout).runs;
  const at = (uri: string, startLine: number) => [
    { physicalLocation: { artifactLocation: { uri }, region: { startLine } } },
  ];
  expect(run.results).toMatchObject([
    { ruleId: 'NameHeld', level: 'error', locations: at('b%20b.yaml', 1), relatedLocations: at('a.yaml', 4) },
  ]);
  expect(run.invocations[0].toolExecutionNotifications).toHaveLength(5);
});

test('a skip is listed and counted, and fails only under --strict, as does nothing to check', async () => {
  const folder = folderWith({ 'a.yaml': A, 'b.yaml': flux('a', `\${NAME}`), 'c.yaml': 'a: b' });
  const lenient = await runCheck(folder);
  const strict = await runCheck(folder, ['.', '--strict', '-o', 'sarif']);
  const empty = await runCheck(folder, ['.', '--strict', '--exclude=a.yaml', '--exclude=b.*']);
  expect(lenient.stdout).toMatch(/^b.yaml:1: skipped: .*\[Unresolved\]\n1 object checked: 0 findings, 1 skipped\.$/);
  expect(JSON.parse(strict.stdout).runs[0].invocations[0].toolExecutionNotifications).toMatchObject([
    { level: 'warning' },
  ]);
  expect(empty.stdout).toBe('0 objects checked: 0 findings.');
  expect([lenient, strict, empty].map(({ exitCode }) => exitCode)).toEqual([0, 1, 1]);
});

test.each([[['.']], [['--format=xml', '-']], [['/dev/zero']], [['-']]])('check %j exits with 2', async (args) => {
  expect((await runCheck(folderWith({}), args)).exitCode).toBe(2);
});

describe('files as people save them', () => {
  const objects = [parse(A), parse(B)];
  const indented = (text: string) => `  - ${text.trim().replaceAll('\n', '\n    ')}\n`;

  test.each([
    ['several documents', `${A}---\n${B}`, [1, 8]],
    ['empty documents and comments', `---\n---\n# note\n${A}...\n--- # two\n${B}---\n`, [4, 12]],
    ['CRLF and a byte-order mark in each part', `\ufeff${A}---\n\ufeff${B}`.replaceAll('\n', '\r\n'), [1, 8]],
    ['a directive', `%YAML 1.1\n---\n${A}---\n${B}`, [3, 10]],
    ['a List', `apiVersion: v1\nkind: List\nitems:\n${indented(A)}${indented(B)}`, [4, 10]],
    [
      'anchors',
      `kind: List\nitems:\n  - &first\n${indented(A).replace('-', ' ')}  - <<: *first\n    metadata: {name: a-api, namespace: team}`,
      [4, 10],
    ],
    ['JSON with tabs', JSON.stringify({ kind: 'List', items: objects }, null, '\t'), [4, 15]],
    [
      'a typed list',
      JSON.stringify({
        apiVersion: 'helm.bitnami.com/v1',
        kind: 'HelmReleaseList',
        items: objects.map(({ metadata, spec }) => ({ metadata, spec })),
      }),
      [1, 1],
    ],
  ])('%s', (_, text, lines) => {
    const problems: Problem[] = [];
    const entries = readEntries('f', text, problems);
    expect(problems).toEqual([]);
    expect(entries.map(({ value }) => value)).toEqual(objects);
    expect(entries.map(({ place }) => place.line)).toEqual(lines);
  });

  test('a text that ends in a line break, as Go writes it', () => {
    const entries = readEntries('f', `${A}status:\n  - notes: 'done\n\n'\n---\n${B}`, []);
    expect(entries).toMatchObject([{ value: { status: [{ notes: 'done\n' }] } }, { place: { line: 12 } }]);
  });
});
