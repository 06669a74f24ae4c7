import assert from 'node:assert/strict';
import { gunzipSync, gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { createSync, WriteEntry } from 'tar';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { packChart, unpackChart } from '../../src/charts/archive.ts';
import { entriesIn, parseIndex } from '../../src/charts/index-parser.ts';
import { parsePath } from '../../src/policy/path-expression.ts';
import { parseType } from '../../src/policy/type-expression.ts';
import { chartArchive } from '../lab/chart-repository.ts';
import { fuzzing } from '../lab/fuzzing.ts';
import { damagedBytes, damagedJson } from './damage.ts';

type Outcome = 'read' | 'refused';

/** Resolves to the outcomes that occurred: a run that saw only one of them has shown little. */
async function fuzz<T>(inputs: fc.Arbitrary<T>, runs: number, attempt: (input: T) => Outcome | Promise<Outcome>) {
  const outcomes = new Set<Outcome>();
  await fc.assert(
    fc.asyncProperty(inputs, async (input) => void outcomes.add(await attempt(input))),
    fuzzing(runs),
  );
  return [...outcomes].sort();
}

function textOf(...pieces: string[]): fc.Arbitrary<string> {
  const piece = fc.oneof(
    { weight: 6, arbitrary: fc.constantFrom(...pieces) },
    fc.string({ unit: 'binary', maxLength: 3 }),
  );
  return fc.array(piece, { maxLength: 8 }).map((parts) => parts.join(''));
}

test.each([
  {
    what: 'type',
    texts: textOf('apps/', 'v1/', 'v2beta1/', 'Pod', '/', '.', '-', 'x', ' '),
    rewrite: (text: string) => {
      const { group, version, kind } = parseType(text);
      return [group, version, kind].filter(Boolean).join('/');
    },
  },
  {
    what: 'path',
    texts: textOf('spec', '.', '.*', '.a', '[0]', '$', ' '),
    rewrite: (text: string) => parsePath(text).join('.'),
  },
])('a $what is read whole, or refused in one line with a position inside it', async ({ texts, rewrite }) => {
  const outcomes = await fuzz(texts, 5000, (text) => {
    let rewritten: string;
    try {
      rewritten = rewrite(text);
    } catch (error: any) {
      assert.equal(error.name, 'ExpressionError');
      assert.ok(
        Number(/^"[^\n]*" at character (\d+): [^\n]+$/.exec(error.message)?.[1]) <= text.length + 1,
        error.message,
      );
      return 'refused';
    }
    assert.equal(rewritten, text);
    return 'read';
  });
  expect(outcomes).toEqual(['read', 'refused']);
});

test('a chart archive gives files that stay inside it and pack again, or ChartInvalid', async () => {
  const archive = await chartArchive('c', '1.0.0', {
    [`templates/${'long'.repeat(40)}.yaml`]: 'kind: x',
    'charts/sub.tgz': await chartArchive('sub', '1.0.0', {}),
  });
  const tokens = ['../', '\0', '77777777777', 'x', 'L', '30 path=c/../x\n', '/'];
  const named = fc
    .array(textOf('c/', 'c\\', '../', './', '/', 'charts/', 'a', '.tgz', '\0'), { maxLength: 3 })
    .map((paths) => {
      const entries = ['c/Chart.yaml', ...paths.map((path) => `c/${path}x`)].map(
        (path) => new WriteEntry({ path }, 'x'),
      );
      return gzipSync(Buffer.concat([...createSync({ preservePaths: true }, entries)]));
    });
  const archives = fc.oneof(
    damagedBytes(archive, tokens),
    damagedBytes(gunzipSync(archive), tokens).map((tar) => gzipSync(tar)),
    named,
  );
  const outcomes = await fuzz(archives, 1500, async (bytes) => {
    const files = await unpackChart(bytes).catch((error) => {
      assert.match(`${error.reason}: ${error.message}`, /^ChartInvalid: the chart archive [^\n]+\.$/);
    });
    if (!files) return 'refused';
    for (const path of files.keys()) assert.doesNotMatch(path, /^\/|(^|\/)\.\.(\/|$)|\\/);
    assert.deepEqual(await unpackChart(await packChart(files)), files);
    return 'read';
  });
  expect(outcomes).toEqual(['read', 'refused']);
});

test('an index gives entries of text, or a problem that does not quote it', async () => {
  const entry = { version: '1.0.0', urls: ['private-1.0.0.tgz'], digest: 'sha256:ab' };
  const index = { apiVersion: 'v1', entries: { private: [entry, entry], other: [{ ...entry, version: '2' }] } };
  const tokens = ['&a ', '*a1', '<<: ', '!!binary ', '? ', '\t', '[', '{', '"', '\n---\n', '__proto__', '\uFEFF'];
  const indexes = fc.oneof(
    damagedBytes(Buffer.from(stringify(index)), tokens),
    damagedJson(index).map((it) => Buffer.from(JSON.stringify(it))),
  );
  const outcomes = await fuzz(indexes, 5000, (bytes) => {
    const parsed = parseIndex(bytes);
    if ('problem' in parsed) {
      assert.match(parsed.problem, /^it (is not valid YAML( at line \d+)?|has no "entries")$/);
      return 'refused';
    }
    const names: string[] = parsed.lines.split('\n').flatMap((line) => (line ? [JSON.parse(line)[0]] : []));
    for (const { version, url, digest = '' } of names.flatMap((name) => entriesIn(Buffer.from(parsed.lines), name)!)) {
      assert.deepEqual([typeof version, typeof url, typeof digest], ['string', 'string', 'string']);
    }
    return 'read';
  });
  expect(outcomes).toEqual(['read', 'refused']);
});
