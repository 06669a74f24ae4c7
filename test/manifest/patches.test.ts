import { expect, test } from 'vitest';
import { patched } from '../../src/manifest/patches.ts';
import { deployment, hook, job, manifestOf } from '../plan/snapshots.ts';

const spec = { replicas: 1, l: ['a'] };
const manifest = () =>
  manifestOf([deployment('web', structuredClone(spec)), deployment('db', {}), hook(job('j'), 'pre-install')]);
const ofWeb = (patch: unknown) => ({ type: 'Deployment', name: 'web', patch });
const apply = (...patches: object[]) => patched(manifest(), patches as never);

test.each<[string, unknown[], object]>([
  ['a merge patch replaces lists, and removes with null', [{ spec: { replicas: null, l: ['b'] } }], { l: ['b'] }],
  ['a JSON patch appends', [[{ op: 'add', path: '/spec/l/-', value: 'b' }]], { replicas: 1, l: ['a', 'b'] }],
  [
    'a later patch sees an earlier one',
    [{ spec: { a: 2 } }, [{ op: 'move', from: '/spec/a', path: '/spec/b' }]],
    { ...spec, b: 2 },
  ],
])('%s', (_, patches, expected) => {
  const before = manifest();
  expect(patched(before, patches.map(ofWeb) as never).objects.map(({ object }) => object['spec'])).toEqual([
    expected,
    {},
  ]);
  expect(before).toEqual(manifest());
});

test.each([
  [{ type: 'apps/Deployment' }, ['web', 'db']],
  [{ type: 'Deployment', name: 'w*' }, ['web']],
  [{ type: 'Job' }, ['j']],
])('%j matches %j', (selector, names) => {
  const { objects, hooks } = apply({ ...selector, patch: { patched: true } });
  const all = [...objects, ...hooks.flatMap((it) => it.objects)].map(({ object }) => object);
  expect(all.filter((it) => it['patched']).map(({ metadata }) => metadata.name)).toEqual(names);
});

test.each<[string, object, string, string]>([
  ['matches nothing', { type: 'Service', patch: {} }, 'RenderFailed', 'spec.patches[0] matches no object'],
  ['has no type that can be read', { type: 'a/b/c/d', patch: {} }, 'InvalidSpec', 'spec.patches[0]'],
  [
    'has a test that fails',
    ofWeb([{ op: 'test', path: '/spec/replicas', value: 'hunter2' }]),
    'RenderFailed',
    'operation 0 of spec.patches[0] cannot be applied to Deployment web',
  ],
  [
    'has an unknown op',
    ofWeb([
      { op: 'remove', path: '/spec/l' },
      { op: 'hunter2', path: '/spec' },
    ]),
    'RenderFailed',
    'operation 1 of',
  ],
  ['has no pointer for a path', ofWeb([{ op: 'remove', path: 'hunter2' }]), 'RenderFailed', 'operation 0 of'],
  ['moves from nowhere', ofWeb([{ op: 'move', path: '/spec/a' }]), 'RenderFailed', 'operation 0 of'],
  ['has a null for an operation', ofWeb([null]), 'RenderFailed', 'operation 0 of'],
  [
    'goes through a null',
    ofWeb([
      { op: 'add', path: '/spec/n', value: null },
      { op: 'add', path: '/spec/n/a', value: 'hunter2' },
    ]),
    'RenderFailed',
    'operation 1 of',
  ],
  [
    'goes through a number',
    ofWeb([{ op: 'add', path: '/spec/replicas/a', value: 'hunter2' }]),
    'RenderFailed',
    'operation 0 of',
  ],
  ['leaves no valid object', ofWeb({ kind: null }), 'RenderFailed', 'no apiVersion or kind'],
])('a patch that %s is refused, and no value is quoted', (_, patch, reason, message) => {
  expect(() => apply(patch)).toThrow(expect.objectContaining({ reason, message: expect.stringContaining(message) }));
  expect(() => apply(patch)).not.toThrow(/hunter2/);
});
