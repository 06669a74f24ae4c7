import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { packedChart } from '../../src/charts/packed-chart.ts';
import { valuesFiles } from '../../src/engines/helm/values-files.ts';
import { valuesText } from '../../src/operate/values-flags.ts';
import { helmIn } from '../lab/helm.ts';
import { soon } from '../lab/tenant.ts';

const work = mkdtempSync(join(tmpdir(), 'helm-tenancy-values-'));
afterAll(() => rmSync(work, { recursive: true }));

describe.each([3, 4] as const)('Helm %i', (major) => {
  /** The values that a chart's templates see. */
  async function seen(texts: string[], defaults = ''): Promise<object> {
    const chart = {
      'Chart.yaml': '{apiVersion: v2, name: echo, version: 1.0.0}',
      'values.yaml': defaults,
      'templates/v.yaml': 'values: {{ toJson .Values }}',
    };
    const { archive } = await packedChart(new Map(Object.entries(chart).map(([k, v]) => [k, Buffer.from(v)])));
    const files = valuesFiles(texts);
    const args = ['template', './chart.tgz', ...Object.keys(files).map((name) => `--values=${name}`)];
    const run = { doing: 'rendering', args, files: { ...files, 'chart.tgz': archive } };
    const output = new TextDecoder().decode(await helmIn(work, major).run(run, soon()));
    return JSON.parse(/^values: (.*)/m.exec(output)![1]!);
  }

  test('gets values whose last line is a multiple of 4,096 bytes', async () => {
    const line = (key: string, bytes: number) => `${key}: ${'x'.repeat(bytes - 3)}`;
    const values = await seen([line('a', 4096), `b: 1\n${line('c', 8192)}`], line('d', 4096));
    expect(Object.keys(values)).toEqual(['a', 'b', 'c', 'd']);
  });

  test('merges the documents of one text, as the commands do', async () => {
    const text = 'a: {x: 1}\nv: own\n<<: {v: merged}\n---\na: {z: 2}\n';
    const given = valuesText(
      { files: [{ origin: 'spec.values', text }], set: ['more=1'], setString: ['k=0X1F'] },
      () => {},
    );
    const merged = { a: { x: 1, z: 2 }, v: 'merged' };
    expect([await seen([text]), await seen([given!])]).toEqual([merged, { ...merged, more: 1, k: '0X1F' }]);
  });
});
