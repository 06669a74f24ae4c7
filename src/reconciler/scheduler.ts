import { addAbortListener } from 'node:events';
import { footprintMiB, type Limits } from '../sandbox/limits.ts';

/** In the order in which they get a worker. Each has `concurrency` of its own. */
export const LANES = ['claims', 'deletes', 'releases', 'reviews'] as const;
export type LaneName = (typeof LANES)[number];

/**
 * A `quiet` worker is for a tenant that has nothing else going on, and runs at the highest priority. A `busy` one takes
 * several jobs of one tenant at once. A `large` one takes a job that has outgrown those, and the one for `claims`
 * answers the keeper, which other jobs may be waiting for.
 */
export type SlotKind = 'quiet' | 'busy' | 'large' | 'claims';

export interface Ticket {
  tenant: string;
  lane: LaneName;
  isLarge: boolean;
  /** It has had to make way before, so it makes nobody else do so in a hurry. */
  wasDisplaced?: boolean;
}

/** A job's hold on a slot. */
export interface Turn {
  slot: Slot;
  /** Aborts when the job only waits, and another tenant needs the slot. */
  displaced: AbortSignal;
  waiting: (isWaiting: boolean) => void;
  end(): void;
}

/** The place of one worker process. It serves one tenant at a time. */
export interface Slot {
  readonly kind: SlotKind;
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
export function slotKindsFor(limits: Limits): SlotKind[] {
  const [small, large] = [footprintMiB('small', limits), footprintMiB('large', limits)];
  const leastMiB = OWN_MIB + large + 3 * small;
  if (limits.memoryMiB < leastMiB)
    throw new RangeError(`--run-memory=${limits.runMemoryMiB} needs --memory=${Math.ceil(leastMiB)} or more`);
  const larges = Math.max(Math.floor((limits.memoryMiB - OWN_MIB) / 2 / large), 1);
  const smalls = Math.floor((limits.memoryMiB - OWN_MIB - larges * large) / small);
  const counts = { claims: 1, quiet: Math.ceil(smalls / 3), busy: smalls - Math.ceil(smalls / 3), large: larges };
  return Object.entries(counts).flatMap(([kind, count]) => Array<SlotKind>(count).fill(kind as SlotKind));
}

/** Whose turn it is. Turns go round tenants, and one with nothing running goes first. */
export class Scheduler {
  readonly slots: Slot[];
  readonly #concurrency: number;
  readonly #patienceMs: number;
  /** For each lane and size: by tenant, in the order of their turns. */
  readonly #queues = LANES.flatMap((lane) =>
    [false, true].map((isLarge) => ({ lane, isLarge, tenants: new Map<string, Set<Queued>>() })),
  );
  #timer: NodeJS.Timeout | undefined;
  #isDue = false;

  /** A job that only waits is displaced after `patienceMs` at the latest, if another tenant needs its worker. */
  constructor(kinds: SlotKind[], { concurrency, patienceMs }: { concurrency: number; patienceMs: number }) {
    this.slots = kinds.map((kind, number) => ({ kind, number, since: 0, jobs: new Set() }));
    this.#concurrency = concurrency;
    this.#patienceMs = patienceMs;
  }

  get depth(): number {
    return this.#queues.reduce(
      (sum, { tenants }) => tenants.values().reduce((total, jobs) => total + jobs.size, sum),
      0,
    );
  }

  /** The longest that a tenant has now waited for a worker of a size, while it has none. */
  starvedMs(isLarge: boolean): number {
    const starved = this.#heads().filter(
      (it) => it.isLarge === isLarge && it.lane !== 'reviews' && this.#slotsOf(it).length === 0,
    );
    return starved.reduce((longest, { since }) => Math.max(longest, performance.now() - since), 0);
  }

  /** Resolves when it is the ticket's turn, or to undefined if `signal` aborts first. */
  take(ticket: Ticket, signal: AbortSignal): Promise<Turn | undefined> {
    const { promise, resolve } = Promise.withResolvers<Turn | undefined>();
    const queued: Queued = { ...ticket, since: performance.now(), start: resolve };
    const tenants = this.#queueOf(ticket);
    tenants.set(ticket.tenant, (tenants.get(ticket.tenant) ?? new Set<Queued>()).add(queued));
    const listener = addAbortListener(signal, () => {
      this.#dequeue(queued);
      resolve(undefined);
    });
    this.#dispatchIn(0);
    return promise.finally(() => listener[Symbol.dispose]());
  }

  #queueOf({ lane, isLarge }: Ticket): Map<string, Set<Queued>> {
    return this.#queues.find((it) => it.lane === lane && it.isLarge === isLarge)?.tenants ?? new Map();
  }

  #dequeue(queued: Queued): void {
    if (this.#queueOf(queued).get(queued.tenant)?.delete(queued)) this.#sendToBack(queued);
  }

  #sendToBack(ticket: Ticket): void {
    const tenants = this.#queueOf(ticket);
    const jobs = tenants.get(ticket.tenant);
    tenants.delete(ticket.tenant);
    if (jobs !== undefined && jobs.size > 0) tenants.set(ticket.tenant, jobs);
  }

  /** Each tenant's next job in each queue. */
  #heads(): Queued[] {
    return this.#queues.flatMap(({ tenants }) => [...tenants.values().flatMap((jobs) => jobs.values().take(1))]);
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
      const slotless = heads.filter((it) => this.#slotsOf(it).length === 0);
      const inTurn = [...slotless.filter((it) => this.#isQuiet(it) || this.#isOverdue(it)), ...heads];
      started = inTurn.some((queued) => {
        const slot = this.#slotFor(queued, slotless);
        if (slot !== undefined) this.#start(queued, slot);
        return slot !== undefined;
      });
      if (!started && slotless.length > 0) this.#displaceFor(slotless);
    }
  }

  /** The slots that the ticket's tenant holds, of those that could serve it. */
  #slotsOf(ticket: Ticket): Slot[] {
    return this.slots.filter((slot) => slot.tenant === ticket.tenant && slot.jobs.size > 0 && serves(slot, ticket));
  }

  /** Whether this is the one change that its tenant is waiting for. A delete counts as that, whatever else is queued. */
  #isQuiet(ticket: Ticket): boolean {
    if (ticket.isLarge || ticket.wasDisplaced || ticket.lane === 'reviews') return false;
    const own = this.slots.filter(({ tenant, kind }) => tenant === ticket.tenant && kind !== 'large');
    if (ticket.lane === 'deletes') return own.every(({ kind, jobs }) => kind !== 'quiet' || jobs.size === 0);
    const isChanging = own.some(({ jobs }) => jobs.values().some(({ lane }) => lane !== 'reviews'));
    return !isChanging && this.#queueOf(ticket).get(ticket.tenant)?.size === 1;
  }

  /** A steady stream of quiet tenants must not keep one with several changes out for ever. */
  #isOverdue({ lane, since }: Queued): boolean {
    return lane !== 'reviews' && performance.now() - since > this.#patienceMs;
  }

  #slotFor(queued: Queued, slotless: Queued[]): Slot | undefined {
    const isQuiet = this.#isQuiet(queued);
    if (!this.#hasRoomInLane(queued, isQuiet)) return undefined;
    const free = (kind: SlotKind) => this.slots.find((slot) => slot.kind === kind && slot.jobs.size === 0);
    if (queued.lane === 'claims') return free('claims');
    if (queued.isLarge) return this.#slotsOf(queued).length === 0 ? free('large') : undefined;
    const quiet = isQuiet ? free('quiet') : undefined;
    const own = this.#slotsOf(queued).find(({ kind }) => kind === 'busy');
    if (quiet !== undefined || own === undefined) return quiet ?? free('busy');
    // A routine look makes way for any change, and a change only for another tenant's.
    const isWanted = slotless.some(
      (it) => !it.isLarge && it.lane !== 'claims' && (it.lane !== 'reviews' || queued.lane === 'reviews'),
    );
    return isWanted && free('busy') === undefined && performance.now() - own.since > TURN_MS ? undefined : own;
  }

  /** One tenant gets half of a lane at most, and a sixth of it is kept for quiet ones. */
  #hasRoomInLane({ tenant, lane }: Ticket, isQuiet: boolean): boolean {
    const running = this.slots.flatMap(({ jobs }) => [...jobs]).filter((it) => it.lane === lane);
    const most = this.#concurrency - (isQuiet ? 0 : Math.floor(this.#concurrency / 6));
    const own = running.filter((it) => it.tenant === tenant);
    return running.filter(({ isWaiting }) => !isWaiting).length < most && own.length < Math.ceil(this.#concurrency / 2);
  }

  #start(queued: Queued, slot: Slot): void {
    this.#dequeue(queued);
    if (slot.jobs.size === 0) Object.assign(slot, { tenant: queued.tenant, since: performance.now() });
    const running: Running = { ...queued, isWaiting: false, displace: new AbortController() };
    slot.jobs.add(running);
    queued.start({
      slot,
      displaced: running.displace.signal,
      waiting: (isWaiting) => {
        if (running.isWaiting && !isWaiting) running.resumedAt = performance.now();
        running.isWaiting = isWaiting;
        if (isWaiting) this.#dispatchIn(0);
      },
      end: () => {
        slot.jobs.delete(running);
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
  #displaceFor(slotless: Queued[]): void {
    const hasWaited = ({ kind, since }: Slot, { isWaiting, resumedAt = since }: Running): boolean =>
      isWaiting || (kind === 'large' && resumedAt - since > LONG_WAIT_MS);
    const idle = this.slots.filter(
      (slot) => slot.jobs.size > 0 && slot.jobs.values().every((it) => hasWaited(slot, it)),
    );
    for (const queued of slotless.filter(({ lane }) => lane !== 'reviews' && lane !== 'claims')) {
      const isQuiet = this.#isQuiet(queued);
      const mayTake = (slot: Slot): boolean =>
        serves(slot, queued) &&
        (isQuiet || slot.kind !== 'quiet') &&
        performance.now() - slot.since > (isQuiet ? TURN_MS : this.#patienceMs);
      const [slot] = idle.filter(mayTake).sort((a, b) => a.since - b.since);
      if (slot === undefined) continue;
      idle.splice(idle.indexOf(slot), 1);
      for (const { displace } of slot.jobs) displace.abort();
    }
    this.#dispatchIn(TURN_MS / 4);
  }
}

function serves({ kind }: Slot, { lane, isLarge }: Ticket): boolean {
  if (lane === 'claims' || kind === 'claims') return lane === kind;
  return isLarge === (kind === 'large');
}
