/**
 * The API server's time, from the Date header of its latest answer. Replicas on different nodes thereby agree on
 * how old a reservation is, whatever their own clocks say. It runs up to a second behind.
 */
export class ServerClock {
  #offset: number | undefined;

  observe(dateHeader: unknown): void {
    const time = typeof dateHeader === 'string' ? Date.parse(dateHeader) : Number.NaN;
    if (!Number.isNaN(time)) this.#offset = time - performance.now();
  }

  /** `now`, as Kubernetes writes a time. */
  timestamp(): string {
    return new Date(this.now()).toISOString();
  }

  now(): number {
    if (this.#offset === undefined) throw new Error("the API server's time is not known yet");
    return Math.floor(this.#offset + performance.now());
  }
}
