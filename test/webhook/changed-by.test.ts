import { expect, test } from 'vitest';
import { CHANGED_BY_ANNOTATION, ROLLBACK_ANNOTATION } from '../../src/api/helm-release.ts';
import { changedByPatch } from '../../src/webhook/changed-by.ts';
import type { Write } from '../../src/webhook/review.ts';
import { ours } from '../lab/governed.ts';

const release = (by: string | undefined, spec = {}, more = {}) =>
  ours.object(
    'a/db',
    { releaseName: 'db', ...spec },
    by === undefined ? {} : { annotations: { [CHANGED_BY_ANNOTATION]: by, ...more } },
  );
const path = '/metadata/annotations/helm-tenancy.dev~1changed-by';
const becomes = (value: string) => [{ op: 'add', path, value }];
const gains = (value: string) => [
  { op: 'add', path: '/metadata/annotations', value: { [CHANGED_BY_ANNOTATION]: value } },
];
const ROLLBACK = { [ROLLBACK_ANNOTATION]: '1/2/2' };

test.each<[string, object | undefined, object, object[]]>([
  ['a create names its user', undefined, release(undefined), gains('bob')],
  ['a create cannot name another', undefined, release('alice'), becomes('bob')],
  ['a change of the spec names its user', release('alice'), release('alice', { version: '2' }), becomes('bob')],
  ['a rollback does', release('alice'), release('alice', {}, ROLLBACK), becomes('bob')],
  ['and so does its end', release('alice', {}, ROLLBACK), release('alice'), becomes('bob')],
  ['the same spec again changes nothing', release('alice'), release('alice'), []],
  [
    'a replace from a file keeps the name',
    release('alice'),
    release(undefined, { releaseName: undefined }),
    gains('alice'),
  ],
  ['an edit of the annotation is undone', release('alice'), release('carol'), becomes('alice')],
  ['an object from before cannot be given one', release(undefined), release('carol'), [{ op: 'remove', path }]],
])('%s', (_, oldObject, object, patch) => {
  expect(changedByPatch({ object, oldObject, userInfo: { username: 'bob' } } as Write)).toEqual(patch);
});
