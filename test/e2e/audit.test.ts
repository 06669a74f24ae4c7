import { expect, onTestFinished, test } from 'vitest';
import { CHANGED_BY_ANNOTATION, FINALIZER } from '../../src/api/helm-release.ts';
import { RELEASE_CLAIMS } from '../../src/api/release-claim.ts';
import { claimOf, settled } from '../lab/claims.ts';
import { command } from '../lab/command.ts';
import { soon } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { chartVersions } from './arrange.ts';
import { helmUser } from './by-hand.ts';
import { configMap, failingHook, templates, volumeClaim } from './objects.ts';

const lab = useLab();

function recorded(fields: Record<string, unknown>): Promise<Record<string, any>> {
  const matches = (record: Record<string, any>) =>
    Object.entries(fields).every(([key, value]) => record[key] === value);
  return until(`a record with ${JSON.stringify(fields)}`, () => lab.auditRecords().find(matches));
}

test("a release's life is on record: what changed, who deleted it, and when its name was freed", async () => {
  const a = await lab.tenant();
  const [releaseName, object] = [`${a.namespace}-app`, `helm.bitnami.com/HelmRelease/${a.namespace}/app`];
  await a.install('app');
  await a.patch('app', { spec: { values: 'password: hunter2-secret', historyLimit: 5 } });
  await a.reaches('app', 'Deployed');
  await a.remove('app');

  expect(await recorded({ object, phase: 'validate', operation: 'UPDATE', user: a.namespace })).toMatchObject({
    mode: 'Enforce',
    changed: ['spec.historyLimit', 'spec.values'],
  });
  expect(await recorded({ object, operation: 'DELETE' })).toMatchObject({
    user: a.namespace,
    releaseName,
    verdict: 'allowed',
    reason: 'Deleted',
  });
  expect(await recorded({ audit: 'claim', releaseName })).toMatchObject({ action: 'freed', holder: object });
  expect(JSON.stringify(lab.auditRecords())).not.toContain('hunter2');
});

test('each action on a release is on record with the version and digest of its chart', async () => {
  const a = await lab.tenant();
  const chartName = a.namespace;
  await lab.charts.publish(chartName, templates(configMap('a')), '1.0.0');
  await lab.charts.publish(chartName, templates(failingHook('a')), '2.0.0');
  const [bad, good] = (lab.charts.entries[chartName] ?? []).map((it) => ({
    chartVersion: it.version,
    chartDigest: `sha256:${it.digest}`,
  }));
  expect((await a.install('app', { chartName, version: '1.0.0' })).status).toMatchObject({ ...good });
  await a.patch('app', { spec: { version: '2.0.0' } });
  await a.reaches('app', 'UpgradeFailed');
  await a.remove('app');

  const releaseName = `${a.namespace}-app`;
  for (const [action, chart] of Object.entries({ install: good, upgrade: bad, rollback: good, uninstall: good }))
    expect(await recorded({ releaseName, action })).toMatchObject({ ...chart });
});

test('under Warn, the record has the mode and the name is contested', async () => {
  onTestFinished(() => lab.repair());
  const [a, b] = [await lab.tenant(), await lab.tenant()];
  await a.install('app', { releaseName: 'wanted' });
  await lab.applyPolicy({ mode: 'Warn' });
  await b.create('app', { releaseName: 'wanted' });
  const rival = `helm.bitnami.com/HelmRelease/${b.namespace}/app`;
  expect(await recorded({ object: rival, reason: 'NameHeld' })).toMatchObject({ verdict: 'allowed', mode: 'Warn' });
  expect(await recorded({ action: 'contested', releaseName: 'wanted' })).toMatchObject({ rivals: [rival] });
});

test('a change that is stopped for the sake of data is on record once, with whose edit it was', async () => {
  const { a, at, release } = await chartVersions(lab)([volumeClaim('old')], [volumeClaim('new')]);
  await a.install('app', at(1));
  await a.patch('app', { spec: at(2) });
  await until('a retry', async () => ((await a.get('app'))?.status?.failures?.count ?? 0) > 1);
  const refusals = lab.auditRecords().filter((it) => it['releaseName'] === release && it['action'] === 'refuse');
  expect(refusals).toMatchObject([
    { reason: 'DataAtRisk', changedBy: a.namespace, message: expect.stringContaining('/old') },
  ]);
});

test("all of the objections to someone's Helm are on record, and so is the consent to a delete", async () => {
  onTestFinished(() => lab.repair());
  const { a, chart, helm } = await helmUser(lab, 4);
  await lab.applyPolicy({ mode: 'Warn' });
  await lab.product.guarding();
  const consent = { annotations: { 'helm-tenancy.dev/allow-delete': 'true' } };
  await helm(`install twice ${await chart('ledger', volumeClaim('data'), volumeClaim('cache', consent))}`);
  await helm(`upgrade twice ${await chart('wiki', configMap('wiki'))}`);
  expect(await recorded({ releaseName: 'twice', action: 'upgrade' })).toMatchObject({
    reason: 'ChartChanged',
    otherReasons: ['DataAtRisk'],
  });
  const deleted = (name: string) => recorded({ object: `/PersistentVolumeClaim/${a.namespace}/${name}` });
  expect([(await deleted('data'))['allowDelete'], (await deleted('cache'))['allowDelete']]).toEqual([undefined, true]);
  await until('the scan', async () =>
    (await command(lab, ['scan', `-n=${a.namespace}`])).stdout.includes('with ChartChanged and DataAtRisk.'),
  );
});

test('a hand-over is on record', async () => {
  const a = await lab.tenant();
  const id = (name: string) => `helm.bitnami.com/HelmRelease/${a.namespace}/${name}`;
  await a.install('old', { releaseName: 'passed', deletionPolicy: 'Orphan' });
  const since = async () =>
    (await settled(lab.cluster, 'passed')).metadata.annotations?.['helm-tenancy.dev/held-since'] ?? '';
  const first = await since();
  await until('a later second', () => Date.now() > Date.parse(first) + 2500);
  await a.patch('old', { metadata: { annotations: { 'helm-tenancy.dev/hand-over-to': id('new') } } });
  await a.create('new', { releaseName: 'passed' });
  expect(await recorded({ audit: 'claim', releaseName: 'passed' })).toMatchObject({
    action: 'handed-over',
    holder: id('old'),
    successor: id('new'),
  });
  expect(Date.parse(await since())).toBeGreaterThan(Date.parse(first));
});

test('claims can be selected by holder, also those that were stored without labels', async () => {
  const a = await lab.tenant();
  await a.install('app');
  const { metadata } = await settled(lab.cluster, `${a.namespace}-app`);
  const selector = `helm-tenancy.dev/holder-namespace=${a.namespace},helm-tenancy.dev/holder-kind=HelmRelease`;
  const selected = () => lab.cluster.kubectl(['get', 'releaseclaims', '-l', selector, '-o=jsonpath={..releaseName}']);
  expect(await selected()).toBe(`${a.namespace}-app`);

  const stripped = ['labels', 'annotations'].map((field) => ({ op: 'remove' as const, path: `/metadata/${field}` }));
  await lab.cluster.admin.patch(RELEASE_CLAIMS, metadata, stripped, soon());
  expect(await until('the labels', selected)).toBe(`${a.namespace}-app`);
  expect((await claimOf(lab.cluster, `${a.namespace}-app`))?.metadata.annotations).toEqual({
    'helm-tenancy.dev/held-since': metadata.creationTimestamp,
  });
});

test('a delete needs no webhook', async () => {
  onTestFinished(() => lab.repair());
  const a = await lab.tenant();
  await a.install('app');
  await lab.cluster.processes.stop('webhook-0');
  await a.remove('app');
  expect(await a.history(`${a.namespace}-app`)).toEqual([]);
});

test('a tenant cannot put another name on its edit, and applying the same file again changes nothing', async () => {
  const [a, b] = [await lab.tenant(), await lab.tenant()];
  await a.admitUser(b);
  const changedBy = async () => (await a.get('app'))?.metadata.annotations?.[CHANGED_BY_ANNOTATION];
  const asB = (...args: string[]) =>
    lab.cluster.tryKubectl([`--as=${b.namespace}`, `-n=${a.namespace}`, ...args], file);
  const forge = () => asB('annotate', 'helmrelease/app', '--overwrite', `${CHANGED_BY_ANNOTATION}=admin`);
  const file = a.manifest('app', { suspend: true }, { finalizers: ['example.com/hold', FINALIZER] });
  await a.kubectl(['apply', '--server-side', '-f', '-'], file);
  await forge();
  for (const args of [['diff', '--server-side'], ['apply', '--server-side'], ['replace']])
    expect(await asB(...args, '-f', '-'), args[0]).toMatchObject({ failed: false });
  expect(await changedBy()).toBe(a.namespace);
  await asB('patch', 'helmrelease/app', '--type=merge', `--patch={"spec":{"version":"1.0.0"}}`);
  expect(await changedBy()).toBe(b.namespace);

  // Other writes to an object that is being deleted never reach the webhook.
  await a.kubectl(['delete', 'helmrelease/app', '--wait=false']);
  expect(await forge()).toMatchObject({ failed: false });
  expect(await changedBy()).toBe(b.namespace);
});
