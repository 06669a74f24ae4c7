import { ReleaseFailure } from '../api/failure.ts';

export const MIB = 1024 * 1024;

/** What an admin sets, with the reconciler's flags. */
export interface Limits {
  /** For the reconciler and all its children. */
  memoryMiB: number;
  /** For one pass. */
  runMemoryMiB: number;
  /** For one pass, without the time in which it waits for a repository or Tiller. */
  runSeconds: number;
}

export const DEFAULT_LIMITS: Limits = { memoryMiB: 1792, runMemoryMiB: 512, runSeconds: 60 };

/** Most passes fit in a small worker. One that does not is run again in a large one, which it has to itself. */
export type Size = 'small' | 'large';

/** What a worker gets, and so does the Helm that it runs. */
export interface Budget {
  memoryMiB: number;
  /** The most that Helm may print, or a record unpack to. */
  outputBytes: number;
  seconds: number;
  cpuSeconds: number;
}

export function budgetOf(size: Size, { runMemoryMiB, runSeconds }: Limits): Budget {
  if (size === 'large')
    return {
      memoryMiB: runMemoryMiB,
      outputBytes: (runMemoryMiB / 8) * MIB,
      seconds: runSeconds,
      cpuSeconds: Infinity,
    };
  const outputBytes = (runMemoryMiB / 256) * MIB;
  return { memoryMiB: runMemoryMiB / 8, outputBytes, seconds: Math.min(runSeconds, 20), cpuSeconds: 2 };
}

/** What Node needs beside its budget. */
const NODE_MIB = 24;

/** The most that a worker and its Helm use together. In a large one, Helm gets what the worker leaves. */
export function footprintMiB(size: Size, { runMemoryMiB }: Limits): number {
  return size === 'large' ? runMemoryMiB * (1 + 3 / 16) : NODE_MIB + runMemoryMiB / 4;
}

export type Limit = 'memory' | 'time' | 'output';

/** A pass needed more than its budget. */
export class Outgrown extends Error {
  override readonly name = 'Outgrown';
  readonly limit: Limit;

  constructor(limit: Limit) {
    super(`over the ${limit} limit`);
    this.limit = limit;
  }
}

/** `doing` starts a sentence: "rendering the chart". */
export function limitExceeded(doing: string, limit: Limit, limits: Limits): ReleaseFailure {
  const { memoryMiB, outputBytes, seconds } = budgetOf('large', limits);
  const passed = {
    memory: `needs more than the memory limit of ${memoryMiB} MiB`,
    time: `takes longer than the time limit of ${seconds} s`,
    output: `gives more than the output limit of ${outputBytes / MIB} MiB`,
  }[limit];
  const flag = limit === 'time' ? '--run-timeout' : '--run-memory';
  return new ReleaseFailure(
    'LimitExceeded',
    `${doing} ${passed}. Make the chart or its values smaller, and look for a template that loops or repeats ` +
      `without end. A cluster admin can raise the limit with the reconciler's ${flag}.`,
    { limit },
  );
}
