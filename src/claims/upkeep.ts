import type { Key } from '../naming/key.ts';
import { type Claim, type Ledger, MAX_TRIES, partiesOf, reservationLeftMs, Unsettled, unreserved } from './claim.ts';

/** A stored object that uses a key, as last seen. It may be out of date. */
export interface Candidate {
  holder: string;
  uid: string;
}

export interface Contest {
  key: Key;
  candidates: Candidate[];
  /** Saves the first read. A wrong guess only makes the create fail. */
  probablyUnclaimed?: boolean;
  /** Picks who gets a claim that nobody holds. Undefined when there is no candidate. */
  prefer(): Promise<Candidate | undefined>;
}

/**
 * The reconciler's half of the claim protocol: creates a missing claim, settles a reservation whose object has
 * arrived, completes a hand-over, and sweeps a Free claim or passes it to an object that was waiting.
 * Resolves to the claim as it now is.
 */
export async function keepClaim(ledger: Ledger, contest: Contest, signal: AbortSignal): Promise<Claim | undefined> {
  const { store } = ledger;
  for (let tries = 0; tries < MAX_TRIES; tries += 1) {
    signal.throwIfAborted();
    const guess = tries === 0 && contest.probablyUnclaimed && contest.candidates.length === 1;
    const stored = guess ? undefined : await store.read(contest.key, signal);
    const kept = stored ? await nextClaim(ledger, contest, stored.claim, signal) : await preferred(contest);
    const rivals = kept ? rivalsOf(kept, contest.candidates).map(({ holder }) => holder) : [];
    const next = kept && { ...kept, rivals: rivals.length || undefined, rival: rivals.sort()[0] };
    if (stored === undefined) {
      if (next === undefined || (await store.create(next, signal))) return next;
    } else if (next === undefined) {
      if (await store.delete(contest.key, stored.version, signal)) return undefined;
    } else if (
      (sameClaim(next, stored.claim) && !stored.unlabelled) ||
      (await store.swap(next, stored.version, signal))
    ) {
      return next;
    }
  }
  throw new Unsettled();
}

/** The stored objects that use a key with no right to it. */
export function rivalsOf<T extends Candidate>(claim: Claim, candidates: T[]): T[] {
  // Until the holder shows up, it is the view that lags behind the claim.
  if (!candidates.some(({ holder }) => holder === claim.holder)) return [];
  return candidates.filter(({ holder }) => !partiesOf(claim).includes(holder));
}

async function nextClaim(
  ledger: Ledger,
  contest: Contest,
  read: Claim,
  signal: AbortSignal,
): Promise<Claim | undefined> {
  // Before any object is read: only after the lapse does "it is absent" stay true.
  const lapsed = reservationLeftMs(read, ledger.store.now()) === 0;
  const usesKey = async (party: string): Promise<boolean> =>
    (await ledger.checkHolder(party, read, signal)) !== undefined;

  const { successor, ...rest } = read;
  let claim: Claim = rest;
  if (successor !== undefined) {
    if (await usesKey(successor))
      claim = { ...rest, holder: successor, predecessor: read.holder, heldSince: undefined };
    else if (!lapsed) return read;
  }

  const holder = contest.candidates.find((candidate) => candidate.holder === claim.holder);
  if (holder !== undefined) {
    return lapsed || claim.pendingUid === holder.uid
      ? { ...claim, reservedAt: undefined, pendingUid: undefined }
      : claim;
  }
  if (!lapsed || (await usesKey(claim.holder))) return claim;
  if (claim.predecessor !== undefined && (await usesKey(claim.predecessor)))
    return unreserved(claim, claim.predecessor);
  return preferred(contest);
}

async function preferred(contest: Contest): Promise<Claim | undefined> {
  const candidate = await contest.prefer();
  return candidate && unreserved(contest.key, candidate.holder);
}

function sameClaim(a: Claim, b: Claim): boolean {
  const fields = Object.keys({ ...a, ...b }) as (keyof Claim)[];
  return fields.every((field) => a[field] === b[field]);
}
