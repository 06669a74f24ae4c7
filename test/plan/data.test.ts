import { describe, expect, test } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import type { VolumeClaim } from '../../src/kube/volume-claims.ts';
import { RESOURCE_POLICY } from '../../src/manifest/data.ts';
import { HOOK_RUN_ANNOTATION } from '../../src/plan/hook-steps.ts';
import { notesFor, planOf } from '../../src/plan/plan.ts';
import {
  AFTER,
  ALLOWED,
  annotated,
  BEFORE,
  claim,
  configMap,
  crd,
  hook,
  idsOf,
  KEEP,
  object,
  ours,
  outcomeOf,
  plan,
  type Situation,
  secret,
  snapshotOf,
  statefulSet,
  stored,
  unmarked,
  withMeta,
} from './snapshots.ts';

type Row = [string, Situation, string];

const cause = { reason: 'UpgradeFailed', message: 'It failed.' } as const;
const data = claim('data');
const database = object('pg.example.com/v1/Cluster', 'pg');
const child = object('helm.bitnami.com/v1/HelmRelease', 'db');
const namespace = object('v1/Namespace', 'extra');
const anything = { allowDelete: ['*'] };
const sharedNamespaces = new Map([...idsOf(namespace)].map((id) => [id, 'it is shared']));

function claimOf(ownerName: string, name: string, annotations = {}, created = BEFORE): VolumeClaim {
  return { metadata: unmarked(annotated(claim(name), annotations), created).metadata, ownerUids: [`uid-${ownerName}`] };
}

describe('an upgrade drops', () => {
  const having = (annotations: Record<string, string>) => ({
    from: [data],
    live: [ours(annotated(data, annotations))],
  });
  const deleting = statefulSet(1, { whenDeleted: 'Delete' });

  test.each<Row>([
    ['a claim', { from: [data] }, 'DataAtRisk'],
    ['a claim, by renaming it', { from: [data], to: [claim('new')] }, 'DataAtRisk'],
    ['a claim with keep', having(KEEP), 'leave data (kept)'],
    ['a claim with Keep', having({ [RESOURCE_POLICY]: 'Keep' }), 'leave data (kept)'],
    ['a claim with keep and allow-delete', having({ ...KEEP, ...ALLOWED }), 'leave data (kept)'],
    ['a claim that had keep only in the chart', { from: [annotated(data, KEEP)], live: [ours(data)] }, 'DataAtRisk'],
    ['a claim with allow-delete', having(ALLOWED), 'last: delete data'],
    [
      'a claim in spec.allowDelete',
      { from: [data], to: [claim('new')], rules: { allowDelete: ['PersistentVolumeClaim/d*'] } },
      'create new, last: delete data',
    ],
    [
      'another claim than spec.allowDelete names',
      { from: [data], rules: { allowDelete: ['PersistentVolumeClaim/cache-*'] } },
      'DataAtRisk',
    ],
    [
      'a protected claim with every consent',
      { ...having(ALLOWED), rules: { ...anything, protect: true } },
      'DataAtRisk',
    ],
    ['a protected claim with keep', { ...having(KEEP), rules: { protect: true } }, 'leave data (kept)'],
    ['a claim that is gone', { from: [data], live: [] }, ''],
    ['a claim that is going', { from: [data], live: [withMeta(ours(data), { deletionTimestamp: AFTER })] }, ''],
    [
      'a claim that only a failed revision had',
      { earlier: [stored([data], 'failed'), stored([])], live: [ours(data, AFTER)] },
      'DataAtRisk',
    ],
    ['a volume', { from: [object('v1/PersistentVolume', 'pv')] }, 'DataAtRisk'],
    ['a snapshot', { from: [object('snapshot.storage.k8s.io/v1/VolumeSnapshot', 's')] }, 'DataAtRisk'],
    ['a Namespace', { from: [namespace] }, 'DataAtRisk'],
    ['a Namespace that may go', { from: [namespace], rules: anything }, 'last: delete extra'],
    ['a Namespace that others use', { from: [namespace], rules: anything, sharedNamespaces }, 'leave extra (shared)'],
    ['its own Namespace', { from: [object('v1/Namespace', 'team')], rules: anything }, 'leave team (shared)'],
    ['a CRD', { from: [crd()], rules: anything }, 'leave widgets.example.com (shared)'],
    ['a HelmRelease', { from: [child] }, 'DataAtRisk'],
    ['a HelmRelease that keeps its release', { from: [{ ...child, spec: { suspend: true } }] }, 'delete db'],
    ["one of Flux's", { from: [object('helm.toolkit.fluxcd.io/v2/HelmRelease', 'db')] }, 'DataAtRisk'],
    ['a custom resource', { from: [database] }, 'delete pg'],
    ["a type in the policy's dataTypes", { from: [database], rules: { isDataType: () => true } }, 'DataAtRisk'],
    ['the owner of a claim', { from: [database], claims: [claimOf('pg', 'a')] }, 'DataAtRisk'],
    ['the owner of a claim with keep', { from: [database], claims: [claimOf('pg', 'a', KEEP)] }, 'DataAtRisk'],
    [
      'the owner of a claim that may go',
      { from: [database], claims: [claimOf('pg', 'a', ALLOWED)] },
      'last: delete pg',
    ],
    [
      'the owner of two, of which one may go',
      { from: [database], claims: [claimOf('pg', 'a', ALLOWED), claimOf('pg', 'b')] },
      'DataAtRisk',
    ],
    [
      'a data type whose claim may go',
      { from: [database], claims: [claimOf('pg', 'a', ALLOWED)], rules: { isDataType: () => true } },
      'DataAtRisk',
    ],
    ['a StatefulSet that retains its claims', { from: [statefulSet(1, { whenScaled: 'Delete' })] }, 'delete db'],
    ['a StatefulSet that deletes them', { from: [deleting] }, 'DataAtRisk'],
    [
      'one whose claims may go',
      {
        from: [deleting],
        claims: [claimOf('db', 'data-db-0')],
        rules: { allowDelete: ['PersistentVolumeClaim/data-db-*'] },
      },
      'last: delete db',
    ],
  ])('%s', (_, situation, expected) => {
    expect(outcomeOf(situation)).toBe(expected);
  });
});

describe('a StatefulSet of three with whenScaled: Delete', () => {
  const set = (replicas?: number) => statefulSet(replicas, { whenScaled: 'Delete' });
  const from = [set(3)];
  const startingAt = (start: number) => ({ ...set(3), spec: { ...(set(3)['spec'] as object), ordinals: { start } } });
  const claims = (...allowed: number[]) =>
    [0, 1, 2].map((at) => claimOf('', `data-db-${at}`, allowed.includes(at) ? ALLOWED : {}));
  const sizedBy = (...managers: string[]): KubeObject[] => {
    const managedFields = managers.map((manager) => ({
      manager,
      operation: 'Apply',
      fieldsV1: { 'f:spec': { 'f:replicas': {} } },
    }));
    return [withMeta(ours(set(3)), { managedFields } as object)];
  };
  const retains = { whenDeleted: 'Retain' };
  const scalesLast = 'update db, last: update db';

  test.each<Row>([
    ['is scaled down', { from, to: [set(1)] }, 'DataAtRisk'],
    ['is scaled up', { from, to: [set(5)] }, 'update db'],
    ['loses its replicas field', { from, to: [set()] }, 'DataAtRisk'],
    [
      'loses it again after a failed attempt',
      { earlier: [stored([set()], 'failed'), stored(from)], live: [ours(set(3))], to: [set()] },
      'DataAtRisk',
    ],
    [
      'never had the field, and was scaled by hand',
      { from: [set()], to: [set()], live: sizedBy('kubectl') },
      'update db',
    ],
    [
      'has a size that we held for an autoscaler that is gone',
      { from: [set()], to: [set()], live: sizedBy('helm') },
      'DataAtRisk',
    ],
    [
      'has a size that another manager holds too',
      { from: [set()], to: [set()], live: sizedBy('helm', 'kubectl') },
      'update db',
    ],
    ['gets an autoscaler', { from, to: [set()], autoscaled: idsOf(set()) }, 'update db'],
    ['is scaled down and told to retain', { from, to: [statefulSet(1, { whenScaled: 'Retain' })] }, 'update db'],
    ['got that policy by hand', { from: [statefulSet(3)], to: [statefulSet(1)], live: [ours(set(3))] }, 'DataAtRisk'],
    [
      'got it by hand, beside a policy for deletes from the chart',
      { from: [statefulSet(3, retains)], to: [statefulSet(1, retains)], live: [ours(set(3))] },
      'DataAtRisk',
    ],
    ['is scaled down with keep', { from, to: [set(1)], live: [ours(annotated(set(3), KEEP))] }, 'DataAtRisk'],
    ['is scaled down with consent', { from, to: [set(1)], rules: { allowDelete: ['StatefulSet/db'] } }, scalesLast],
    ['has consent on the claims that would go', { from, to: [set(1)], claims: claims(1, 2) }, scalesLast],
    ['has consent on others', { from, to: [set(1)], claims: claims(0, 1) }, 'DataAtRisk'],
    ['moves its first ordinal', { from, to: [startingAt(1)], claims: claims(2) }, 'DataAtRisk'],
    ['moves it with consent on the claim that would go', { from, to: [startingAt(1)], claims: claims(0) }, scalesLast],
    [
      'was scaled up by hand, and is repaired',
      { action: 'repair', from: [set(1)], to: [set(1)], live: [ours(set(3))] },
      'DataAtRisk',
    ],
    ['is made again, smaller', { from, to: [set(1)], immutable: idsOf(set()) }, 'DataAtRisk'],
  ])('%s', (_, situation, expected) => {
    expect(outcomeOf(situation)).toBe(expected);
  });

  test.each<[string, Situation]>([
    ['in place', {}],
    ['when it is made again', { immutable: idsOf(set()) }],
  ])('keeps its size until the revision has succeeded, %s', (_, more) => {
    const { steps, last } = plan({ from, to: [set(1)], rules: anything, ...more });
    expect(steps.filter(({ step }) => step === 'apply')).toMatchObject([{ body: { spec: { replicas: 3 } } }]);
    expect(last).toMatchObject([{ body: { spec: { replicas: 1 } }, notice: { reason: 'DataDeleted' } }]);
  });

  test('that has lost its replicas field is scaled down at the finish, and that is told', () => {
    const [step] = plan({ action: 'finish', from: [set()], to: [set()], live: sizedBy('helm'), rules: anything }).steps;
    expect(step).toMatchObject({ step: 'apply', unchanged: false, notice: { reason: 'DataDeleted' } });
  });

  test.each([
    [AFTER, 'update db'],
    [BEFORE, 'DataAtRisk'],
  ])('is rolled back to one, with claims made at %s: %s', (created, expected) => {
    const earlier = [stored([set(3)], 'failed'), stored([set(1)])];
    const made = [claimOf('', 'data-db-0'), claimOf('', 'data-db-1', {}, created), claimOf('', 'data-db-2', {}, AFTER)];
    expect(
      outcomeOf({ action: 'rollback', progress: { cause }, earlier, to: [set(1)], live: [ours(set(3))], claims: made }),
    ).toBe(expected);
  });
});

describe('the rollback of a failed upgrade meets', () => {
  const undoing = (it: KubeObject, created: string, preexisting: string[] = []): Situation => ({
    action: 'rollback',
    progress: { cause },
    earlier: [stored([it], 'failed', { preexisting }), stored([])],
    live: [ours(it, created)],
  });
  const set = statefulSet(1, { whenDeleted: 'Delete' });

  test.each<Row>([
    ['a claim that it created', undoing(data, AFTER), 'delete data'],
    ['a protected claim that it created', { ...undoing(data, AFTER), rules: { protect: true } }, 'leave data (data)'],
    ['a claim that it created long ago', { ...undoing(data, AFTER), progress: {} }, 'leave data (data)'],
    ['an older claim, whatever the consent', { ...undoing(data, BEFORE), rules: anything }, 'leave data (data)'],
    ['a claim that it was handed', undoing(data, AFTER, ['uid-data']), 'leave data (found)'],
    ['a HelmRelease that it created, which may have found an older release', undoing(child, AFTER), 'leave db (data)'],
    ['any other object that it found', undoing(configMap('a'), BEFORE, ['uid-a']), 'leave a (found)'],
    [
      'a new owner of a new claim',
      { ...undoing(database, AFTER), claims: [claimOf('pg', 'a', {}, AFTER)] },
      'delete pg',
    ],
    [
      'a new owner of a claim that it found',
      { ...undoing(database, AFTER), claims: [claimOf('pg', 'a')] },
      'leave pg (data)',
    ],
    [
      'a new StatefulSet that is about to own an old claim',
      { ...undoing(set, AFTER), claims: [claimOf('', 'data-db-0')] },
      'leave db (data)',
    ],
    [
      'the claim that it was to delete last',
      {
        action: 'rollback',
        progress: { cause },
        earlier: [
          stored([claim('new')], 'failed', { dropped: [{ ...data, ...data.metadata, uid: 'uid-data' }] }),
          stored([data]),
        ],
        to: [data],
        live: [ours(data), ours(claim('new'), AFTER)],
      },
      'update data, delete new',
    ],
  ])('%s', (_, situation, expected) => {
    expect(outcomeOf(situation)).toBe(expected);
  });
});

describe('a hook that is a claim', () => {
  const scratch = hook(data, 'pre-upgrade', { policy: 'hook-succeeded' });
  const lasting = hook(data, 'pre-install,pre-upgrade,pre-rollback');
  const owning = hook(database, 'pre-upgrade', { policy: 'hook-succeeded' });
  const again = { from: [lasting], to: [lasting] };
  const replaced = 'delete data, await-gone data, create data, await data';

  test.each<Row>([
    ['is not replaced unasked', again, 'DataAtRisk'],
    ['is replaced with consent', { ...again, rules: anything }, replaced],
    ['is used as it is with keep', { ...again, live: [ours(annotated(lasting, KEEP))] }, 'await data'],
    [
      'is used as it is by a retry',
      {
        ...again,
        live: [ours(annotated(lasting, { [HOOK_RUN_ANNOTATION]: 'r/0/pre-upgrade/0' }))],
        progress: { attempt: 1 },
      },
      'await data',
    ],
    [
      'is used as it is by a rollback',
      { action: 'rollback', earlier: [stored([lasting], 'failed')], to: [lasting], live: [ours(lasting)] },
      'await data',
    ],
    ['goes by its own policy', { from: [scratch], to: [scratch] }, replaced],
    [
      'does not if it has found an older claim',
      { from: [owning], to: [owning], live: [ours(owning, AFTER)], claims: [claimOf('pg', 'a')] },
      'DataAtRisk',
    ],
    ['does not go by a policy that it is only now getting', { from: [lasting], to: [scratch] }, 'DataAtRisk'],
    ['does not go if it was an object until now', { from: [data], to: [scratch] }, 'DataAtRisk'],
  ])('%s', (_, situation, expected) => {
    expect(outcomeOf(situation)).toBe(expected);
  });
});

test('a test goes on with the claim that it finds, where it may not replace it', () => {
  const to = [hook(data, 'test')];
  expect(outcomeOf({ action: 'finish', to, live: to.map((it) => ours(it)), rules: { test: true } })).toBe('await data');
});

describe('spec.recreate meets', () => {
  const remaking = (it: KubeObject): Situation => ({ from: [it], to: [it], immutable: idsOf(it) });

  test.each<Row>([
    ['a claim', remaking(data), 'DataAtRisk'],
    ['a claim that may go', { ...remaking(data), rules: anything }, 'delete data, await-gone data, create data'],
    ['a claim with keep', { ...remaking(annotated(data, KEEP)), rules: anything }, 'DataAtRisk'],
    [
      'a StatefulSet, whose claims stay',
      remaking(statefulSet(1, { whenDeleted: 'Delete' })),
      'orphan db, await-gone db, create db',
    ],
    [
      'one that was scaled up by hand, and would come back smaller',
      { ...remaking(statefulSet(undefined, { whenScaled: 'Delete' })), live: [ours(statefulSet(3))] },
      'DataAtRisk',
    ],
    ['a Secret with keep', remaking(annotated(secret('password'), KEEP)), 'DataAtRisk'],
    ['a CRD, whatever the consent', { ...remaking(crd()), rules: anything }, 'DataAtRisk'],
    ['a Namespace that others use', { ...remaking(namespace), rules: anything, sharedNamespaces }, 'DataAtRisk'],
  ])('%s', (_, situation, expected) => {
    expect(outcomeOf(situation)).toBe(expected);
  });
});

test('a Secret that is made again with another value is told of', () => {
  const [before, after] = [secret('password', { a: 'b2xk' }), secret('password', { a: 'bmV3' })];
  const { steps } = plan({ from: [before], to: [after], immutable: idsOf(before) });
  expect(steps.flatMap(({ notice }) => notice?.reason ?? [])).toEqual(['Recreated', 'SecretChanged']);
});

test.each<Row>([
  ['deleting the HelmRelease is asking', { action: 'uninstall', from: [data], rules: { asked: true } }, 'delete data'],
  ['any other uninstall is not', { action: 'uninstall', from: [data] }, 'leave data (data)'],
  [
    'an uninstall honours keep in the manifest',
    { action: 'uninstall', from: [annotated(data, KEEP)], live: [ours(data)], rules: { asked: true } },
    'leave data (kept)',
  ],
  [
    'any other resource policy keeps nothing',
    { action: 'uninstall', from: [annotated(configMap('a'), { [RESOURCE_POLICY]: 'delete' })] },
    'delete a',
  ],
  [
    'an uninstall leaves a CRD and a shared Namespace',
    { action: 'uninstall', from: [namespace, crd()], rules: { asked: true }, sharedNamespaces },
    'leave widgets.example.com (shared), leave extra (shared)',
  ],
  [
    'a rollback that was asked for needs consent',
    { action: 'rollback', from: [data], live: [ours(data, AFTER)] },
    'DataAtRisk',
  ],
  ['with that, its data goes last', { action: 'rollback', from: [data], rules: anything }, 'last: delete data'],
  [
    'a retried install keeps what it made',
    { action: 'install', earlier: [stored([database], 'failed')], to: [database], live: [ours(database, AFTER)] },
    'update pg',
  ],
])('%s', (_, situation, expected) => {
  expect(outcomeOf(situation)).toBe(expected);
});

test('data that goes last is noted in the record, and goes at the finish if it still may', () => {
  const upgrade = snapshotOf({ from: [data, configMap('a')], rules: anything });
  const { dropped } = notesFor(upgrade, planOf(upgrade));
  expect(dropped).toMatchObject([{ name: 'data', uid: 'uid-data' }]);
  const finish: Situation = { action: 'finish', earlier: [stored([], 'deployed', { dropped })], live: [ours(data)] };
  expect(plan({ ...finish, rules: anything }).steps[0]).toMatchObject({
    step: 'delete',
    notice: {
      reason: 'DataDeleted',
      action: 'delete-data',
      message: expect.stringContaining('allowed by spec.allowDelete'),
    },
  });
  expect(outcomeOf(finish)).toBe('leave data (data)');
});

test('the record notes what the revision found, and what a failed one before it did', () => {
  const earlier = [stored([], 'failed', { preexisting: ['uid-before'] }), stored([configMap('had')])];
  const objects = [configMap('had'), data];
  const upgrade = snapshotOf({ earlier, to: [...objects, claim('new')], live: objects.map((it) => ours(it)) });
  expect(notesFor(upgrade, planOf(upgrade)).preexisting).toEqual(['uid-data', 'uid-before']);
});

test('the refusal names each object and the three ways on', () => {
  const { refusal } = plan({ from: [data, namespace] });
  expect(refusal?.message).toMatch(
    /PersistentVolumeClaim team\/data.*Namespace extra.*resource-policy=keep.*allow-delete=true.*"PersistentVolumeClaim\/data" to spec.allowDelete/,
  );
  expect(refusal?.details.atRisk).toMatchObject([{ name: 'data' }, { name: 'extra' }]);
  expect(plan({ from: [data], rules: { protect: true } }).refusal?.message).toMatch(
    /spec.protect is set, nothing lets it go\.$/,
  );
});
