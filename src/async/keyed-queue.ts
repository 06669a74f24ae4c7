import { Lane } from './lane.ts';
import { backoff } from './pause.ts';

/** Where a key waits. Each lane has workers of its own. */
export interface Place {
  lane: string;
  group: string;
}

export interface QueueOptions {
  /** Workers in each lane. */
  concurrency: number;
  placeOf?(key: string): Place;
  /** Resolves to the milliseconds after which the key is due again, if it is. A rejection is retried with backoff. */
  work(key: string): Promise<number | undefined>;
  onError(key: string, error: unknown): void;
  onStart?(lane: string, waitedMs: number): void;
}

interface Run {
  done: Promise<void>;
  again: boolean;
}

/** Coalesces requests by key, and never works on one key twice at once. */
export class KeyedQueue {
  readonly #options: QueueOptions;
  readonly #lanes = new Map<string, Lane>();
  readonly #waiting = new Map<string, Place>();
  readonly #running = new Map<string, Run>();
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
    if (this.#stopped) return;
    const run = this.#running.get(key);
    if (run !== undefined) {
      run.again = true;
      return;
    }
    const place = this.#options.placeOf?.(key) ?? { lane: '', group: '' };
    const before = this.#waiting.get(key);
    if (before?.lane === place.lane) return;
    if (before !== undefined) this.#lane(before.lane).remove(key, before.group);
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    this.#waiting.set(key, place);
    this.#lane(place.lane).add(key, place.group);
    queueMicrotask(() => this.#dispatch());
  }

  /** Starts nothing more, and resolves when running work has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const timer of this.#timers.values()) clearTimeout(timer);
    await Promise.all([...this.#running.values()].map(({ done }) => done));
  }

  #lane(name: string): Lane {
    const lane = this.#lanes.get(name) ?? new Lane(this.#options.concurrency);
    this.#lanes.set(name, lane);
    return lane;
  }

  #dispatch(): void {
    if (this.#stopped) return;
    for (const [name, lane] of this.#lanes) {
      for (let next = lane.start(); next !== undefined; next = lane.start()) {
        const { key, group, waitedMs } = next;
        this.#waiting.delete(key);
        this.#options.onStart?.(name, waitedMs);
        const done = Promise.resolve().then(() => this.#run(key, run, lane, group));
        const run: Run = { done, again: false };
        this.#running.set(key, run);
      }
    }
  }

  async #run(key: string, run: Run, lane: Lane, group: string): Promise<void> {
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
    lane.finish(group);
    if (run.again) this.add(key);
    else if (delay !== undefined && !this.#stopped)
      this.#timers.set(
        key,
        setTimeout(() => this.add(key), delay),
      );
    this.#dispatch();
  }
}
