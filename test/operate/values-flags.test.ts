import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { yamlReader } from '../../src/engines/helm/yaml-reader.ts';
import { valuesYaml } from '../../src/operate/values-flags.ts';
import { helmIn } from '../lab/helm.ts';
import { soon } from '../lab/tenant.ts';

const texts = [
  '\tall:\n\techo\n',
  ' indented\nlines',
  'a\u2028b',
  '\u0085x',
  'a\r\nb',
  '\u007f',
  '\ufeffx',
  'on',
  '0755',
  '<<',
  '=',
  'a\n\n',
  'a\n \n',
  '\na',
];

test('Helm reads the values as they were', async () => {
  const readByHelm = yamlReader(helmIn(mkdtempSync(join(tmpdir(), 'helm-tenancy-values-'))), soon());
  const cases = [{ '<<': { q: 1 } }, ...texts.map((text) => ({ value: text, [text]: [text] }))];
  expect(await Promise.all(cases.map((values) => readByHelm(valuesYaml(values))))).toEqual(cases);
});

test('ordinary lines stay easy to read', () => {
  expect(valuesYaml({ name: 'café', script: 'a\n\tb\n' })).toBe('name: café\nscript: |\n  a\n  \tb\n');
});
