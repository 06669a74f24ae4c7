import { CHANGED_BY_ANNOTATION, type HelmRelease } from '../api/helm-release.ts';
import { specDigestOf } from '../deployer/values.ts';
import type { Notes, Stored } from '../plan/revision.ts';
import type { Desired } from './desired.ts';

/**
 * Whose edit a new revision comes from. If the running one was made from the same spec, then a values source or a newer
 * chart caused it, and the spec's last editor did not, unless that edit ended a rollback.
 */
export function causeOf(
  object: HelmRelease,
  { spec, pin }: Desired,
  running: Stored | undefined,
): Pick<Notes, 'changedBy' | 'specDigest'> {
  const specDigest = specDigestOf(spec);
  const isEdited = running?.specDigest !== specDigest || (running.revision.pin ?? pin) !== pin;
  return { specDigest, changedBy: isEdited ? object.metadata.annotations?.[CHANGED_BY_ANNOTATION] : undefined };
}
