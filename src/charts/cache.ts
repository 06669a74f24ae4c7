interface Entry<T> {
  value: Promise<T>;
  /** Undefined while it is loading. */
  loadedAt?: number;
  bytes: number;
}

/** Keeps the most recently used values within a size budget. Callers that arrive during a load share it. */
export class Cache<T> {
  readonly #entries = new Map<string, Entry<T>>();
  readonly #maxBytes: number;
  readonly #sizeOf: (value: T) => number;

  constructor(maxBytes: number, sizeOf: (value: T) => number) {
    this.#maxBytes = maxBytes;
    this.#sizeOf = sizeOf;
  }

  /** `load` is given the value that grew too old, if there is one. Failures are not kept. */
  async get(key: string, maxAgeMs: number, load: (stale: T | undefined) => Promise<T>): Promise<T> {
    const found = this.#entries.get(key);
    this.#entries.delete(key);
    if (found !== undefined && performance.now() - (found.loadedAt ?? Number.POSITIVE_INFINITY) <= maxAgeMs) {
      this.#entries.set(key, found);
      return found.value;
    }
    const entry: Entry<T> = { value: Promise.resolve(found?.value).then(load), bytes: 0 };
    this.#entries.set(key, entry);
    try {
      const value = await entry.value;
      Object.assign(entry, { loadedAt: performance.now(), bytes: this.#sizeOf(value) + 1024 });
      this.#evict();
      return value;
    } catch (error) {
      if (this.#entries.get(key) === entry) this.#entries.delete(key);
      throw error;
    }
  }

  #evict(): void {
    let total = this.#entries.values().reduce((sum, { bytes }) => sum + bytes, 0);
    for (const [key, { bytes }] of this.#entries) {
      if (total <= this.#maxBytes) return;
      if (bytes > 0) this.#entries.delete(key);
      total -= bytes;
    }
  }
}
