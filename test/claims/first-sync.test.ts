import { expect, test } from 'vitest';
import { coverageOf, type SyncEntry } from '../../src/claims/first-sync.ts';
import { compilePolicy } from '../../src/policy/policy.ts';

const entry = (id: string, state: SyncEntry['state']): SyncEntry => ({ id, type: id.replace(/@.*/, ''), state });

/** As stored under the default policy. Other ids would close admission at an upgrade. */
const STORED = [
  entry('helm.bitnami.com/HelmRelease@6e75fb67bce0', 'Governed'),
  ...[
    'helm.toolkit.fluxcd.io/HelmRelease',
    'helm.fluxcd.io/HelmRelease',
    'helm.cattle.io/HelmChart',
    'helm.crossplane.io/Release',
    'helm.m.crossplane.io/Release',
    'argoproj.io/Application',
    'helm.k0sproject.io/Chart',
    'addons.cluster.x-k8s.io/HelmReleaseProxy',
    'fleet.cattle.io/HelmOp',
  ].map((type) => entry(`${type}@fa97b995c4dc`, 'NotInstalled')),
];
const BUNDLE = 'fleet.cattle.io/Bundle';

test.each<[string, string, SyncEntry[]]>([
  ['has every kind', 'covered', [...STORED, entry(`${BUNDLE}@fa97b995c4dc`, 'Governed')]],
  ['has a kind syncing', 'pending', [...STORED, entry(`${BUNDLE}@fa97b995c4dc`, 'Syncing')]],
  ['has a kind under other settings', 'pending', [...STORED, entry(`${BUNDLE}@000000000000`, 'Governed')]],
  ['lacks a kind', 'pending', STORED],
  ['is empty', 'pending', []],
])('when the record %s, a new HelmRelease is %s', (_, state, entries) => {
  const { kinds } = compilePolicy({});
  expect(coverageOf(entries, kinds, kinds[0]!).state).toBe(state);
});
