import { randomUUID } from 'node:crypto';
import {
  findCondition,
  HELM_RELEASES,
  type HelmRelease,
  type HelmReleaseStatus,
  REPAIR_ANNOTATION,
  RETRY_ANNOTATION,
  ROLLBACK_ANNOTATION,
} from '../api/helm-release.ts';
import { repairIdOf, retryIdOf } from '../naming/request-ids.ts';
import { type Following, follow } from './follow.ts';

// Each of these asks the reconciler for something, and resolves to the object once its status has the result.

/** A release that is blocked makes no attempt, so nothing in its status shows that it was looked at again. */
const BLOCKED_MS = 5000;

/** Starts the count of attempts again. Ready alone is no success, since an object may be missing. */
export function retry(object: HelmRelease, session: Following): Promise<HelmRelease> {
  checkNotSuspended(object);
  const isChecked = (status: HelmReleaseStatus, it: HelmRelease): boolean =>
    status.checked === retryIdOf(it) || status.monitorAt !== undefined;
  return attempt(object, { metadata: { annotations: newAttempt() } }, isChecked, session);
}

/** Only once the reconciler has seen this is it safe to run Helm by hand. */
export async function suspend({ metadata }: HelmRelease, session: Following): Promise<HelmRelease> {
  return follow(
    await session.kube.mergePatch<HelmRelease>(HELM_RELEASES, metadata, { spec: { suspend: true } }, session.signal),
    session,
  );
}

/** Brings the release back to its spec, from a suspension or from a rollback. */
export function resume(object: HelmRelease, session: Following): Promise<HelmRelease> {
  const annotations = { ...newAttempt(), [ROLLBACK_ANNOTATION]: null };
  return attempt(object, { metadata: { annotations }, spec: { suspend: null } }, (it) => !it.rolledBack, session);
}

/** Repairs drift once, whatever spec.drift.mode says. */
export async function repair(object: HelmRelease, session: Following): Promise<HelmRelease> {
  checkNotSuspended(object);
  const token = randomUUID();
  const patch = { metadata: { annotations: { [REPAIR_ANNOTATION]: token } } };
  const asked = await session.kube.mergePatch<HelmRelease>(HELM_RELEASES, object.metadata, patch, session.signal);
  const started = performance.now();
  // A release whose newest revision is not deployed has nothing to compare its objects with, and gets no answer.
  const isUnanswered = ({ status }: HelmRelease): boolean =>
    findCondition(status, 'Ready')?.status !== 'True' && performance.now() - started > BLOCKED_MS;
  return follow(asked, session, (it) => it.status?.repaired === repairIdOf(token) || isUnanswered(it));
}

export function newAttempt(): Record<string, string> {
  return { [RETRY_ANNOTATION]: new Date().toISOString() };
}

/** Patches the object, and waits until a new attempt has failed, or the release is Ready and `isDone`. */
export async function attempt(
  { metadata }: HelmRelease,
  patch: object,
  isDone: (status: HelmReleaseStatus, object: HelmRelease) => boolean,
  session: Following,
): Promise<HelmRelease> {
  const asked = await session.kube.mergePatch<HelmRelease>(HELM_RELEASES, metadata, patch, session.signal);
  const started = performance.now();
  return follow(asked, session, (object) => {
    const { status = {} } = object;
    if (status.failures !== undefined) return status.failures.attempt !== asked.status?.failures?.attempt;
    return findCondition(status, 'Ready')?.status === 'True'
      ? isDone(status, object)
      : performance.now() - started > BLOCKED_MS;
  });
}

export function checkNotSuspended({ metadata: { namespace, name }, spec }: HelmRelease): void {
  if (spec?.suspend === true)
    throw new Error(`${name} is suspended. First run: helm-tenancy resume ${name} -n ${namespace}`);
}
