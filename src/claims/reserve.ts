import { claimNameOf, type Key } from '../naming/key.ts';
import { type Claim, type Ledger, MAX_TRIES, partiesOf, reservationLeftMs, Unsettled, unreserved } from './claim.ts';

export interface Request {
  keys: Key[];
  holder: string;
  /** The incoming uid of a CREATE. Absent on an UPDATE. */
  createdUid?: string;
  dryRun: boolean;
  /** The namespace that the requester would install this key's release into. */
  targetOf?: (key: Key) => string | undefined;
}

export interface Refusal {
  key: Key;
  holder: string;
  /** Set while the holder's own write may still be in flight. */
  reservedForMs?: number;
  /** Set if the holder names the requester as its successor, but is not ready for that. */
  obstacle?: string;
  /** Set if the holder names the requester as its successor, but its release lives in this other namespace. */
  livesIn?: string;
}

/**
 * The webhook's half of the claim protocol. Resolves to undefined when every key is now the requester's.
 * A key that is lost in a race can leave earlier ones taken. They are not given back: their reservations lapse.
 */
export async function reserve(ledger: Ledger, request: Request, signal: AbortSignal): Promise<Refusal | undefined> {
  // In one order everywhere, so that two rivals meet at their first shared key and one of them gets them all.
  const byName = new Map(request.keys.map((key) => [claimNameOf(key), key]));
  const keys = [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, key]) => key);
  // A refused request must hold nothing, so the later keys are read before the first is written.
  const reads = request.dryRun ? [] : keys.slice(1);
  const steps = [
    ...reads.map((key) => ({ key, dryRun: true })),
    ...keys.map((key) => ({ key, dryRun: request.dryRun })),
  ];
  for (const { key, dryRun } of steps) {
    const refusal = await reserveKey(ledger, key, { ...request, dryRun }, signal);
    if (refusal !== undefined) return refusal;
  }
  return undefined;
}

async function reserveKey(
  ledger: Ledger,
  key: Key,
  request: Request,
  signal: AbortSignal,
): Promise<Refusal | undefined> {
  const { store } = ledger;
  const reservation = (claim: Claim, pendingUid: string | undefined): Claim => ({
    ...claim,
    reservedAt: new Date(store.now()).toISOString(),
    pendingUid,
  });

  for (let tries = 0; tries < MAX_TRIES; tries += 1) {
    signal.throwIfAborted();
    // Most names are new, so writing before reading makes the usual create a single call.
    const fresh = unreserved(key, request.holder);
    if (!request.dryRun && (await store.create(reservation(fresh, request.createdUid), signal))) return undefined;

    const stored = await store.read(key, signal);
    if (stored === undefined) {
      if (request.dryRun) return undefined;
      continue;
    }
    const { claim, version } = stored;
    const leftMs = reservationLeftMs(claim, store.now());
    const outcome = await contest(ledger, { key, claim, leftMs, request }, signal);
    if ('refusal' in outcome) return outcome.refusal;
    if (request.dryRun) return undefined;

    // With an earlier write still in flight, no single uid's arrival shows that the reservation is spent.
    const pendingUid = leftMs === 0 ? request.createdUid : undefined;
    if (await store.swap(reservation(outcome.claim, pendingUid), version, signal)) return undefined;
  }
  throw new Unsettled();
}

/**
 * What an existing claim becomes, in a write that carries the version it was read at. `leftMs` is taken before any
 * object is read: once the reservation has lapsed no write is in flight, so only then does "it is absent" stay true.
 */
async function contest(
  { checkHolder }: Ledger,
  { key, claim, leftMs, request }: { key: Key; claim: Claim; leftMs: number; request: Request },
  signal: AbortSignal,
): Promise<{ claim: Claim } | { refusal: Refusal }> {
  const requester = request.holder;
  const unlessUsedBy = async (parties: (string | undefined)[], next: Claim): ReturnType<typeof contest> => {
    for (const holder of parties) {
      if (holder === undefined || holder === requester) continue;
      if (leftMs !== 0) return { refusal: { key, holder, reservedForMs: leftMs } };
      if (await checkHolder(holder, key, signal)) return { refusal: { key, holder } };
    }
    return { claim: next };
  };
  if (claim.holder === requester) return unlessUsedBy([claim.successor], { ...claim, successor: undefined });

  const { holder } = claim;
  const user = await checkHolder(holder, key, signal);
  if (user?.offer?.successor === requester) {
    const { obstacle, target } = user.offer;
    if (target !== undefined && target !== (request.targetOf?.(key) ?? target))
      return { refusal: { key, holder, livesIn: target } };
    if (obstacle !== undefined) return { refusal: { key, holder, obstacle } };
    // The holder stays until the successor is really stored, so neither a forged review nor a failed write moves it.
    return unlessUsedBy([claim.successor], { ...claim, successor: requester });
  }
  if (leftMs !== 0) return { refusal: { key, holder, reservedForMs: leftMs } };
  if (user !== undefined) return { refusal: { key, holder } };
  return unlessUsedBy(partiesOf(claim).slice(1), unreserved(key, requester));
}
