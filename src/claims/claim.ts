import type { ReleaseClaimSpec } from '../api/release-claim.ts';
import type { Key } from '../naming/key.ts';

/** The API server gives a write 34 s, and one already sent to etcd can still commit after that. */
export const RESERVATION_TTL_MS = 120_000;

export type Claim = ReleaseClaimSpec;

export interface StoredClaim {
  claim: Claim;
  version: string;
}

/** Live reads and compare-and-swap writes. A write resolves to false when another writer came first. */
export interface ClaimStore {
  /** The API server's time. */
  now(): number;
  read(key: Key, signal: AbortSignal): Promise<StoredClaim | undefined>;
  create(claim: Claim, signal: AbortSignal): Promise<boolean>;
  swap(claim: Claim, version: string, signal: AbortSignal): Promise<boolean>;
  delete(key: Key, version: string, signal: AbortSignal): Promise<boolean>;
}

/** Reads the holder live. It rejects unless the answer is certain. A terminating holder still uses its keys. */
export type HolderCheck = (holder: string, key: Key, signal: AbortSignal) => Promise<'uses-key' | 'let-go'>;

export interface Ledger {
  store: ClaimStore;
  checkHolder: HolderCheck;
}

export function unreserved({ cluster, scope, releaseName }: Key, holder: string): Claim {
  return { cluster, scope, releaseName, holder };
}

/** Zero once the claim has lapsed. */
export function reservationLeftMs({ reservedAt }: Claim, now: number): number {
  return reservedAt === undefined ? 0 : Math.max(Date.parse(reservedAt) + RESERVATION_TTL_MS - now, 0);
}

export type Standing = { state: 'free' } | { state: 'held' } | { state: 'reserved'; leftMs: number };

/**
 * Whether a claim that has just been read may be taken or deleted, by a write that carries that read's version.
 * The order matters: once the reservation has lapsed no write of the holder's is in flight, so only then does
 * "the holder is absent" stay true.
 */
export async function standingOf({ store, checkHolder }: Ledger, claim: Claim, signal: AbortSignal): Promise<Standing> {
  const leftMs = reservationLeftMs(claim, store.now());
  if (leftMs !== 0) return { state: 'reserved', leftMs };
  return { state: (await checkHolder(claim.holder, claim, signal)) === 'let-go' ? 'free' : 'held' };
}
