import { describe, expect, test } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import { assess } from '../../src/policy/assess.ts';
import { matchesGlob } from '../../src/policy/glob.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import { argo, BUNDLE_ENTRY, bundle, crossplane, flux, ours } from '../lab/governed.ts';

const NAMESPACES = new Map<string, Record<string, string>>([
  ['team', {}],
  ['team-a', { stage: 'dev' }],
  ['prod', { stage: 'prod' }],
]);
const look = (policy: object, object: KubeObject) =>
  assess(compilePolicy(policy), object, (name) => NAMESPACES.get(name))!;

describe('modes', () => {
  const dev = { selector: { matchLabels: { stage: 'dev' } }, mode: 'Audit' };
  const notDev = {
    selector: { matchExpressions: [{ key: 'stage', operator: 'NotIn', values: ['dev'] }] },
    mode: 'Enforce',
  };
  const unlabelled = { selector: { matchExpressions: [{ key: 'stage', operator: 'DoesNotExist' }] }, mode: 'Warn' };
  test.each<[string, object, KubeObject, string]>([
    ['no policy', {}, flux.object('prod/x'), 'Enforce'],
    ['Argo CD by default', {}, argo.object('prod/x'), 'Warn'],
    ['Argo CD under a milder default', { mode: 'Audit' }, argo.object('prod/x'), 'Audit'],
    ['Argo CD by name', { kinds: [{ type: argo.type, mode: 'Enforce' }] }, argo.object('prod/x'), 'Enforce'],
    ['Argo CD under a rule for every kind', { namespaceModes: [notDev] }, argo.object('prod/x'), 'Warn'],
    [
      'Argo CD under a rule that names it',
      { namespaceModes: [{ ...notDev, types: [argo.type] }] },
      argo.object('prod/x'),
      'Enforce',
    ],
    [
      'a namespace over a kind',
      { kinds: [{ type: flux.type, mode: 'Warn' }], namespaceModes: [dev] },
      flux.object('team-a/x'),
      'Audit',
    ],
    [
      'a rule for another kind',
      { namespaceModes: [{ ...dev, types: [ours.type] }] },
      flux.object('team-a/x'),
      'Enforce',
    ],
    ['the first match', { mode: 'Audit', namespaceModes: [dev, unlabelled, notDev] }, flux.object('team/x'), 'Warn'],
    [
      'the target of an object with no namespace',
      { namespaceModes: [dev] },
      crossplane.object('x', { forProvider: { namespace: 'team-a' } }),
      'Audit',
    ],
    [
      'not the target of any other',
      { namespaceModes: [dev] },
      flux.object('prod/x', { targetNamespace: 'team-a' }),
      'Enforce',
    ],
  ])('%s', (_, policy, object, mode) => {
    expect(look(policy, object).mode).toBe(mode);
  });
});

describe('name rules', () => {
  const policy = {
    requireNamespacePrefix: true,
    reservedNames: [{ pattern: 'cert-manager*', namespaces: ['prod', 'platform-*'] }],
  };
  const named = (namespace: string, releaseName: string) => ours.object(`${namespace}/x`, { releaseName });
  test.each<[KubeObject, string | undefined]>([
    [named('team', 'team-db'), undefined],
    [named('team', 'team'), undefined],
    [named('team', 'teamdb'), 'NamePrefix'],
    [named('team', 'team-a-db'), 'NamePrefix'],
    [named('team', 'team-a'), 'NamePrefix'],
    [ours.object('team/a-db'), 'NamePrefix'],
    [named('team', 'team-b-db'), undefined],
    [named('team-a', 'team-a-db'), undefined],
    [named('team-a', 'team-db'), 'NamePrefix'],
    [flux.object('team/web'), undefined],
    [flux.object('team/cert-manager-csi'), 'NameReserved'],
    [flux.object('team/x', { releaseName: 'cert-manager', targetNamespace: 'prod' }), 'NameReserved'],
    [named('prod', 'cert-manager'), undefined],
    [named('platform-eu', 'cert-manager'), undefined],
    [flux.object('team/x', { storageNamespace: '*' }), 'NamespaceInvalid'],
    [argo.object('argocd/x', { sources: Array(65).fill({ chart: 'x' }) }), 'TooManyReleases'],
  ])('%#: $metadata $spec', (object, reason) => {
    expect(look(policy, object).violations.map((it) => it.reason)).toEqual(reason ? [reason] : []);
  });

  test('the longer namespace is named only if the policy allows', () => {
    const message = (revealHolders: boolean) =>
      look({ ...policy, revealHolders }, named('team', 'team-a-db')).violations[0]?.message;
    expect(message(true)).toContain('namespace team-a');
    expect(message(false)).toContain('another namespace');
  });
});

test.each<[object, string]>([
  [{ mode: 'Loud' }, 'spec.mode'],
  [{ kinds: [{ type: 'a b' }] }, 'spec.kinds[0].type'],
  [{ kinds: [{ type: 'HelmChart' }] }, 'spec.kinds[0].type: a Kind alone means the core group'],
  [{ kinds: [{ type: flux.type }, { type: flux.type }] }, 'spec.kinds[1].type'],
  [{ kinds: [{ type: 'helm.toolkit.fluxcd.io/v2/HelmRelease' }] }, 'spec.kinds[0].type'],
  [{ kinds: [{ type: flux.type, paths: BUNDLE_ENTRY.paths }] }, 'spec.kinds[0].paths'],
  [{ kinds: [{ type: flux.type, defaultHelmVersion: 'v3' }] }, 'spec.kinds[0].defaultHelmVersion'],
  [{ kinds: [{ type: ours.type, enabled: false }] }, 'spec.kinds[0].enabled'],
  [{ kinds: [{ type: bundle.type }] }, 'spec.kinds[0].paths: required'],
  [{ kinds: [{ type: bundle.type, paths: { releaseName: 'spec.charts[0]' } }] }, 'spec.kinds[0].paths.releaseName'],
  [{ kinds: [{ type: bundle.type, paths: { releaseName: 'a', cluster: 'status.x' } }] }, 'spec.kinds[0].paths.cluster'],
  [{ kinds: [{ type: 'ConfigMap', paths: { releaseName: 'data.*' } }] }, 'spec.kinds[0].paths.releaseName'],
  [{ namespaceModes: [{ selector: {}, mode: 'Warn', types: [bundle.type] }] }, 'spec.namespaceModes[0].types[0]'],
  [
    { namespaceModes: [{ selector: { matchExpressions: [{ key: 'a', operator: 'In' }] }, mode: 'Warn' }] },
    'matchExpressions[0].values',
  ],
  [{ reservedNames: [{ pattern: '^kube-.+' }] }, 'spec.reservedNames[0].pattern'],
  [{ clusterAliases: [{ alias: 'local', cluster: 'eu' }] }, 'spec.clusterAliases[0].alias'],
])('%j is refused, naming %s', (spec, field) => {
  expect(() => compilePolicy(spec)).toThrow(field);
});

test.each<[string, string, boolean]>([
  ['kube-*', 'kube-', true],
  ['kube-*', 'my-kube-x', false],
  ['*-a*b', 'x-a-ab', true],
  ['a?c', 'abc', true],
  ['a.c', 'abc', false],
  ['a', 'ab', false],
  [`${'*a'.repeat(40)}b`, 'a'.repeat(1000), false],
])('glob %#', (pattern, text, matches) => {
  expect(matchesGlob(pattern, text)).toBe(matches);
});
