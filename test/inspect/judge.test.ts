import { expect, test } from 'vitest';
import { ForeignKind, fleetHelmOp, flux, ours } from '../lab/governed.ts';
import { checked } from './files.ts';

const policies = new ForeignKind('helm-tenancy.dev/v1alpha1/TenancyPolicy');

test.each<[object, string]>([
  [ours.object('a/x', { chartName: undefined }), 'spec.chartName: Invalid input'],
  [ours.object('a/x', { values: { password: 'hunter2' } }), 'spec.values: Invalid input: expected string'],
  [ours.object('a/x', { relaseName: 'db' }), 'spec.relaseName: unknown field'],
  [ours.object('a/x', { relaseName: 'db', timeout: `\${TIMEOUT}` }), 'spec.relaseName: unknown field'],
  [ours.object('a/x', { relaseName: 'db', timeout: [] }), 'spec.relaseName: unknown field'],
  [{ ...ours.object('a/x'), releaseName: 'db' }, 'releaseName: unknown field'],
  [{ ...ours.object('a/x'), apiVersion: 'helm.bitnami.com/v2' }, 'expected helm.bitnami.com/v1'],
  [policies.object('default', { kinds: [{ type: 'example.com/Thing' }] }), 'spec.kinds[0].paths: required'],
])('our own kinds are checked against their schemas: %#', async (object, message) => {
  const { findings } = await checked({ 'a.yaml': object });
  expect(findings).toMatchObject([{ reason: 'SchemaInvalid', line: 1, message: expect.stringContaining(message) }]);
  expect(JSON.stringify(findings)).not.toContain('hunter2');
});

test('a null, a variable and a patch beside its object break no schema', async () => {
  const complete = ours.object('a/x', { version: null, timeout: `\${TIMEOUT}` });
  const patch = { ...complete, spec: { wait: true } };
  expect((await checked({ 'a.yaml': [complete, patch] })).said).toEqual([]);
});

test('a patch may leave fields out, but not misspell them', async () => {
  const complete = ours.object('a/x');
  const { said } = await checked({ 'a.yaml': complete, 'b.yaml': { ...complete, spec: { relaseName: 'db' } } });
  expect(said).toEqual(['b.yaml:1 SchemaInvalid']);
});

test('a hidden file is said to be unjudged, since Flux and Argo CD may apply it', async () => {
  const { said } = await checked({ 'apps/.r.yaml': flux.object('a/x'), '.sops.yaml': 'a: [', 'a.yaml': 'a: b' });
  expect(said).toEqual(['apps/.r.yaml:2 NotApplied']);
});

test.each([`\${NAME}`, '"{{ name }}"', '{{ name }}', '<NAME>', '$(NAME)', `${'a'.repeat(60)}\${NAME}`])(
  'the name %s is a skip, with or without a build',
  async (name) => {
    const files = { 'a.yaml': `apiVersion: ${flux.group}/v2\nkind: HelmRelease\nmetadata:\n  name: ${name}\n` };
    for (const build of [true, false]) expect((await checked(files, { build })).said).toEqual(['a.yaml:1 Unresolved']);
  },
);

test('a template is a skip, and a mistake beside a quoted template is still unusable', async () => {
  const { said } = await checked({ 'a.yaml': 'a: 1\n{{- if .x }}\nb: 2\n', 'b.yaml': 'a: "{{ x }}"\nb: 1\nb: 2\n' });
  expect(said).toEqual(['b.yaml:3', expect.stringMatching(/^a.yaml:\d Template$/)]);
});

test('what makes releases out of sight is said', async () => {
  const { said } = await checked({
    'a.yaml': new ForeignKind('addons.cluster.x-k8s.io/v1alpha1/HelmChartProxy').object('a/x'),
    'b.yaml': fleetHelmOp.object('a/x', { targets: [{ clusterGroup: 'edge' }] }),
    '.old/r.yaml': flux.object('a/x'),
    '.github/ci.yaml': 'a: [',
    'app/fleet.yaml': { helm: { releaseName: 'x' } },
  });
  expect(said).toEqual([
    '.old/r.yaml:2 NotApplied',
    'app/fleet.yaml NotFollowed',
    'a.yaml:1 NotFollowed',
    'b.yaml:1 Selector',
  ]);
});

test.each([
  ['b', true],
  ['a', false],
])('with the target namespace %s, storageNamespace is suggested: %s', async (targetNamespace, suggested) => {
  const rival = flux.object('a/x', { releaseName: 'db', targetNamespace });
  const { findings } = await checked({ 'a.yaml': [flux.object('a/db'), rival] });
  expect(findings.map(({ message }) => message.includes('spec.storageNamespace'))).toEqual([suggested]);
});
