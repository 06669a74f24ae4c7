import type { KubeObject } from '../api/object.ts';
import { RELEASE_CLAIMS, type ReleaseClaim } from '../api/release-claim.ts';
import { KeyedQueue } from '../async/keyed-queue.ts';
import { type Claim, type Ledger, reservationLeftMs } from '../claims/claim.ts';
import { type Contender, keepClaim } from '../claims/upkeep.ts';
import type { KubeClient } from '../kube/client.ts';
import { messageOf } from '../kube/errors.ts';
import { Reflector } from '../kube/reflector.ts';
import type { GovernedKind } from '../naming/governed-kind.ts';
import { holderId } from '../naming/holder.ts';
import { claimNameOf, type Key } from '../naming/key.ts';
import type { Logger } from '../telemetry/log.ts';

export interface KeeperOptions {
  kube: KubeClient;
  log: Logger;
  ledger: Ledger;
  /** Aborted whenever we may not act. */
  term(): AbortSignal;
  /** Whether the release under `key` is already this contender's. Asked only when several want one claim. */
  ownsRelease(holder: string, key: Key, signal: AbortSignal): Promise<boolean>;
  onHolderChange(key: Key): void;
}

interface Entrant extends Contender {
  createdAt: string;
}

const SWEEP_EVERY_MS = 60_000;

/** Keeps claims true to the objects it is told about. Its caches only decide where to look. */
export class ClaimKeeper {
  readonly #options: KeeperOptions;
  readonly #contests = new Map<string, { key: Key; entrants: Map<string, Entrant> }>();
  readonly #claims: Reflector<ReleaseClaim>;
  readonly #queue: KeyedQueue;
  #started = false;

  constructor(options: KeeperOptions) {
    const { kube, log } = options;
    this.#options = options;
    this.#queue = new KeyedQueue({
      concurrency: 8,
      work: (name) => this.#work(name),
      onError: (claim, error) => log.warn({ claim, error: messageOf(error) }, 'could not keep a claim'),
    });
    this.#claims = new Reflector({
      kube,
      log,
      resource: RELEASE_CLAIMS,
      onChange: (current, previous) => {
        const changed = current ?? previous;
        if (changed === undefined) return;
        this.#consider(changed.metadata.name);
        if (this.#started && previous !== undefined && current?.spec.holder !== previous.spec.holder)
          options.onHolderChange(changed.spec);
      },
    });
  }

  /** Call it once every existing object has been observed, or a claim would go to whichever was listed first. */
  async start(signal: AbortSignal): Promise<void> {
    void this.#claims.run(signal);
    await this.#claims.synced;
    this.#started = true;
    const sweep = (): void => {
      for (const name of this.#contests.keys()) this.#consider(name);
      for (const { metadata } of this.#claims.values()) this.#consider(metadata.name);
    };
    sweep();
    const timer = setInterval(sweep, SWEEP_EVERY_MS);
    signal.addEventListener('abort', () => clearInterval(timer));
  }

  stop(): Promise<void> {
    return this.#queue.stop();
  }

  /** Whether every object observed so far has a claim for each of its keys. */
  get complete(): boolean {
    return this.#contests.keys().every((name) => this.#claims.get({ name }) !== undefined);
  }

  observe(kind: GovernedKind, current: KubeObject | undefined, previous: KubeObject | undefined): void {
    const touched = new Set<string>();
    for (const key of previous ? kind.keysOf(previous) : []) {
      const name = claimNameOf(key);
      const entrants = this.#contests.get(name)?.entrants;
      if (previous) entrants?.delete(holderId(kind.resource, previous.metadata));
      if (entrants?.size === 0) this.#contests.delete(name);
      touched.add(name);
    }
    if (current !== undefined) {
      const { uid = '', creationTimestamp: createdAt = '' } = current.metadata;
      const holder = holderId(kind.resource, current.metadata);
      for (const key of kind.keysOf(current)) {
        const name = claimNameOf(key);
        const contest = this.#contests.get(name) ?? { key, entrants: new Map<string, Entrant>() };
        contest.entrants.set(holder, { holder, uid, createdAt });
        this.#contests.set(name, contest);
        touched.add(name);
      }
    }
    for (const name of touched) this.#consider(name);
  }

  /** Reads the claim live and puts it right. */
  keep(key: Key, signal: AbortSignal): Promise<Claim | undefined> {
    const contenders = [...(this.#contests.get(claimNameOf(key))?.entrants.values() ?? [])];
    return keepClaim(
      this.#options.ledger,
      { key, contenders, prefer: () => this.#prefer(key, contenders, signal) },
      signal,
    );
  }

  async #prefer(key: Key, entrants: Entrant[], signal: AbortSignal): Promise<Contender | undefined> {
    const oldestFirst = entrants.toSorted((a, b) => (a.createdAt + a.holder < b.createdAt + b.holder ? -1 : 1));
    for (const entrant of entrants.length > 1 ? oldestFirst : []) {
      if (await this.#options.ownsRelease(entrant.holder, key, signal)) return entrant;
    }
    return oldestFirst[0];
  }

  #needsWork(name: string): boolean {
    const claim = this.#claims.get({ name })?.spec;
    const contest = this.#contests.get(name);
    if (claim === undefined) return contest !== undefined;
    const holder = contest?.entrants.get(claim.holder);
    return holder === undefined || holder.uid === claim.pendingUid;
  }

  #consider(name: string): void {
    if (this.#started && this.#needsWork(name)) this.#queue.add(name);
  }

  async #work(name: string): Promise<number | undefined> {
    const cached = this.#claims.get({ name })?.spec;
    const contest = this.#contests.get(name);
    const key = contest?.key ?? cached;
    if (key === undefined || !this.#needsWork(name)) return undefined;
    const { store } = this.#options.ledger;
    // Every create passes through here between its claim and its arrival, and there is nothing to do but wait.
    const waiting =
      cached === undefined || contest?.entrants.has(cached.holder) ? 0 : reservationLeftMs(cached, store.now());
    if (waiting > 0) return waiting + 1000;
    const term = this.#options.term();
    if (term.aborted) return 1000;
    await this.keep(key, term);
    return undefined;
  }
}
