import { EventEmitter } from 'node:events';
import { LEASES } from '../api/built-in.ts';
import { pause } from '../async/pause.ts';
import type { Address, KubeClient } from '../kube/client.ts';
import { hasCode, messageOf } from '../kube/errors.ts';
import type { Logger } from '../telemetry/log.ts';
import { type Fence, TOKEN_DIES_WITHIN_MS } from './fence.ts';
import { type Entry, type LeaseObject, leaseWith, type Members, membersIn } from './members.ts';
import { changesMembers, renewal, type Self, without } from './renewal.ts';
import { slotOf } from './slots.ts';
import { Term } from './term.ts';

export interface ReplicaOptions {
  /** With the unbound token, so that a replica can learn that it was evicted. */
  kube: KubeClient;
  log: Logger;
  lease: Address;
  identity: string;
  fence: Pick<Fence, 'uid' | 'broken' | 'raise' | 'revoke'> | undefined;
}

interface Events {
  /** We hold other slots than before. */
  slots: [changed: (namespace: string) => boolean];
  leads: [];
  /** We cannot join, and the replica in the way is alive. */
  standby: [];
}

// The gap to the Lease's duration covers the server clock's one-second grain and the time to kill a process.
const ACT_FOR_MS = 21_000;
const RENEW_EVERY_MS = 2000;
const RETRY_MS = 500;

class Evicted extends Error {}

/** This process's place among the reconcilers: whether it may act, in which namespaces, and whether it leads. */
export class Replica extends EventEmitter<Events> {
  readonly term = new Term();
  readonly #options: ReplicaOptions;
  /** How many passes are running in each slot. */
  readonly #busy = new Map<number, number>();
  /** When we deleted each evicted replica's Secret. */
  readonly #revokedAt = new Map<string, number>();
  #state: Self['state'] = 'starting';
  #own: Entry | undefined;
  #renewedAt = Number.NEGATIVE_INFINITY;
  #slots = new Set<number>();
  #leads = false;
  #waitedFor: Entry | undefined;
  #hurry = new AbortController();

  constructor(options: ReplicaOptions) {
    super();
    this.#options = options;
  }

  /** Like `holds`, it counts only while the term lasts. */
  get leads(): boolean {
    return this.#leads;
  }

  /** None once the term has ended, since the others may have them by now. */
  get slotCount(): number {
    return this.term.signal.aborted ? 0 : this.#slots.size;
  }

  holds(namespace: string): boolean {
    return this.#slots.has(slotOf(namespace));
  }

  /** Runs a pass if the namespace is ours, and keeps it ours meanwhile. */
  async within<T>(namespace: string, pass: () => Promise<T>): Promise<T | undefined> {
    const slot = slotOf(namespace);
    if (!this.#slots.has(slot)) return undefined;
    const count = (by: number) => this.#busy.set(slot, (this.#busy.get(slot) ?? 0) + by);
    count(1);
    return pass().finally(() => count(-1));
  }

  /** `working` asks for a share of the slots. `leaving` gives each one up as soon as it is idle. */
  become(state: 'working' | 'leaving'): void {
    if (this.#state !== 'leaving') this.#state = state;
    this.#hurry.abort();
  }

  /** Resolves once we may act, or when `signal` aborts. */
  join(signal: AbortSignal): Promise<void> {
    return this.#renewWhile(() => this.term.signal.aborted, signal);
  }

  /** Renews until `signal` aborts. Rejects when we have been evicted. */
  keep(signal: AbortSignal): Promise<void> {
    return this.#renewWhile(() => true, signal);
  }

  /** Lets the others have our slots at once. Call it only when all work has ended. */
  async leave(): Promise<void> {
    const { kube, log, lease: address, identity, fence } = this.#options;
    this.term.end();
    const signal = AbortSignal.timeout(2000);
    while (this.#own !== undefined) {
      try {
        if (this.#own.fence?.uid !== undefined) await fence?.revoke(this.#own.fence, signal);
        const lease = await kube.get<LeaseObject>(LEASES, address, signal);
        const members = membersIn(lease);
        if (this.#isListedIn(members)) await this.#write(without(members, identity), lease, signal);
        return;
      } catch (error) {
        if (hasCode(error, 409)) continue;
        return log.warn({ error: messageOf(error) }, 'could not release the Lease; it will expire');
      }
    }
  }

  async #renewWhile(more: () => boolean, stop: AbortSignal): Promise<void> {
    const { log, fence } = this.#options;
    while (!stop.aborted && more()) {
      this.#hurry = new AbortController();
      const nextInMs = await this.#renew(AbortSignal.any([stop, AbortSignal.timeout(4000)])).catch((error: unknown) => {
        if (error instanceof Evicted || fence?.broken.aborted) {
          this.term.end();
          throw error;
        }
        // Another replica's write came first. The jitter keeps the two from meeting again.
        if (hasCode(error, 409)) return Math.random() * 100;
        if (!stop.aborted) log.warn({ error: messageOf(error) }, 'could not write the Lease');
        return RETRY_MS;
      });
      if (more()) await pause(nextInMs, AbortSignal.any([stop, this.#hurry.signal]));
    }
  }

  /**
   * Resolves to the milliseconds until the next renewal. The order is what keeps it safe: stop using what we give up,
   * write, have a fence, and only then use what we have gained.
   */
  async #renew(signal: AbortSignal): Promise<number> {
    const { kube, lease: address, identity, fence } = this.#options;
    const started = performance.now();
    const lease = await kube.get<LeaseObject>(LEASES, address, signal);
    const before = membersIn(lease);
    if (this.#own !== undefined && !this.#isListedIn(before)) {
      const taker = before.leader === identity ? '' : before.leader;
      throw new Evicted(`lost the Lease ${address.name} to ${taker || 'another reconciler'}`);
    }
    fence?.broken.throwIfAborted();

    const next = renewal(before, this.#self(), kube.clock.now());
    if ('waitFor' in next) return this.#waitFor(next.waitFor);
    const { own, members } = next;
    // Each write can beat a slower replica's, so one that only reads more often than usual leaves the Lease alone.
    if (started - this.#renewedAt < RENEW_EVERY_MS && !changesMembers(before, members)) return RETRY_MS;
    // What we give up, we stop using before the write, since its answer may never come.
    const kept = own.slots.filter((slot) => this.#slots.has(slot));
    this.#hold(kept, this.#leads && members.leader === identity);
    await this.#write(members, lease, signal);
    this.#own = own;

    if (own.fence !== undefined && own.fence.uid === undefined) {
      await fence?.raise(own.fence.seat, signal);
      // The others must know its uid before we act.
      return 0;
    }
    this.#renewedAt = started;
    this.term.extend(started + ACT_FOR_MS);
    this.#hold(own.slots, members.leader === identity);
    await this.#fenceOff(members.entries, signal);
    return members.entries.every(({ state }) => state === 'working') ? RENEW_EVERY_MS : RETRY_MS;
  }

  #self(): Self {
    const { identity, fence } = this.#options;
    return {
      identity,
      state: this.#state,
      fence: fence && { uid: fence.uid },
      isBusy: (slot) => Boolean(this.#busy.get(slot)),
      hasFenced: (other) => {
        const revokedAt = this.#revokedAt.get(other.identity);
        return revokedAt !== undefined && performance.now() - revokedAt >= TOKEN_DIES_WITHIN_MS;
      },
    };
  }

  /** An entry without our seat would leave the others unable to fence us. */
  #isListedIn({ entries }: Members): boolean {
    const listed = entries.find(({ identity }) => identity === this.#options.identity);
    return listed !== undefined && listed.state !== 'evicted' && listed.fence?.seat === this.#own?.fence?.seat;
  }

  #waitFor(other: Entry): number {
    if (this.#waitedFor?.identity !== other.identity)
      this.#options.log.info({ holder: other.identity }, 'waiting for the Lease');
    else if (other.expiresAt > this.#waitedFor.expiresAt) this.emit('standby');
    this.#waitedFor = other;
    return 1000;
  }

  async #write(members: Members, read: LeaseObject | undefined, signal: AbortSignal): Promise<void> {
    const { kube, lease: address } = this.#options;
    const lease = leaseWith(members, read?.metadata ?? address, kube.clock.now());
    await (read === undefined ? kube.create(LEASES, lease, signal) : kube.replace(LEASES, lease, signal));
  }

  #hold(slots: number[], leads: boolean): void {
    const changed = this.#slots.symmetricDifference(new Set(slots));
    const tookOver = leads && !this.#leads;
    [this.#slots, this.#leads] = [new Set(slots), leads];
    if (changed.size > 0 || tookOver) this.#options.log.info({ slots: slots.length, leads }, 'share changed');
    if (tookOver) this.emit('leads');
    if (changed.size > 0) this.emit('slots', (namespace) => changed.has(slotOf(namespace)));
  }

  /** Each replica deletes and waits by itself, so that the wait rests on no clock but its own. */
  async #fenceOff(entries: Entry[], signal: AbortSignal): Promise<void> {
    const evicted = new Map(entries.filter(({ state }) => state === 'evicted').map((it) => [it.identity, it.fence]));
    for (const identity of this.#revokedAt.keys()) if (!evicted.has(identity)) this.#revokedAt.delete(identity);
    for (const [identity, secret] of evicted) {
      if (secret === undefined || this.#revokedAt.has(identity)) continue;
      await this.#options.fence?.revoke(secret, signal);
      this.#revokedAt.set(identity, performance.now());
      this.#options.log.warn({ replica: identity }, 'evicted a reconciler');
    }
  }
}
