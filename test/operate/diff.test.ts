import { describe, expect, test } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import { withRemovals } from '../../src/operate/diff/admission.ts';
import { dummyOf } from '../../src/operate/diff/dummies.ts';
import { hideSecrets } from '../../src/operate/diff/hide.ts';

const object = (kind: string, fields: object): KubeObject => ({
  apiVersion: 'v1',
  kind,
  metadata: { name: 'a' },
  ...fields,
});

describe('hiding', () => {
  type Side = [data: object | undefined, dummy?: object | 'failed'];
  const version = (kind: string, [data, dummy]: Side) => ({
    value: data && object(kind, { data }),
    dummies: dummy === 'failed' ? [] : dummy && [object(kind, { data: dummy })],
  });
  const [BEFORE, AFTER] = ['*** (before)', '*** (after)'];

  test.for<[string, string, Side, Side, unknown[]]>([
    ['nothing, where no Secret went in', 'ConfigMap', [{ a: '1' }], [{ a: '2' }], [{ a: '1' }, { a: '2' }]],
    [
      "a Secret's data, always",
      'Secret',
      [{ a: 'x', b: 'l1\nl2' }],
      [{ a: 'x', b: 'l1\nl3' }],
      [
        { a: '***', b: BEFORE },
        { a: '***', b: AFTER },
      ],
    ],
    ["a Secret's data that a dummy shares", 'Secret', [undefined], [{ a: 'x' }, { a: 'x' }], [undefined, { a: '***' }]],
    [
      'what the dummy changes',
      'ConfigMap',
      [
        { a: 'DLO', b: 1 },
        { a: 'Q', b: 1 },
      ],
      [
        { a: 'WEN', b: 2 },
        { a: 'Q', b: 2 },
      ],
      [
        { a: BEFORE, b: 1 },
        { a: AFTER, b: 2 },
      ],
    ],
    [
      'one line of a file',
      'ConfigMap',
      [{ f: 'n=1\npw=s' }, { f: 'n=1\npw=q' }],
      [{ f: 'n=2\npw=s' }, { f: 'n=2\npw=q' }],
      [{ f: 'n=1\n***' }, { f: 'n=2\n***' }],
    ],
    [
      'a key made from a value',
      'ConfigMap',
      [
        { old: '', a: 1 },
        { q: '', a: 1 },
      ],
      [
        { new: '', a: 1 },
        { q: '', a: 1 },
      ],
      [
        { a: 1, '***': BEFORE },
        { a: 1, '***': AFTER },
      ],
    ],
    [
      'a value that has moved into a Secret',
      'ConfigMap',
      [{ a: 's', b: 1 }],
      [
        { a: 's', b: 2 },
        { a: 'q', b: 2 },
      ],
      [
        { a: '***', b: 1 },
        { a: '***', b: 2 },
      ],
    ],
    [
      'an old value that has left a Secret',
      'ConfigMap',
      [{ a: 's' }, { a: 'q' }],
      [{ a: 'plain' }],
      [{ a: BEFORE }, { a: 'plain' }],
    ],
    ['a list item', 'ConfigMap', [undefined], [{ l: ['a', 's'] }, { l: ['a', 'q'] }], [undefined, { l: ['a', '***'] }]],
  ])('hides %s', ([, kind, before, after, expected]) => {
    const shown = hideSecrets(version(kind, before), version(kind, after)) as ({ data: unknown } | undefined)[];
    expect(shown.map((it) => it?.data)).toEqual(expected);
  });

  test('hides all where there is no dummy to go by', () => {
    expect(hideSecrets(version('Pod', [{ a: 1 }, 'failed']), version('Pod', [{ a: 2 }, 'failed']))).toEqual([
      BEFORE,
      AFTER,
    ]);
  });

  test('a dummy has the shape, and no letter, length or number', () => {
    const dummy = dummyOf({ pw: 'Hunter2', list: [5432, 3], on: true, empty: '' }) as any;
    expect(dummy).toMatchObject({ pw: expect.stringMatching(/^[^hunter2]{8,}$/i), on: true, empty: '' });
    expect([dummy.list[0] < 10, dummy.list[1] >= 10]).toEqual([true, true]);
  });
});

test('the patch removes what was last applied and is gone, and nothing else', () => {
  const last = { spec: { version: '1', drift: { mode: 'Repair', ignore: [] }, valuesFrom: [{ name: 'a' }] } };
  expect(withRemovals({ spec: { drift: { mode: 'Report' }, valuesFrom: [] } }, last)).toEqual({
    spec: { version: null, drift: { mode: 'Report', ignore: null }, valuesFrom: [] },
  });
});
