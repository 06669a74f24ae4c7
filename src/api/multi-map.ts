/** Values by key, each of which may have several. */
export class MultiMap<T> {
  readonly #values = new Map<string, Set<T>>();

  get(key: string): T[] {
    return [...(this.#values.get(key) ?? [])];
  }

  add(key: string, value: T): void {
    this.#values.set(key, (this.#values.get(key) ?? new Set<T>()).add(value));
  }

  delete(key: string, value: T): void {
    this.#values.get(key)?.delete(value);
    if (this.#values.get(key)?.size === 0) this.#values.delete(key);
  }
}
