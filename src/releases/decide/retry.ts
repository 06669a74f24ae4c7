import type { FailureReason, ReleaseFailure } from '../../api/failure.ts';
import {
  adoptionOf,
  type HelmRelease,
  type HelmReleaseStatus,
  RETRY_ANNOTATION,
  ROLLBACK_ANNOTATION,
} from '../../api/helm-release.ts';
import { backoff } from '../../async/pause.ts';
import { digest } from '../../naming/digest.ts';

export type Failures = NonNullable<HelmReleaseStatus['failures']>;

const SLOW_RETRY_MS = 300_000;
/** These are found without running Helm, so asking again is cheap. */
const CHEAP: FailureReason[] = ['ChartUnavailable', 'CredentialsUnavailable'];
const CHEAP_RETRY_MS = 30_000;

const OUTAGE_RETRY_MS = 30_000;
/** So many changes of a values source start the count again at once. A release can change its own sources by failing. */
const FREE_SOURCE_CHANGES = 2;

/** Identifies a run of failures, and the spec that it belongs to. Both go into the status, so no value goes in. */
export type Attempt = Pick<Failures, 'attempt' | 'spec'>;

export function attemptOf(object: HelmRelease, sourceVersions: string[]): Attempt {
  const { uid, generation, annotations = {} } = object.metadata;
  const asked = [adoptionOf(object.metadata) === 'replace' && 'replace', annotations[ROLLBACK_ANNOTATION]].filter(
    Boolean,
  );
  const idOf = (versions: string[]) =>
    digest(JSON.stringify([uid, generation, annotations[RETRY_ANNOTATION], versions, ...asked]), 16);
  return { attempt: idOf(sourceVersions), spec: idOf([]) };
}

export interface FailedAttempt extends Attempt {
  failure: ReleaseFailure;
  maxAttempts: number;
  /** Whether attempts that disturb running workloads go on after `maxAttempts`, as for `onFailure: Retry`. */
  endless?: boolean;
  now: number;
}

/**
 * Backs off until `maxAttempts`, then stalls. Attempts that disturb running workloads end there. A failure that changed
 * nothing uses none of those, and is still retried slowly: its cause can pass without anyone touching the object.
 * An outage uses up nothing at all.
 */
export function afterFailure(
  previous: Failures | undefined,
  { attempt, spec, failure, maxAttempts, endless = false, now }: FailedAttempt,
): { failures: Failures; stalled: boolean } {
  const { disruptive, outage, needs, needsKind, atRisk, claimsAtRisk, retryAfterMs = 0 } = failure.details;
  const before = previous?.attempt === attempt ? previous : undefined;
  const sourceChanges = previous && previous.spec === spec ? (previous.sourceChanges ?? 0) + (before ? 0 : 1) : 0;
  const common = { attempt, spec, sourceChanges: sourceChanges || undefined, at: new Date(now).toISOString() };
  const after = (delayMs: number): string => new Date(now + delayMs).toISOString();
  if (outage) {
    const lastDelay = Date.parse(before?.retryAt ?? '') - Date.parse(before?.at ?? '') || 1000;
    const retryAt = after(Math.min(2 * lastDelay, OUTAGE_RETRY_MS));
    return { failures: { count: before?.count ?? 0, harmless: before?.harmless, ...common, retryAt }, stalled: false };
  }

  const count = (before?.count ?? 0) + 1;
  const harmless = (before?.harmless ?? 0) + (disruptive ? 0 : 1);
  const alike = disruptive ? count - harmless : harmless;
  const invalid = failure.reason === 'InvalidSpec' || failure.reason === 'ValuesInvalid';
  const stalled = invalid || (alike >= maxAttempts && !(disruptive && endless));
  const slowest = CHEAP.includes(failure.reason) ? CHEAP_RETRY_MS : SLOW_RETRY_MS;
  // What passed a limit has had a large worker to itself, which others wait for.
  const first = failure.reason === 'LimitExceeded' ? 30_000 : 2000;
  const delay = Math.max(stalled ? slowest : backoff(alike, first, slowest), retryAfterMs);
  const retryAt = invalid || (stalled && disruptive) ? undefined : after(delay);
  return {
    failures: { count, harmless: harmless || undefined, ...common, retryAt, needs, needsKind, atRisk, claimsAtRisk },
    stalled,
  };
}

/** Zero when an attempt is due, and infinite when retries have ended. */
export function waitBeforeAttempt(failures: Failures | undefined, { attempt, spec }: Attempt, now: number): number {
  if (failures === undefined) return 0;
  if (failures.attempt === attempt)
    return failures.retryAt === undefined ? Infinity : Math.max(Date.parse(failures.retryAt) - now, 0);
  const costly = (failures.sourceChanges ?? 0) + 1 - FREE_SOURCE_CHANGES;
  if (failures.spec !== spec || costly <= 0) return 0;
  return Math.max(Date.parse(failures.at ?? '') + backoff(costly, 2000, SLOW_RETRY_MS) - now, 0) || 0;
}

/** When to look at a failing release again. Undefined when only a change calls for that. */
export function nextLookMs(
  failures: Failures | undefined,
  attempt: Attempt,
  now: number,
  failingSince: number,
): number | undefined {
  const wait = waitBeforeAttempt(failures, attempt, now);
  // A grant or a CRD can come by many routes, so we ask instead of watching, and less often the longer it takes.
  const grantCheck =
    failures?.needs || failures?.needsKind ? Math.min(Math.max((now - failingSince) / 10, 2000), 50_000) : wait;
  return Number.isFinite(grantCheck) ? Math.max(Math.min(wait, grantCheck), 100) : undefined;
}
