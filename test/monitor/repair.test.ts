import { expect, test } from 'vitest';
import { ReleaseFailure } from '../../src/api/failure.ts';
import { afterRepair, repairDueInMs } from '../../src/monitor/repair.ts';

test('repairs are free at first, and then back off', () => {
  const seconds = [1, 2, 3, 4, 20].map((count) => repairDueInMs({ count, at: 0 }, 0) / 1000);
  expect([...seconds, repairDueInMs({ count: 1, at: 0, failure: 'no' }, 0) / 1000]).toEqual([0, 0, 60, 120, 1800, 60]);
});

test.each([
  ['adds to those of the last hour', undefined, 1000, 3],
  ['starts the count again after an hour', undefined, 3_600_000, 1],
  ['that lacked consent does not count', new ReleaseFailure('DataAtRisk', ''), 1000, 2],
])('a repair %s', (_, failure, now, count) => {
  expect(afterRepair({ count: 2, at: 0 }, failure, now).count).toBe(count);
});
