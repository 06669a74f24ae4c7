import { expect, test } from 'vitest';
import { withLiveFields } from '../../src/manifest/crd-fields.ts';

const text = { type: 'string' };
const struct = (properties: object) => ({ type: 'object', properties });
const list = (items: object) => ({ type: 'array', items });
const map = (additionalProperties: object) => ({ type: 'object', additionalProperties });
const loose = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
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
  ['a field that changes its type is the new one', a, text, text, []],
])('%s', (_, live, wanted, expected, kept) => {
  const chart = structuredClone(crd(wanted));
  expect(withLiveFields(chart, crd(live))).toEqual({ object: crd(expected), kept });
  expect(chart).toEqual(crd(wanted));
});

test('each version has its own fields', () => {
  expect(withLiveFields(crd(b, 'v2'), crd(a))).toEqual({ object: crd(b, 'v2'), kept: [] });
});
