import { expect, test } from 'vitest';
import type { Revision } from '../../src/plan/revision.ts';
import { type Goal, isLikelyOwner, stateOf } from '../../src/releases/decide/state.ts';

const mark = { kind: 'HelmRelease', namespace: 'team', name: 'app' };
const awaited = { awaited: { lastGood: 1 } };
const legacy = { chartName: 'c', chartVersion: '1', values: '', deployedAt: 0 };
const unmarked = { owner: undefined, inputs: undefined };

/** Oldest first, as `helm history` prints it. `newest` changes the last revision. */
function history(statuses: Revision['status'][], newest: Partial<Revision> = {}): Revision[] {
  const [latest, ...older] = statuses
    .map((status, index): Revision => ({ number: index + 1, status, namespace: 'team', owner: mark, inputs: 'now' }))
    .toReversed();
  return latest ? [{ ...latest, ...newest }, ...older] : [];
}

function decide(revisions: Revision[], goal: Partial<Goal> = {}): string {
  const state = stateOf(revisions, { mark, adopt: false, inputs: 'now', ...goal });
  return 'to' in state ? `${state.state}: back to ${state.to}` : state.state;
}

test.each<[string, Revision[], string]>([
  ['no release', [], 'absent'],
  ['deployed from these inputs', history(['superseded', 'deployed']), 'in-sync'],
  ['deployed from others', history(['deployed'], { inputs: 'before' }), 'outdated'],
  ['an install whose process died', history(['pending']), 'pending'],
  ['an upgrade whose process died', history(['deployed', 'pending']), 'pending'],
  ['an uninstall that stopped halfway', history(['uninstalled']), 'half-removed'],
  ['a failed first install is retried in place', history(['failed'], { isInstall: true }), 'outdated'],
  ['one that no revision can follow', history(['failed'], { isInstall: true, stuck: true }), 'half-removed'],
  ['a stuck release that has run is never removed', history(['superseded', 'failed'], { stuck: true }), 'outdated'],
  ['a failed upgrade', history(['deployed', 'failed']), 'failed-upgrade: back to 1'],
  ['failures with an older good revision', history(['deployed', 'failed', 'failed']), 'failed-upgrade: back to 1'],
  ['a failure after it has run, with nothing to go back to', history(['superseded', 'failed']), 'outdated'],
  ['a pruned history of one failure', history(['failed'], { number: 7 }), 'outdated'],
  ['applied, with workloads to wait for', history(['superseded', 'deployed'], awaited), 'coming-up'],
  ['a spec that changed during the wait', history(['deployed'], { ...awaited, inputs: 'before' }), 'outdated'],
  ['an upgrade whose workloads never came up', history(['superseded', 'failed'], awaited), 'failed-upgrade: back to 1'],
  ["helm-crd's failed install of this spec", history(['failed'], { legacy }), 'failed-before-us'],
  ["helm-crd's failed install of another", history(['failed'], { legacy, inputs: undefined }), 'outdated'],
  ['installed by hand', history(['deployed'], unmarked), 'foreign'],
  ['left pending by hand', history(['pending'], unmarked), 'foreign'],
  ["another object's", history(['deployed'], { owner: { ...mark, name: 'other' } }), 'foreign'],
  ["another kind's", history(['deployed'], { owner: { ...mark, kind: 'Other' } }), 'foreign'],
  ['our mark on a release in another namespace', history(['deployed'], { namespace: 'else' }), 'foreign'],
])('%s', (_, revisions, expected) => {
  expect(decide(revisions)).toBe(expected);
});

test.each<[string, Revision[], string]>([
  ['one installed by hand is upgraded', history(['deployed'], unmarked), 'outdated'],
  ['a failed one is upgraded, never removed', history(['failed'], unmarked), 'outdated'],
  ['a pending one is left', history(['pending'], unmarked), 'not-at-rest'],
  ['one that is being uninstalled is left', history(['uninstalled'], unmarked), 'not-at-rest'],
  ["another object's is left", history(['deployed'], { owner: { ...mark, name: 'other' } }), 'foreign'],
  ['one in another namespace is left', history(['deployed'], { ...unmarked, namespace: 'else' }), 'foreign'],
])('when adopting, %s', (_, revisions, expected) => {
  expect(decide(revisions, { adopt: 'true' })).toBe(expected);
});

test.each<[string, Partial<Revision>, Partial<Goal>, string]>([
  ['is made from the revision that it names', {}, { rollback: { from: 2, to: 1 } }, 'rollback-asked: back to 1'],
  ['is not made from another', {}, { rollback: { from: 1, to: 1 } }, 'in-sync'],
  ['holds while its annotation is there', { pin: 'p' }, { pin: 'p' }, 'in-sync'],
  ['ends when that is gone', { pin: 'p' }, {}, 'outdated'],
])('a rollback that was asked for %s', (_, newest, goal, expected) => {
  expect(decide(history(['superseded', 'deployed'], newest), goal)).toBe(expected);
});

test("helm-crd's unmarked release speaks for an object of its own namespace only", () => {
  const verdicts = [{ legacy }, { legacy, namespace: 'else' }, {}].map((more) =>
    isLikelyOwner(history(['deployed'], { ...unmarked, ...more }), mark),
  );
  expect(verdicts).toEqual([true, false, false]);
});
