import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { withStandardIndentation } from '../../src/manifest/indentation.ts';

test.each<[string, string, unknown]>([
  ['a closing quote', `a:\n  b: 'x\n\n'\n  c: 1\nd: 2`, { a: { b: 'x\n', c: 1 }, d: 2 }],
  ['a list, in an item', `a:\n- b: [\n1,\n2]\n# note\n- c`, { a: [{ b: [1, 2] }, 'c'] }],
  [
    'two values, and a block after them',
    `a:\n  b: "x\ny"\n  c: "z\n"\n  d: |\n    e\n`,
    { a: { b: 'x y', c: 'z ', d: 'e\n' } },
  ],
  ['a value at the end', `a:\n  b: "x\ny"\n`, { a: { b: 'x y' } }],
  ['a value of 5,000 lines', `a:\n  b: "${'x\n'.repeat(5000)}"\nc: 1`, { a: { b: 'x '.repeat(5000) }, c: 1 }],
])('%s is read as Go reads it', (_, document, value) => {
  const standard = withStandardIndentation(document);
  expect([parse(standard), standard.split('\n').length]).toEqual([value, document.split('\n').length]);
});
