interface Entry<T> {
  value: Promise<T>;
  startedAt: number;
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

  /**
   * Gives a value whose load began at `since` or later, on the clock of `performance.now`. `load` is given the value
   * that is too old, if there is one. Failures are not kept.
   */
  async get(key: string, since: number, load: (stale: T | undefined) => Promise<T>): Promise<T> {
    const found = this.#entries.get(key);
    this.#entries.delete(key);
    if (found !== undefined && found.startedAt >= since) {
      this.#entries.set(key, found);
      return found.value;
    }
    // Loads of one key take turns, and whoever arrives before this one's turn shares it.
    const value = Promise.resolve(found?.value)
      .catch(() => undefined)
      .then((stale) => {
        entry.startedAt = performance.now();
        return load(stale);
      });
    const entry: Entry<T> = { value, startedAt: Number.POSITIVE_INFINITY, bytes: 0 };
    this.#entries.set(key, entry);
    try {
      entry.bytes = this.#sizeOf(await value) + 1024;
      this.#evict();
      return await value;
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
