import { z } from 'zod';
import type { KubeObject, Resource } from './object.ts';

export const RELEASE_CLAIMS: Resource = {
  group: 'helm-tenancy.dev',
  version: 'v1alpha1',
  kind: 'ReleaseClaim',
  plural: 'releaseclaims',
  namespaced: false,
};

export const releaseClaimSpec = z.object({
  cluster: z.string().describe('The cluster the release lives in: local for this one.'),
  scope: z.string().describe('The namespace in which the name is unique, or * for the whole cluster.'),
  releaseName: z.string(),
  holder: z.string().describe('The object that holds the name, as group/kind/namespace/name.'),
  reservedAt: z
    .string()
    .optional()
    .meta({ format: 'date-time' })
    .describe('When the webhook last admitted a write for the holder that may not have been stored yet.'),
  pendingUid: z.string().optional().describe('The uid whose arrival ends the reservation early.'),
});

export type ReleaseClaimSpec = z.infer<typeof releaseClaimSpec>;

export interface ReleaseClaim extends KubeObject {
  spec: ReleaseClaimSpec;
}
