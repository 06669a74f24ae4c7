import { findCondition, HELM_RELEASES, type HelmRelease, RETRY_ANNOTATION } from '../api/helm-release.ts';
import { type Following, follow } from './follow.ts';
import { mergePatch } from './session.ts';

/** A release that is blocked makes no attempt, so nothing in its status shows that it was looked at again. */
const BLOCKED_MS = 5000;

/** Starts the count of attempts again, and resolves to the object once the first has a result. */
export async function retry(object: HelmRelease, session: Following): Promise<HelmRelease> {
  if (object.spec?.suspend === true) throw new Error(`${object.metadata.name} is suspended: remove spec.suspend first`);
  const annotations = { [RETRY_ANNOTATION]: new Date().toISOString() };
  const asked = await mergePatch<HelmRelease>(HELM_RELEASES, object.metadata, { metadata: { annotations } }, session);
  const [before, started] = [asked.status, performance.now()];
  return follow(object, session, ({ status }) => {
    if (status?.failures !== undefined) return status.failures.attempt !== before?.failures?.attempt;
    return findCondition(status, 'Ready')?.status === 'True' || performance.now() - started > BLOCKED_MS;
  });
}
