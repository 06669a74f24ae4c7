import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { stringify } from 'yaml';
import { PROGRAM } from '../lab/tools.ts';
import { interleaved, report, timed } from './figures.ts';
import { release } from './releases.ts';

export async function benchCheck(): Promise<void> {
  const cwd = mkdtempSync(join(tmpdir(), 'helm-tenancy-bench-'));
  const sizes = ['2500', '10000', '40000'];
  for (const size of sizes) {
    mkdirSync(join(cwd, size));
    for (let index = 0; index < Number(size); index += 1)
      writeFileSync(join(cwd, size, `${index}.yaml`), stringify(release(`team-${index % 100}`, `app-${index}`)));
  }
  const run = async (size: string) =>
    (await timed(() => execa(process.execPath, [PROGRAM, 'check', size], { cwd }))) / 1000;
  const seconds = await interleaved(sizes, 3, run).finally(() => rmSync(cwd, { recursive: true }));
  report('check, s, by number of files', seconds);
}
