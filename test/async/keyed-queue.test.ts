import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { KeyedQueue, type QueueOptions } from '../../src/async/keyed-queue.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const groupOf = (key: string) => key.charAt(0);

/** Each piece of work takes a second. */
function queue(options: Partial<QueueOptions> = {}) {
  const started: string[] = [];
  const work = (key: string) => {
    started.push(key);
    return new Promise<undefined>((resolve) => setTimeout(() => resolve(undefined), 1000));
  };
  return { started, queue: new KeyedQueue({ concurrency: 4, work, onError: () => undefined, ...options }) };
}

test('requests for a running key become one more run, after it', async () => {
  const it = queue();
  it.queue.add('a');
  await vi.advanceTimersByTimeAsync(10);
  for (let n = 0; n < 5; n += 1) it.queue.add('a');
  await vi.advanceTimersByTimeAsync(10);
  expect(it.started).toEqual(['a']);
  await vi.advanceTimersByTimeAsync(5000);
  expect(it.started).toEqual(['a', 'a']);
});

test('a group with nothing running gets the next free worker', async () => {
  const it = queue({ groupOf, concurrency: 2 });
  for (const key of ['a1', 'a2', 'a3', 'a4', 'a5']) it.queue.add(key);
  await vi.advanceTimersByTimeAsync(10);
  it.queue.add('b1');
  await vi.advanceTimersByTimeAsync(5000);
  expect(it.started).toEqual(['a1', 'a2', 'b1', 'a3', 'a4', 'a5']);
});

test('turns go round groups', async () => {
  const it = queue({ groupOf, concurrency: 5 });
  for (const group of 'abc') for (const n of '12345') it.queue.add(group + n);
  await vi.advanceTimersByTimeAsync(10);
  expect(it.started).toEqual(['a1', 'b1', 'c1', 'a2', 'b2']);
});

test('a failing key is retried with growing delays until the queue stops', async () => {
  const times: number[] = [];
  const start = Date.now();
  const it = queue({ work: () => Promise.reject(new Error('no')), onError: () => void times.push(Date.now() - start) });
  it.queue.add('a');
  await vi.advanceTimersByTimeAsync(1500);
  await it.queue.stop();
  await vi.advanceTimersByTimeAsync(60_000);
  expect(times).toEqual([0, 200, 600, 1400]);
});
