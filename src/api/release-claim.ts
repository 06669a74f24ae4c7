import { z } from 'zod';
import { timestamp } from './fields.ts';
import { type KubeObject, ownResource } from './object.ts';

export const RELEASE_CLAIMS = ownResource('ReleaseClaim', 'releaseclaims', 'cluster');

export const releaseClaimSpec = z.object({
  cluster: z.string().describe('The cluster the release lives in: local for this one.'),
  scope: z.string().describe('The namespace in which the name is unique, or * for the whole cluster.'),
  releaseName: z.string(),
  holder: z.string().describe('The object that holds the name, as group/kind/namespace/name.'),
  reservedAt: timestamp
    .optional()
    .describe('When the webhook last admitted a write for the holder that may not have been stored yet.'),
  pendingUid: z.string().optional().describe('The uid whose arrival ends the reservation early.'),
  successor: z.string().optional().describe('The object that was admitted to take over, until it is stored.'),
  predecessor: z.string().optional().describe('The object that handed the name over. It gets it back if it is left.'),
  rivals: z.int().optional().describe('How many other stored objects use the name.'),
  rival: z.string().optional().describe('One of those objects.'),
});

export const releaseClaimStatus = z.object({
  state: z.enum(['Reserved', 'Held', 'Contested', 'HandingOver']).describe('A summary of the spec, for people.'),
});

export type ReleaseClaimSpec = z.infer<typeof releaseClaimSpec>;

export function claimStatusOf({ successor, rivals, reservedAt }: ReleaseClaimSpec): z.infer<typeof releaseClaimStatus> {
  if (successor !== undefined) return { state: 'HandingOver' };
  if (rivals !== undefined) return { state: 'Contested' };
  return { state: reservedAt === undefined ? 'Held' : 'Reserved' };
}

export interface ReleaseClaim extends KubeObject {
  spec: ReleaseClaimSpec;
}
