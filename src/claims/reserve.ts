import { claimNameOf, type Key } from '../naming/key.ts';
import { type Claim, type Ledger, reservationLeftMs, standingOf, unreserved } from './claim.ts';

export interface Request {
  keys: Key[];
  holder: string;
  /** The incoming uid of a CREATE. Absent on an UPDATE. */
  createdUid?: string;
  dryRun: boolean;
}

export interface Refusal {
  key: Key;
  holder: string;
  /** Set while the holder's own write may still be in flight. */
  reservedForMs?: number;
}

/**
 * The webhook's half of the claim protocol. Resolves to undefined when every key is now the requester's.
 * Keys taken before a refusal are not given back: their reservations lapse.
 */
export async function reserve(ledger: Ledger, request: Request, signal: AbortSignal): Promise<Refusal | undefined> {
  // In one order everywhere, so that two rivals meet at their first shared key and one of them gets them all.
  const byName = new Map(request.keys.map((key) => [claimNameOf(key), key]));
  for (const [, key] of [...byName].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const refusal = await reserveKey(ledger, key, request, signal);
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
  const reservation = (pendingUid: string | undefined): Claim => ({
    ...unreserved(key, request.holder),
    reservedAt: new Date(store.now()).toISOString(),
    pendingUid,
  });

  for (;;) {
    signal.throwIfAborted();
    // Most names are new, so writing before reading makes the usual create a single call.
    if (!request.dryRun && (await store.create(reservation(request.createdUid), signal))) return undefined;

    const stored = await store.read(key, signal);
    if (stored === undefined) {
      if (request.dryRun) return undefined;
      continue;
    }
    const { claim, version } = stored;
    if (claim.holder !== request.holder) {
      const standing = await standingOf(ledger, claim, signal);
      if (standing.state === 'held') return { key, holder: claim.holder };
      if (standing.state === 'reserved') return { key, holder: claim.holder, reservedForMs: standing.leftMs };
    }
    if (request.dryRun) return undefined;

    // With an earlier write still in flight, no single uid's arrival shows that the reservation is spent.
    const alone = reservationLeftMs(claim, store.now()) === 0;
    if (await store.swap(reservation(alone ? request.createdUid : undefined), version, signal)) return undefined;
  }
}
