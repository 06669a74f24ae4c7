import { expect, test } from 'vitest';
import { needsOf } from '../../src/plan/needs.ts';
import { planOf } from '../../src/plan/plan.ts';
import {
  annotated,
  claim,
  configMap,
  crd,
  hook,
  job,
  KEEP,
  located,
  type Situation,
  snapshotOf,
  theirs,
  withMeta,
} from './snapshots.ts';

const MANAGE = 'create get patch delete';
const a = configMap('a');
const hooks = [hook(job('bye'), 'pre-delete'), hook(job('hello'), 'pre-install'), hook(job('test'), 'test')];

test.each<[string, Situation, Record<string, string>]>([
  [
    'an install, for every hook of its life but no test',
    { to: [a, ...hooks] },
    { a: MANAGE, bye: MANAGE, hello: MANAGE },
  ],
  ['one with spec.test', { to: hooks, rules: { test: true } }, { bye: MANAGE, hello: MANAGE, test: MANAGE }],
  ['an uninstall, for its own hooks', { action: 'uninstall', from: [a], to: hooks }, { a: 'get delete', bye: MANAGE }],
  ['data that goes last', { from: [claim('c')], rules: { allowDelete: ['*'] } }, { c: 'get delete' }],
  ['a dropped object that cannot be read', { from: [a], forbidden: [a] }, { a: 'get delete' }],
  ['an object that is left behind', { from: [annotated(a, KEEP)] }, {}],
  ["someone else's object", { to: [a], live: [theirs(a)] }, {}],
  ['an object with a generated name', { to: [withMeta(a, { generateName: 'a' } as object)] }, { '': MANAGE }],
  ['a new CRD', { crds: { objects: [located(crd())], replace: false } }, { 'widgets.example.com': 'create' }],
  [
    'a CRD that is replaced',
    { crds: { objects: [located(crd())], replace: true } },
    { 'widgets.example.com': 'create get update' },
  ],
])('the rights for %s', (_, situation, expected) => {
  const snapshot = snapshotOf(situation);
  const needs = needsOf(snapshot, planOf(snapshot));
  expect(
    Object.fromEntries(needs.flatMap(({ objects, verbs }) => objects.map(({ ref }) => [ref.name, verbs.join(' ')]))),
  ).toEqual(expected);
});
