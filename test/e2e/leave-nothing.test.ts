import { existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { Processes } from '../lab/processes.ts';
import { ROOT } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';

test.concurrent.each(['a test times out', 'a beforeAll times out', 'its worker is killed', 'vitest is killed'])(
  "a file's processes and folders are gone after %s, and another's are not",
  async (ENDING) => {
    const directory = mkdtempSync(join(tmpdir(), 'bystander-'));
    const others = new Processes(directory);
    others.start('server', 'sleep', ['60']);

    const REPORT = join(directory, 'report.json');
    const { failed } = await execa('vitest', ['run', '--config=test/lab/stuck/vitest.config.ts'], {
      cwd: ROOT,
      preferLocal: true,
      env: { ENDING, REPORT, KEEP_LABS: '' },
      stdio: 'ignore',
      reject: false,
    });
    expect(failed).toBe(true);

    const { folder, pids } = JSON.parse(readFileSync(REPORT, 'utf8'));
    expect(pids).toEqual(Array(3).fill(expect.any(Number)));
    for (const pid of pids) await until(`process ${pid} to end`, () => !existsSync(`/proc/${pid}/cwd`), 10_000);
    await until('the folder to go', () => !existsSync(folder), 10_000);
    expect(others.pid('server')).toBeDefined();
  },
);
