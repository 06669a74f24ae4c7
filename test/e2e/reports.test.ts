import { setTimeout } from 'node:timers/promises';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { REFUSAL_LOGS } from '../../src/api/refusal-log.ts';
import { command } from '../lab/command.ts';
import { ForeignKind } from '../lab/governed.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { configMap, templates, volumeClaim } from './objects.ts';

const openReports = new ForeignKind('openreports.io/v1alpha1/Report');
const wgPolicy = new ForeignKind('wgpolicyk8s.io/v1alpha2/PolicyReport');
const lab = useLab({
  policy: { mode: 'Audit' },
  auditRules: [{ level: 'Metadata', resources: [{ group: openReports.group }, { group: 'helm-tenancy.dev' }] }],
});

/** REPORT_CRDS may name a folder with the upstream CRDs, whose schemas then judge our reports too. */
async function serve(kind: ForeignKind, file: string): Promise<void> {
  const folder = process.env['REPORT_CRDS'];
  await lab.cluster.kubectl(['apply', `--filename=${folder ? `${folder}/${file}` : '-'}`], kind.crd());
}

/** Read as the tenant. Waits until its results, as "result rule kind/name", are these. */
function reportWith(tenant: Tenant, expected: string[], kind = openReports): Promise<any> {
  return until(`the report of ${tenant.namespace}`, async () => {
    const report = await tenant.kube.get<any>(kind, { namespace: tenant.namespace, name: 'helm-tenancy' }, soon());
    const lines = report?.results.map(
      ({ result, rule, resources: [it] }: any) => `${result} ${rule} ${it.kind}/${it.name}`,
    );
    expect(lines).toEqual(expected);
    return report;
  });
}

beforeAll(async () => {
  const first = await lab.tenant();
  await first.create('app', { suspend: true });
  await serve(wgPolicy, 'wgpolicy-policyreports.yaml');
  await reportWith(first, ['pass Release HelmRelease/app'], wgPolicy);
  // Once the newer API is served, the reports move there.
  await serve(openReports, 'openreports-reports.yaml');
  await reportWith(first, ['pass Release HelmRelease/app']);
  await until('the older report to go', async () => !(await first.read(wgPolicy, 'helm-tenancy')));
});

test('a conflict and the write that made it are reported, as revealHolders allows, until they are gone', async () => {
  onTestFinished(() => lab.repair());
  const [a, b] = [await lab.tenant(), await lab.tenant()];
  const spec = { releaseName: 'twice', suspend: true, values: 'password: hunter2' };
  await a.create('app', spec);
  await b.kubectl(['create', '-f', '-', '--dry-run=server'], b.manifest('tried', { ...spec, releaseName: 'Tried' }));
  await b.create('app', spec);
  const both = ['fail Conflict HelmRelease/app', 'warn NameHeld HelmRelease/app'];
  const report = await reportWith(b, both);
  expect(report).toMatchObject({
    source: 'helm-tenancy',
    summary: { fail: 1, warn: 1, pass: 0 },
    results: [
      { message: `release name "twice" is held by HelmRelease ${a.namespace}/app.` },
      { properties: { mode: 'Audit', user: b.namespace, releaseName: 'twice' } },
    ],
  });
  expect(Math.abs(report.results[1].timestamp.seconds - Date.now() / 1000)).toBeLessThan(60);
  expect(JSON.stringify(report)).not.toContain('hunter2');
  expect((await command(lab, ['scan', '-n', b.namespace], { as: b })).stdout).toMatch(
    new RegExp(`Audit let "${b.namespace}" create HelmRelease "app", .* with NameHeld. \\[LetThrough\\]`),
  );

  await lab.applyPolicy({ mode: 'Audit', revealHolders: false });
  await until(
    'the holder to be hidden',
    async () => !JSON.stringify(await reportWith(b, both)).includes(`${a.namespace}/`),
  );
  expect(JSON.stringify(await b.read(REFUSAL_LOGS, 'helm-tenancy'))).not.toContain(`${a.namespace}/`);
  expect((await b.kubectl(['delete', 'refusallog', 'helm-tenancy'])).stderr).toContain('forbidden');

  await b.remove('app');
  await reportWith(b, ['warn NameHeld HelmRelease/app']);
  await lab.cluster.kubectl(['delete', 'refusallogs', '--all', '-n', b.namespace]);
  await until('the report to go', async () => !(await b.read(openReports, 'helm-tenancy')));
});

test("Helm's own commands are reported: a shared object, and each release's last write that was let through", async () => {
  const a = await lab.tenant();
  for (const name of ['one', 'two']) await lab.charts.publish(name, templates(configMap('shared')), '1.0.0');
  const chart = (name: string) => `${lab.charts.url}/${name}-1.0.0.tgz`;
  await a.helm('install', 'first', chart('one'));
  await a.helm('install', 'second', chart('one'), '--take-ownership');
  await a.helm('install', 'other', chart('hello'));
  const shared = ['fail ObjectShared Release/first', 'fail ObjectShared Release/second'];
  const report = await reportWith(a, [...shared, 'warn ObjectHeld Release/second', 'pass Release Release/other']);
  expect(report.results[0].message).toContain(
    `ConfigMap ${a.namespace}/shared is also listed by release "${a.namespace}/second"`,
  );

  await a.helm('upgrade', 'second', chart('two'));
  await a.helm('uninstall', 'second');
  await reportWith(a, ['warn ChartChanged Release/second', 'pass Release Release/first', 'pass Release Release/other']);
});

test('a release that is held to keep its data is reported until it may go on', async () => {
  const a = await lab.tenant();
  await lab.charts.publish(a.namespace, templates(volumeClaim('data')), '1.0.0');
  await lab.charts.publish(a.namespace, templates(configMap('only')), '2.0.0');
  await a.install('db', { chartName: a.namespace, version: '1.0.0' });
  await a.patch('db', { spec: { version: '2.0.0' } });
  expect((await reportWith(a, ['fail DataAtRisk HelmRelease/db'])).results[0].policy).toBe('keep-data');
  await a.kubectl(['annotate', 'pvc/data', 'helm.sh/resource-policy=keep']);
  await reportWith(a, ['pass Release HelmRelease/db']);
});

test('nothing is asked or written at rest or after a restart, and a deleted report comes back', async () => {
  const a = await lab.tenant();
  await a.create('app', { suspend: true });
  await reportWith(a, ['pass Release HelmRelease/app']);
  const calls = () =>
    lab.apiAudit().filter(({ user, verb }) => user.username.includes('helm-tenancy') && verb !== 'watch');
  const writes = () => calls().filter(({ verb, objectRef }) => objectRef.resource === 'reports' && verb !== 'list');
  const written = writes().length;
  await lab.cluster.processes.stop('reconciler', 'SIGTERM');
  await lab.repair();
  await lab.cluster.admin.delete(openReports, { namespace: a.namespace, name: 'helm-tenancy' }, soon());
  await reportWith(a, ['pass Release HelmRelease/app']);
  await setTimeout(500);
  const before = calls().length;
  await setTimeout(5000);
  expect([writes().length - written, calls().length - before]).toEqual([1, 0]);
});
