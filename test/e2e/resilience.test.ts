import { existsSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { LEASES, PODS } from '../../src/api/built-in.ts';
import { soon } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { chartVersions, uidOf } from './arrange.ts';
import { configMap, endlessHook } from './objects.ts';

const lab = useLab({ proxied: true });
const lease = { namespace: 'helm-tenancy', name: 'helm-tenancy-reconciler' };

test('the same processes carry on after the API server restarts', async () => {
  const { cluster, product } = lab;
  const a = await lab.tenant();
  const pids = () => ['webhook-0', 'reconciler'].map((name) => cluster.processes.pid(name));
  const before = pids();
  await cluster.processes.stop('apiserver');
  await cluster.start();
  await product.admitting();
  await a.install('after-restart');
  expect(pids()).toEqual(before);
});

test('a watch on a connection that has gone silent is replaced', async () => {
  const a = await lab.tenant();
  await a.install('app');
  const pid = lab.cluster.processes.pid('reconciler');
  lab.proxy.silence();
  await a.patch('app', { spec: { values: 'greeting: noticed' } });
  expect((await a.reaches('app', 'Deployed')).status?.revision).toBe(2);
  expect(lab.cluster.processes.pid('reconciler')).toBe(pid);
  lab.proxy.cut();
  await lab.product.admitting();
});

test('a hook that is running while etcd pauses for 30 s runs once, and the upgrade carries on', async () => {
  const { a, at } = await chartVersions(lab)([configMap('one')], [configMap('two'), endlessHook('pre-upgrade')]);
  await a.install('app', at(1));
  await a.patch('app', { spec: at(2) });
  const uid = await until('the hook', () => uidOf(a, PODS, 'endless'));
  await a.setStatus('pod/endless', { phase: 'Running' });
  const etcd = lab.cluster.processes.pid('etcd')!;
  process.kill(etcd, 'SIGSTOP');
  await setTimeout(30_000).finally(() => process.kill(etcd, 'SIGCONT'));
  await lab.product.admitting();
  await a.setStatus('pod/endless', { phase: 'Succeeded' });
  expect((await a.reaches('app', 'Deployed')).status?.revision).toBe(2);
  expect(await uidOf(a, PODS, 'endless')).toBe(uid);
});

test('a wiped caBundle is put back', async () => {
  const path = 'validatingwebhookconfiguration/helm-tenancy';
  const bundle = () => lab.cluster.kubectl(['get', path, '-o=jsonpath={.webhooks[0].clientConfig.caBundle}']);
  const before = await bundle();
  await lab.cluster.kubectl([
    'patch',
    path,
    '--type=json',
    '-p=[{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}]',
  ]);
  expect(await until('the caBundle', async () => (await bundle()) || undefined)).toBe(before);
  await lab.product.admitting();
});

test('a reconciler that cannot be fenced waits, and a deposed one ends its workers and exits', async () => {
  onTestFinished(() => lab.repair());
  const { cluster, product } = lab;
  const a = await lab.tenant();
  await product.startReconciler('second', ['--engine=none']);

  await lab.charts.publish('endless', {
    'templates/a.yaml': '{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}',
  });
  await a.create('slow', { chartName: 'endless' });
  await until('the rendering in a large worker', () => lab.helmRuns(a).length > 1);
  const helm = Number.parseInt(lab.helmRuns(a).at(-1)!, 10);
  expect(product.logLines('second').map((line) => line['msg'])).toEqual(['waiting for the Lease', 'ready']);
  await cluster.processes.stop('second');

  await cluster.admin.patch(LEASES, lease, [{ op: 'replace', path: '/spec/holderIdentity', value: 'usurper' }], soon());
  await until('the reconciler to exit', () => cluster.processes.pid('reconciler') === undefined, 20_000);
  expect(cluster.processes.log('reconciler')).toContain('lost the Lease helm-tenancy-reconciler to usurper');
  await until('its Helm to end', () => !existsSync(`/proc/${helm}/cwd`), 2000);
});

test('a pass that outlasts --grace-period is cut off, and costs its release no attempt', async () => {
  onTestFinished(() => lab.repair());
  const { processes } = lab.cluster;
  await processes.stop('reconciler', 'SIGTERM');
  await lab.product.startReconciler('reconciler', ['--grace-period=1']);
  const [a, held] = [await lab.tenant(), await lab.heldRepository()];
  await a.create('app', { repoUrl: held.url });
  await held.requested;
  await processes.stop('reconciler', 'SIGTERM');
  expect((await a.get('app'))?.status?.failures).toBeUndefined();
  held.release();
  await lab.product.startReconciler();
  expect((await a.reaches('app', 'Deployed')).status?.revision).toBe(1);
});
