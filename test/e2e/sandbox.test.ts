import { tmpdir } from 'node:os';
import { expect, test } from 'vitest';
import { Outgrown } from '../../src/sandbox/limits.ts';
import type { SandboxOptions } from '../../src/sandbox/sandbox.ts';
import { chartArchive } from '../lab/chart-repository.ts';
import { helmIn, sandboxIn } from '../lab/helm.ts';
import { soon } from '../lab/tenant.ts';

const limits = { memoryMiB: 4096, runMemoryMiB: 256, runSeconds: 30 };
const confined = (options: Partial<SandboxOptions> = {}) => sandboxIn(tmpdir(), { limits, niceness: 0, ...options });
const program = (doing: string, ...command: string[]) => ({ doing, command, files: {}, env: {}, untouchedMiB: 0 });
const producing = (mib: number) => program('producing', 'head', `--bytes=${mib}M`, '/dev/zero');
const sleeping = program('sleeping', 'sleep', '60');

test('a program that is too much for the small budget asks for the large one, where it runs', async () => {
  await expect(confined({ size: 'small' }).run(producing(2), soon())).rejects.toThrow(Outgrown);
  expect((await confined().run(producing(2), soon())).stdout.length).toBe(2 * 1024 * 1024);
});

test('a program that prints too much for the large budget fails, and the limit is named', async () => {
  await expect(confined({ limits: { ...limits, runMemoryMiB: 16 } }).run(producing(4), soon())).rejects.toMatchObject({
    reason: 'LimitExceeded',
    message: expect.stringContaining('producing gives more than the output limit of 2 MiB'),
  });
});

test('a template that fills the memory meets the limit', async () => {
  const archive = await chartArchive('c', '1.0.0', { 'templates/x.yaml': '{{ repeat 400000000 "x" }}' });
  const run = { doing: 'filling', args: ['template', 'c.tgz'], files: { 'c.tgz': archive } };
  await expect(helmIn(tmpdir(), 4, confined()).run(run, soon())).rejects.toMatchObject({
    reason: 'LimitExceeded',
    message: expect.stringContaining('filling needs more than the memory limit of 256 MiB'),
  });
});

test('a program that never ends meets the time limit, or is stopped by an abort', async () => {
  const hasty = confined({ limits: { ...limits, runSeconds: 0.5 } });
  await expect(hasty.run(sleeping, soon())).rejects.toThrow('sleeping takes longer than the time limit of 0.5 s');
  await expect(confined().run(sleeping, AbortSignal.timeout(100))).rejects.toMatchObject({ name: 'TimeoutError' });
});
