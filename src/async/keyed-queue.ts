import { backoff } from './pause.ts';
import { Turns } from './turns.ts';

export interface QueueOptions {
  concurrency: number;
  /** Groups take turns. By default all keys are of one group. */
  groupOf?(key: string): string;
  /** Resolves to the milliseconds after which the key is due again, if it is. A rejection is retried with backoff. */
  work(key: string): Promise<number | undefined>;
  onError(key: string, error: unknown): void;
  onStart?(waitedMs: number): void;
}

interface Run {
  done: Promise<void>;
  again: boolean;
}

/** Coalesces requests by key, and never works on one key twice at once. */
export class KeyedQueue {
  readonly #options: QueueOptions;
  readonly #turns: Turns;
  readonly #waiting = new Set<string>();
  readonly #running = new Map<string, Run>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #failures = new Map<string, number>();
  #stopped = false;

  constructor(options: QueueOptions) {
    this.#options = options;
    this.#turns = new Turns(options.concurrency);
  }

  get depth(): number {
    return this.#waiting.size;
  }

  add(key: string): void {
    if (this.#stopped || this.#waiting.has(key)) return;
    const run = this.#running.get(key);
    if (run !== undefined) {
      run.again = true;
      return;
    }
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    this.#waiting.add(key);
    this.#turns.add(key, this.#options.groupOf?.(key) ?? '');
    queueMicrotask(() => this.#dispatch());
  }

  /** Starts nothing more, and resolves when running work has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const timer of this.#timers.values()) clearTimeout(timer);
    await Promise.all([...this.#running.values()].map(({ done }) => done));
  }

  #dispatch(): void {
    if (this.#stopped) return;
    for (let next = this.#turns.start(); next !== undefined; next = this.#turns.start()) {
      const { key, group, waitedMs } = next;
      this.#waiting.delete(key);
      this.#options.onStart?.(waitedMs);
      const done = Promise.resolve().then(() => this.#run(key, run, group));
      const run: Run = { done, again: false };
      this.#running.set(key, run);
    }
  }

  async #run(key: string, run: Run, group: string): Promise<void> {
    let delay: number | undefined;
    try {
      delay = await this.#options.work(key);
      this.#failures.delete(key);
    } catch (error) {
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      this.#options.onError(key, error);
      delay = backoff(failures, 200, 15_000);
    }
    this.#running.delete(key);
    this.#turns.finish(group);
    if (run.again) this.add(key);
    else if (delay !== undefined && !this.#stopped)
      this.#timers.set(
        key,
        setTimeout(() => this.add(key), delay),
      );
    this.#dispatch();
  }
}
