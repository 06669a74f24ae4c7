import { expect, test } from 'vitest';
import { comparable, counterpart, differences, notContained } from '../../src/manifest/differences.ts';
import { object, ours } from '../plan/snapshots.ts';

const [a, b] = [{ name: 'a', v: 1 }, { name: 'b' }];

test.each<[string, unknown, unknown, string[]]>([
  ['nothing', { l: [a] }, { l: [{ ...a }] }, []],
  ['a value', { m: { k: 1 } }, { m: { k: '1' } }, ['m.k']],
  ['a map that is gone', { m: { k: 1 } }, {}, ['m.k']],
  ['no map and an empty one', {}, { m: {} }, []],
  ['an empty map and a value', { m: {} }, { m: 'x' }, ['m']],
  ['a field of a named item', { l: [a, b] }, { l: [b, { ...a, v: 2 }] }, ['l[a].v']],
  ['a named item that is added', { l: [a] }, { l: [a, b] }, ['l[b]']],
  ['the order of named items', { l: [a, b] }, { l: [b, a] }, ['l']],
  ['a rule that is appended', { ingress: [{ from: [] }] }, { ingress: [{ from: [] }, {}] }, ['ingress']],
  ['items of one name', { l: [a, a] }, { l: [a] }, ['l']],
])('differences in %s', (_, left, right, expected) => {
  expect([differences(left, right), differences(right, left)]).toEqual([expected, expected]);
});

test.each<[string, unknown, unknown, string[]]>([
  ['defaults', { l: [b] }, { l: [{ ...b, v: 1 }], more: 1 }, []],
  ['empty values that the API server drops', { s: '', l: [], n: null }, {}, []],
  ['a false that is gone', { on: false }, {}, ['on']],
  ['an empty list that is filled', { l: [] }, { l: [{}] }, ['l']],
  ['another spelling of a quantity', { cpu: 0.5 }, { cpu: '500m' }, ['cpu']],
  ['an unnamed item that differs', { l: [{ v: 1 }] }, { l: [{ v: 2 }] }, ['l[0].v']],
])('what a live object with %s does not spell out', (_, wanted, live, expected) => {
  expect(notContained(wanted, live)).toEqual(expected);
});

test('a release has a say in labels, annotations and the body', () => {
  const live = ours(object('v1/Pod', 'p', { spec: { a: 1 }, status: { b: 2 } }));
  const { labels, annotations } = live.metadata;
  expect(comparable(live)).toEqual({ spec: { a: 1 }, metadata: { labels, annotations } });
});

test('an item is found by its name, or else by its place', () => {
  expect([
    counterpart(a, 0, [b, a]),
    counterpart(a, 0, [b]),
    counterpart({}, 1, [b, a]),
    counterpart(a, 0, {}),
  ]).toEqual([a, undefined, a, undefined]);
});
