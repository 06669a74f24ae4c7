import { expect, test } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import { withHelmOwnership } from '../../src/manifest/ownership.ts';
import { HAND_OVER_ANNOTATION } from '../../src/naming/hand-over.ts';
import { markLabels } from '../../src/naming/owner-mark.ts';
import { type Standing, standings } from '../../src/plan/ownership.ts';
import {
  AFTER,
  annotated,
  claim,
  configMap,
  hook,
  idsOf,
  ours,
  outcomeOf,
  owner,
  plan,
  revision,
  type Situation,
  snapshotOf,
  stored,
  theirs,
  unmarked,
  withMeta,
} from './snapshots.ts';

const it = configMap('it');
const elsewhere = withMeta(it, { namespace: 'else' });
const asHook = (object: KubeObject) => hook(object, 'pre-install,pre-upgrade');
const labelled = (object: KubeObject, name = 'app') =>
  withMeta(object, { labels: markLabels({ ...owner.mark, name }) });
const offered = (to = 'team/app') => annotated(theirs(it), { [HAND_OVER_ANNOTATION]: to });
const legacy = { chartName: 'c', chartVersion: '1', values: '', deployedAt: 0 };
const failedByHelmCrd = stored([it], 'failed', { revision: revision(1, 'failed', { legacy }) });

test.each<[string, KubeObject, Situation, Standing]>([
  ["has Helm's annotations for the release", ours(it), {}, 'ours'],
  ['has only our labels', labelled(it), {}, 'ours'],
  ["has another release's annotations", theirs(it), { from: [it] }, 'foreign'],
  ["has our labels under another release's annotations", theirs(labelled(it)), {}, 'foreign'],
  [
    'belongs to a namesake in another namespace',
    withHelmOwnership(it, { name: 'app', namespace: 'else' }),
    {},
    'foreign',
  ],
  ["has another object's labels", labelled(it, 'other'), { from: [it] }, 'foreign'],
  ['is handed over to the release', offered(), {}, 'offered'],
  ['is handed over to another', offered('else/app'), {}, 'foreign'],
  ['is the hook of a release that is gone', theirs(asHook(it)), { abandonedHooks: idsOf(it) }, 'ours'],
  ['is the hook of one that exists', theirs(asHook(it)), { from: [asHook(it)] }, 'foreign'],
  ['has lost its marks', unmarked(it), { from: [it] }, 'ours'],
  ['has no marks, and no revision lists it', unmarked(it), { from: [configMap('another')] }, 'foreign'],
  ['has no marks, in another namespace', unmarked(elsewhere), { from: [elsewhere] }, 'foreign'],
  [
    'has no marks, and only a failed revision lists it',
    unmarked(it, AFTER),
    { earlier: [stored([it], 'failed')] },
    'foreign',
  ],
  [
    'has no marks, and only a pending revision lists it',
    unmarked(it),
    { earlier: [stored([it], 'pending')] },
    'foreign',
  ],
  ["appeared with helm-crd's failed revision", unmarked(it, AFTER), { earlier: [failedByHelmCrd] }, 'ours'],
  ["is older than helm-crd's failed revision", unmarked(it), { earlier: [failedByHelmCrd] }, 'foreign'],
  ['is an unmarked hook of a revision', unmarked(asHook(it)), { from: [labelled(asHook(it))] }, 'ours'],
  [
    'is an unmarked hook elsewhere, made with no marks',
    unmarked(asHook(elsewhere)),
    { from: [asHook(elsewhere)] },
    'ours',
  ],
  [
    'is an unmarked hook elsewhere, made with marks',
    unmarked(asHook(elsewhere)),
    { from: [labelled(asHook(elsewhere))] },
    'foreign',
  ],
  ["only has the name of a revision's hook", unmarked(it), { from: [asHook(it)] }, 'foreign'],
])('an object that %s', (_, live, situation, standing) => {
  expect(standings(snapshotOf(situation))(live)).toBe(standing);
});

test.each([
  ['ours', ours(it), 'update it', 'delete it', 'delete it, await-gone it, create it'],
  ['offered', offered(), 'update it', 'leave it (foreign)', 'ObjectConflict'],
  ['foreign', theirs(it), 'ObjectConflict', 'leave it (foreign)', 'ObjectConflict'],
])('what becomes of an object that is %s', (_, object, rendered, dropped, immutable) => {
  const live = [object];
  expect(outcomeOf({ from: [], to: [it], live })).toBe(rendered);
  expect(outcomeOf({ from: [it], to: [], live })).toBe(dropped);
  expect(outcomeOf({ from: [], to: [it], live, immutable: idsOf(it) })).toBe(immutable);
});

test.each<[string, Situation, string]>([
  [
    'a repair takes nothing that is offered',
    { action: 'repair', from: [it], to: [it], live: [offered()] },
    'ObjectConflict',
  ],
  ["a hook does not replace another release's", { to: [asHook(it)], live: [theirs(asHook(it))] }, 'ObjectConflict'],
  ['a hook becomes an object', { from: [asHook(it)], to: [it] }, 'update it'],
  [
    'an object becomes a hook, and is there afterwards',
    { from: [it], to: [asHook(it)] },
    'delete it, await-gone it, create it, await it',
  ],
  [
    'a noted delete spares a newer object of that name',
    { from: [], dropped: [{ ...it, ...it.metadata, uid: 'old' }], live: [ours(it)] },
    '',
  ],
  [
    'a noted delete is carried out',
    { from: [], dropped: [{ ...it, ...it.metadata, uid: 'uid-it' }], live: [ours(it)] },
    'delete it',
  ],
])('%s', (_, situation, expected) => {
  expect(outcomeOf(situation)).toBe(expected);
});

test('taking an object is told', () => {
  expect(plan({ to: [it], live: [offered()] }).steps[0]?.notice?.reason).toBe('ObjectTaken');
});

test('a conflict advises removing what is in the way, unless that holds data', () => {
  const messageFor = (object: KubeObject) => plan({ to: [object], live: [theirs(object)] }).refusal?.message;
  expect(messageFor(it)).toMatch(/ConfigMap team\/it.*remove what is in the way/);
  expect(messageFor(claim('data'))).toMatch(/PersistentVolumeClaim team\/data.*turn that part of it off\.$/);
});
