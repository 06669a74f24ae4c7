import { expect, test } from 'vitest';
import type { Summary } from '../../src/api/release-summary.ts';
import {
  endsWith,
  isContinuedBy,
  summarize,
  upgradeBaseOf,
  withAttempt,
  withDeployed,
  withFailure,
} from '../../src/records/summary.ts';

const BLANK: Summary = { storageNamespace: 'a' };
const claim = (name: string, created?: true) => ({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', name, created });
const revision = (number: number, chart = 'ledger', objects = [claim('data')]) =>
  summarize(number, { name: chart, version: '1.0.0' }, objects);
const RUNNING = withDeployed(BLANK, revision(3));
const FAILED = withAttempt(RUNNING, revision(4, 'wiki'), false);

test.each<[string, Summary, string | undefined]>([
  ['a failed upgrade', FAILED, 'ledger'],
  ['a failed first install', withFailure(BLANK, revision(1, 'wiki'), true), 'wiki'],
  ['a failed upgrade of a release that was never seen', withAttempt(BLANK, revision(7, 'wiki'), false), undefined],
  ['an install --replace that failed too', withFailure(FAILED, revision(5, 'wiki'), true), 'ledger'],
  ['revisions that were missed', withAttempt(RUNNING, revision(9, 'wiki'), false), undefined],
  [
    'an install that lost the race for its number',
    withAttempt(withDeployed(BLANK, revision(1)), revision(1, 'wiki'), true),
    'ledger',
  ],
  [
    'an install that won it, noted before the loser',
    withDeployed(withAttempt(BLANK, revision(1, 'wiki'), true), revision(1)),
    'ledger',
  ],
  [
    'a new install that failed, after an uninstall that was missed',
    withFailure(RUNNING, revision(1, 'wiki'), true),
    'wiki',
  ],
])('after %s, an upgrade starts from the right chart', (_, summary, chart) => {
  expect(upgradeBaseOf(summary)?.chart).toBe(chart);
});

test('a revision continues a summary if it is next, or retries a number that may never have been stored', () => {
  expect([3, 4, 5, 6].map((number) => isContinuedBy(FAILED, number))).toEqual([false, true, true, false]);
});

test('a failure keeps what its attempt was known to create', () => {
  const attempted = withAttempt(RUNNING, revision(4, 'ledger', [claim('found'), claim('new', true)]), false);
  const { attempt } = withFailure(attempted, revision(4, 'ledger', [claim('found'), claim('new')]), false);
  expect(attempt?.objects.filter(({ created }) => created)).toEqual([claim('new', true)]);
});

test.each([
  [2, 'superseded', false],
  [2, 'uninstalled', false],
  [4, 'pending-upgrade', false],
  [3, 'deployed', true],
  [4, 'uninstalling', true],
])('deleting record %i while it is %s ends the release: %s', (number, status, ends) => {
  expect(endsWith(FAILED, { number, status })).toBe(ends);
});

test('a summary of a large release is bounded, says so, and keeps its claims', () => {
  const maps = Array.from({ length: 2000 }, (_, n) => ({ apiVersion: 'v1', kind: 'ConfigMap', name: `${n}` }));
  const { objects, partial } = summarize(1, { name: 'large', version: '1.0.0' }, [...maps, claim('data')]);
  expect([objects.length, objects[0], partial]).toEqual([500, claim('data'), true]);
});
