import { expect, test } from 'vitest';
import { rollbackTarget } from '../../src/operate/rollback.ts';
import type { Revision } from '../../src/plan/revision.ts';

/** From statuses that have the oldest first. */
const historyOf = (statuses: string): Revision[] =>
  statuses
    .split(' ')
    .map((status, at) => ({ number: at + 1, status }) as Revision)
    .reverse();

test.each<[string, number | undefined, number]>([
  ['superseded superseded deployed', undefined, 2],
  ['superseded superseded deployed', 1, 1],
  ['superseded failed deployed', undefined, 1],
  ['superseded deployed failed', undefined, 2],
])('of "%s", asking for %s goes to revision %i', (statuses, wanted, to) => {
  expect(rollbackTarget(historyOf(statuses), wanted)).toBe(to);
});

test.each<[string, number | undefined, string]>([
  ['deployed', undefined, 'no revision before 1'],
  ['superseded failed deployed', 2, 'were deployed before: 1'],
  ['superseded deployed', 2, 'were deployed before: 1'],
])('of "%s", asking for %s is refused', (statuses, wanted, message) => {
  expect(() => rollbackTarget(historyOf(statuses), wanted)).toThrow(message);
});
