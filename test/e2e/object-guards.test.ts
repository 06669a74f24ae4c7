import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { CONFIG_MAPS, NAMESPACES, PODS, SECRETS } from '../../src/api/built-in.ts';
import { flux, ours } from '../lab/governed.ts';
import { Governing } from '../lab/governing.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { HELM, PROGRAM } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';
import { chartVersions } from './arrange.ts';
import { FLUX_ACCOUNT, helmUser, QUIETLY, refused } from './by-hand.ts';
import { configMap, endlessHook } from './objects.ts';

// The guards beside our own releases and under a policy. guards.test.ts has them with neither.
const lab = useLab();
const peers = new Governing(lab);
const publish = chartVersions(lab);
const adopting = (how: string) => ({ annotations: { 'helm-tenancy.dev/adopt': how } });
const SHARED = configMap('shared', {}, { by: '{{ .Release.Name }}' });

const chartOf = (a: Tenant, major = 1) => `${lab.charts.url}/${a.namespace}-${major}.0.0.tgz`;
const helmOf = (major: 3 | 4, a: Tenant) => (command: string) =>
  lab.cluster.run(HELM[major], [...command.split(' '), `--kube-as-user=${a.namespace}`, `-n=${a.namespace}`]);
const dryRun = (object: Parameters<Governing['apply']>[0]) => peers.apply(object, '--dry-run=server');

const repairAfterwards = () => onTestFinished(() => lab.repair());

beforeAll(async () => {
  await peers.install(flux);
  await peers.status('InForce', { [flux.type]: 'Governed' });
  await lab.product.guarding();
});

describe.each([3, 4] as const)('with Helm %i', (major) => {
  test('helm uninstall and upgrade leave a protected release as it is, and say what to do', async () => {
    const { a, at, release } = await publish([SHARED]);
    await a.install('app', { ...at(1), protect: true });
    for (const command of [`uninstall ${release}`, `upgrade ${release} ${chartOf(a)}`]) {
      expect(await helmOf(major, a)(command)).toMatchObject({
        failed: true,
        stderr: expect.stringContaining('Set spec.protect: false on its HelmRelease'),
      });
    }
    expect(await a.history(release)).toEqual(['deployed']);
    expect(await a.read(CONFIG_MAPS, 'shared')).toBeDefined();
  });
});

test("a controller's own release, and a restore, are not taken for a release made by hand", async () => {
  const { a, at, release } = await publish([configMap('{{ .Release.Name }}')]);
  const path = `${a.namespace}/web`;
  await peers.apply(flux.object(path));
  await a.install('app', { ...at(1), deletionPolicy: 'Orphan' });
  const asFlux = [`--kube-as-user=${FLUX_ACCOUNT}`, '--kube-as-group=system:masters', `-n=${a.namespace}`];
  await lab.cluster.run(HELM[4], ['install', 'web', chartOf(a), ...asFlux]);
  await a.helm('install', 'restored', chartOf(a));
  await Promise.all([peers.delete(flux, path), a.remove('app')]);

  for (const releaseName of ['web', release])
    expect(await dryRun(flux.object(`${a.namespace}/stranger`, { releaseName }))).toContain('that no object owns');
  expect(await peers.apply(flux.object(path))).toBe('');
  await a.install('app', at(1));
  expect(await a.history(release)).toEqual(['deployed']);
  const copy = flux.object(`${a.namespace}/restored`, {}, { finalizers: ['finalizers.fluxcd.io'] });
  expect(await peers.apply(copy)).not.toContain('[NameHeld]');
});

test('records that are restored wait for their object to be applied again', async () => {
  const { a } = await publish([configMap('{{ .Release.Name }}')]);
  await a.helm('install', 'web', chartOf(a));
  const { metadata, ...rest } = await a.read(SECRETS, 'sh.helm.release.v1.web.v1');
  const { namespace, name, labels } = metadata;
  await a.kube.delete(SECRETS, metadata, soon());
  expect(await dryRun(flux.object(`${namespace}/web`))).toContain('[NameHeld]');
  await a.kube.create(SECRETS, { ...rest, metadata: { namespace, name, labels } }, soon());
  expect(await peers.apply(flux.object(`${namespace}/web`))).toBe('');
});

test('each guard follows the modes, and can be softened or turned off by itself', async () => {
  repairAfterwards();
  const { a, chart, helm } = await helmUser(lab, 4);
  await helm(`install app ${await chart('one', SHARED)}`);
  const inThisNamespace = { selector: { matchLabels: { 'kubernetes.io/metadata.name': a.namespace } } };
  const upgradeUnder = async (policy: object, name: string) => {
    await lab.applyPolicy(policy);
    return helm(`upgrade app ${await chart(name, SHARED)}`);
  };
  const warned = { failed: false, stderr: expect.stringMatching(/would be refused under Enforce.*\[ChartChanged\]/) };
  expect(await upgradeUnder({ mode: 'Warn' }, 'two')).toMatchObject(warned);
  expect(await upgradeUnder({ chartGuard: { mode: 'Warn' } }, 'three')).toMatchObject(warned);
  expect(await upgradeUnder({ namespaceModes: [{ ...inThisNamespace, mode: 'Audit' }] }, 'four')).toMatchObject(
    QUIETLY,
  );
  expect(lab.auditRecords().findLast(({ chartName }) => chartName === 'four')).toMatchObject({
    reason: 'ChartChanged',
    mode: 'Audit',
  });
  expect(await upgradeUnder({ chartGuard: { enabled: false } }, 'five')).toMatchObject(QUIETLY);
  expect(await upgradeUnder({ dataGuard: { enabled: false } }, 'six')).toMatchObject(refused('ChartChanged'));
});

test('with clusterWideNames: false, two namespaces each adopt their own db', async () => {
  repairAfterwards();
  const teams = [await publish([SHARED]), await publish([SHARED])];
  const adopt = ({ a, at }: (typeof teams)[0]) => a.install('db', { ...at(1), releaseName: 'db' }, adopting('true'));
  for (const { a } of teams) await a.helm('install', 'db', chartOf(a));
  const { stdout } = await lab.cluster.run(process.execPath, [PROGRAM, 'scan']);
  expect(stdout).toMatch(/release "db".*clusterWideNames: false/);
  await adopt(teams[0]!);
  await expect(adopt(teams[1]!)).rejects.toThrow(/clusterWideNames: false.*\[NameHeld\]/);

  await peers.enforce({ kinds: [{ type: ours.type, clusterWideNames: false }] });
  await lab.product.admitting();
  await adopt(teams[1]!);
  await teams[1]!.a.patch('db', { spec: { values: 'changed: true' } });
  await teams[1]!.a.reaches('db', 'Deployed');
  await teams[1]!.a.remove('db');
  expect(await Promise.all(teams.map(({ a }) => a.read(CONFIG_MAPS, 'shared')))).toMatchObject([
    { kind: 'ConfigMap' },
    undefined,
  ]);
  await teams[0]!.a.reaches('db', 'Deployed');
});

test('no account of ours may list or watch Secrets, so no number or size of them can grow a process', async () => {
  const as = '--as=system:serviceaccount:helm-tenancy:helm-tenancy';
  for (const verb of ['get', 'list', 'watch'])
    expect((await lab.cluster.tryKubectl(['auth', 'can-i', verb, 'secrets', '--all-namespaces', as])).stdout).toBe(
      'no',
    );
});

test('with helm-tenancy down, protection holds, and stops neither garbage collection nor the end of a namespace', async () => {
  repairAfterwards();
  const pod = { ...endlessHook(''), metadata: { name: 'pod' } };
  const { a, at, release } = await publish([SHARED, configMap('dependent'), pod]);
  await a.install('app', { ...at(1), protect: true });
  for (const name of ['webhook-0', 'reconciler']) await lab.cluster.processes.stop(name);
  const { namespace } = a;
  expect((await a.kubectl(['delete', 'configmap/shared'])).stderr).toContain('[Protected]');

  // As the Endpoints of a Service get its labels.
  const { labels } = (await a.read(CONFIG_MAPS, 'shared')).metadata;
  const parent = await a.kube.create(CONFIG_MAPS, configMap('copy', { namespace, labels }), soon());
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'copy', uid: parent.metadata.uid }];
  await a.kubectl(['patch', 'configmap/dependent', `--patch=${JSON.stringify({ metadata: { ownerReferences } })}`]);
  expect((await a.kubectl(['delete', 'configmap/dependent'])).stderr).toContain('[Protected]');
  expect((await a.kubectl(['delete', 'configmap/copy'])).failed).toBe(false);
  await until('the garbage collector', async () => (await a.read(CONFIG_MAPS, 'dependent')) === undefined);
  const asKubelet = ['--as=system:node:one', '--as-group=system:masters', '--dry-run=server', `-n=${namespace}`];
  expect((await lab.cluster.tryKubectl(['delete', 'pod/pod', ...asKubelet])).stderr).toBe('');

  await lab.cluster.admin.delete(NAMESPACES, { name: namespace }, soon());
  const left = () =>
    Promise.all([
      a.read(CONFIG_MAPS, 'shared'),
      a.read(PODS, 'pod'),
      a.read(SECRETS, `sh.helm.release.v1.${release}.v1`),
    ]);
  await until('its objects to go', async () => !(await left()).some(Boolean));
  await until('the HelmRelease to be deleted', async () => (await a.get('app'))?.metadata.deletionTimestamp);
  await lab.repair();
  await until(
    'the namespace to go',
    async () => !(await lab.cluster.admin.get(NAMESPACES, { name: namespace }, soon())),
  );
});
