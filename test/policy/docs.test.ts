import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { tenancyPolicySpec } from '../../src/api/tenancy-policy.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import { ROOT } from '../lab/tools.ts';

const read = (path: string): string => readFileSync(join(ROOT, path), 'utf8');
const captures = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map((match) => match[1]!);

test('the reference lists exactly the reason codes that exist', () => {
  const unions = captures(read('src/webhook/verdict.ts'), /export type \w+Reason =([^;]+);/g).join();
  const documented = captures(read('docs/admission-reasons.md'), /^\| `(\w+)` \|/gm);
  expect(documented.toSorted()).toEqual(captures(unions, /'(\w+)'/g).toSorted());
});

test('the reference names every field of the policy', () => {
  const reference = read('docs/policy.md');
  expect(Object.keys(tenancyPolicySpec.shape).filter((field) => !reference.includes(`\`${field}\``))).toEqual([]);
});

test.each(['docs/policy.md', 'docs/governed-kinds.md'])('the policies in %s are valid and lose no field', (page) => {
  const specs = captures(read(page), /^```yaml\n([^`]+)```/gm).flatMap((example) => parse(example).spec ?? []);
  expect(specs).not.toEqual([]);
  for (const spec of specs) {
    expect(tenancyPolicySpec.parse(spec)).toEqual(spec);
    expect(() => compilePolicy(spec)).not.toThrow();
  }
});
