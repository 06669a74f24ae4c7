import { findCondition, type HelmReleaseStatus } from '../../api/helm-release.ts';
import type { ReleaseRequest } from '../../deployer/request.ts';
import type { Notice } from '../../plan/step.ts';
import type { ReleaseState } from './state.ts';

export const CHANGED_BY_HAND = 'ChangedByHand';

/** An uninstall may keep its history, and so never end. */
const UNINSTALL_PATIENCE_MS = 30_000;

/**
 * We set Progressing before we touch a release. So if one that is Ready is being upgraded or uninstalled, someone is
 * running Helm by hand. Gives the milliseconds for which that run is still left alone.
 */
export function manualHelmGraceMs(
  { object: { metadata, status }, options }: Pick<ReleaseRequest, 'object' | 'options'>,
  state: 'pending' | 'half-removed',
  now: number,
): number {
  const [ready, waiting] = [findCondition(status, 'Ready'), findCondition(status, 'Waiting')];
  if (ready?.status !== 'True' || ready.observedGeneration !== metadata.generation) return 0;
  const since = waiting?.reason === CHANGED_BY_HAND ? Date.parse(waiting.lastTransitionTime) : now;
  return Math.max(since + (state === 'pending' ? options.timeoutSeconds * 1000 : UNINSTALL_PATIENCE_MS) - now, 0);
}

/** What someone has done with Helm since the status was written, if they have. */
export function changeByHand({ revision, ...status }: HelmReleaseStatus, state: ReleaseState): Notice | undefined {
  const { reason = '' } = findCondition(status, 'Ready') ?? {};
  // A suspend can come between an upgrade of ours that failed and its rollback.
  const wasAtRest =
    reason === 'Suspended' ? state.state !== 'failed-upgrade' : ['Deployed', CHANGED_BY_HAND].includes(reason);
  if (!wasAtRest || revision === undefined) return undefined;
  const notice = (message: string): Notice => ({
    type: 'Warning',
    reason: CHANGED_BY_HAND,
    action: 'by-hand',
    message,
  });
  if (state.state === 'absent')
    return notice('Someone has uninstalled the release. It is installed again, without the data that went.');
  if (state.latest.number === revision || !['in-sync', 'outdated', 'failed-upgrade'].includes(state.state))
    return undefined;
  const then =
    state.state === 'in-sync'
      ? 'It stays until the spec or its values change.'
      : 'The release is brought back to the spec.';
  return notice(`Someone has made revision ${state.latest.number} with Helm. ${then}`);
}
