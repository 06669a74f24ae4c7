import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { yamlReader } from '../../src/engines/helm/yaml-reader.ts';
import { parseLikeGo } from '../../src/manifest/go-yaml.ts';
import { literalYaml } from '../../src/manifest/literal-yaml.ts';
import { helmIn } from '../lab/helm.ts';
import { soon } from '../lab/tenant.ts';

const work = mkdtempSync(join(tmpdir(), 'helm-tenancy-yaml-'));
afterAll(() => rmSync(work, { recursive: true }));

const SCALARS =
  `yes No y n on OFF tRue ~ null Null nULL 0755 0o17 089 0x1F 0b11 -0x1f +7 1_000 1_ _1 1:30 2001-12-14 2001-12-14T21:59:43Z
  1e3 1E+3 e3 . .5 5. -.5 1.10 1.2.3 1234e567 0 00 -0 0.0 12e 0x = 10Mi`.split(/\s+/);

describe.each([3, 4] as const)('beside Helm %i', (helm) => {
  const readWithHelm = (text: string) => yamlReader(helmIn(work, helm), soon())(text);
  const readOurselves = (text: string) => JSON.parse(JSON.stringify(parseLikeGo(text)?.value));

  test('we read a manifest as it does', async () => {
    const text = [
      ...SCALARS.map((scalar) => `"${scalar}": ${scalar}`),
      'on: key\ntwice: 1\ntwice: 2\nempty:\ntagged: !!str 12\nbinary: !!binary aGk=',
      'base: &base {a: 1, b: 2}\nmerged:\n  <<: *base\n  b: 3',
      'block: |\n  one\n   two\n\nfolded: >-\n  one\n  two',
    ].join('\n');
    expect(readOurselves(text)).toEqual(await readWithHelm(text));
  });

  test('it reads back whatever we write', async () => {
    const unit = fc.oneof(
      fc.constantFrom(...Array.from('{}<>#:-"\'\\\n\r\t \u0085\u2028\ufeff\u007f\0é😀'), '---', '<no value>', '<<'),
      fc.constantFrom(...SCALARS),
    );
    const strings = await fc.sample(fc.string({ unit, maxLength: 8 }), { seed: 3, numRuns: 1000 });
    const value = {
      strings: [...strings, ...SCALARS],
      keys: Object.fromEntries([...strings, ...SCALARS].filter((key) => key !== '<<').map((key) => [key, 1])),
    };
    const text = literalYaml(value);
    expect(text).not.toMatch(/\{\{|<no value>|^---/m);
    expect(await readWithHelm(text)).toEqual(value);
    expect(readOurselves(text)).toEqual(value);
  });
});

test('an integer beyond 2^53 keeps its digits', () => {
  expect(literalYaml(parseLikeGo('a: 9007199254740993')?.value)).toBe('a: 9007199254740993\n');
});
