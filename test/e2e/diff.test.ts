import { writeFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CRDS, SECRETS } from '../../src/api/built-in.ts';
import { command } from '../lab/command.ts';
import { HANDS_FREE } from '../lab/lab.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { configMap, hook, rbac, templates, volumeClaim, widget, widgetCrd, yaml } from './objects.ts';

const lab = useLab({
  policy: HANDS_FREE,
  auditRules: [{ level: 'Metadata', verbs: ['create', 'update', 'patch', 'delete'] }],
});

const file = (a: Tenant, spec: object = {}, metadata: object = {}) =>
  a.manifest('app', { chartName: a.namespace, repoUrl: lab.charts.url, ...spec }, metadata);

async function diff(as: Tenant | undefined, input: object | string, ...flags: string[]) {
  // A tenant may not read the policy, which is what allows a repository on loopback.
  const policy = lab.cluster.path(`policy-${as?.namespace}.json`);
  writeFileSync(policy, await lab.cluster.kubectl(['get', 'tenancypolicy', 'default', '-o=json']));
  return command(lab, ['diff', '-f', '-', '--policy', policy, ...flags], { as, input });
}

async function report(as: Tenant | undefined, input: object) {
  const { stdout, stderr, exitCode } = await diff(as, input, '-o', 'json');
  if (stdout === '') throw new Error(stderr);
  const [release] = JSON.parse(stdout).releases;
  return { ...release, exitCode, summary: release.changes.map((it: any) => `${it.change} ${it.name}`).sort() };
}

async function apply(a: Tenant, object: object | string) {
  await a.kubectl(['apply', '-f', '-'], object);
  await a.reaches('app', 'Deployed');
}

test('a name that is held is a refusal, also where admission only warns', async () => {
  onTestFinished(() => lab.repair());
  const [a, b] = [await lab.tenant(), await lab.tenant()];
  await a.install('app', { releaseName: 'held' });
  const rival = b.manifest('app', { releaseName: 'held' });
  expect(await diff(b, rival)).toMatchObject({
    exitCode: 2,
    stdout: expect.stringMatching(/^!!! REFUSED \(Admission\).*NameHeld/),
  });
  await lab.applyPolicy({ mode: 'Warn' });
  expect(await report(b, rival)).toMatchObject({ exitCode: 2, refusal: { reason: 'Conflict' } });
  await lab.applyPolicy({ mode: 'Audit' });
  expect(await report(undefined, rival)).toMatchObject({ exitCode: 2, refusal: { reason: 'Conflict' } });
});

describe.concurrent('diff', () => {
  test('shows what an install and an upgrade would do, and writes nothing', async () => {
    const a = await lab.tenant();
    const keep = { annotations: { 'helm.sh/resource-policy': 'keep' } };
    const first = [configMap('edited', {}, { a: '1' }), volumeClaim('data'), volumeClaim('kept', keep)];
    await lab.charts.publish(a.namespace, templates(configMap('same'), ...first), '1.0.0');
    await lab.charts.publish(
      a.namespace,
      templates(
        configMap('same'),
        configMap('edited', {}, { a: '2' }),
        configMap('new'),
        configMap('migrate', hook('pre-upgrade')),
      ),
      '2.0.0',
    );
    const pinned = file(a, { version: '1.0.0' });
    expect(await report(a, pinned)).toMatchObject({
      exitCode: 1,
      action: 'install',
      summary: ['add app', 'add data', 'add edited', 'add kept', 'add same'],
    });
    await apply(a, pinned);
    expect(await diff(a, pinned)).toMatchObject({
      exitCode: 0,
      stdout: `Release ${a.namespace}-app would stay as it is.`,
    });

    // Leaving the version out removes it, as kubectl apply would.
    const since = lab.apiAudit().length;
    const { stdout, exitCode } = await diff(a, file(a));
    expect(exitCode).toBe(2);
    expect(stdout).toMatch(/^- {2}version: 1.0.0$.*edited would change.*^- {2}a: "1"\n\+ {2}a: "2"$/ms);
    expect(stdout.match(/^!!!.*/gm)).toEqual([
      expect.stringContaining('REFUSED (DataAtRisk)'),
      expect.stringContaining(`DATA WOULD BE LOST: PersistentVolumeClaim ${a.namespace}/data`),
    ]);
    expect((await report(a, file(a))).summary).toEqual([
      'add new',
      'change app',
      'change edited',
      'delete data',
      'leave kept',
      'run migrate',
    ]);
    const writes = lab
      .apiAudit()
      .slice(since)
      .filter((it) => it.impersonatedUser?.username.match(`${a.namespace}\\b`) && !/accessreviews/.test(it.requestURI));
    expect(new Set(writes.map(({ requestURI }) => requestURI.includes('dryRun=All')))).toEqual(new Set([true]));
  });

  test('hides Secret data, and what a template has made of a Secret or a lookup, old and new', async () => {
    const a = await lab.tenant();
    const put = (name: string, text: string) =>
      a.kube.create(
        SECRETS,
        { metadata: { namespace: a.namespace, name }, stringData: { 'values.yaml': text } },
        soon(),
      );
    await put('old', 'password: oldhunter\nmode: fast');
    await put('new', 'password: newhunter\nmode: fast');
    const template = `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  loud: {{ upper .Values.password }}
  coded: {{ b64enc .Values.password }}
  {{ .Values.password }}: key
  found: {{ dig "data" "values.yaml" "" (lookup "v1" "Secret" .Release.Namespace "old") | b64dec | quote }}
  file: |
    size={{ .Values.size }}
    password={{ .Values.password }}
{{- if eq (int .Values.size) 3 }}{{ fail (upper .Values.password) }}{{ end }}
---
{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {token: "hunter-{{ .Values.size }}"}}`;
    const schema = JSON.stringify({ properties: { mode: { enum: ['fast'] } } });
    await lab.charts.publish(a.namespace, { 'templates/all.yaml': template, 'values.schema.json': schema });
    const from = (name: string, size: number) =>
      file(a, { valuesFrom: [{ kind: 'Secret', name }], values: `size: ${size}` });
    await apply(a, from('old', 1));

    const [changed, failed] = [await diff(a, from('new', 2)), await diff(a, from('new', 3))];
    for (const line of ['-    size=1', '+    size=2', '+  loud: "*** (after)"', '-  token: "*** (before)"'])
      expect(changed.stdout.split('\n')).toContain(line);
    expect(failed).toMatchObject({
      exitCode: 2,
      stdout: expect.stringMatching(/REFUSED \(RenderFailed\).*templates\/all.yaml, line/),
    });
    const printed = [changed, failed].flatMap(({ stdout, stderr }) => [stdout, stderr]).join();
    expect(printed).not.toMatch(new RegExp(`hunter|${btoa('oldhunter')}|${btoa('newhunter')}`, 'i'));
  });

  test('hides a Secret in an error that comes before the rendering', async () => {
    const a = await lab.tenant();
    await lab.charts.publish(a.namespace, {
      'crds/w.yaml': yaml(widgetCrd(`${a.namespace}.test`)),
      'values.schema.json': JSON.stringify({ properties: { password: { pattern: '^[0-9]+$' } } }),
    });
    const metadata = { namespace: a.namespace, name: 'values' };
    await a.kube.create(SECRETS, { metadata, stringData: { 'values.yaml': 'password: hunter' } }, soon());
    const { stdout, stderr } = await diff(a, file(a, { valuesFrom: [{ kind: 'Secret', name: 'values' }] }));
    expect(stdout + stderr).not.toContain('hunter');
    expect(stdout).toContain('REFUSED (RenderFailed)');
  });

  test('takes values from the ConfigMaps and Secrets in the same file', async () => {
    const a = await lab.tenant();
    const data = { size: 's{{ .Values.size }}', password: 'p{{ .Values.password }}' };
    await lab.charts.publish(a.namespace, templates(configMap('settings', {}, data)));
    const secret = { ...configMap('values'), kind: 'Secret', data: undefined };
    const manifests = (size: number) =>
      yaml(
        configMap('values', {}, { 'values.yaml': `size: ${size}` }),
        { ...secret, stringData: { 'values.yaml': 'password: hunter' } },
        file(a, { valuesFrom: ['ConfigMap', 'Secret'].map((kind) => ({ kind, name: 'values' })) }),
      );
    const first = await diff(a, manifests(1));
    expect(first).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('size: s1') });
    expect(first.stdout).not.toContain('hunter');
    await apply(a, manifests(1));
    expect(await diff(a, manifests(1))).toMatchObject({ exitCode: 0 });
    expect(await diff(a, manifests(2))).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('size: s2') });
  });

  test("checks the deployer's rights and not the admin's, before and after it has its role", async () => {
    const a = await lab.tenant();
    const group = `${a.namespace}.test`;
    await lab.charts.publish(a.namespace, templates(configMap('own')), '1.0.0');
    await lab.charts.publish(a.namespace, templates(rbac('ClusterRole', a.namespace)), '2.0.0');
    await lab.charts.publish(
      a.namespace,
      { 'crds/w.yaml': yaml(widgetCrd(group)), ...templates(widget(group, 'w')) },
      '3.0.0',
    );
    const forbidden = {
      exitCode: 2,
      refusal: { reason: 'Forbidden', message: expect.stringContaining('ClusterRole') },
    };
    expect(await report(undefined, file(a, { version: '2.0.0' }))).toMatchObject(forbidden);
    expect(await report(undefined, file(a, { version: '1.0.0' }))).toMatchObject({ exitCode: 1 });
    await apply(a, file(a, { version: '1.0.0' }));
    expect(await report(undefined, file(a, { version: '2.0.0' }))).toMatchObject(forbidden);

    const withCrd = file(a, { version: '3.0.0' });
    await lab.cluster.kubectl(
      ['apply', '-f', '-'],
      (await command(lab, ['grant', '-f', '-'], { input: withCrd })).stdout,
    );
    expect(await report(a, withCrd)).toMatchObject({
      exitCode: 1,
      summary: ['add w', `add widgets.${group}`, 'change app', 'delete own'],
    });
    expect(await lab.cluster.admin.get(CRDS, { name: `widgets.${group}` }, soon())).toBeUndefined();
  });

  test('tells whether a release made by hand would be left alone, adopted or harmed', async () => {
    const a = await lab.tenant();
    await lab.charts.publish(a.namespace, templates(configMap('own'), volumeClaim('data')), '1.0.0');
    await lab.charts.publish(a.namespace, templates(configMap('own')), '2.0.0');
    await a.helm('install', `${a.namespace}-app`, `${lab.charts.url}/${a.namespace}-1.0.0.tgz`);
    const adopting = (version: string) => file(a, { version }, { annotations: { 'helm-tenancy.dev/adopt': 'true' } });
    expect(await report(a, file(a))).toMatchObject({ exitCode: 2, refusal: { reason: 'ReleaseNotOwned' } });
    expect(await report(a, adopting('1.0.0'))).toMatchObject({ exitCode: 1, action: 'adopt', summary: ['add app'] });
    expect(await report(a, adopting('2.0.0'))).toMatchObject({
      exitCode: 2,
      refusal: { reason: 'AdoptionUnsafe' },
      summary: expect.arrayContaining(['delete data']),
    });
  });

  test('exits with 2 on what it cannot use', async () => {
    const a = await lab.tenant();
    const twins = ['one', 'two'].map((name) => a.manifest(name, { releaseName: 'twin', suspend: true }));
    for (const [input, said] of [
      [yaml(...twins), 'earlier in the file, has the same release name'],
      [a.manifest('app', { verison: '1' }), 'unknown field "spec.verison"'],
      [file(a), 'REFUSED (ChartUnavailable)'],
      ['a: [', 'line 1: not valid YAML'],
    ] as const) {
      const { exitCode, stdout, stderr } = await diff(a, input);
      expect([exitCode, stdout + stderr]).toEqual([2, expect.stringContaining(said)]);
    }
    expect((await command(lab, ['diff'])).exitCode).toBe(2);
  });
});
