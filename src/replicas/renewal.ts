import { isDeepStrictEqual } from 'node:util';
import { MAX_REPLICAS } from '../api/installation.ts';
import { type Entry, LEASE_SECONDS, type Members } from './members.ts';
import { ALL_SLOTS, SLOTS } from './slots.ts';

/** Longer than a renewal that hangs on a dead connection, and the one after it. */
const COME_BACK_MS = 8000;

/** What a replica knows of itself as it renews. */
export interface Self {
  /** `ADDRESS_RANDOM`, where only one process at a time can listen on the address. */
  identity: string;
  state: Exclude<Entry['state'], 'evicted'>;
  /** Undefined if it cannot be fenced. */
  fence: { uid: string | undefined } | undefined;
  /** Whether a pass is running in the slot. */
  isBusy(slot: number): boolean;
  /** Whether this evicted replica's token has stopped working. */
  hasFenced(other: Entry): boolean;
}

/** The members to write, or the replica to wait for before joining. */
export type Renewal = { members: Members; own: Entry } | { waitFor: Entry };

/** Renews a replica's own entry, evicts those that have expired, and moves it towards its share of the slots. */
export function renewal(members: Members, self: Self, now: number): Renewal {
  const before = members.entries.find(({ identity }) => identity === self.identity);
  // After an outage of the API server all have expired, and the others get time to come back too.
  const earliestExpiry = before !== undefined && now >= before.expiresAt ? now + COME_BACK_MS : 0;
  const others = members.entries
    .filter((other) => other !== before)
    .map((other) => ({ ...other, expiresAt: Math.max(other.expiresAt, earliestExpiry) }))
    .map((other): Entry => (isLost(other, self, now) ? { ...other, state: 'evicted' } : other))
    .filter((other) => other.state !== 'evicted' || mayStillAct(other, self, now));

  const mayNotJoin = !self.fence || others.some(({ fence }) => !fence) || others.length >= MAX_REPLICAS;
  const waitFor = mayNotJoin ? (others.find(({ fence }) => !fence) ?? others[0]) : undefined;
  if (before === undefined && waitFor !== undefined) return { waitFor };

  const fence = self.fence && { seat: before?.fence?.seat ?? freeSeat(others), uid: self.fence.uid };
  const expiresAt = now + LEASE_SECONDS * 1000;
  const own: Entry = { identity: self.identity, state: self.state, expiresAt, slots: before?.slots ?? [], fence };
  own.slots = shareOf(own, others, self);
  const entries = [...others, own];
  return { own, members: { leader: leaderOf(entries, members.leader), entries } };
}

export function without({ leader, entries }: Members, identity: string): Members {
  const rest = entries.filter((entry) => entry.identity !== identity);
  return { leader: leaderOf(rest, leader), entries: rest };
}

/** Whether a renewal has done more than put off its own expiry. */
export function changesMembers(before: Members, after: Members): boolean {
  const timeless = ({ leader, entries }: Members) => ({
    leader,
    entries: new Map(entries.map(({ identity, state, slots, fence }) => [identity, [state, slots, fence?.uid]])),
  });
  return !isDeepStrictEqual(timeless(before), timeless(after));
}

function isLost(other: Entry, self: Self, now: number): boolean {
  const addressOf = ({ identity }: Entry | Self): string => identity.slice(0, identity.lastIndexOf('_'));
  // The fence makes it safe to be wrong, so a restarted container need not wait for its predecessor to expire.
  return now >= other.expiresAt || Boolean(self.fence && other.fence && addressOf(other) === addressOf(self));
}

function mayStillAct(evicted: Entry, self: Self, now: number): boolean {
  // With no fence there is only time to go by.
  if (self.fence === undefined || evicted.fence === undefined) return now < evicted.expiresAt;
  return evicted.fence.uid !== undefined && !self.hasFenced(evicted);
}

function freeSeat(others: Entry[]): number {
  let seat = 0;
  while (others.some(({ fence }) => fence?.seat === seat)) seat += 1;
  return seat;
}

/** Gives up only idle slots, and takes only those that nobody lists. */
function shareOf(own: Entry, others: Entry[], self: Self): number[] {
  const working = [own, ...others].filter(({ state }) => state === 'working');
  const rank = working.filter(({ identity }) => identity < own.identity).length;
  const share = own.state === 'working' ? Math.ceil((SLOTS - rank) / working.length) : 0;

  const listed = new Set([own, ...others].flatMap(({ slots }) => slots));
  const busy = own.slots.filter((slot) => self.isBusy(slot));
  const idle = own.slots.filter((slot) => !self.isBusy(slot));
  const free = ALL_SLOTS.filter((slot) => !listed.has(slot));
  return [...busy, ...idle, ...free].slice(0, Math.max(share, busy.length)).sort((a, b) => a - b);
}

/** An evicted leader stays until it has been fenced, like its slots. One that is not working yields to one that is. */
function leaderOf(entries: Entry[], leader: string): string {
  const current = entries.find(({ identity }) => identity === leader);
  if (current?.state === 'evicted') return leader;
  const first = (state: Entry['state']) => [current, ...entries].find((entry) => entry?.state === state);
  return (first('working') ?? first('starting') ?? first('leaving'))?.identity ?? '';
}
