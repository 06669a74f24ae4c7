import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';

test.each([
  ['10 GiB of zeros', 'expands to more than 100 MiB'],
  ['150,000 empty files', 'more than 10000 entries'],
  ['subcharts 50 deep', 'more than 10 deep'],
  ['aliases for 25 million versions', 'more than 500000 chart versions'],
  ['merges of 50 million keys', 'not valid YAML'],
  ['lists a million deep', 'not valid YAML'],
])('%s are refused quickly under a memory cap', async (name, message) => {
  const script = join(import.meta.dirname, '../fuzz/oversized.ts');
  const { stdout } = await execa(process.execPath, ['--max-old-space-size=128', script, name]);
  const { problem, cpuMs, peakMiB } = JSON.parse(stdout);
  expect(problem).toContain(message);
  // Processor time, which other tests that run meanwhile do not stretch.
  expect(cpuMs).toBeLessThan(5000);
  expect(peakMiB).toBeLessThan(384);
});
