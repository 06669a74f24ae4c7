import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { WorkerSettings } from './protocol.ts';
import { type Place, Scheduler, type Ticket, type Turn, type WorkerKind, workerKindsFor } from './scheduler.ts';
import { type SharedCalls, Worker } from './worker.ts';

export interface PoolOptions {
  settings: Omit<WorkerSettings, 'size' | 'runsDirectory'>;
  concurrency: number;
  calls: SharedCalls;
  onStart(queue: string, waitedMs: number): void;
}

/** At 19, a busy tenant's worker could get so little of a full machine that it meets its time limit. */
const NICENESS: Record<WorkerKind, number> = { claims: 2, quiet: 2, busy: 10, large: 12 };
const IDLE_MS = 60_000;

/** The worker processes. Each is started when its place is first used, and ended when that has been idle for a while. */
export class WorkerPool {
  readonly scheduler: Scheduler;
  readonly #options: PoolOptions;
  readonly #workers = new Map<Place, { worker: Worker; idle?: NodeJS.Timeout }>();
  #isClosed = false;

  constructor(options: PoolOptions) {
    const { limits } = options.settings;
    this.#options = options;
    this.scheduler = new Scheduler(workerKindsFor(limits), {
      concurrency: options.concurrency,
      patienceMs: limits.runSeconds * 1000,
    });
  }

  /** Removes the values and credentials that a killed predecessor left behind, and has a worker ready. */
  async start(): Promise<void> {
    const { workDirectory, engine } = this.#options.settings;
    await Promise.all(['runs', 'charts'].map((it) => rm(join(workDirectory, it), { recursive: true, force: true })));
    if (engine.name !== 'none') this.#keepOneReady();
  }

  /** Waits for the ticket's turn, and then has `work` use a worker. Resolves to undefined if `signal` aborts first. */
  async use<T>(
    ticket: Ticket,
    signal: AbortSignal,
    work: (worker: Worker, turn: Turn) => Promise<T>,
  ): Promise<T | undefined> {
    const asked = performance.now();
    const turn = await this.scheduler.take(ticket, signal);
    if (turn === undefined) return undefined;
    this.#options.onStart(ticket.isLarge ? 'memory' : ticket.queue, performance.now() - asked);
    try {
      return await work(this.#workerOf(turn.place), turn);
    } finally {
      turn.end();
      this.#whenIdle(turn.place);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#workers.values().map(({ worker }) => worker.close()));
  }

  #workerOf(place: Place): Worker {
    const { settings, calls } = this.#options;
    const known = this.#workers.get(place);
    clearTimeout(known?.idle);
    if (known?.worker.isAlive) return known.worker;
    const runsDirectory = join(settings.workDirectory, 'runs', randomUUID());
    const worker = new Worker(
      { ...settings, size: place.kind === 'large' ? 'large' : 'small', runsDirectory },
      NICENESS[place.kind],
      calls,
    );
    this.#workers.set(place, { worker });
    return worker;
  }

  /** Starting Node takes longer than a small install, so the first quiet worker is always there. */
  #keepOneReady(): Place | undefined {
    const place = this.scheduler.places.find(({ kind }) => kind === 'quiet');
    if (place !== undefined && !this.#isClosed) this.#workerOf(place);
    return place;
  }

  #whenIdle(place: Place): void {
    const known = this.#workers.get(place);
    if (known === undefined || place.jobs.size > 0) return;
    if (place.kind === 'quiet' && known.worker.hasStarted && place === this.#keepOneReady()) return;
    known.idle = setTimeout(() => void known.worker.close(), IDLE_MS).unref();
  }
}
