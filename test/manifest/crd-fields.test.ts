import { expect, test } from 'vitest';
import { withLiveFields } from '../../src/manifest/crd-fields.ts';

const text = { type: 'string' };
const struct = (properties: object) => ({ type: 'object', properties });
const list = (items: object) => ({ type: 'array', items });
const map = (additionalProperties: object) => ({ type: 'object', additionalProperties });
const PRESERVE = 'x-kubernetes-preserve-unknown-fields';
const loose = { type: 'object', [PRESERVE]: true };
const unpruned = (schema: object) => ({ ...schema, [PRESERVE]: true });
const crd = (spec: object, name = 'v1') => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'widgets.example.com' },
  spec: { versions: [{ name, schema: { openAPIV3Schema: struct({ spec }) } }] },
});
const [a, b, both] = [struct({ a: text }), struct({ b: text }), struct({ a: text, b: text })];

test.each<[string, object, object, object, string[]]>([
  ['a dropped field stays beside a new one', a, b, both, ['spec.a']],
  ["so does one in a list's items", list(a), list(b), list(both), ['spec.*.a']],
  ["and in a map's values", map(a), map(b), map(both), ['spec.*.a']],
  ['what took any field still does', loose, a, { ...loose, ...a }, ['spec.*']],
  ['as does what was a map', map(text), a, { ...loose, ...a }, ['spec.*']],
  ['a schema that takes any field needs nothing', a, loose, loose, []],
  ['a text that becomes an object loses nothing', text, a, a, []],
  ['an object that becomes a text is not pruned', a, text, unpruned(text), ['spec.*']],
  ['nor is it at the next change', unpruned(text), text, unpruned(text), ['spec.*']],
  ['nor is one that becomes a value of such a map', struct({ a: b }), map(text), map(unpruned(text)), ['spec.a.*']],
  [
    'what took any value gets its new schema, and prunes at no depth',
    { [PRESERVE]: true },
    struct({ a: b, c: text }),
    unpruned(struct({ a: unpruned(b), c: text })),
    ['spec.*'],
  ],
  ['a dropped field is no longer filled in', struct({ a: { ...text, default: 'x' } }), b, both, ['spec.a']],
])('%s', (_, live, wanted, expected, kept) => {
  const chart = structuredClone(crd(wanted));
  expect(withLiveFields(chart, crd(live))).toEqual({ object: crd(expected), kept });
  expect(chart).toEqual(crd(wanted));
});

test('each version has its own fields', () => {
  expect(withLiveFields(crd(b, 'v2'), crd(a))).toEqual({ object: crd(b, 'v2'), kept: [] });
});

test.each([
  ['None', both],
  ['Webhook', b],
])('under the conversion %s, a new storage version has the fields %j', (strategy, expected) => {
  const storing = ({ spec, ...rest }: ReturnType<typeof crd>) => ({
    ...rest,
    spec: { conversion: { strategy }, versions: spec.versions.map((it) => ({ ...it, storage: true })) },
  });
  expect(withLiveFields(storing(crd(b, 'v2')), storing(crd(a))).object).toEqual(storing(crd(expected, 'v2')));
});
