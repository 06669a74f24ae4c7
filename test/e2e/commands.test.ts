import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, CONFIG_MAPS, SECRETS } from '../../src/api/built-in.ts';
import type { ObjectRef } from '../../src/api/helm-release.ts';
import { claimOf, settled } from '../lab/claims.ts';
import { command } from '../lab/command.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { clusterTool, PROGRAM } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';
import { followAdvice } from './grants.ts';
import {
  configMap,
  endlessHook,
  invalidService,
  rbac,
  secret,
  templates,
  volumeClaim,
  widgetCrd,
  yaml,
} from './objects.ts';

const lab = useLab({ policy: { maxAttempts: 1 } });
const run = (as: Tenant, ...args: string[]) => command(lab, args, { as });
const json = async (...args: string[]) => JSON.parse((await command(lab, [...args, '-o', 'json'])).stdout);

const ECHO = {
  'templates/cm.yaml': `${yaml({ ...configMap('echo'), data: undefined })}data:\n  values: {{ toJson .Values | quote }}`,
};
const echoed = async (a: Tenant) => JSON.parse((await a.read(CONFIG_MAPS, 'echo')).data.values);

test('who names the holder and its rivals, and gives a tenant the answer of admission', async () => {
  onTestFinished(() => lab.repair());
  const [a, b] = [await lab.tenant(), await lab.tenant()];
  await a.install('app', { releaseName: 'wanted' });
  expect((await run(b, 'who', 'wanted')).stdout).toBe(
    `Release name "wanted" is held by HelmRelease ${a.namespace}/app.`,
  );
  expect((await run(b, 'who', 'free')).stdout).toContain('would be admitted');
  expect(await claimOf(lab.cluster, 'free')).toBeUndefined();

  await lab.applyPolicy({ mode: 'Warn' });
  await b.create('app', { releaseName: 'wanted' });
  await until('the contest', async () => (await settled(lab.cluster, 'wanted')).spec.rivals);
  const id = ({ namespace }: Tenant) => `helm.bitnami.com/HelmRelease/${namespace}/app`;
  expect((await json('who', 'wanted')).claims).toMatchObject([
    { scope: '*', holder: id(a), state: 'Contested', since: expect.stringMatching(/^20/), rivals: [id(b)] },
  ]);
  expect((await command(lab, ['who', 'wanted'])).stdout).toContain(`Wanted by:  HelmRelease ${b.namespace}/app`);
  expect((await command(lab, ['who', 'free'])).stdout).toBe('Nobody holds "free".');
});

describe.concurrent('commands', () => {
  test('why shows the whole error that the status hides, and the next step', async () => {
    const a = await lab.tenant();
    await lab.charts.publish(a.namespace, {
      'templates/f.yaml': '{{ fail (printf "bad \\x1b[2J%s" .Values.password) }}',
    });
    const secret = {
      metadata: { namespace: a.namespace, name: 'v' },
      stringData: { 'values.yaml': 'password: hunter2' },
    };
    await a.kube.create(SECRETS, secret, soon());
    await a.create('app', { chartName: a.namespace, valuesFrom: [{ kind: 'Secret', name: 'v' }] });
    expect(await a.fails('app', 'RenderFailed')).not.toContain('hunter2');
    const { stdout } = await run(a, 'why', 'app');
    expect(stdout).toMatch(/^Ready is False \(RenderFailed\).*bad \\u001b\[2Jhunter2.*Next: Correct/s);
    expect((await json('why', 'app', '-n', a.namespace)).problems[0]).toMatchObject({
      reason: 'RenderFailed',
      error: expect.stringContaining('hunter2'),
    });
  });

  test('retry exits by the result of a new attempt', async () => {
    const a = await lab.tenant();
    await lab.charts.publish(a.namespace, templates(invalidService('s')));
    await a.create('app', { chartName: a.namespace });
    const before = (await a.reaches('app', 'InstallFailed', 'Stalled')).status?.failures?.attempt;
    expect(await run(a, 'retry', 'app')).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining('Ready is False (InstallFailed)'),
    });
    expect((await a.get('app'))?.status?.failures?.attempt).not.toBe(before);

    await a.patch('app', { spec: { suspend: true } });
    expect(await run(a, 'retry', 'app')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('is suspended'),
    });
  });

  test('retry revives a release that has stalled on something outside its spec', async () => {
    const a = await lab.tenant();
    await lab.cluster.kubectl(['create', 'quota', 'none', '--hard=count/services=0', '-n', a.namespace]);
    await a.setStatus('resourcequota/none', { hard: { 'count/services': '0' }, used: { 'count/services': '0' } });
    const service = { ...invalidService('s'), spec: { clusterIP: 'None' } };
    // The command polls, so it is sure to show only a state that lasts, as this hook's does.
    await lab.charts.publish(a.namespace, templates(service, endlessHook('post-install')));
    await a.create('app', { chartName: a.namespace });
    await a.reaches('app', 'InstallFailed', 'Stalled');
    await lab.cluster.kubectl(['delete', 'quota', 'none', '-n', a.namespace]);
    const retry = run(a, 'retry', 'app');
    for await (const line of retry) {
      if (line.includes('endless')) await a.setStatus('pod/endless', { phase: 'Succeeded' });
    }
    expect(await retry).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/Waiting for.*is deployed/s) });
  });

  test("install and upgrade take helm-crd's flags, with Helm's meaning", async () => {
    const a = await lab.tenant();
    for (const version of ['1.0.0', '2.0.0']) await lab.charts.publish(a.namespace, ECHO, version);
    const file = lab.cluster.path(`${a.namespace}.yaml`);
    writeFileSync(file, 'image: {name: web, tag: old}\n');
    const flags = [
      '--name',
      'app',
      '--repo',
      lab.charts.url,
      '--version',
      '1.0.0',
      '-f',
      file,
      '--set',
      'image.tag=new,ports={80}',
    ];
    expect((await run(a, 'install', a.namespace, ...flags, '--dry-run')).stdout).toContain('created (dry run)');
    expect(await a.get('app')).toBeUndefined();
    expect((await run(a, 'install', a.namespace, ...flags, '--wait')).exitCode).toBe(0);
    expect(await echoed(a)).toEqual({ image: { name: 'web', tag: 'new' }, ports: [80] });

    await run(a, 'upgrade', 'app', '--version', '2.0.0');
    await run(a, 'upgrade', 'app', '--reuse-values', '--set-string', 'image.tag=3', '--wait');
    expect(await echoed(a)).toEqual({ image: { name: 'web', tag: '3' }, ports: [80] });
    const policy = lab.cluster.path('policy.json');
    writeFileSync(policy, await lab.cluster.kubectl(['get', 'tenancypolicy', 'default', '-o=json']));
    const { stdout } = await run(a, 'upgrade', 'app', '--set', 'only=true', '--dry-run', '--policy', policy);
    expect(stdout).toMatch(/ConfigMap.*would be upgraded.*configured \(dry run\)/s);
    await run(a, 'upgrade', 'app', '--set', 'only=true', '--wait');
    expect(await echoed(a)).toEqual({ only: true });
    expect(await a.get('app')).toMatchObject({ spec: { repoUrl: lab.charts.url }, status: { chartVersion: '2.0.0' } });

    const failed = await run(a, 'install', 'absent', '--wait', '-o', 'json');
    expect(failed.exitCode).toBe(1);
    expect(JSON.parse(failed.stdout)).toMatchObject({ ready: false, name: expect.stringMatching(/^absent-\w{5}$/) });
  });

  test('adopt prints a HelmRelease that takes the release over with its values', async () => {
    const a = await lab.tenant();
    for (const version of ['1.0.0', '2.0.0']) await lab.charts.publish(a.namespace, ECHO, version);
    const release = `hand-${a.namespace}`;
    await a.helm(
      'install',
      release,
      `${lab.charts.url}/${a.namespace}-1.0.0.tgz`,
      '--set-string=word=on,mode=0755',
      '--set=n=3',
    );
    const { stdout } = await run(a, 'adopt', release, '--repo', lab.charts.url);
    expect(parse(stdout).spec).toMatchObject({ releaseName: release, chartName: a.namespace, version: '1.0.0' });
    const before = await a.read(CONFIG_MAPS, 'echo');
    await a.kubectl(['apply', '-f', '-'], stdout);
    await a.reaches(release, 'Deployed');
    expect((await a.read(CONFIG_MAPS, 'echo')).data).toEqual(before.data);
    expect((await run(a, 'adopt', release)).stderr).toContain(
      `already belongs to HelmRelease ${a.namespace}/${release}`,
    );
    expect((await run(a, 'adopt', 'absent')).stderr).toContain('has no release absent');
  });

  test('offboard lists, and with --yes removes, only what the tenant has elsewhere', async () => {
    const [a, target] = [await lab.tenant(), await lab.tenant()];
    const [name, { admin }] = [a.namespace, lab.cluster];
    await target.admitUser(a);
    await target.install('app');
    await lab.charts.publish(
      name,
      templates(
        configMap('own'),
        configMap('copy', { namespace: target.namespace }),
        volumeClaim('data', { namespace: target.namespace }),
        secret('password', {}, { namespace: target.namespace }),
        rbac('ClusterRole', name),
        widgetCrd(`${name}.test`),
      ),
    );
    await a.create('app', { chartName: name, targetNamespaces: [target.namespace] });
    await followAdvice(lab, await a.fails('app', 'Forbidden'));
    await a.reaches('app', 'Deployed');
    await lab.cluster.kubectl([
      'create',
      'clusterrolebinding',
      `shared-${name}`,
      '--clusterrole=view',
      '--user=other',
      `--serviceaccount=${name}:ci`,
    ]);

    const listed = await json('offboard', name);
    expect(listed.objects.map(({ kind }: { kind: string }) => kind).sort()).toEqual([
      'ClusterRole',
      'ConfigMap',
      'CustomResourceDefinition',
      'PersistentVolumeClaim',
      'Secret',
    ]);
    expect(listed).toMatchObject({ removed: false, grants: { length: 5 }, names: [{ releaseName: `${name}-app` }] });
    expect(await target.read(CONFIG_MAPS, 'copy')).toBeDefined();

    await a.patch('app', { spec: { protect: true } });
    expect((await command(lab, ['offboard', name, '--yes'])).stderr).toContain('app has spec.protect');
    await a.patch('app', { spec: { protect: false } });
    await a.reaches('app', 'Deployed');
    expect(await command(lab, ['offboard', name, '--yes'])).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('Removed'),
    });
    await until('the name to be freed', async () => !(await claimOf(lab.cluster, `${name}-app`)));
    const left = await json('offboard', name);
    expect(left).toMatchObject({ grants: [], names: [] });
    expect(left.objects.map((it: ObjectRef) => it.name).sort()).toEqual(['data', 'password', `widgets.${name}.test`]);
    expect(await admin.get(CLUSTER_ROLES, { name }, soon())).toBeUndefined();
    expect(await admin.get(CLUSTER_ROLE_BINDINGS, { name: `shared-${name}` }, soon())).toMatchObject({
      subjects: [{ name: 'other' }],
    });
    expect(await a.read(CONFIG_MAPS, 'own')).toBeDefined();
    expect(await target.read(CONFIG_MAPS, `${target.namespace}-app`)).toBeDefined();
    expect((await command(lab, ['offboard', 'kube-system'])).stderr).toContain('is no tenant');
  });

  test('kubectl runs it as a plugin, and a failure is one sentence', async () => {
    const bin = lab.cluster.path('plugins');
    mkdirSync(bin);
    symlinkSync(PROGRAM, `${bin}/kubectl-tenancy.js`);
    // As npm's link would, which also makes the program executable.
    writeFileSync(`${bin}/kubectl-tenancy`, '#!/bin/sh\nexec node "$0.js" "$@"\n', { mode: 0o755 });
    const env = { PATH: `${bin}:${dirname(process.execPath)}`, KUBECONFIG: lab.cluster.kubeconfig };
    const plugin = (...args: string[]) => execa(clusterTool('kubectl'), ['tenancy', ...args], { env, reject: false });
    expect((await plugin('why', '--help')).stdout).toContain('Usage: kubectl tenancy why');
    expect(await plugin('why', 'nothing', '-n', 'kube-public', '--context', 'lab')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/^helm-tenancy: namespace kube-public has no HelmRelease nothing,.*$/),
    });
  });
});
