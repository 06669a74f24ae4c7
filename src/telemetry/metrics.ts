import { Counter, Gauge, Histogram, Registry } from '@prometheus-io/client';
import type { AuditRecord } from './audit.ts';

export interface GaugeSource {
  name: string;
  help: string;
  /** A reading for each value of this label, which must come from a bounded set. */
  label?: string;
  read: () => number | Iterable<[string, number]>;
}

/** No label holds a tenant's own text, such as a release's name. */
export class Metrics {
  readonly registry = new Registry();
  readonly #decisions = new Counter({
    name: 'helm_tenancy_admission_decisions_total',
    help: 'Admission decisions.',
    labelNames: ['phase', 'verdict', 'reason'],
    registers: [this.registry],
  });
  readonly #latency = new Histogram({
    name: 'helm_tenancy_admission_duration_seconds',
    help: 'Time taken to decide.',
    labelNames: ['phase'],
    buckets: [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15],
    registers: [this.registry],
  });
  readonly #actions = new Counter({
    name: 'helm_tenancy_release_actions_total',
    help: 'Actions on releases.',
    labelNames: ['action', 'outcome'],
    registers: [this.registry],
  });

  count(record: AuditRecord): void {
    if (record.audit === 'claim') return;
    if (record.audit === 'release') {
      this.#actions.inc({ action: record.action, outcome: record.outcome });
      return;
    }
    const { phase, verdict, reason, durationMs } = record;
    this.#decisions.inc({ phase, verdict, reason });
    this.#latency.observe({ phase }, durationMs / 1000);
  }

  /** Read at each scrape. */
  gauge({ name, help, label, read }: GaugeSource): void {
    const gauge: Gauge<string> = new Gauge({
      name: `helm_tenancy_${name}`,
      help,
      labelNames: label === undefined ? [] : [label],
      registers: [this.registry],
      collect() {
        const reading = read();
        gauge.reset();
        if (typeof reading === 'number') gauge.set(reading);
        else for (const [value, number] of reading) gauge.set({ [label ?? '']: value }, number);
      },
    });
  }
}
