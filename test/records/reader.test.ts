import { gzipSync } from 'node:zlib';
import { afterAll, expect, test } from 'vitest';
import { readListing } from '../../src/records/listing.ts';
import { RecordReader } from '../../src/records/reader.ts';

const reader = new RecordReader();
afterAll(() => reader.close());

const pack = (text: string) => gzipSync(text).toString('base64');
const encode = (rest: object) => pack(JSON.stringify({ name: 'web', namespace: 'shop', ...rest }));
const read = (release: string, signal = AbortSignal.timeout(60_000), namespace = 'shop') =>
  reader.read(
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'record' }, data: { release } },
    signal,
  );
const MAP = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n';
const A = { apiVersion: 'v1', kind: 'ConfigMap', name: 'a' };

test.each([
  ['comments and empty documents', `---\n# Source: x\n---\n# Source: y\n${MAP}---\n`, [A]],
  ['CRLF', `---\n${MAP}---\n${MAP}`.replaceAll('\n', '\r\n'), [A, A]],
  ['a namespace', `${MAP}  namespace: b\n`, [{ ...A, namespace: 'b' }]],
  ['an empty namespace', `${MAP}  namespace:\n`, [A]],
  ['a repeated key', `${MAP}kind: ConfigMap\n`, [A]],
  ['tags', `${MAP}data:\n  a: !!str 1\n  b: !!binary YQ==\n  c: !!int "3"\n`, [A]],
  ['a ] that is not indented', `${MAP}spec:\n  ports: [\n    {port: 80}\n  ]\n`, [A]],
  ['a quote that ends at its key', `${MAP}  annotations:\n    a: '{\n      b\n    }'\ndata: {a: "b"}# c\n`, [A]],
  ['a quote that is not indented', `data:\n  a: "b\nc\n"\n  d: 'e\n\n'\n${MAP}`, [A]],
  ['a list that is not indented', `spec:\n  args: [\n"a",\n"b"\n]\n${MAP}`, [A]],
  ['a typed list', '{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: a}}]}', [A]],
  ['a generated name', MAP.replace('name', 'generateName'), []],
])('a manifest with %s', (_, manifest, objects) => {
  expect(readListing(encode({ manifest }))).toEqual({
    release: { name: 'web', namespace: 'shop' },
    chart: { name: '', version: '' },
    objects,
    hooks: [],
    unread: 0,
  });
});

test('a broken document hides no other, nor any hook', () => {
  const hooks = [['test'], ['test', 'pre-install']].map((events) => ({ manifest: MAP, events }));
  expect(readListing(encode({ manifest: `a: [\n---\n${MAP}`, hooks }))).toMatchObject({
    objects: [A],
    hooks: [
      { ...A, events: ['test'] },
      { ...A, events: ['test', 'pre-install'] },
    ],
    unread: 1,
  });
});

test.each([
  ['no gzip', 'text', 'is malformed'],
  ['no release', pack('[]'), 'is malformed'],
  ['too much text', pack(' '.repeat(17 * 2 ** 20)), 'unpacks to more than 16 MiB'],
  ['too many objects', encode({ manifest: `---\n${MAP}`.repeat(5001) }), 'lists more than 5000 objects'],
])('a record with %s is a problem', (_, encoded, problem) => {
  expect(readListing(encoded)).toEqual({ problem });
});

test('a record that takes too much memory costs only its own reading, and no other namespace waits for it', async () => {
  const ended: string[] = [];
  const readIn = (namespace: string, release: string) =>
    read(release, undefined, namespace).finally(() => ended.push(namespace));
  const costly = pack(`[${'{},'.repeat(5_000_000)}{}]`);
  const [first, , next, other] = await Promise.all([
    readIn('noisy', costly),
    readIn('noisy', costly),
    readIn('noisy', encode({ manifest: MAP })),
    readIn('quiet', encode({ manifest: MAP })),
  ]);
  expect(first).toEqual({ problem: expect.stringMatching(/^could not be read in/) });
  expect([next, other]).toMatchObject([{ objects: [A] }, { objects: [A] }]);
  expect(ended.indexOf('quiet')).toBeLessThan(2);
});

test('a record whose request has ended is not read', async () => {
  await expect(read(encode({}), AbortSignal.abort(new Error('too late')))).rejects.toThrow('too late');
});
