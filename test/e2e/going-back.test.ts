import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { CONFIG_MAPS, VOLUME_CLAIMS } from '../../src/api/built-in.ts';
import { command } from '../lab/command.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { uidOf } from './arrange.ts';
import { configMap, failingHook, statefulSet, templates, volumeClaim } from './objects.ts';

const lab = useLab();
const run = (as: Tenant, ...args: string[]) => command(lab, args, { as });
const settings = (version: string) => configMap('settings', {}, { version, note: '{{ .Values.note }}' });
const live = async (a: Tenant) => (await a.read(CONFIG_MAPS, 'settings'))?.data.version;
const revisions = async (a: Tenant) => JSON.parse((await run(a, 'history', 'app', '-o', 'json')).stdout).revisions;

/** A tenant's release at version 1.0.0 of a chart whose 2.0.0 also has `added`. */
async function installed(spec: object = {}, ...added: object[]): Promise<Tenant> {
  const a = await lab.tenant();
  await lab.charts.publish(a.namespace, templates(settings('one')), '1.0.0');
  await lab.charts.publish(a.namespace, templates(settings('two'), ...added), '2.0.0');
  await a.install('app', { chartName: a.namespace, version: '1.0.0', ...spec });
  return a;
}

describe.concurrent('as a tenant with only edit', () => {
  test('a rollback holds against the same spec until resume, and history and the audit say who did what', async () => {
    const [a, b] = [await installed(), await lab.tenant()];
    await a.admitUser(b);
    const file = a.manifest('app', { chartName: a.namespace, version: '2.0.0' });
    const gitOps = () =>
      lab.cluster.kubectl(['apply', '--server-side', '--force-conflicts', '--field-manager=gitops', '-f', '-'], file);
    await gitOps();
    await a.reaches('app', 'Deployed');
    expect((await run(a, 'rollback', 'app', '7')).stderr).toContain('These were deployed before: 1');

    expect(await run(b, 'rollback', 'app', '-n', a.namespace)).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('revision 3. It was rolled back'),
      stderr: '',
    });
    await gitOps();
    expect((await run(a, 'retry', 'app')).exitCode).toBe(0);
    expect((await run(a, 'list')).stdout).toMatch(/ 1\.0\.0 .* RolledBack /);
    expect([await live(a), (await a.get('app'))?.status]).toMatchObject(['one', { revision: 3, rolledBack: true }]);

    expect((await run(a, 'resume', 'app')).exitCode).toBe(0);
    expect(await live(a)).toBe('two');
    expect(await revisions(a)).toMatchObject([
      {
        revision: 1,
        version: '1.0.0',
        status: 'superseded',
        changedBy: a.namespace,
        time: expect.stringMatching(/^20/),
      },
      { revision: 2, version: '2.0.0', changedBy: 'admin' },
      { revision: 3, version: '1.0.0', changedBy: b.namespace, description: 'Rollback to 1' },
      { revision: 4, version: '2.0.0', status: 'deployed', changedBy: a.namespace },
    ]);
    const records = lab
      .auditRecords()
      .filter((it) => it['audit'] === 'release' && it['releaseName'] === `${a.namespace}-app`);
    expect(records.map(({ action, changedBy }) => `${action} ${changedBy}`)).toEqual([
      `install ${a.namespace}`,
      'upgrade admin',
      `rollback ${b.namespace}`,
      `upgrade ${a.namespace}`,
    ]);
  });

  test("new values end a rollback, and are not put down to the spec's last editor", async () => {
    const a = await installed({ valuesFrom: [{ kind: 'ConfigMap', name: 'values', optional: true }] });
    await a.patch('app', { spec: { version: '2.0.0' } });
    await a.reaches('app', 'Deployed');
    expect((await run(a, 'rollback', 'app', '1')).exitCode).toBe(0);
    await a.kube.create(
      CONFIG_MAPS,
      configMap('values', { namespace: a.namespace }, { 'values.yaml': 'note: new' }),
      soon(),
    );
    await until('the upgrade', async () => (await a.get('app'))?.status?.revision === 4);
    expect([await live(a), (await a.reaches('app', 'Deployed')).status?.rolledBack]).toEqual(['two', undefined]);
    expect((await run(a, 'history', 'app')).stdout).toMatch(/\n4 .* 2\.0\.0 +deployed +- +Upgrade complete$/);
  });

  test('a rollback that would lose data changes nothing until that is allowed', async () => {
    const a = await installed({}, volumeClaim('data'));
    await a.patch('app', { spec: { version: '2.0.0' } });
    await a.reaches('app', 'Deployed');
    expect(await run(a, 'rollback', 'app')).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining('Ready is False (DataAtRisk)'),
      stderr: expect.stringContaining('To withdraw it'),
    });
    expect([await live(a), (await a.read(VOLUME_CLAIMS, 'data')).metadata.deletionTimestamp]).toEqual([
      'two',
      undefined,
    ]);
    expect((await run(a, 'resume', 'app')).stdout).toMatch(/deployed at revision 2\.$/);

    await a.kubectl(['annotate', 'pvc/data', 'helm.sh/resource-policy=keep']);
    expect((await run(a, 'rollback', 'app')).exitCode).toBe(0);
    expect([await live(a), (await a.read(VOLUME_CLAIMS, 'data')).metadata.deletionTimestamp]).toEqual([
      'one',
      undefined,
    ]);
  });

  test('a rollback over a failed revision that runs needs consent too, and goes ahead once the spec gives it', async () => {
    const a = await installed({ onFailure: 'Retry' }, volumeClaim('data'), failingHook('bad'));
    await a.patch('app', { spec: { version: '2.0.0' } });
    await a.reaches('app', 'UpgradeFailed');
    expect((await run(a, 'rollback', 'app')).stdout).toContain('Ready is False (DataAtRisk)');
    await a.patch('app', { spec: { allowDelete: ['PersistentVolumeClaim/data'] } });
    expect((await a.reaches('app', 'Deployed')).status?.rolledBack).toBe(true);
    expect(await a.event('DataDeleted')).toContain('allowed by spec.allowDelete');
  });

  test('why has the commands for a repair that would lose data', async () => {
    const a = await lab.tenant();
    const policy = { persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } };
    await lab.charts.publish(a.namespace, templates(statefulSet('db', { ...policy, replicas: 3 })));
    await a.install('app', { chartName: a.namespace, drift: { mode: 'Repair' } });
    await a.kubectl(['scale', 'statefulset/db', '--replicas=4']);
    await a.reaches('app', 'DataAtRisk');
    const { stdout } = await run(a, 'why', 'app');
    expect(stdout).toMatch(/kubectl annotate .*statefulset.apps\/db .*allow-delete=true/);
    expect(stdout).not.toContain('keep');
  });

  test('retry does not call it a success while an object is missing, and repair puts that back once', async () => {
    const a = await installed();
    await a.reaches('app', 'InSync', 'Drifted');
    await a.kubectl(['delete', 'configmap/settings']);
    expect(await run(a, 'retry', 'app')).toMatchObject({
      exitCode: 1,
      stdout: expect.stringMatching(/settings is missing.*helm-tenancy repair app/s),
    });
    expect(await run(a, 'repair', 'app')).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('objects match'),
    });
    expect(await live(a)).toBe('one');
    await a.kubectl(['delete', 'configmap/settings']);
    await a.reaches('app', 'DriftDetected', 'Drifted');
    expect(await live(a)).toBeUndefined();
  });

  test('repair works where drift is ignored, and says so if it could not', async () => {
    const a = await installed({ drift: { mode: 'Ignore' } });
    await a.kubectl(['patch', 'configmap/settings', '--patch={"data":{"version":"edited"}}']);
    expect((await run(a, 'repair', 'app')).exitCode).toBe(0);
    expect(await live(a)).toBe('one');
    await a.kubectl(['patch', 'configmap/settings', '--patch={"immutable":true,"data":{"version":"edited"}}']);
    expect(await run(a, 'repair', 'app')).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining('(RepairFailed)'),
    });
  });

  test('diff does not call it a refusal when it may not read the policy', async () => {
    const a = await lab.tenant();
    // The second is on loopback, which only the policy allows.
    for (const spec of [{}, { repoUrl: lab.charts.url }]) {
      const result = await command(lab, ['diff', '-f', '-'], { as: a, input: a.manifest('app', spec) });
      expect(result).toMatchObject({ exitCode: 2, stdout: '', stderr: expect.stringMatching(/cannot tell.*--policy/) });
      expect(result.stderr).not.toContain('has no spec.repositories.default');
    }
  });
});

describe.concurrent('after Helm by hand', () => {
  const url = (a: Tenant, version: string) => `${lab.charts.url}/${a.namespace}-${version}.tgz`;

  test('resume keeps the claim that a failed upgrade has made meanwhile', async () => {
    const a = await installed({}, volumeClaim('by-hand'), failingHook('bad'));
    await run(a, 'suspend', 'app');
    await expect(a.helm('upgrade', `${a.namespace}-app`, url(a, '2.0.0'))).rejects.toThrow('bad');
    await run(a, 'resume', 'app');
    expect(await a.event('LeftBehind')).toContain('by-hand');
    expect(await uidOf(a, VOLUME_CLAIMS, 'by-hand')).toBeDefined();
  });

  test('a name whose history was kept gets advice that frees it', async () => {
    const a = await lab.tenant();
    await lab.charts.publish(a.namespace, templates(configMap('one')), '1.0.0');
    await a.helm('install', `${a.namespace}-app`, url(a, '1.0.0'));
    await a.helm('uninstall', `${a.namespace}-app`, '--keep-history');
    await a.create('app', { chartName: a.namespace });
    const [, advice = ''] = /first run: helm (.*)/.exec(await a.fails('app', 'ReleaseNotOwned')) ?? [];
    await a.helm(...advice.split(' '));
    await run(a, 'retry', 'app');
    expect((await a.reaches('app', 'Deployed')).status?.revision).toBe(1);
  });

  test('a StatefulSet that was scaled up is adopted as it is, with no consent', async () => {
    const a = await lab.tenant();
    const set = statefulSet('db', { replicas: 1, persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } });
    await lab.charts.publish(a.namespace, templates(set), '1.0.0');
    await a.helm('install', 'scaled', url(a, '1.0.0'));
    await a.kubectl(['scale', 'statefulset/db', '--replicas=3']);
    const { stdout: input } = await run(a, 'adopt', 'scaled', '--repo', lab.charts.url);
    const { stdout } = await command(lab, ['diff', '-f', '-'], { input });
    expect(stdout).toContain('would be adopted as it is');
    await lab.cluster.kubectl(['apply', '--filename=-'], parse(input));
    expect((await a.reaches('scaled', 'Deployed')).status?.revision).toBe(1);
  });
});
