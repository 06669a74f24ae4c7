import { expect, test } from 'vitest';
import { BROKEN, type Variant } from '../faults/broken.ts';
import { ALL_FAULTS, LOSSES } from '../faults/faults.ts';
import { faultRun } from '../faults/run.ts';

const seed = process.env['SEED'] ?? '1';

test('one owner through one fault of each kind', { timeout: 900_000 }, async () => {
  // Each of these takes most of a minute, and replicas.test.ts has one.
  const kinds = ALL_FAULTS.filter((fault) => !LOSSES.includes(fault));
  const faults = kinds.length;
  const report = await faultRun({ seed, operations: 300, faults, kinds, reconcilers: 2, patienceMs: 90_000 });
  expect(report.violations).toEqual([]);
  expect(Object.keys(report.faults)).toHaveLength(faults);
  expect(report.operations.guarded).toBeGreaterThan(0);
  expect(report.changesOfOwner).toBeGreaterThan(0);
  expect(report.actions['install succeeded']).toBeGreaterThan(0);
  expect(report.actions['uninstall succeeded']).toBeGreaterThan(0);
});

test('the checker catches a program that breaks the protocol', { timeout: 900_000 }, async () => {
  const broken: Variant[] = ['no-reservation', 'no-owner-mark', 'no-sweep', 'no-consent', 'no-resume'];
  const stopAt = [
    'shared-name' as const,
    'foreign-change' as const,
    'lost-unasked' as const,
    'hook-ran-twice' as const,
  ];
  const { violations } = await faultRun({
    seed,
    // The run ends once `stopAt` is met. On a busy machine, the slowest story needs some hundreds of operations.
    operations: 5000,
    faults: 0,
    kinds: [],
    reconcilers: 1,
    broken,
    stopAt,
    patienceMs: 3000,
  });
  expect(violations.map(({ rule }) => rule)).toEqual(expect.arrayContaining(broken.map((it) => BROKEN[it].shows)));
});
