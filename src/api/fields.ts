import { z } from 'zod';

export const NAMESPACE_NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
export const DNS_SUBDOMAIN = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

export const namespaceName = z.string().max(63).regex(NAMESPACE_NAME);
export const objectName = z.string().max(253).regex(DNS_SUBDOMAIN);

export const timestamp = z.string().meta({ format: 'date-time' });
export const objectRef = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
});

/** The whole-second part of Go's duration syntax: 90s, 5m, 1h30m. */
export const duration = z
  .string()
  .max(20)
  .regex(/^([1-9][0-9]{0,4}[hms])([0-9]{1,5}[ms]){0,2}$/);

const SECONDS_PER_UNIT: Record<string, number> = { h: 3600, m: 60, s: 1 };

export function durationSeconds(text: string): number {
  let seconds = 0;
  for (const [, count, unit = 's'] of text.matchAll(/(\d+)([hms])/g)) {
    seconds += Number(count) * (SECONDS_PER_UNIT[unit] ?? 1);
  }
  return seconds;
}

/** Names each bad field by its path. Zod's messages give expected types, never the input. */
export function describeIssues(error: z.ZodError, root: string): string {
  return error.issues.map((issue) => `${z.core.toDotPath([root, ...issue.path])}: ${issue.message}`).join('; ');
}
