import { writeFileSync } from 'node:fs';
import { execa } from 'execa';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { CONFIG_MAPS, VOLUME_CLAIMS } from '../../src/api/built-in.ts';
import { RELEASE_SUMMARIES } from '../../src/api/release-summary.ts';
import { command } from '../lab/command.ts';
import { argo, flux } from '../lab/governed.ts';
import { Governing } from '../lab/governing.ts';
import { condition, soon, type Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { clusterTool } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';
import { configMap, statefulSet, templates, volumeClaim } from './objects.ts';

const POLICY = { mode: 'Warn', tenantLabel: 'tenant' };
const lab = useLab({ policy: POLICY });
const governing = new Governing(lab);
const run = (as: Tenant | undefined, ...args: string[]) => command(lab, args, { as });
const cells = ({ stdout }: { stdout: string }) => stdout.split('\n').map((line) => line.replace(/ {2,}/g, '|'));
let [a, b, c] = [] as unknown as [Tenant, Tenant, Tenant];

const HEADINGS = 'NAMESPACE|NAME|CHART|VERSION|TOOL|OWNER|STATE|DATA';
const IN_A = [
  'a|a-db|db|1.0.0|helm-tenancy|HelmRelease/a/db|Deployed|yes',
  'a|cache|hello|1.0.0|flux|HelmRelease/a/cache (+1)|UpgradeFailed|no',
  'a|operated|operated|2.1.0|helm|-|Deployed|yes',
  'a|plain|hello|1.0.0|helm|-|Deployed|no',
];

beforeAll(async () => {
  await governing.install(flux, argo);
  await governing.enforce(POLICY, { [flux.type]: 'Governed', [argo.type]: 'Governed' });
  [a, b, c] = [await lab.tenant('a'), await lab.tenant('b'), await lab.tenant('c')];
  await lab.cluster.kubectl(['label', 'namespace', 'a', 'b', 'tenant=shop']);
  await lab.charts.publish('db', templates(statefulSet('db')), '1.0.0');
  await a.kube.create(VOLUME_CLAIMS, volumeClaim('data-db-0', { namespace: 'a' }), soon());
  await lab.charts.publish('operated', templates(configMap('cluster')), '2.1.0');
  await a.install('db', { chartName: 'db' });
  await c.create('app', { suspend: true, version: '1.x' });

  const failed = { type: 'Ready', status: 'False', reason: 'UpgradeFailed', message: 'Helm upgrade failed: timed out' };
  await a.kube.create(flux, { ...flux.object('a/cache'), status: { conditions: [failed] } }, soon());
  for (const name of ['cache', 'plain']) await a.helm('install', name, `${lab.charts.url}/hello-1.0.0.tgz`);
  await governing.apply(flux.object('a/rival', { releaseName: 'cache' }));
  const source = { chart: 'web', targetRevision: '3.0.0' };
  const application = argo.object('c/site', { source, destination: { name: 'in-cluster', namespace: 'b' } });
  await c.kube.create(argo, { ...application, status: { health: { status: 'Degraded' } } }, soon());

  // As an operator's database does, this release's object owns a claim through another object.
  await a.helm('install', 'operated', `${lab.charts.url}/operated-2.1.0.tgz`);
  const ownedBy = ({ metadata: { name, uid } }: any) => ({
    namespace: 'a',
    ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name, uid }],
  });
  const member = await a.kube.create(
    CONFIG_MAPS,
    configMap('member', ownedBy(await a.read(CONFIG_MAPS, 'cluster'))),
    soon(),
  );
  await a.kube.create(VOLUME_CLAIMS, volumeClaim('member', ownedBy(member)), soon());
  // As for a release from before we were installed.
  await lab.cluster.admin.delete(RELEASE_SUMMARIES, { namespace: 'a', name: 'operated' }, soon());
  await c.reaches('app', 'Suspended');
});

test('list has a row for each release of every tool, by namespace and by tenant', async () => {
  const site = 'b|site|web|3.0.0|argo-cd|Application/c/site|Degraded|-';
  const app = 'c|c-app|hello|1.x|helm-tenancy|HelmRelease/c/app|Suspended|-';
  expect(cells(await run(undefined, 'list', '-A'))).toEqual([HEADINGS, ...IN_A, site, app]);
  expect(cells(await run(undefined, 'list', '--tenant', 'shop'))).toEqual([HEADINGS, ...IN_A, site]);
  expect(cells(await run(undefined, 'list', '--tenant', 'c'))).toEqual([HEADINGS, site, app]);
  expect(cells(await run(undefined, 'list', '-n', 'b'))).toEqual([HEADINGS, site]);
  expect((await run(undefined, 'list', '--tenant', 'nobody')).stderr).toContain('no namespace belongs to');
});

test('a tenant with only edit lists its own namespace, and is told so when it asks for more', async () => {
  const own = await run(a, 'list');
  expect([cells(own), own.stderr]).toEqual([[HEADINGS, ...IN_A], '']);
  expect(JSON.parse((await run(a, 'list', '-o', 'json')).stdout).releases[1]).toMatchObject({
    owner: flux.holder('a/cache'),
    rivals: [flux.holder('a/rival')],
    holdsData: false,
  });
  expect((await run(b, 'list')).stdout).toBe('No releases.');
  expect(await run(a, 'list', '-A')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('Pass -n') });
});

test('who names a release that was made by hand', async () => {
  for (const as of [undefined, a]) {
    expect((await run(as, 'who', 'plain')).stdout).toMatch(
      /^"plain" in namespace a\n.*no object owns\n.*deployed, at revision 1/,
    );
    expect(JSON.parse((await run(as, 'who', 'cache', '-o', 'json')).stdout).byHand).toEqual([]);
  }
  expect((await run(b, 'who', 'plain')).stdout).not.toContain('namespace a');
});

test("why speaks of another controller's object", async () => {
  expect((await run(a, 'why', 'cache')).stdout).toMatch(
    /^HelmRelease a\/cache \(helm.toolkit.fluxcd.io\)\n\nReady is False \(UpgradeFailed\)\n.*timed out\n.*kubectl describe -n a helmrelease.helm.toolkit.fluxcd.io\/cache$/,
  );
  expect((await run(c, 'why', 'site')).stdout).toContain('Ready is False (Degraded)');
  await until('the Event', async () => (await a.events()).some(({ reason }) => reason === 'Conflict'));
  for (const as of [undefined, a])
    expect((await run(as, 'why', 'rival', '-n', 'a')).stdout).toMatch(
      /\(Conflict\)\n.*is held by HelmRelease a\/cache/,
    );
  expect((await run(a, 'why', 'plain')).stderr).toContain('helm-tenancy list -n a');
});

test('scan -n keeps to one namespace, and gives a tenant findings in place of errors', async () => {
  const scan = async (as: Tenant | undefined, namespace: string) => {
    const { findings, problems } = JSON.parse((await run(as, 'scan', '-n', namespace, '-o', 'json')).stdout);
    return [...problems, ...findings.map((it: any) => `${it.reason} ${it.releaseName}`).sort()];
  };
  const found = ['LetThrough cache', 'NameHeld cache', 'ReleaseOwned cache', 'Unowned operated', 'Unowned plain'];
  for (const as of [undefined, a]) expect(await scan(as, 'a')).toEqual(found);
  for (const as of [undefined, b]) expect(await scan(as, 'b')).toEqual([]);
  expect(await run(a, 'scan')).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(/^[^\n]*Pass -n[^\n]*$/) });
});

test('suspend returns once the reconciler has let go, and resume once it has caught up', async () => {
  const own = await lab.tenant();
  onTestFinished(() => own.remove('app'));
  await own.install('app');
  expect((await run(own, 'suspend', 'app')).stdout).toContain(`${own.namespace}/app is suspended`);
  expect(condition(await own.get('app'))?.reason).toBe('Suspended');
  await own.patch('app', { spec: { values: 'greeting: again' } });
  expect(await run(own, 'resume', 'app')).toMatchObject({ exitCode: 0 });
  expect(await own.get('app')).toMatchObject({ status: { revision: 2 } });
});

test('the commands work through kubectl proxy', async () => {
  const port = await lab.cluster.port('kubectl-proxy');
  const flags = [`--kubeconfig=${lab.cluster.kubeconfig}`, '--address=127.0.0.1', `--port=${port}`];
  const proxy = execa(clusterTool('kubectl'), ['proxy', ...flags], { reject: false });
  onTestFinished(() => void proxy.kill());
  const server = `http://127.0.0.1:${port}`;
  await until('the proxy', async () => (await fetch(`${server}/version`)).ok);
  const config = {
    clusters: [{ name: 'p', cluster: { server } }],
    contexts: [{ name: 'p', context: { cluster: 'p' } }],
  };
  writeFileSync(lab.cluster.path('proxied'), JSON.stringify({ ...config, 'current-context': 'p' }));
  const through = ['--kubeconfig', lab.cluster.path('proxied'), '-n', 'a'];
  expect(cells(await run(undefined, 'list', ...through))).toEqual([HEADINGS, ...IN_A]);
  const input = a.manifest('new');
  expect((await command(lab, ['diff', '-f', '-', ...through], { input })).stdout).toContain('would be installed');
});
