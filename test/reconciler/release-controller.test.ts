import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { NAMESPACES } from '../../src/api/built-in.ts';
import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import type { Job, JobResult } from '../../src/reconciler/protocol.ts';
import { type ControllerOptions, ReleaseController } from '../../src/reconciler/release-controller.ts';
import type { Ticket } from '../../src/reconciler/scheduler.ts';
import { MemoryApi } from '../kube/memory-api.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const pass = (milliseconds = 10) => vi.advanceTimersByTimeAsync(milliseconds);

/** The real controller, with a pool that starts every job at once, and leaves it to the test to end it. */
async function controlling(policy: object = {}, engine = 'helm') {
  const [api, stop] = [new MemoryApi(), new AbortController()];
  const jobs: { ticket: Ticket; job: Job; end: (result: JobResult) => void }[] = [];
  const use = (ticket: Ticket, _signal: AbortSignal, work: (worker: object, turn: object) => Promise<unknown>) =>
    work({ run: (job: Job) => new Promise((end) => jobs.push({ ticket, job, end })) }, { displaced: stop.signal });
  const nothing = () => undefined;
  const controller = new ReleaseController({
    ...{ kube: api.kube, log: { warn: nothing, debug: nothing }, engine, stopping: stop.signal },
    ...{ pool: { use }, subscriptions: { drop: nothing }, policy: { current: compilePolicy(policy), seen: {} } },
    replica: { term: stop, holds: () => true, within: (_: string, work: () => unknown) => work() },
    ...{ keepClaims: async () => [], isContested: () => false, onChange: nothing },
  } as unknown as ControllerOptions);
  onTestFinished(() => stop.abort());
  await controller.watch(stop.signal);
  return {
    api,
    jobs,
    async put(namespace: string, metadata: object = {}, spec: object = {}) {
      const all = { namespace, name: 'app', uid: namespace, generation: 1, ...metadata };
      api.put(HELM_RELEASES, { metadata: all, spec: { chartName: 'c', ...spec } });
      await pass();
    },
    async end(result: JobResult = {}, afterMs?: number) {
      jobs.at(-1)!.end(result);
      await pass(afterMs);
    },
  };
}

test.each([
  ['org', ['tenant/c', 'tenant/c', 'c']],
  [undefined, ['a', 'b', 'c']],
])('with the tenantLabel %s, the tenants of three namespaces are %j', async (tenantLabel, tenants) => {
  const it = await controlling({ tenantLabel });
  for (const name of 'abc') it.api.put(NAMESPACES, { metadata: { name, labels: name === 'c' ? {} : { org: 'c' } } });
  await pass();
  for (const name of 'abc') await it.put(name);
  expect(it.jobs.map(({ ticket }) => ticket.tenant)).toEqual(tenants);
});

test('edits during a pass become one more pass, after it', async () => {
  const it = await controlling();
  for (const generation of [1, 2, 3]) await it.put('a', { generation });
  expect(it.jobs).toHaveLength(1);
  await it.end();
  await it.end({}, 60_000);
  expect(it.jobs.map(({ ticket }) => ticket.queue)).toEqual(['releases', 'releases']);
});

test('under Helm, a release does not wait for its namesake in another namespace', async () => {
  const it = await controlling();
  for (const namespace of 'ab') await it.put(namespace, {}, { releaseName: 'same' });
  await it.put('a', { name: 'second', uid: 'second' }, { releaseName: 'same' });
  expect(it.jobs.map(({ job }) => job.object.uid)).toEqual(['a', 'b']);
});

test('under Tiller, two objects of one release name never have a pass at once', async () => {
  const it = await controlling({}, 'tiller');
  for (const namespace of 'ab') await it.put(namespace, {}, { releaseName: 'same' });
  expect(it.jobs).toHaveLength(1);
  await it.end();
  expect(it.jobs.map(({ job }) => job.object.namespace)).toEqual(['a', 'b']);
});

test('a pass that outgrows a small worker gets a large one, and if it outgrows that, a small one reports it', async () => {
  const it = await controlling();
  await it.put('a');
  await it.end({ outgrown: 'memory' });
  await it.end({ outgrown: 'time' });
  expect(it.jobs.map(({ ticket, job }) => [ticket.isLarge, job.exceeded])).toEqual([
    [false, undefined],
    [true, undefined],
    [false, 'time'],
  ]);
});

test("a large release's delete starts in a small worker, in the queue for deletes", async () => {
  const it = await controlling();
  await it.put('a');
  await it.end({ outgrown: 'memory' });
  await it.end({ nextLookMs: 60_000 });
  await it.put('a', { deletionTimestamp: '2026-01-01T00:00:00Z' });
  expect(it.jobs[2]?.ticket).toMatchObject({ queue: 'deletes', isLarge: false });
});

test('the monitor follows a pass as a routine look, and after that nothing is due', async () => {
  const it = await controlling();
  await it.put('a');
  await it.end({ alsoDue: 'monitor' });
  await it.end({}, 86_400_000);
  expect(it.jobs.map(({ job, ticket }) => `${job.task} ${ticket.queue}`)).toEqual([
    'reconcile releases',
    'monitor reviews',
  ]);
});
