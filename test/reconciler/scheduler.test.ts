import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { Scheduler, type Ticket, type Turn, type WorkerKind, workerKindsFor } from '../../src/reconciler/scheduler.ts';
import { DEFAULT_LIMITS, footprintMiB } from '../../src/sandbox/limits.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const PATIENCE_MS = 60_000;
const LARGE = { isLarge: true };
const pass = (milliseconds = 1) => vi.advanceTimersByTimeAsync(milliseconds);

/** A job's first letter is its tenant. It runs until the test ends it. */
function scheduling(kinds: WorkerKind[], concurrency = 12) {
  const scheduler = new Scheduler(kinds, { concurrency, patienceMs: PATIENCE_MS });
  const turns = new Map<string, Turn>();
  return {
    scheduler,
    turn: (job: string) => turns.get(job)!,
    started: () => [...turns.keys()].join(' '),
    displaced: () => [...turns].flatMap(([job, turn]) => (turn.displaced.aborted ? [job] : [])).join(' '),
    async add(jobs: string, ticket: Partial<Ticket> = {}, signal = new AbortController().signal) {
      for (const job of jobs.split(' ')) {
        const taking = scheduler.take({ tenant: job.charAt(0), queue: 'releases', isLarge: false, ...ticket }, signal);
        void taking.then((turn) => turn && turns.set(job, turn));
      }
      await pass();
    },
    async end(...jobs: string[]) {
      for (const job of jobs) {
        turns.get(job)!.end();
        await pass();
      }
    },
  };
}

describe('the workers', () => {
  test.each([1384, 1792, 2500, 8192])('fit in %i MiB, with some of each kind', (memoryMiB) => {
    const limits = { ...DEFAULT_LIMITS, memoryMiB };
    const kinds = workerKindsFor(limits);
    const used = kinds.reduce((sum, kind) => sum + footprintMiB(kind === 'large' ? 'large' : 'small', limits), 0);
    expect(used).toBeLessThan(memoryMiB - 150);
    expect([...new Set(kinds)]).toEqual(['claims', 'quiet', 'busy', 'large']);
  });

  test('are refused too little memory, with the least that would do', () => {
    expect(() => workerKindsFor({ ...DEFAULT_LIMITS, memoryMiB: 1383 })).toThrow(
      '--run-memory=512 needs --memory=1384',
    );
  });
});

describe('a tenant with many jobs', () => {
  test('gets one worker and half of a queue', async () => {
    const it = scheduling(['quiet', 'busy', 'busy'], 6);
    await it.add('a1 a2 a3 a4 a5');
    expect(it.started()).toBe('a1 a2 a3');
    expect(it.scheduler.places.map(({ jobs }) => jobs.size)).toEqual([0, 3, 0]);
    expect(it.scheduler.depth).toBe(2);
  });

  test.each<[string, string, Partial<Ticket>, WorkerKind]>([
    ["a quiet tenant's change", 'q1', {}, 'quiet'],
    ['its own delete', 'a9', { queue: 'deletes' }, 'quiet'],
    ['a claim', 'a9', { queue: 'claims' }, 'claims'],
    ['a large job', 'q1', LARGE, 'large'],
  ])('does not hold up %s', async (_, job, ticket, kind) => {
    const it = scheduling(['claims', 'quiet', 'busy', 'large'], 6);
    await it.add('a1 a2 a3 a4 a5');
    await it.add(job, ticket);
    expect(it.turn(job).place.kind).toBe(kind);
  });

  test('leaves a place in the queue for a quiet one, even with others like it', async () => {
    const it = scheduling(['quiet', 'busy', 'busy'], 6);
    await it.add('a1 a2 a3 a4 b1 b2 b3 b4');
    await it.add('q1');
    expect(it.started()).toBe('a1 b1 a2 b2 a3 q1');
  });

  test('shares no worker, and gives its own up after its turn', async () => {
    const it = scheduling(['busy'], 2);
    await it.add('a1 a2 a3 b1 b2 b3 c1 c2 c3');
    await pass(1100);
    await it.end('a1', 'b1', 'c1');
    expect(it.started()).toBe('a1 b1 c1 a2');
  });

  test.each([
    ["another tenant's change", 'releases', 'a1 a2'],
    ["another tenant's routine look", 'reviews', 'a1 a2 a3'],
  ] as const)('starts what it may after its turn, beside %s', async (_, queue, expected) => {
    const it = scheduling(['busy'], 4);
    await it.add('a1 a2 a3');
    await it.add('b1', { queue });
    await pass(1100);
    await it.end('a1');
    expect(it.started()).toBe(expected);
  });

  test('lets one that came later go before its own next job', async () => {
    const it = scheduling(['busy'], 2);
    await it.add('a1 a2 a3');
    await it.add('b1 b2');
    await pass(1100);
    await it.end('a1');
    expect(it.started()).toBe('a1 b1');
  });
});

test('a free worker goes to a delete, then a change, and then a routine look', async () => {
  const it = scheduling(['busy']);
  await it.add('a1');
  await it.add('r1', { queue: 'reviews' });
  await it.add('c1');
  await it.add('d1', { queue: 'deletes' });
  await it.end('a1', 'd1', 'c1');
  expect(it.started()).toBe('a1 d1 c1 r1');
});

test('a quiet tenant goes before busy ones that have waited longer', async () => {
  const it = scheduling(['busy'], 2);
  await it.add('a1 a2 b1 b2');
  await it.add('q1');
  await it.end('a1');
  expect(it.started()).toBe('a1 q1');
});

test('quiet tenants do not keep a busy one out for ever', async () => {
  const it = scheduling(['busy'], 2);
  await it.add('q1');
  await it.add('a1 a2');
  await pass(PATIENCE_MS);
  await it.add('r1');
  await it.end('q1');
  expect(it.started()).toBe('q1 a1');
});

test('routine looks never take the quiet worker', async () => {
  const it = scheduling(['quiet', 'busy']);
  await it.add('a1 b1', { queue: 'reviews' });
  await it.add('q1');
  expect(it.started()).toBe('a1 q1');
});

describe('large jobs', () => {
  test('have a worker to themselves, and a tenant has one at a time', async () => {
    const it = scheduling(['busy', 'large', 'large', 'large']);
    await it.add('a1 a2 b1', LARGE);
    expect(it.started()).toBe('a1 b1');
  });

  test('wait for one run of each other tenant at most', async () => {
    const it = scheduling(['large']);
    await it.add('a1 a2 a3 b1 b2', LARGE);
    await it.add('q1', LARGE);
    await it.end('a1', 'b1');
    expect(it.started()).toBe('a1 b1 q1');
  });

  test('count as starved only while their tenant has no worker', async () => {
    const it = scheduling(['busy', 'large']);
    await it.add('a1 a2', LARGE);
    await pass(5000);
    await it.add('b1', LARGE);
    await pass(699);
    expect([it.scheduler.starvedMs(true), it.scheduler.starvedMs(false)]).toEqual([700, 0]);
  });
});

describe('a job that only waits', () => {
  async function waiting(kind: WorkerKind) {
    const it = scheduling([kind]);
    await it.add('a1', { isLarge: kind === 'large' });
    it.turn('a1').waiting(true);
    return it;
  }

  test.each<[string, WorkerKind, string, Partial<Ticket>, number]>([
    ['a quiet tenant', 'quiet', 'q1', {}, 1000],
    ['a delete', 'busy', 'b1 b2', { queue: 'deletes' }, 1000],
    ['a busy tenant', 'busy', 'b1 b2', {}, PATIENCE_MS],
    ['one that was displaced itself', 'busy', 'b1', { wasDisplaced: true }, PATIENCE_MS],
    ['a large job', 'large', 'b1', LARGE, PATIENCE_MS],
  ])('makes way for %s', async (_, kind, jobs, ticket, afterMs) => {
    const it = await waiting(kind);
    await it.add(jobs, ticket);
    await pass(afterMs - 100);
    expect(it.displaced()).toBe('');
    await pass(500);
    expect(it.displaced()).toBe('a1');
    await it.end('a1');
    expect(it.started()).toBe(`a1 ${jobs}`);
  });

  test.each<[string, WorkerKind, string, Partial<Ticket>]>([
    ['a routine look', 'busy', 'b1', { queue: 'reviews' }],
    ['its own tenant', 'large', 'a2', LARGE],
    ['a job of another size', 'large', 'b1', {}],
    ['a busy tenant, which could not use its quiet worker', 'quiet', 'b1 b2', {}],
  ])('does not make way for %s', async (_, kind, jobs, ticket) => {
    const it = await waiting(kind);
    await it.add(jobs, ticket);
    await pass(PATIENCE_MS + 1000);
    expect(it.displaced()).toBe('');
  });

  test.each([
    [1000, ''],
    [6000, 'a1'],
  ])(
    'in a large worker, after a download of %i ms, has its rendering cut off for another tenant: %j',
    async (ms, displaced) => {
      const it = await waiting('large');
      await it.add('b1', LARGE);
      await pass(ms);
      it.turn('a1').waiting(false);
      await pass(PATIENCE_MS);
      expect(it.displaced()).toBe(displaced);
    },
  );

  test('stays while another job of its worker works', async () => {
    const it = await waiting('busy');
    await it.add('a2');
    await it.add('q1');
    await pass(2000);
    expect(it.displaced()).toBe('');
  });

  test('makes way only if it has had its worker for longest', async () => {
    const it = scheduling(['quiet', 'busy']);
    for (const job of ['a1', 'b1']) {
      await it.add(job);
      it.turn(job).waiting(true);
    }
    await it.add('q1');
    await pass(3000);
    expect(it.displaced()).toBe('a1');
  });

  test('frees its place in the queue, and still counts against its tenant', async () => {
    const it = scheduling(['busy', 'busy'], 1);
    await it.add('a1 a2 b1 b2');
    it.turn('a1').waiting(true);
    await pass();
    it.turn('b1').waiting(true);
    await pass();
    expect(it.started()).toBe('a1 b1');
  });
});

test('a ticket that is given up leaves the queue', async () => {
  const [it, leave] = [scheduling(['busy']), new AbortController()];
  await it.add('a1');
  await it.add('b1', {}, leave.signal);
  await it.add('c1');
  leave.abort();
  await it.end('a1');
  expect([it.started(), it.scheduler.depth]).toEqual(['a1 c1', 0]);
});
