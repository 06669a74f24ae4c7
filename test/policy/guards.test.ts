import { expect, test } from 'vitest';
import { type Guards, guardMode } from '../../src/policy/guards.ts';
import { compilePolicy, governedKind } from '../../src/policy/policy.ts';
import { argo, type ForeignKind, flux, ours } from '../lab/governed.ts';

const sandbox = (more = {}) => ({
  namespaceModes: [{ selector: { matchLabels: { stage: 'sandbox' } }, mode: 'Audit', ...more }],
});
const fluxWarns = { kinds: [{ type: flux.type, mode: 'Warn' }] };

test.each<[keyof Guards, object, ForeignKind | undefined, string]>([
  ['helmCli', {}, flux, 'Enforce'],
  ['chart', {}, undefined, 'Enforce'],
  ['data', {}, undefined, 'Enforce'],
  ['object', {}, undefined, 'Enforce'],
  ['unowned', {}, flux, 'Enforce'],
  ['helmCli', {}, argo, 'Warn'],
  ['data', { mode: 'Warn' }, undefined, 'Warn'],
  ['data', { mode: 'Warn', dataGuard: { mode: 'Enforce' } }, undefined, 'Warn'],
  ['data', { dataGuard: { mode: 'Audit' } }, flux, 'Audit'],
  ['data', fluxWarns, flux, 'Warn'],
  ['data', fluxWarns, undefined, 'Enforce'],
  ['object', sandbox(), undefined, 'Audit'],
  ['object', sandbox({ types: [flux.type] }), undefined, 'Enforce'],
  ['object', { mode: 'Warn', objectGuard: { enabled: true, mode: 'Enforce' } }, undefined, 'Enforce'],
  ['helmCli', { helmCliGuard: { enabled: false } }, flux, 'off'],
  ['unowned', { unownedReleases: { hold: false } }, flux, 'off'],
])('case %#: the %s guard under %j', (name, spec, owner, expected) => {
  const policy = compilePolicy(spec);
  const guard = policy.guards[name];
  const mode = guard && guardMode(guard, owner && governedKind(policy, owner), ['a'], () => ({ stage: 'sandbox' }));
  expect(mode ?? 'off').toBe(expected);
});

test('names by namespace are refused under Tiller', () => {
  const spec = { kinds: [{ type: ours.type, clusterWideNames: false }] };
  expect(() => compilePolicy(spec, { underTiller: true })).toThrow('spec.kinds[0].clusterWideNames');
});
