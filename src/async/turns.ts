/** A set of workers, and whose turn it is. Turns go round groups, and a group with nothing running goes first. */
export class Turns {
  readonly #workers: number;
  /** By group, in the order of their turns: each key, and since when it has waited. */
  readonly #waiting = new Map<string, Map<string, number>>();
  readonly #running = new Map<string, number>();
  #started = 0;

  constructor(workers: number) {
    this.#workers = workers;
  }

  add(key: string, group: string): void {
    this.#waiting.set(group, (this.#waiting.get(group) ?? new Map<string, number>()).set(key, performance.now()));
  }

  /** Gives a worker to the key whose turn it is, if there is one of each. */
  start(): { key: string; group: string; waitedMs: number } | undefined {
    const group = this.#nextGroup();
    const keys = group === undefined ? undefined : this.#waiting.get(group);
    const [first] = keys ?? [];
    if (group === undefined || keys === undefined || first === undefined) return undefined;
    const [key, since] = first;
    keys.delete(key);
    this.#waiting.delete(group);
    if (keys.size > 0) this.#waiting.set(group, keys);
    this.#running.set(group, this.#runningIn(group) + 1);
    this.#started += 1;
    return { key, group, waitedMs: performance.now() - since };
  }

  finish(group: string): void {
    this.#started -= 1;
    if (this.#runningIn(group) > 1) this.#running.set(group, this.#runningIn(group) - 1);
    else this.#running.delete(group);
  }

  #nextGroup(): string | undefined {
    if (this.#started >= this.#workers) return undefined;
    let next: string | undefined;
    for (const group of this.#waiting.keys()) {
      if (!this.#running.has(group)) return group;
      if (next === undefined || this.#runningIn(group) < this.#runningIn(next)) next = group;
    }
    return next;
  }

  #runningIn(group: string): number {
    return this.#running.get(group) ?? 0;
  }
}
