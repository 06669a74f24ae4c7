import { expect, test, vi } from 'vitest';
import { encodeSecretData } from '../../src/kube/secret-data.ts';
import { withoutStringData } from '../../src/plan/body.ts';
import type { Content } from '../../src/plan/revision.ts';
import { withGeneratedKept } from '../../src/releases/generated.ts';
import { contentOf, object, ours, secret, snapshotOf, theirs } from '../plan/snapshots.ts';

type Texts = Record<string, string>;
const rendering = (stringData: Texts) => contentOf([object('v1/Secret', 's', { stringData })]);
const stored = (texts: Texts) => secret('s', encodeSecretData(texts));

test.each<[string, Texts, Texts, Texts, Texts]>([
  [
    'a generated password stays, and a changed value changes',
    { p: 'old', u: 'old' },
    { p: '1', u: 'new' },
    { p: '2', u: 'new' },
    { p: 'old', u: 'new' },
  ],
  ['a new key gets what was drawn first', { p: 'old' }, { p: '1', q: '1' }, { p: '2', q: '2' }, { p: 'old', q: '1' }],
  ['a certificate changes', { c: '-----BEGIN CERTIFICATE' }, { c: '1' }, { c: '2' }, { c: '1' }],
])('%s', async (_, live, first, second, expected) => {
  const content = await withGeneratedKept(rendering(first), snapshotOf({ live: [ours(stored(live))] }), async () =>
    rendering(second),
  );
  expect(withoutStringData(content.objects[0]!.object)['data']).toEqual(encodeSecretData(expected));
  expect(content.secretInputs).toBe(true);
});

test.each([
  ['does not exist', []],
  ['would not change', [ours(stored({ p: '1' }))]],
  ["is someone else's", [theirs(stored({ p: 'theirs' }))]],
])('nothing is rendered again, or copied, for a Secret which %s', async (_, live) => {
  const [content, renderAgain] = [
    rendering({ p: '1' }),
    vi.fn<() => Promise<Content>>(async () => rendering({ p: '2' })),
  ];
  expect(await withGeneratedKept(content, snapshotOf({ live }), renderAgain)).toBe(content);
  expect(renderAgain).not.toHaveBeenCalled();
});
