import { expect, test } from 'vitest';
import type { HelmReleaseStatus } from '../../src/api/helm-release.ts';
import { changeByHand, manualHelmGraceMs } from '../../src/releases/decide/by-hand.ts';
import type { ReleaseState } from '../../src/releases/decide/state.ts';
import { helmRelease, revision } from '../plan/snapshots.ts';

const ready = (more: object = {}) => ({
  type: 'Ready',
  status: 'True',
  reason: 'Deployed',
  observedGeneration: 1,
  ...more,
});
const waiting = (reason: string) => ({ type: 'Waiting', reason, lastTransitionTime: new Date(0).toISOString() });

test.each<[string, object[], 'pending' | 'half-removed', number]>([
  ['an upgrade of a Ready release gets the timeout', [ready()], 'pending', 60],
  ['an uninstall gets half a minute', [ready()], 'half-removed', 30],
  ['the time runs from when it was first seen', [ready(), waiting('ChangedByHand')], 'pending', 20],
  ['and runs out', [ready(), waiting('ChangedByHand')], 'half-removed', 0],
  ['another wait does not count', [ready(), waiting('Other')], 'pending', 60],
  ['a release that we were changing gets none', [ready({ status: 'Unknown' })], 'pending', 0],
  ['nor does one whose spec has changed', [ready({ observedGeneration: 0 })], 'pending', 0],
])("the grace for someone's Helm: %s", (_, conditions, state, seconds) => {
  const request = {
    object: helmRelease({}, { status: { conditions } }),
    options: { wait: false, timeoutSeconds: 60, historyLimit: 10 },
  };
  expect(manualHelmGraceMs(request, state, 40_000)).toBe(seconds * 1000);
});

const [same, newer] = [revision(1, 'deployed'), revision(2, 'deployed')];

test.each<[string, string, ReleaseState, RegExp]>([
  ['an uninstall', 'Deployed', { state: 'absent' }, /uninstalled the release.*without the data/],
  ['a revision of the same inputs', 'Deployed', { state: 'in-sync', latest: newer }, /revision 2.*It stays/],
  ['another revision, while suspended', 'Suspended', { state: 'outdated', latest: newer }, /revision 2.*brought back/],
  ['a change of the spec', 'Deployed', { state: 'outdated', latest: same }, /^none$/],
  ['a run that has not ended', 'Deployed', { state: 'pending', latest: newer }, /^none$/],
  ['a failure that a suspend left as it was', 'Suspended', { state: 'failed-upgrade', latest: newer, to: 1 }, /^none$/],
  ['our own revision', 'Progressing', { state: 'in-sync', latest: newer }, /^none$/],
])('the warning for %s', (_, reason, state, expected) => {
  const status = { revision: 1, conditions: [ready({ reason })] } as HelmReleaseStatus;
  expect(changeByHand(status, state)?.message ?? 'none').toMatch(expected);
});
