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
import { specDigestOf } from '../deployer/values.ts';
import { repairIdOf } from '../monitor/monitor.ts';
import type { Revision } from '../plan/revision.ts';
import { bearsMark } from '../releases/decide/state.ts';
import { validSpec } from '../releases/desired.ts';
import { retryIdOf } from '../releases/render.ts';
import { type Following, follow } from './follow.ts';
import { type HelmSession, withRelease } from './helm-session.ts';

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

export async function rollback(
  object: HelmRelease,
  wanted: number | undefined,
  session: Following & HelmSession,
): Promise<HelmRelease> {
  checkNotSuspended(object);
  const { name, generation } = object.metadata;
  const { from, to, spec } = await withRelease(object, session, async (release) => {
    const { engine, request } = release;
    const history = await engine.history({ whole: true });
    if (!bearsMark(history, request.owner.mark))
      throw new Error(`${name} has no release of its own to roll back. If Tiller keeps it, give --host`);
    return { from: history[0]?.number ?? 0, to: rollbackTarget(history, wanted), spec: validSpec(release) };
  });
  session.progress(`Rolling back from revision ${from} to revision ${to}.`);
  const annotations = { ...newAttempt(), [ROLLBACK_ANNOTATION]: `${to}/${from}/${specDigestOf(spec)}` };
  const isOvertaken = (it: HelmRelease): boolean => it.metadata.generation !== generation;
  const isOver = (status: HelmReleaseStatus, it: HelmRelease) => (status.revision ?? 0) > from || isOvertaken(it);
  const result = await attempt(object, { metadata: { annotations } }, isOver, session);
  if (findCondition(result.status, 'Ready')?.status !== 'True')
    session.warn(
      `the rollback is still asked for. To withdraw it: helm-tenancy resume ${name} -n ${session.namespace}`,
    );
  else if (isOvertaken(result) || !result.status?.rolledBack)
    throw new Error(
      `the release changed meanwhile, so it was not rolled back. See: helm-tenancy history ${name} -n ${session.namespace}`,
    );
  return result;
}

/** `history` has the newest first. By default it is the last revision before that one to have been deployed. */
export function rollbackTarget([latest, ...earlier]: Revision[], wanted: number | undefined): number {
  const good = earlier.filter(({ status }) => status === 'deployed' || status === 'superseded').map((it) => it.number);
  const to = wanted ?? good[0];
  if (to !== undefined && good.includes(to)) return to;
  if (good.length === 0) throw new Error(`no revision before ${latest?.number} was deployed and is still stored`);
  throw new Error(
    `revision ${to} is not one to go back to. These were deployed before: ${good.toReversed().join(', ')}`,
  );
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

function newAttempt(): Record<string, string> {
  return { [RETRY_ANNOTATION]: new Date().toISOString() };
}

/** Patches the object, and waits until a new attempt has failed, or the release is Ready and `isDone`. */
async function attempt(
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

function checkNotSuspended({ metadata: { namespace, name }, spec }: HelmRelease): void {
  if (spec?.suspend === true)
    throw new Error(`${name} is suspended. First run: helm-tenancy resume ${name} -n ${namespace}`);
}
