import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { RELEASE_CLAIMS } from '../../src/api/release-claim.ts';
import { type Claim, unreserved } from '../../src/claims/claim.ts';
import { holderLabels } from '../../src/claims/holder-labels.ts';
import { kubeClaimStore } from '../../src/claims/kube-store.ts';
import { ClaimKeeper } from '../../src/keeper/claim-keeper.ts';
import { KubeError } from '../../src/kube/errors.ts';
import { claimNameOf } from '../../src/naming/key.ts';
import { createLogger } from '../../src/telemetry/log.ts';
import { keyOf } from '../claims/world.ts';
import { MemoryApi } from '../kube/memory-api.ts';
import { ours } from '../lab/governed.ts';

const START = '2030-01-01T00:00:00.000Z';
beforeEach(() => void vi.useFakeTimers({ now: new Date(START) }));
afterEach(() => void vi.useRealTimers());

const pass = (seconds: number) => vi.advanceTimersByTimeAsync(seconds * 1000);
const id = (name: string) => ours.holder(`team/${name}`);
const heldBy = (name: string, more: Partial<Claim> = {}): Claim => ({ ...unreserved(keyOf('db'), id(name)), ...more });
const reservedFor = (name: string, pendingUid = name) => heldBy(name, { reservedAt: START, pendingUid });

interface Scene {
  /** The stored objects that use the name `db`, oldest first. An object's uid is its name. */
  objects?: string[];
  /** Stored too, but the watch has not shown them yet. */
  unseen?: string[];
  claim?: Claim;
  /** The object whose mark is on the release. */
  marked?: string;
  term?: () => AbortSignal;
}

async function keeperIn({ objects = [], unseen = [], claim, marked = '', term }: Scene) {
  const api = new MemoryApi();
  const address = { name: claimNameOf(keyOf('db')) };
  if (claim) api.put(RELEASE_CLAIMS, { metadata: { ...address, labels: holderLabels(claim.holder) }, spec: claim });
  const stored = new Set([...objects, ...unseen].map(id));
  const stop = new AbortController();
  const [onHolderChange, reportConflict] = [vi.fn<() => void>(), vi.fn<() => Promise<void>>()];
  const recordEvent = vi.fn<() => Promise<void>>();
  const keeper = new ClaimKeeper({
    kube: api.kube,
    log: createLogger('test', 'silent'),
    ledger: { store: kubeClaimStore(api.kube), checkHolder: async (holder) => (stored.has(holder) ? {} : undefined) },
    term: term ?? (() => stop.signal),
    leads: () => true,
    ownsRelease: async (holder) => holder === id(marked),
    onHolderChange,
    reportConflict,
    recordEvent,
    audit: () => undefined,
  });
  onTestFinished(() => stop.abort());
  onTestFinished(() => keeper.stop());

  // Youngest first, so that the order of arrival does not pass for age.
  for (const [age, name] of objects.toReversed().entries()) {
    const creationTimestamp = new Date(Date.now() - age * 1000).toISOString();
    const object = ours.object(`team/${name}`, {}, { uid: name, creationTimestamp });
    keeper.observe(id(name), { object, keys: [keyOf('db')] });
  }
  await keeper.start(stop.signal);
  await pass(0);
  const remove = (name: string): void => {
    stored.delete(id(name));
    keeper.observe(id(name));
  };
  return {
    api,
    keeper,
    recordEvent,
    remove,
    onHolderChange,
    reportConflict,
    claim: () => api.peek(RELEASE_CLAIMS, address)?.spec,
  };
}

test.each<[string, Scene, Claim | undefined]>([
  ['an object with no claim gets one', { objects: ['a'] }, heldBy('a')],
  ['of two, the older gets it', { objects: ['z', 'a'] }, heldBy('z', { rivals: 1, rival: id('a') })],
  [
    "the release's marked owner comes before the older",
    { objects: ['a', 'b'], marked: 'b' },
    heldBy('b', { rivals: 1, rival: id('a') }),
  ],
  [
    'a holder keeps it against an older one',
    { objects: ['a', 'b'], claim: heldBy('b') },
    heldBy('b', { rivals: 1, rival: id('a') }),
  ],
  ['rivals that have gone are not counted', { objects: ['a'], claim: heldBy('a', { rivals: 2 }) }, heldBy('a')],
  ['a reservation ends when its object arrives', { objects: ['a'], claim: reservedFor('a') }, heldBy('a')],
  ['a claim whose holder is gone is deleted', { claim: heldBy('gone') }, undefined],
  ['it passes to an object that was waiting', { objects: ['a'], claim: heldBy('gone') }, heldBy('a')],
  ['a holder that only the cache lacks keeps it', { objects: ['a'], unseen: ['b'], claim: heldBy('b') }, heldBy('b')],
  [
    'a hand-over completes when the successor arrives',
    { objects: ['a', 'b'], claim: heldBy('a', { successor: id('b') }) },
    heldBy('b', { predecessor: id('a') }),
  ],
])('%s', async (_, scene, expected) => {
  expect((await keeperIn(scene)).claim()).toEqual(expected);
});

test.each<[string, Scene, Claim | undefined]>([
  ['whose object is never stored', { claim: reservedFor('a') }, undefined],
  ['that another object waits behind', { objects: ['b'], claim: reservedFor('a') }, heldBy('b')],
  ['for a new uid of the holder', { objects: ['a'], claim: reservedFor('a', 'recreated') }, heldBy('a')],
  [
    'for a successor that is never stored',
    { objects: ['a'], claim: heldBy('a', { successor: id('b'), reservedAt: START }) },
    heldBy('a'),
  ],
])('a reservation %s stands for two minutes', async (_, scene, afterwards) => {
  const { claim } = await keeperIn(scene);
  await pass(119);
  expect(claim()).toEqual(scene.claim);
  await pass(2);
  expect(claim()).toEqual(afterwards);
});

test('a claim that is right costs no call after the first list', async () => {
  const { api } = await keeperIn({ objects: ['a'], claim: heldBy('a') });
  await pass(600);
  expect(api.methods).toEqual(['GET']);
});

test('without the Lease nothing is written, and the first sync is not complete', async () => {
  let term = AbortSignal.abort();
  const { claim, keeper } = await keeperIn({ objects: ['a'], term: () => term });
  await pass(30);
  expect([claim(), keeper.complete]).toEqual([undefined, false]);
  term = new AbortController().signal;
  await pass(1);
  expect([claim(), keeper.complete]).toEqual([heldBy('a'), true]);
});

test('a conflict is reported, and ends when the holder goes, after an outage too', async () => {
  const { api, keeper, claim, remove, onHolderChange, reportConflict } = await keeperIn({ objects: ['a', 'b'] });
  await pass(2);
  expect(reportConflict.mock.calls).toMatchObject([[{ holder: id('b'), claim: { holder: id('a') } }]]);
  expect([...keeper.conflicts]).toEqual([[ours.type, 1]]);

  onHolderChange.mockClear();
  api.goDown();
  remove('a');
  await pass(5);
  expect(claim().holder).toBe(id('a'));
  api.comeBack();
  await pass(15);
  expect([claim(), [...keeper.conflicts]]).toEqual([heldBy('b'), []]);
  expect(onHolderChange.mock.calls).toMatchObject([[keyOf('db')]]);
});

test.each([
  ['is refused', new KubeError('spec.releaseName: Too long', 422), true],
  ['never settles', new KubeError('conflict', 409), true],
  ['meets an outage', new KubeError('connection refused', 0), false],
])('a claim that %s holds up the first sync only if that may pass', async (_, error, setAside) => {
  const { api, keeper, recordEvent } = await keeperIn({});
  api.intercept = ({ method }) => (method === 'POST' ? Promise.reject(error) : undefined);
  keeper.observe(id('a'), { object: ours.object('team/a'), keys: [keyOf('db')] });
  await pass(0);
  expect([keeper.complete, recordEvent.mock.calls.length]).toEqual([setAside, Number(setAside)]);
});
