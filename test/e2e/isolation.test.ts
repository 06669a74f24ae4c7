import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { CONFIG_MAPS, NAMESPACES } from '../../src/api/built-in.ts';
import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import { RELEASE_CLAIMS, type ReleaseClaim } from '../../src/api/release-claim.ts';
import { SILENCE_TIMEOUT_MS } from '../../src/charts/limits.ts';
import { pathOf } from '../../src/kube/client.ts';
import { NOISE, readyForNoise } from '../lab/noisy.ts';
import { ownMemoryMiB, watchPeakMemory } from '../lab/process-tree.ts';
import { condition, soon, type Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { configMap, endlessHook, hook, templates } from './objects.ts';

// How long a neighbour takes is for `make bench`. Here it must finish while the noise is still going on.
const lab = useLab({ reconcilerArgs: ['--run-timeout=20', '--max-watches=40'] });
beforeAll(() => readyForNoise(lab));

const metric = (name: string): Promise<number> => lab.product.metric('reconciler', name);

const mainMiB = (): number => ownMemoryMiB(lab.cluster.processes.pid('reconciler'));

/** Ends a tenant's releases as the namespace controller would, without the five seconds that it waits first. */
async function silence({ namespace }: Tenant): Promise<void> {
  const { admin } = lab.cluster;
  await admin.delete(NAMESPACES, { name: namespace }, soon());
  await admin.call({ method: 'DELETE', path: pathOf(HELM_RELEASES, { namespace }), signal: soon() });
  await until('its releases to go', async () => (await admin.list(HELM_RELEASES, { namespace }, soon())).length === 0);
}

/** Makes the noise, and has a neighbour install and delete a release with a hook beside it. */
async function beside(name: keyof typeof NOISE): Promise<[Tenant, ...Tenant[]]> {
  await lab.charts.publish('neighbour', templates(configMap('one'), configMap('first', hook('pre-install'))));
  const peak = watchPeakMemory(lab.cluster.processes.pid('reconciler'));
  const [quiet, noisy] = [await lab.tenant(), await NOISE[name](lab)];
  onTestFinished(async () => {
    expect(peak()).toBeLessThan(1536);
    expect(lab.cluster.processes.log('reconciler')).not.toContain('Lease is not held');
    await Promise.all(noisy.map(silence));
  }, 300_000);
  await quiet.install('app', { chartName: 'neighbour' });
  await quiet.remove('app');
  return noisy as [Tenant, ...Tenant[]];
}

const reasons = async (tenant: Tenant): Promise<string[]> =>
  (
    await tenant.kubectl(['get', 'helmreleases', '-o=jsonpath={range .items[*]}{.status.conditions[0].reason},{end}'])
  ).stdout
    .split(',')
    .slice(0, -1);

const claimsOf = async ({ namespace }: Tenant) =>
  (await lab.cluster.admin.list<ReleaseClaim>(RELEASE_CLAIMS, {}, soon())).filter(({ spec }) =>
    spec.holder.includes(`/${namespace}/`),
  );

test.each(['workloads that never come up', 'hooks that never end'] as const)('%s hold up nobody else', async (name) => {
  for (const tenant of await beside(name)) {
    const waiting = await until('all to wait', async () => {
      const now = await reasons(tenant);
      return now.every(Boolean) && now;
    });
    expect(waiting).toEqual(Array(6).fill('Progressing'));
  }
});

test.each([
  'a record that lists a large object 2,500 times',
  'a record full of aliases',
  'an endless hook that only its record names',
  'endless hooks with 7 MiB of values',
  'a values source with 60,000 keys, listed 32 times',
  '25 records with 80,000 labels each',
  'a repository that drips',
] as const)('with %s, a neighbour goes ahead and the main process stays small', async (name) => {
  const before = mainMiB();
  await beside(name);
  expect(mainMiB() - before).toBeLessThan(50);
});

test('a release that names its own error Secret as values still backs off', async () => {
  const a = await lab.tenant();
  await lab.charts.publish('random', { 'templates/fail.yaml': '{{ fail (randAlpha 9) }}' });
  await a.kubectl(['create', 'secret', 'generic', 'values', '--from-literal=values.yaml=a: b']);
  const own = { kind: 'Secret', name: 'helm-tenancy.error.app', key: 'error', optional: true, targetPath: 'last' };
  await a.create('app', { chartName: 'random', valuesFrom: [{ kind: 'Secret', name: 'values' }, own] });
  const attempts = async () => (await a.get('app'))?.status?.failures?.sourceChanges;
  await until('it to change its own values', attempts);
  await setTimeout(8000);
  expect(await attempts()).toBeLessThan(6);
});

test("a neighbour does not wait behind others' backlog", async () => {
  const noisy = await beside('180 releases at once');
  const deployed = (await Promise.all(noisy.map(reasons))).flat().filter((reason) => reason === 'Deployed');
  expect(deployed.length).toBeLessThan(180);
  expect(await metric('queue_wait_seconds_count{queue="deletes"}')).toBeGreaterThan(0);
});

test.each([
  [
    'a template that allocates',
    'memory',
    /^rendering the chart needs more than the memory limit of 512 MiB.*--run-memory/,
  ],
  ['a template that loops', 'time', /^rendering the chart takes longer than the time limit of 20 s.*--run-timeout/],
] as const)('%s is stopped, told of the limit, and backs off', async (name, limit, message) => {
  const [culprit] = await beside(name);
  const index = await until(
    'one to fail',
    async () => (await reasons(culprit)).indexOf('LimitExceeded') + 1 || undefined,
  );
  const object = await culprit.get(`r${index - 1}`);
  expect(condition(object)?.message).toMatch(message);
  expect(
    Date.parse(object?.status?.failures?.retryAt ?? '') - Date.parse(condition(object)!.lastTransitionTime),
  ).toBeGreaterThan(25_000);
  expect(await metric(`limits_hit_total{limit="${limit}"}`)).toBeGreaterThan(0);
});

test('a delete does not wait for its own download or rendering', async () => {
  const [a, held] = [await lab.tenant(), await lab.heldRepository()];
  await a.create('stalled', { repoUrl: held.url });
  await held.requested;
  const asked = performance.now();
  await a.remove('stalled');
  expect(performance.now() - asked).toBeLessThan(SILENCE_TIMEOUT_MS / 2);

  const timeouts = await metric('limits_hit_total{limit="time"}');
  const [looping] = await NOISE['a template that loops'](lab);
  await until('a rendering in the large room', () => lab.helmRuns(looping).length > 3);
  await Promise.all(['r0', 'r1', 'r2'].map((name) => looping!.remove(name)));
  expect(await metric('limits_hit_total{limit="time"}')).toBe(timeouts);
});

test('archives that expand are unpacked within the budget', async () => {
  const [culprit] = await beside('archives that expand to 95 MB');
  const failed = await until('a verdict', async () => (await reasons(culprit)).find(Boolean));
  expect(['RenderFailed', 'LimitExceeded']).toContain(failed);
});

test.each([
  ['large values and a template that fails', 'fails/templates/fail.yaml'],
  ['an error full of spaces', 'spaces/templates/noise.yaml:1:3): a '],
] as const)('%s block nothing, and the tenant learns which template failed', async (name, expected) => {
  const [culprit] = await beside(name);
  const message = await culprit.fails('r0', 'RenderFailed');
  expect(message).toContain(expected);
  expect(await culprit.event('RenderFailed')).not.toContain('value-1');
});

test('names of 600 emoji get claims that settle, and the first sync after a restart ends', async () => {
  const [culprit] = await beside('names of 600 emoji');
  await lab.cluster.kubectl(['delete', 'configmap/helm-tenancy-sync', '--namespace=helm-tenancy']);
  await lab.cluster.processes.stop('reconciler', 'SIGTERM');
  await lab.product.start();
  const claims = await claimsOf(culprit);
  expect(claims.map(({ spec }) => [spec.reservedAt, spec.releaseName.includes('\ufffd')])).toEqual(
    Array(12).fill([undefined, false]),
  );
});

test('an Application with 3,000 sources gets 64 claims and an Event', async () => {
  const [culprit] = await beside('3,000 sources');
  const event = await until('the Event', async () =>
    (await culprit.events()).find(({ reason }) => reason === 'NotClaimed'),
  );
  expect(event.message).toContain('3000 releases, and only the first 64');
  expect(await claimsOf(culprit)).toHaveLength(64);
});

test('a record with a null hook shows in the status', async () => {
  const [culprit] = await beside('a record with a null hook');
  expect(await culprit.fails('r0', 'ApplyFailed')).toMatch(/record sh.helm.release\S+ is damaged/);
});

test('a fault of our own shows in the status and a metric, uses no attempt, and repeats as one Event', async () => {
  const a = await lab.tenant();
  const runs = lab.cluster.path('reconciler-work/runs');
  rmSync(runs, { recursive: true, force: true });
  mkdirSync(lab.cluster.path('reconciler-work'), { recursive: true });
  writeFileSync(runs, 'in the way');
  onTestFinished(() => rmSync(runs, { recursive: true, force: true }));
  await a.create('app', { version: '1.0.0' });
  expect((await a.reaches('app', 'InternalError')).status?.failures).toBeUndefined();
  expect(await metric('faults_total{reason="InternalError"}')).toBeGreaterThan(0);
  rmSync(runs);
  await a.reaches('app', 'Deployed');

  await a.create('absent', { chartName: 'absent' });
  const repeated = async () => (await a.events()).filter(({ reason }) => reason === 'ChartUnavailable');
  await until('a repeat', async () => (await repeated()).some(({ count }) => count > 1));
  expect(await repeated()).toHaveLength(1);
});

test('watches are capped, and a values source beyond the cap is still noticed', async () => {
  const tenants: Tenant[] = [];
  for (let index = 0; index < 42; index += 1) tenants.push(await lab.tenant());
  onTestFinished(() =>
    Promise.all(tenants.map((it) => it.kubectl(['delete', 'helmrelease/app', '--wait=false']))).then(() => undefined),
  );
  const spec = { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] };
  for (const tenant of tenants) await tenant.create('app', spec);
  const last = tenants.at(-1)!;
  await last.reaches('app', 'ValuesUnavailable');
  expect(await metric('watches')).toBe(40);
  await last.kube.create(
    CONFIG_MAPS,
    configMap('values', { namespace: last.namespace }, { 'values.yaml': 'a: b' }),
    soon(),
  );
  await last.reaches('app', 'Deployed');
});

test('a reconciler that stalls for 14 s loses no revision', async () => {
  const a = await lab.tenant();
  await lab.charts.publish('stalled', templates(endlessHook('pre-install')));
  await a.create('app', { chartName: 'stalled' });
  await until('the hook', async () => !(await a.kubectl(['get', 'pod/endless'])).failed);
  const pid = lab.cluster.processes.pid('reconciler')!;
  process.kill(pid, 'SIGSTOP');
  await setTimeout(14_000);
  process.kill(pid, 'SIGCONT');
  await setTimeout(1000);
  await a.setStatus('pod/endless', { phase: 'Succeeded' });
  await a.reaches('app', 'Deployed');
  expect((await a.events()).map(({ reason }) => reason)).toEqual(['Installed']);
});
