import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { mapConcurrently } from '../../src/async/map-concurrently.ts';

test('a slow call holds up no other, and the results keep their order', async () => {
  const last = Promise.withResolvers<void>();
  const map = async (item: number): Promise<number> => {
    if (item === 0) await last.promise;
    if (item === 4) last.resolve();
    return item * 2;
  };
  expect(await mapConcurrently([0, 1, 2, 3, 4], map, 2)).toEqual([0, 2, 4, 6, 8]);
});

test('no call starts once one has failed', async () => {
  const started: number[] = [];
  const map = async (item: number): Promise<void> => {
    started.push(item);
    if (item === 0) throw new Error('refused');
    await setImmediate();
  };
  await expect(mapConcurrently([0, 1, 2, 3], map, 2)).rejects.toThrow('refused');
  await setImmediate().then(() => setImmediate());
  expect(started).toEqual([0, 1]);
});
