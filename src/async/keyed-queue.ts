import { backoff } from './pause.ts';

export interface QueueOptions {
  concurrency: number;
  /** Resolves to the milliseconds after which the key is due again, if it is. A rejection is retried with backoff. */
  work(key: string): Promise<number | undefined>;
  onError(key: string, error: unknown): void;
  /** Groups take turns, and none gets more than `limit` workers. */
  groups?: { of(key: string): string; limit: number };
}

/** Coalesces requests by key, and never works on one key twice at once. */
export class KeyedQueue {
  readonly #options: QueueOptions;
  readonly #waiting = new Set<string>();
  readonly #waitingByGroup = new Map<string, Set<string>>();
  readonly #running = new Map<string, { group: string; done: Promise<void> }>();
  readonly #rerun = new Set<string>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #failures = new Map<string, number>();
  #stopped = false;

  constructor(options: QueueOptions) {
    this.#options = options;
  }

  get depth(): number {
    return this.#waiting.size;
  }

  add(key: string): void {
    if (this.#stopped || this.#waiting.has(key)) return;
    if (this.#running.has(key)) {
      this.#rerun.add(key);
      return;
    }
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    const group = this.#options.groups?.of(key) ?? '';
    this.#waiting.add(key);
    this.#waitingByGroup.set(group, (this.#waitingByGroup.get(group) ?? new Set<string>()).add(key));
    queueMicrotask(() => this.#dispatch());
  }

  /** Starts nothing more, and resolves when running work has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const timer of this.#timers.values()) clearTimeout(timer);
    await Promise.all([...this.#running.values()].map(({ done }) => done));
  }

  #dispatch(): void {
    // A group that was served moves to the back of the map, where this iteration meets it again.
    for (const [group, keys] of this.#waitingByGroup) {
      if (this.#stopped || this.#running.size >= this.#options.concurrency) return;
      const [key] = keys;
      if (key === undefined || this.#isFull(group)) continue;
      keys.delete(key);
      this.#waiting.delete(key);
      this.#waitingByGroup.delete(group);
      if (keys.size > 0) this.#waitingByGroup.set(group, keys);
      this.#running.set(key, { group, done: Promise.resolve().then(() => this.#run(key)) });
    }
  }

  #isFull(group: string): boolean {
    const limit = this.#options.groups?.limit;
    return limit !== undefined && [...this.#running.values()].filter((run) => run.group === group).length >= limit;
  }

  async #run(key: string): Promise<void> {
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
    if (this.#rerun.delete(key)) {
      this.add(key);
    } else if (delay !== undefined && !this.#stopped) {
      this.#timers.set(
        key,
        setTimeout(() => this.add(key), delay),
      );
    }
    this.#dispatch();
  }
}
