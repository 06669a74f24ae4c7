import { LRUCache } from 'lru-cache';
import type { KubeObject } from '../api/object.ts';
import { encodedIn, type Reading } from './listing.ts';
import { ReaderProcess } from './reader-process.ts';

const SLOW_MS = 500;

interface Waiter {
  namespace: string;
  start: (process: ReaderProcess) => void;
}

/**
 * Reads Helm's records in two child processes. The guards fail open, so one tenant's costly records must not use up the
 * time of another's request: a namespace gets one process at a time, and only the spare one after a slow read.
 */
export class RecordReader {
  readonly #main = new ReaderProcess();
  readonly #spare = new ReaderProcess();
  /** The namespace that each busy process is reading for. */
  readonly #busy = new Map<ReaderProcess, string>();
  readonly #waiting = new Set<Waiter>();
  readonly #slow = new LRUCache<string, true>({ max: 10_000, ttl: 600_000 });

  /** `record` is a Secret or a ConfigMap. Rejects if `signal` has aborted by the time of its turn. */
  async read(record: KubeObject, signal: AbortSignal): Promise<Reading> {
    const { namespace = '' } = record.metadata;
    const process = await new Promise<ReaderProcess>((start) => {
      this.#waiting.add({ namespace, start });
      this.#dispatch();
    });
    try {
      signal.throwIfAborted();
      const { reading, ms } = await process.read(encodedIn(record));
      if (ms > SLOW_MS) this.#slow.set(namespace, true);
      return reading;
    } finally {
      this.#busy.delete(process);
      this.#dispatch();
    }
  }

  close(): void {
    this.#main.close();
    this.#spare.close();
  }

  #dispatch(): void {
    for (const waiter of this.#waiting) {
      const allowed = this.#slow.has(waiter.namespace) ? [this.#spare] : [this.#main, this.#spare];
      const process = allowed.find((it) => !this.#busy.has(it));
      if (process === undefined || this.#busy.values().some((it) => it === waiter.namespace)) continue;
      this.#waiting.delete(waiter);
      this.#busy.set(process, waiter.namespace);
      waiter.start(process);
    }
  }
}
