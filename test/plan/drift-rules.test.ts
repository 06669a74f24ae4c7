import { expect, test } from 'vitest';
import { driftSettingsOf } from '../../src/plan/drift-rules.ts';
import { deployment, helmRelease, located } from './snapshots.ts';

const { ref } = located(deployment('web'));
const paths = ['spec.replicas'];

test.each<[string, object[], unknown]>([
  ['no rule', [], []],
  ['a bare kind of any group', [{ type: 'Deployment' }], 'all'],
  ["another group's kind", [{ type: 'example.com/Deployment' }], []],
  ['its name', [{ name: 'web', paths }], [['spec', 'replicas']]],
  ['its type and another name', [{ type: 'apps/Deployment', name: 'db' }], []],
  [
    'two rules',
    [{ paths }, { paths: ['spec.l.*.v'] }],
    [
      ['spec', 'replicas'],
      ['spec', 'l', '*', 'v'],
    ],
  ],
  ['a JSON pointer', [{ paths: ['/metadata/annotations/a.io~1b~01'] }], [['metadata', 'annotations', 'a.io/b~1']]],
])('what is ignored with %s', (_, ignore, expected) => {
  expect(driftSettingsOf(helmRelease({ drift: { ignore } })).ignored(ref)).toEqual(expected);
});

test.each<[string | undefined, 'Repair' | undefined, string, unknown]>([
  [undefined, undefined, 'Report', []],
  ['Ignore', undefined, 'Ignore', 'all'],
  ['Ignore', 'Repair', 'Repair', []],
])('the mode %s, with %s asked for, is %s', (own, asked, mode, ignored) => {
  const settings = driftSettingsOf(helmRelease({ drift: { mode: own } }), asked);
  expect([settings.mode, settings.ignored(ref)]).toEqual([mode, ignored]);
});

test('a path that cannot be read is an invalid spec, and its rule is named', () => {
  expect(() => driftSettingsOf(helmRelease({ drift: { ignore: [{ paths }, { paths: ['spec..a'] }] } }))).toThrow(
    expect.objectContaining({ reason: 'InvalidSpec', message: expect.stringContaining('spec.drift.ignore[1]') }),
  );
});
