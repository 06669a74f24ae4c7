import { Counter, Histogram, type Registry } from '@prometheus-io/client';

/** What only the reconciler counts. No label ever holds a tenant's text. */
export class ReconcilerMetrics {
  readonly #waits: Histogram<'queue'>;
  readonly #limits: Counter<'limit'>;
  readonly #faults: Counter<'reason'>;

  constructor(registry: Registry) {
    const registers = [registry];
    this.#waits = new Histogram({
      name: 'helm_tenancy_queue_wait_seconds',
      help: 'Time that work waited: claims, releases, deletes, reviews (routine looks), or memory (a large worker).',
      labelNames: ['queue'],
      buckets: [0.01, 0.1, 0.5, 1, 5, 15, 60, 300, 1800],
      registers,
    });
    this.#limits = new Counter({
      name: 'helm_tenancy_limits_hit_total',
      help: 'Attempts that failed on a limit: memory, time, output or values.',
      labelNames: ['limit'],
      registers,
    });
    this.#faults = new Counter({
      name: 'helm_tenancy_faults_total',
      help: "Passes that ended in an error which was not the release's doing: InternalError, ApiError or TillerUnavailable.",
      labelNames: ['reason'],
      registers,
    });
  }

  waited(queue: string, milliseconds: number): void {
    this.#waits.observe({ queue }, milliseconds / 1000);
  }

  limitHit(limit: string): void {
    this.#limits.inc({ limit });
  }

  fault(reason: string): void {
    this.#faults.inc({ reason });
  }
}
