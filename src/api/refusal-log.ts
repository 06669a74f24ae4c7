import { z } from 'zod';
import { objectRef, timestamp } from './fields.ts';
import { type KubeObject, ownResource } from './object.ts';

/** A namespace has at most one. It outlives an uninstall, which a release's claim and summary do not. */
export const REFUSAL_LOGS = ownResource('RefusalLog', 'refusallogs', 'namespaced');

export const REFUSAL_LOG_NAME = 'helm-tenancy';

// An entry names no holder and has no message, since the namespace's tenants read it under any later policy.
const entry = z.object({
  releaseName: z.string(),
  time: timestamp,
  reason: z.string().describe('What Enforce would have refused it for.'),
  otherReasons: z.array(z.string()).optional().describe('What else the guards objected to.'),
  mode: z.string().describe('Warn or Audit.'),
  user: z.string(),
  action: z.string().describe("Helm's command, or the operation on the object."),
  object: objectRef.optional().describe("Absent for a command of Helm's."),
});

export const refusalLogSpec = z.object({
  entries: z.array(entry).describe('For each release, the last write that was let through. The newest comes first.'),
});

export type WouldBeRefusal = z.infer<typeof entry>;

export interface RefusalLog extends KubeObject {
  spec: z.infer<typeof refusalLogSpec>;
}
