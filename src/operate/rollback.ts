import { findCondition, type HelmRelease, type HelmReleaseStatus, ROLLBACK_ANNOTATION } from '../api/helm-release.ts';
import { specDigestOf } from '../deployer/values.ts';
import type { Revision } from '../plan/revision.ts';
import { bearsMark } from '../releases/decide/state.ts';
import { validSpec } from '../releases/desired.ts';
import { attempt, checkNotSuspended, newAttempt } from './actions.ts';
import type { Following } from './follow.ts';
import { type HelmSession, withRelease } from './helm-session.ts';
/** Asks the reconciler to go back to a revision, and resolves to the object once its status has the result. */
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
