import type { KubeObject } from '../api/object.ts';
import { RELEASE_CLAIMS, type ReleaseClaim } from '../api/release-claim.ts';
import { KeyedQueue } from '../async/keyed-queue.ts';
import {
  type Claim,
  type Ledger,
  partiesOf,
  RESERVATION_TTL_MS,
  reservationLeftMs,
  Unsettled,
} from '../claims/claim.ts';
import { hasHolderLabels } from '../claims/holder-labels.ts';
import { type Candidate, keepClaim, rivalsOf } from '../claims/upkeep.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode, messageOf } from '../kube/errors.ts';
import type { RecordEvent } from '../kube/events.ts';
import { Reflector } from '../kube/reflector.ts';
import { claimNameOf, type Key } from '../naming/key.ts';
import { quote } from '../naming/quote.ts';
import { MAX_RELEASES } from '../policy/name-rules.ts';
import type { Audit } from '../telemetry/audit.ts';
import type { Logger } from '../telemetry/log.ts';
import { claimRecord } from './claim-record.ts';
import { type Conflict, Conflicts, type ReportConflict } from './conflicts.ts';

export interface KeeperOptions {
  kube: KubeClient;
  log: Logger;
  ledger: Ledger;
  /** Aborted whenever we may not act. */
  term(): AbortSignal;
  /** Every reconciler observes, and keeps the claims of its own passes. Only the leader sweeps and reports. */
  leads(): boolean;
  /** Whether the release under `key` is already this candidate's. Asked only when several want one claim. */
  ownsRelease(holder: string, key: Key, signal: AbortSignal): Promise<boolean>;
  onHolderChange(key: Key): void;
  reportConflict: ReportConflict;
  recordEvent: RecordEvent;
  audit: Audit;
  onStart?(waitedMs: number): void;
}

interface Observed extends Candidate {
  object: KubeObject;
  claimNames: string[];
}

const SWEEP_EVERY_MS = 60_000;

/** Keeps claims true to the objects it is told about. Its caches only decide where to look. */
export class ClaimKeeper {
  readonly #options: KeeperOptions;
  readonly #observed = new Map<string, Observed>();
  readonly #contests = new Map<string, { key: Key; candidates: Map<string, Observed> }>();
  readonly #claims: Reflector<ReleaseClaim>;
  /** Claims that cannot be written. They are still retried, but hold nothing up. */
  readonly #setAside = new Set<string>();
  readonly #conflicts: Conflicts;
  readonly #queue: KeyedQueue;
  #started = false;
  #revision = 0;

  constructor(options: KeeperOptions) {
    const { kube, log } = options;
    this.#options = options;
    this.#conflicts = new Conflicts((conflict) => {
      this.#revision += 1;
      return options.reportConflict(conflict);
    });
    this.#queue = new KeyedQueue({
      concurrency: 8,
      groupOf: (name) => this.#candidatesOf(name)[0]?.object.metadata.namespace ?? '',
      work: (name) => this.#work(name),
      onStart: (waitedMs) => options.onStart?.(waitedMs),
      onError: (claim, error) => log.warn({ claim, error: messageOf(error) }, 'could not keep a claim'),
    });
    this.#claims = new Reflector({
      kube,
      log,
      resource: RELEASE_CLAIMS,
      onChange: (current, previous) => {
        const changed = current ?? previous;
        if (changed === undefined) return;
        this.#revision += 1;
        this.#consider(changed.metadata.name);
        const rivals = (claim: Claim) =>
          rivalsOf(claim, this.#candidatesOf(changed.metadata.name)).map((it) => it.holder);
        const record = this.#started && options.leads() && claimRecord(previous?.spec, current?.spec, rivals);
        if (record) options.audit(record);
        // A new claim matters only if it leaves someone out.
        const moved = previous ? current?.spec.holder !== previous.spec.holder : changed.spec.rivals !== undefined;
        if (this.#started && moved) options.onHolderChange(changed.spec);
      },
    });
  }

  /** Call it once every existing object has been observed, or a claim would go to whichever was listed first. */
  async start(signal: AbortSignal): Promise<void> {
    void this.#claims.run(signal);
    await this.#claims.synced;
    this.#started = true;
    this.sweep();
    const timer = setInterval(() => this.sweep(), SWEEP_EVERY_MS);
    signal.addEventListener('abort', () => clearInterval(timer));
  }

  async stop(): Promise<void> {
    await Promise.all([this.#queue.stop(), this.#conflicts.stop()]);
  }

  sweep(): void {
    for (const name of this.#contests.keys()) this.#consider(name);
    for (const { metadata } of this.#claims.values()) this.#consider(metadata.name);
  }

  /** Whether every object observed so far has a claim for each of its keys, or has been set aside. */
  get complete(): boolean {
    return this.#contests.keys().every((name) => this.#claims.get({ name }) !== undefined || this.#setAside.has(name));
  }

  get queueDepth(): number {
    return this.#queue.depth;
  }

  /** How many stored objects use a name that another holds, by group/Kind. Its cost grows only with that number. */
  get conflicts(): Map<string, number> {
    return this.#conflicts.counts;
  }

  get conflictsNow(): Conflict[] {
    return this.#conflicts.confirmed;
  }

  /** The stored objects that use a name, as their watches cache them. */
  get objects(): KubeObject[] {
    return [...this.#observed.values().flatMap(({ object, claimNames }) => (claimNames.length > 0 ? [object] : []))];
  }

  /** It grows whenever `objects` or `conflictsNow` may have changed. */
  get revision(): number {
    return this.#revision;
  }

  /** Says which keys a holder uses now. Without `use`, it is gone or no longer governed. */
  observe(holder: string, use?: { object: KubeObject; keys: Key[] }): void {
    this.#revision += 1;
    const before = this.#observed.get(holder)?.claimNames ?? [];
    this.#observed.delete(holder);
    for (const name of before) {
      const contest = this.#contests.get(name);
      if (contest === undefined) continue;
      contest.candidates.delete(holder);
      if (contest.candidates.size !== 0) continue;
      this.#contests.delete(name);
      this.#setAside.delete(name);
    }
    const keys = new Map(use?.keys.map((key) => [claimNameOf(key), key]));
    if (use !== undefined) {
      const candidate = {
        holder,
        uid: use.object.metadata.uid ?? '',
        object: use.object,
        claimNames: [...keys.keys()],
      };
      this.#observed.set(holder, candidate);
      for (const [name, key] of keys) {
        const contest = this.#contests.get(name) ?? { key, candidates: new Map<string, Observed>() };
        contest.candidates.set(holder, candidate);
        this.#contests.set(name, contest);
      }
    }
    for (const name of new Set([...before, ...keys.keys()])) this.#consider(name);
  }

  isContested(key: Key): boolean {
    return this.#candidatesOf(claimNameOf(key)).length > 1;
  }

  /** Says that an object has more releases than get claims. */
  async reportExcess(object: KubeObject, count: number): Promise<void> {
    if (!this.#options.leads()) return;
    const message = `this object has ${count} releases, and only the first ${MAX_RELEASES} are protected. Split it.`;
    return this.#options.recordEvent(object, { type: 'Warning', reason: 'NotClaimed', message });
  }

  /** Reads the claim live and puts it right. */
  keep(key: Key, signal: AbortSignal): Promise<Claim | undefined> {
    const name = claimNameOf(key);
    const candidates = this.#candidatesOf(name);
    const probablyUnclaimed = this.#claims.get({ name }) === undefined;
    return keepClaim(
      this.#options.ledger,
      { key, candidates, probablyUnclaimed, prefer: () => this.#prefer(key, candidates, signal) },
      signal,
    );
  }

  #candidatesOf(name: string): Observed[] {
    return [...(this.#contests.get(name)?.candidates.values() ?? [])];
  }

  async #prefer(key: Key, candidates: Observed[], signal: AbortSignal): Promise<Candidate | undefined> {
    if (candidates.length < 2) return candidates[0];
    const seniority = ({ object, holder }: Observed): string => `${object.metadata.creationTimestamp}${holder}`;
    const oldestFirst = candidates.toSorted((a, b) => (seniority(a) < seniority(b) ? -1 : 1));
    for (const candidate of oldestFirst) {
      if (await this.#options.ownsRelease(candidate.holder, key, signal)) return candidate;
    }
    // Two objects that each held one of two shared keys would both be in conflict.
    const outranked = ({ holder, claimNames }: Observed): boolean =>
      claimNames.some((name) => {
        const claim = this.#claims.get({ name })?.spec;
        return (
          name !== claimNameOf(key) && claim && this.#observed.has(claim.holder) && !partiesOf(claim).includes(holder)
        );
      });
    return oldestFirst.find((candidate) => !outranked(candidate)) ?? oldestFirst[0];
  }

  /** Undefined if the claim looks right, and will stay so until something changes. */
  #dueInMs(name: string): number | undefined {
    const stored = this.#claims.get({ name });
    const candidates = this.#contests.get(name)?.candidates;
    if (stored === undefined) return candidates && 0;
    if (!hasHolderLabels(stored)) return 0;
    const claim = stored.spec;
    const holder = candidates?.get(claim.holder);
    if (holder !== undefined) {
      if (holder.uid === claim.pendingUid) return 0;
      const rivals = rivalsOf(claim, this.#candidatesOf(name)).map((rival) => rival.holder);
      if (rivals.length !== (claim.rivals ?? 0) || rivals.sort()[0] !== claim.rival) return 0;
      if (claim.reservedAt === undefined && claim.successor === undefined) return undefined;
    }
    if (claim.successor !== undefined && candidates?.has(claim.successor)) return 0;
    // Every create passes through here between its claim and its arrival, and there is nothing to do but wait.
    const leftMs = reservationLeftMs(claim, this.#options.ledger.store.now());
    return leftMs > 0 ? Math.min(leftMs, RESERVATION_TTL_MS) + 1000 : 0;
  }

  #consider(name: string): void {
    if (!this.#started || !this.#options.leads()) return;
    const claim = this.#claims.get({ name })?.spec;
    this.#conflicts.set(
      name,
      claim ? rivalsOf(claim, this.#candidatesOf(name)).map(({ holder, object }) => ({ holder, object, claim })) : [],
    );
    if (this.#dueInMs(name) !== undefined) this.#queue.add(name);
  }

  async #work(name: string): Promise<number | undefined> {
    const key = this.#contests.get(name)?.key ?? this.#claims.get({ name })?.spec;
    const dueInMs = this.#dueInMs(name);
    if (key === undefined || dueInMs !== 0) return dueInMs;
    const term = this.#options.term();
    if (term.aborted) return 1000;
    try {
      await this.keep(key, term);
      this.#setAside.delete(name);
      return undefined;
    } catch (error) {
      if (!(error instanceof Unsettled || hasCode(error, 400, 413, 422))) throw error;
      await this.#putAside(name, key, error);
      return SWEEP_EVERY_MS;
    }
  }

  async #putAside(name: string, { releaseName }: Key, error: Error): Promise<void> {
    this.#setAside.add(name);
    const message = `release name ${quote(releaseName)} cannot be claimed, so it is not protected: ${quote(error.message)}`;
    this.#options.log.warn({ claim: name, error: quote(error.message) }, 'set a claim aside');
    for (const { object } of this.#candidatesOf(name).slice(0, 5))
      await this.#options.recordEvent(object, { type: 'Warning', reason: 'NotClaimed', message });
  }
}
