import { z } from 'zod';
import type { KubeObject } from '../api/object.ts';
import { ALL_SLOTS } from './slots.ts';

// The reconcilers share one Lease, and list themselves in an annotation of it. So one compare-and-swap covers every
// slot, and the Lease runs for as long as any of them may act, which keeps out a program that knows only the Lease.

/** Long enough that a machine which stalls for a quarter of a minute loses no Helm run. */
export const LEASE_SECONDS = 25;
const MEMBERS_ANNOTATION = 'helm-tenancy.dev/replicas';

const entry = z.object({
  identity: z.string(),
  state: z.enum(['starting', 'working', 'leaving', 'evicted']),
  /** By the API server's clock. */
  expiresAt: z.number(),
  slots: z.array(z.number()),
  /** The Secret that its token is bound to. It has no uid until it exists. A replica with no fence works alone. */
  fence: z.object({ seat: z.number(), uid: z.string().optional() }).optional(),
});

export type Entry = z.infer<typeof entry>;

export interface Members {
  /** The Lease's holder, which keeps the claims and the webhook rules. Empty if there is none. */
  leader: string;
  entries: Entry[];
}

export interface LeaseObject extends KubeObject {
  spec?: { holderIdentity?: string; renewTime?: string; leaseDurationSeconds?: number };
}

/** A holder that the annotation does not list has taken the whole Lease, and put out all that it does list. */
export function membersIn(lease: LeaseObject | undefined): Members {
  const { holderIdentity: leader = '', renewTime = '', leaseDurationSeconds = 0 } = lease?.spec ?? {};
  const listed = parseEntries(lease?.metadata.annotations?.[MEMBERS_ANNOTATION]);
  if (listed.some(({ identity }) => identity === leader)) return { leader, entries: listed };

  const entries = listed.map((it): Entry => ({ ...it, state: 'evicted' }));
  const expiresAt = (Date.parse(renewTime) || 0) + leaseDurationSeconds * 1000;
  if (leader !== '') entries.push({ identity: leader, state: 'working', expiresAt, slots: [...ALL_SLOTS] });
  return { leader, entries };
}

export function leaseWith({ leader, entries }: Members, metadata: KubeObject['metadata'], now: number) {
  const annotations = { ...metadata.annotations, [MEMBERS_ANNOTATION]: JSON.stringify(entries) };
  return { metadata: { ...metadata, annotations }, spec: leader === '' ? {} : heldBy(leader, now) };
}

export function heldBy(holderIdentity: string, now: number): LeaseObject['spec'] {
  // The API insists on microseconds.
  const renewTime = new Date(now).toISOString().replace('Z', '000Z');
  return { holderIdentity, leaseDurationSeconds: LEASE_SECONDS, renewTime };
}

function parseEntries(json = '[]'): Entry[] {
  try {
    return z.array(entry).parse(JSON.parse(json));
  } catch {
    return [];
  }
}
