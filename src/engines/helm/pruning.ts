import type { Revision } from '../../plan/revision.ts';

/**
 * The revisions that go to keep a history within its limit. Failed attempts and their rollbacks go first. A good
 * revision goes only for the sake of another, once that has proved good, so no number of retries costs one.
 */
export function toPrune(history: Revision[], limit: number, hasSucceeded: boolean): Revision[] {
  const [latest, previous] = history;
  const lastGood = history.find(({ status, isRollback }, index) => index > 0 && status !== 'failed' && !isRollback);
  // A retry takes its rendering from the attempt that was just rolled back.
  const spared = [latest, latest?.isRollback ? previous : undefined, hasSucceeded ? undefined : lastGood];
  const older = history.filter((it) => !spared.includes(it) && it.status !== 'deployed').toReversed();
  const isAttempt = ({ status, isRollback }: Revision): boolean => status === 'failed' || isRollback === true;
  const candidates = [...older.filter(isAttempt), ...(hasSucceeded ? older.filter((it) => !isAttempt(it)) : [])];
  return candidates.slice(0, Math.max(history.length - limit, 0));
}
