import { addAbortListener } from 'node:events';
import { footprintMiB, type Limits } from '../sandbox/limits.ts';

/** In the order in which they get a worker. Each has `concurrency` of its own. */
export const QUEUES = ['claims', 'deletes', 'releases', 'reviews'] as const;
export type QueueName = (typeof QUEUES)[number];

/**
 * A `quiet` worker is for a tenant that has nothing else going on, and runs at the highest priority. A `busy` one takes
 * several jobs of one tenant at once. A `large` one takes a job that has outgrown those, and the one for `claims`
 * answers the keeper, which other jobs may be waiting for.
 */
export type WorkerKind = 'quiet' | 'busy' | 'large' | 'claims';

export interface Ticket {
  tenant: string;
  queue: QueueName;
  isLarge: boolean;
  /** It has had to make way before, so it makes nobody else do so in a hurry. */
  wasDisplaced?: boolean;
}

/** A job's hold on a place. */
export interface Turn {
  place: Place;
  /** Aborts when the job only waits, and another tenant needs the place. */
  displaced: AbortSignal;
  waiting: (isWaiting: boolean) => void;
  end(): void;
}

/** The place of one worker process. It serves one tenant at a time. */
export interface Place {
  readonly kind: WorkerKind;
  readonly number: number;
  tenant?: string;
  /** When that tenant got it. */
  since: number;
  readonly jobs: Set<Running>;
}

interface Running extends Ticket {
  isWaiting: boolean;
  /** When its last wait ended, if one has. */
  resumedAt?: number;
  displace: AbortController;
}

interface Queued extends Ticket {
  since: number;
  start(turn: Turn): void;
}

/** The main process, and the worker for claims. */
const OWN_MIB = 320;
/** How long a tenant keeps a worker that others want, before it gets no further job there. */
const TURN_MS = 1000;
const LONG_WAIT_MS = 5000;

/** As many workers as the memory holds, each at its limit. */
export function workerKindsFor(limits: Limits): WorkerKind[] {
  const [small, large] = [footprintMiB('small', limits), footprintMiB('large', limits)];
  const leastMiB = OWN_MIB + large + 3 * small;
  if (limits.memoryMiB < leastMiB)
    throw new RangeError(`--run-memory=${limits.runMemoryMiB} needs --memory=${Math.ceil(leastMiB)} or more`);
  const larges = Math.max(Math.floor((limits.memoryMiB - OWN_MIB) / 2 / large), 1);
  const smalls = Math.floor((limits.memoryMiB - OWN_MIB - larges * large) / small);
  const counts = { claims: 1, quiet: Math.ceil(smalls / 3), busy: smalls - Math.ceil(smalls / 3), large: larges };
  return Object.entries(counts).flatMap(([kind, count]) => Array<WorkerKind>(count).fill(kind as WorkerKind));
}

/** Whose turn it is. Turns go round tenants, and one with nothing running goes first. */
export class Scheduler {
  readonly places: Place[];
  readonly #concurrency: number;
  readonly #patienceMs: number;
  /** For each queue and size: by tenant, in the order of their turns. */
  readonly #waiting = QUEUES.flatMap((queue) =>
    [false, true].map((isLarge) => ({ queue, isLarge, tenants: new Map<string, Set<Queued>>() })),
  );
  #timer: NodeJS.Timeout | undefined;
  #isDue = false;

  /** A job that only waits is displaced after `patienceMs` at the latest, if another tenant needs its worker. */
  constructor(kinds: WorkerKind[], { concurrency, patienceMs }: { concurrency: number; patienceMs: number }) {
    this.places = kinds.map((kind, number) => ({ kind, number, since: 0, jobs: new Set() }));
    this.#concurrency = concurrency;
    this.#patienceMs = patienceMs;
  }

  get depth(): number {
    return this.#waiting.reduce(
      (sum, { tenants }) => tenants.values().reduce((total, jobs) => total + jobs.size, sum),
      0,
    );
  }

  /** The longest that a tenant has now waited for a worker of a size, while it has none. */
  starvedMs(isLarge: boolean): number {
    const starved = this.#heads().filter(
      (it) => it.isLarge === isLarge && it.queue !== 'reviews' && this.#placesOf(it).length === 0,
    );
    return starved.reduce((longest, { since }) => Math.max(longest, performance.now() - since), 0);
  }

  /** Resolves when it is the ticket's turn, or to undefined if `signal` aborts first. */
  take(ticket: Ticket, signal: AbortSignal): Promise<Turn | undefined> {
    const { promise, resolve } = Promise.withResolvers<Turn | undefined>();
    const queued: Queued = { ...ticket, since: performance.now(), start: resolve };
    const tenants = this.#waitingLike(ticket);
    tenants.set(ticket.tenant, (tenants.get(ticket.tenant) ?? new Set<Queued>()).add(queued));
    const listener = addAbortListener(signal, () => {
      this.#dequeue(queued);
      resolve(undefined);
    });
    this.#dispatchIn(0);
    return promise.finally(() => listener[Symbol.dispose]());
  }

  #waitingLike({ queue, isLarge }: Ticket): Map<string, Set<Queued>> {
    return this.#waiting.find((it) => it.queue === queue && it.isLarge === isLarge)?.tenants ?? new Map();
  }

  #dequeue(queued: Queued): void {
    if (this.#waitingLike(queued).get(queued.tenant)?.delete(queued)) this.#sendToBack(queued);
  }

  #sendToBack(ticket: Ticket): void {
    const tenants = this.#waitingLike(ticket);
    const jobs = tenants.get(ticket.tenant);
    tenants.delete(ticket.tenant);
    if (jobs !== undefined && jobs.size > 0) tenants.set(ticket.tenant, jobs);
  }

  /** Each tenant's next job in each queue, of each size. */
  #heads(): Queued[] {
    return this.#waiting.flatMap(({ tenants }) => [...tenants.values().flatMap((jobs) => jobs.values().take(1))]);
  }

  #dispatchIn(milliseconds: number): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (milliseconds > 0) this.#timer = setTimeout(() => this.#dispatch(), milliseconds).unref();
    else if (!this.#isDue) {
      this.#isDue = true;
      setImmediate(() => this.#dispatch());
    }
  }

  #dispatch(): void {
    this.#isDue = false;
    for (let started = true; started; ) {
      const heads = this.#heads();
      const unplaced = heads.filter((it) => this.#placesOf(it).length === 0);
      const inTurn = [...unplaced.filter((it) => this.#isQuiet(it) || this.#isOverdue(it)), ...heads];
      started = inTurn.some((queued) => {
        const place = this.#placeFor(queued, unplaced);
        if (place !== undefined) this.#start(queued, place);
        return place !== undefined;
      });
      if (!started && unplaced.length > 0) this.#displaceFor(unplaced);
    }
  }

  /** The places that the ticket's tenant holds, of those that could serve it. */
  #placesOf(ticket: Ticket): Place[] {
    return this.places.filter(
      (place) => place.tenant === ticket.tenant && place.jobs.size > 0 && serves(place, ticket),
    );
  }

  /** Whether this is the one change that its tenant is waiting for. A delete counts as that, whatever else is queued. */
  #isQuiet(ticket: Ticket): boolean {
    if (ticket.isLarge || ticket.wasDisplaced || ticket.queue === 'reviews') return false;
    const own = this.places.filter(({ tenant, kind }) => tenant === ticket.tenant && kind !== 'large');
    if (ticket.queue === 'deletes') return own.every(({ kind, jobs }) => kind !== 'quiet' || jobs.size === 0);
    const isChanging = own.some(({ jobs }) => jobs.values().some(({ queue }) => queue !== 'reviews'));
    return !isChanging && this.#waitingLike(ticket).get(ticket.tenant)?.size === 1;
  }

  /** A steady stream of quiet tenants must not keep one with several changes out for ever. */
  #isOverdue({ queue, since }: Queued): boolean {
    return queue !== 'reviews' && performance.now() - since > this.#patienceMs;
  }

  #placeFor(queued: Queued, unplaced: Queued[]): Place | undefined {
    const isQuiet = this.#isQuiet(queued);
    if (!this.#hasRoomInQueue(queued, isQuiet)) return undefined;
    const free = (kind: WorkerKind) => this.places.find((place) => place.kind === kind && place.jobs.size === 0);
    if (queued.queue === 'claims') return free('claims');
    if (queued.isLarge) return this.#placesOf(queued).length === 0 ? free('large') : undefined;
    const quiet = isQuiet ? free('quiet') : undefined;
    const own = this.#placesOf(queued).find(({ kind }) => kind === 'busy');
    if (quiet !== undefined || own === undefined) return quiet ?? free('busy');
    // A routine look makes way for any change, and a change only for another tenant's.
    const isWanted = unplaced.some(
      (it) => !it.isLarge && it.queue !== 'claims' && (it.queue !== 'reviews' || queued.queue === 'reviews'),
    );
    return isWanted && free('busy') === undefined && performance.now() - own.since > TURN_MS ? undefined : own;
  }

  /** One tenant gets half of a queue at most, and a sixth of it is kept for quiet ones. */
  #hasRoomInQueue({ tenant, queue }: Ticket, isQuiet: boolean): boolean {
    const running = this.places.flatMap(({ jobs }) => [...jobs]).filter((it) => it.queue === queue);
    const most = this.#concurrency - (isQuiet ? 0 : Math.floor(this.#concurrency / 6));
    const own = running.filter((it) => it.tenant === tenant);
    return running.filter(({ isWaiting }) => !isWaiting).length < most && own.length < Math.ceil(this.#concurrency / 2);
  }

  #start(queued: Queued, place: Place): void {
    this.#dequeue(queued);
    if (place.jobs.size === 0) Object.assign(place, { tenant: queued.tenant, since: performance.now() });
    const running: Running = { ...queued, isWaiting: false, displace: new AbortController() };
    place.jobs.add(running);
    queued.start({
      place,
      displaced: running.displace.signal,
      waiting: (isWaiting) => {
        if (running.isWaiting && !isWaiting) running.resumedAt = performance.now();
        running.isWaiting = isWaiting;
        if (isWaiting) this.#dispatchIn(0);
      },
      end: () => {
        place.jobs.delete(running);
        // Those who came while it ran go before its tenant's next job.
        this.#sendToBack(queued);
        this.#dispatchIn(0);
      },
    });
  }

  /**
   * A worker whose jobs only wait for a repository or Tiller is taken from them, for a tenant that has none. So is a
   * large one whose job has waited for long, since its time limit comes on top of that.
   */
  #displaceFor(unplaced: Queued[]): void {
    const hasWaited = ({ kind, since }: Place, { isWaiting, resumedAt = since }: Running): boolean =>
      isWaiting || (kind === 'large' && resumedAt - since > LONG_WAIT_MS);
    const idle = this.places.filter(
      (place) => place.jobs.size > 0 && place.jobs.values().every((it) => hasWaited(place, it)),
    );
    for (const queued of unplaced.filter(({ queue }) => queue !== 'reviews' && queue !== 'claims')) {
      const isQuiet = this.#isQuiet(queued);
      const mayTake = (place: Place): boolean =>
        serves(place, queued) &&
        (isQuiet || place.kind !== 'quiet') &&
        performance.now() - place.since > (isQuiet ? TURN_MS : this.#patienceMs);
      const [place] = idle.filter(mayTake).sort((a, b) => a.since - b.since);
      if (place === undefined) continue;
      idle.splice(idle.indexOf(place), 1);
      for (const { displace } of place.jobs) displace.abort();
    }
    this.#dispatchIn(TURN_MS / 4);
  }
}

function serves({ kind }: Place, { queue, isLarge }: Ticket): boolean {
  if (queue === 'claims' || kind === 'claims') return queue === kind;
  return isLarge === (kind === 'large');
}
