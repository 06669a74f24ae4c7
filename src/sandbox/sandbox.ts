import {
  type Budget,
  budgetOf,
  footprintMiB,
  type Limit,
  type Limits,
  limitExceeded,
  MIB,
  Outgrown,
  type Size,
} from './limits.ts';
import { type Program, type ProgramResult, runProgram } from './program.ts';

/** Neither counts as the pass's time. A tenant can stretch an `open-ended` wait, so that one is cut off for others' sake. */
export type Wait = 'open-ended' | 'bounded';

export interface SandboxOptions {
  limits: Limits;
  size: Size;
  /** Where programs get their private folders. */
  workDirectory: string;
  /** Left out in a command, which has nobody else to protect: its programs have no cap on their memory. */
  niceness?: number;
  /** Told when the pass starts to wait for a repository or Tiller, and when it stops. */
  onWaiting?: (wait: Wait | undefined) => void;
}

/** A worker's footprint has room for one program, so its passes take turns. */
let lastProgram: Promise<unknown> = Promise.resolve();

/** The limits of one pass, as the pass itself sees them. */
export class Sandbox {
  readonly budget: Budget;
  readonly #options: SandboxOptions;
  readonly #cpuAtStart = process.cpuUsage();
  #startedAt = performance.now();

  constructor(options: SandboxOptions) {
    this.#options = options;
    this.budget = budgetOf(options.size, options.limits);
  }

  get limits(): Limits {
    return this.#options.limits;
  }

  get isSmall(): boolean {
    return this.#options.size === 'small';
  }

  /** Whether the pass has used enough of its time that it should end at the next step, and queue again. */
  get turnIsOver(): boolean {
    const { user, system } = process.cpuUsage(this.#cpuAtStart);
    return this.#usedSeconds > this.budget.seconds / 2 || (user + system) / 1e6 > this.budget.cpuSeconds;
  }

  /** What to throw when something is over the budget: a call for a larger one, or a failure if there is none. */
  exceeded(doing: string, limit: Limit): Error {
    return this.isSmall ? new Outgrown(limit) : limitExceeded(doing, limit, this.limits);
  }

  /** For work that throws a RangeError when what it unpacks is over the budget. */
  within<T>(doing: string, work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw error instanceof RangeError ? this.exceeded(doing, 'output') : error;
    }
  }

  async run(program: Program, signal: AbortSignal): Promise<ProgramResult> {
    const { workDirectory, niceness } = this.#options;
    const running = lastProgram.then(() =>
      runProgram(program, { budget: this.#programBudget, workDirectory, niceness }, signal),
    );
    lastProgram = running.catch(() => undefined);
    return running.catch((error: unknown) => {
      throw error instanceof Outgrown ? this.exceeded(program.doing, error.limit) : error;
    });
  }

  async waitFor<T>(waiting: Promise<T>, wait: Wait = 'open-ended'): Promise<T> {
    const from = performance.now();
    this.#options.onWaiting?.(wait);
    return waiting.finally(() => {
      this.#startedAt += performance.now() - from;
      this.#options.onWaiting?.(undefined);
    });
  }

  get #usedSeconds(): number {
    return (performance.now() - this.#startedAt) / 1000;
  }

  get #programBudget(): Budget {
    const { budget } = this;
    if (this.isSmall || this.#options.niceness === undefined) return budget;
    const leftMiB = footprintMiB('large', this.limits) - process.memoryUsage.rss() / MIB;
    const seconds = Math.max(budget.seconds - this.#usedSeconds, 1);
    return { ...budget, seconds, memoryMiB: Math.min(budget.memoryMiB, Math.max(leftMiB, budget.memoryMiB / 8)) };
  }
}
