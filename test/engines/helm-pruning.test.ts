import { expect, test } from 'vitest';
import { toPrune } from '../../src/engines/helm/pruning.ts';
import type { Revision } from '../../src/plan/revision.ts';
import { revision } from '../plan/snapshots.ts';

const STATUSES = { s: 'superseded', d: 'deployed', f: 'failed', p: 'pending' } as const;

/** Oldest first, by the first letter of each status. A capital is the rollback of a failure. */
function history(letters: string): Revision[] {
  return Array.from(letters, (letter, index) =>
    revision(index + 1, STATUSES[letter.toLowerCase() as 's'], { isRollback: letter < 'a' }),
  ).toReversed();
}

test.each<[string, string, number, boolean, number[]]>([
  ['nothing within the limit', 'sfd', 3, true, []],
  ['the oldest after a success', 'sssd', 2, true, [1, 2]],
  ['all but the newest at a limit of one', 'ssd', 1, true, [1, 2]],
  ['attempts and their rollbacks before any good revision', 'ssfSd', 3, true, [3, 4]],
  ['no good revision for one that has yet to prove good', 'ssdp', 2, false, []],
  ['no good revision for a failure', 'sdfff', 1, false, [3, 4]],
  ['not the attempt that a retry takes its rendering from', 'ssfSfD', 1, false, [3, 4]],
  ['not the rollback that is running', 'sfDf', 1, false, [2]],
])('pruning takes %s', (_, letters, limit, hasSucceeded, expected) => {
  expect(toPrune(history(letters), limit, hasSucceeded).map(({ number }) => number)).toEqual(expected);
});
