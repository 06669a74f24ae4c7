import type { KubeObject } from '../api/object.ts';
import { KeyedQueue } from '../async/keyed-queue.ts';
import type { Claim } from '../claims/claim.ts';
import { mayNameHolder } from '../claims/reveal.ts';
import type { KubeClient } from '../kube/client.ts';
import type { RecordEvent } from '../kube/events.ts';
import { isOurKind, typeOf } from '../naming/governed-kind.ts';
import { HAND_OVER_ANNOTATION } from '../naming/hand-over.ts';
import { describeHolderTo, parseHolder } from '../naming/holder.ts';
import { describeScope } from '../naming/key.ts';
import { quote } from '../naming/quote.ts';
import type { Policy } from '../policy/policy.ts';

/** A stored object that uses a name which another holds. */
export interface Conflict {
  holder: string;
  object: KubeObject;
  claim: Claim;
}

export type ReportConflict = (conflict: Conflict) => Promise<void>;

// Objects and claims arrive on separate watches, so a name that changes hands looks contested for a moment.
const CONFIRM_MS = 1000;
// The API server keeps an Event for an hour.
const REPEAT_MS = 50 * 60_000;

/** Which objects are in conflict now. It reports each one that stays so. */
export class Conflicts {
  readonly #byClaim = new Map<string, Conflict[]>();
  readonly #byObject = new Map<string, Map<string, Conflict>>();
  readonly #reportAt = new Map<string, number>();
  readonly #confirmed = new Set<string>();
  readonly #queue: KeyedQueue;

  constructor(report: ReportConflict) {
    this.#queue = new KeyedQueue({ concurrency: 2, work: (holder) => this.#work(holder, report), onError() {} });
  }

  /** How many objects of each kind, by group/Kind. A kind with none is left out. */
  get counts(): Map<string, number> {
    const counts = new Map<string, number>();
    for (const holder of this.#byObject.keys()) {
      const type = typeOf(parseHolder(holder));
      counts.set(type, (counts.get(type) ?? 0) + 1);
    }
    return counts;
  }

  /** One for each object. Those that may only look contested for a moment are left out. */
  get confirmed(): Conflict[] {
    return [...this.#confirmed.values().flatMap((holder) => this.#byObject.get(holder)?.values().take(1) ?? [])];
  }

  set(claimName: string, conflicts: Conflict[]): void {
    const before = this.#byClaim.get(claimName) ?? [];
    if (conflicts.length === 0) this.#byClaim.delete(claimName);
    else this.#byClaim.set(claimName, conflicts);

    for (const { holder } of before) this.#byObject.get(holder)?.delete(claimName);
    for (const conflict of conflicts) {
      const { holder } = conflict;
      this.#byObject.set(holder, (this.#byObject.get(holder) ?? new Map<string, Conflict>()).set(claimName, conflict));
      if (this.#reportAt.has(holder)) continue;
      this.#reportAt.set(holder, performance.now() + CONFIRM_MS);
      this.#queue.add(holder);
    }
    for (const { holder } of before) {
      if (this.#byObject.get(holder)?.size !== 0) continue;
      this.#byObject.delete(holder);
      this.#reportAt.delete(holder);
      this.#confirmed.delete(holder);
    }
  }

  stop(): Promise<void> {
    return this.#queue.stop();
  }

  async #work(holder: string, report: ReportConflict): Promise<number | undefined> {
    const [conflict] = this.#byObject.get(holder)?.values() ?? [];
    if (conflict === undefined) return undefined;
    const wait = (this.#reportAt.get(holder) ?? 0) - performance.now();
    if (wait > 0) return wait;
    this.#reportAt.set(holder, performance.now() + REPEAT_MS);
    this.#confirmed.add(holder);
    await report(conflict);
    return REPEAT_MS;
  }
}

export function conflictReporter(recordEvent: RecordEvent, kube: KubeClient, policy: () => Policy): ReportConflict {
  return async ({ holder, object, claim }) => {
    // Our own kind has a Ready condition, and gets its Event along with that.
    if (isOurKind(parseHolder(holder))) return;
    const reader = { kube, policy: policy(), signal: AbortSignal.timeout(10_000) };
    const named = await mayNameHolder(reader, object.metadata.namespace, parseHolder(claim.holder).namespace);
    const message =
      `release name ${quote(claim.releaseName)}${describeScope(claim)} is held by ` +
      `${describeHolderTo(object.metadata.namespace, claim.holder, named)}, and each may overwrite the other. ` +
      'Renaming or deleting either can uninstall the shared release: first make it keep its release, as for ' +
      `${HAND_OVER_ANNOTATION}, then delete it.`;
    await recordEvent(object, { type: 'Warning', reason: 'Conflict', message });
  };
}
