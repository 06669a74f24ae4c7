import type { ChartFiles } from '../../src/charts/archive.ts';
import { packedChart } from '../../src/charts/packed-chart.ts';
import type { Source } from '../../src/engines/engine.ts';
import { HelmProgram } from '../../src/engines/helm/program.ts';
import { DEFAULT_LIMITS } from '../../src/sandbox/limits.ts';
import { Sandbox, type SandboxOptions } from '../../src/sandbox/sandbox.ts';
import { HELM } from './tools.ts';

/** By default the sandbox of a command, which puts no cap on a program's memory. */
export function sandboxIn(work: string, options: Partial<SandboxOptions> = {}): Sandbox {
  return new Sandbox({ limits: DEFAULT_LIMITS, size: 'large', workDirectory: work, ...options });
}

/** For a test that calls Helm or an engine itself. */
export function helmIn(work: string, major: 3 | 4 = 4, sandbox = sandboxIn(work)): HelmProgram {
  return new HelmProgram(HELM[major], work, sandbox);
}

export async function sourceOf(files: ChartFiles, values: string[] = []): Promise<Source> {
  return { chart: await packedChart(files), values, secretInputs: false };
}
