import type { HelmReleaseStatus } from '../../api/helm-release.ts';

export type Cleanup = NonNullable<HelmReleaseStatus['cleanup']>;

export interface Refusal {
  /** When the attempt that was refused began. */
  startedAt: number;
  now: number;
  deadlineMs: number;
  /** The shortest time until the next attempt. */
  leastMs?: number;
}

/**
 * When to try a refused clean-up again. Undefined once it has been refused for the whole deadline. Time in which we
 * were down, or could not ask, does not count.
 */
export function afterRefusal(
  previous: Cleanup | undefined,
  { startedAt, now, deadlineMs, leastMs = 2000 }: Refusal,
): Cleanup | undefined {
  const lateMs = previous === undefined ? 0 : Math.max(startedAt - Date.parse(previous.retryAt), 0);
  const since = previous === undefined ? now : Date.parse(previous.refusedSince) + lateMs;
  const leftMs = since + deadlineMs - now;
  if (leftMs <= 0) return undefined;
  const retryAt = now + Math.min(Math.max((now - since) / 5, leastMs), leftMs);
  return { refusedSince: new Date(since).toISOString(), retryAt: new Date(retryAt).toISOString() };
}
