import type { Key } from '../naming/key.ts';
import { type Claim, type Ledger, standingOf, unreserved } from './claim.ts';

/** A stored object that uses a key, as last seen. It may be out of date. */
export interface Contender {
  holder: string;
  uid: string;
}

export interface Contest {
  key: Key;
  contenders: Contender[];
  /** Picks who gets a claim that nobody holds. Undefined when there is no contender. */
  prefer(): Promise<Contender | undefined>;
}

/**
 * The reconciler's half of the claim protocol: creates a missing claim, settles a reservation whose object has
 * arrived, and sweeps a Free claim or passes it to an object that was waiting. Resolves to the claim as it now is.
 */
export async function keepClaim(ledger: Ledger, contest: Contest, signal: AbortSignal): Promise<Claim | undefined> {
  const { store } = ledger;
  const { key } = contest;
  const preferred = async (): Promise<Claim | undefined> => {
    const contender = await contest.prefer();
    return contender && unreserved(key, contender.holder);
  };

  for (;;) {
    signal.throwIfAborted();
    const stored = await store.read(key, signal);
    if (stored === undefined) {
      const created = await preferred();
      if (created === undefined || (await store.create(created, signal))) return created;
      continue;
    }

    const { claim, version } = stored;
    const holder = contest.contenders.find((contender) => contender.holder === claim.holder);
    if (holder !== undefined) {
      if (claim.pendingUid !== holder.uid) return claim;
      const settled = unreserved(key, claim.holder);
      if (await store.swap(settled, version, signal)) return settled;
      continue;
    }

    if ((await standingOf(ledger, claim, signal)).state !== 'free') return claim;
    const passed = await preferred();
    if (await (passed ? store.swap(passed, version, signal) : store.delete(key, version, signal))) return passed;
  }
}
