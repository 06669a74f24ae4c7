import type { Revision } from '../engines/engine.ts';
import type { PrivilegedRevision } from '../engines/privileged.ts';
import { type OwnerMark, sameMark } from '../naming/owner-mark.ts';

export type ReleaseState =
  | { state: 'absent' }
  /** Someone else's, or nobody's. We never touch it. */
  | { state: 'foreign'; latest: Revision }
  | { state: 'pending' | 'half-removed' | 'failed-install' | 'outdated' | 'in-sync'; latest: Revision }
  | { state: 'failed-upgrade'; latest: Revision; lastGood: Revision };

export interface Wish {
  mark: OwnerMark;
  adopt: boolean;
  inputs: string;
}

export type Action = 'install' | 'upgrade' | 'rollback' | 'unlock' | 'remove';

/** `history` is newest first. */
export function stateOf(history: Revision[], { mark, adopt, inputs }: Wish): ReleaseState {
  const [latest] = history;
  if (latest === undefined) return { state: 'absent' };
  const ours = bearsMark(history, mark);
  const adoptable = adopt && latest.owner === undefined && latest.namespace === mark.namespace;
  if (!ours && !adoptable) return { state: 'foreign', latest };

  if (latest.status === 'pending') return { state: 'pending', latest };
  if (latest.status === 'uninstalled') return { state: 'half-removed', latest };
  if (!ours) return { state: 'outdated', latest };
  if (latest.status === 'deployed') return { state: latest.inputs === inputs ? 'in-sync' : 'outdated', latest };

  const lastGood = history.find(({ status }) => status === 'deployed');
  if (lastGood !== undefined) return { state: 'failed-upgrade', latest, lastGood };
  return { state: isFailedInstall(history) ? 'failed-install' : 'outdated', latest };
}

export function bearsMark([latest]: Revision[], mark: OwnerMark): boolean {
  return latest !== undefined && sameMark(latest.owner, mark) && latest.namespace === mark.namespace;
}

/**
 * Whether an object should win a claim that several want. helm-crd marked nothing, so there the release's namespace
 * stands in for the mark. It is no licence to touch the release: that is `bearsMark`.
 */
export function hasBestTitle(history: (Revision & Partial<PrivilegedRevision>)[], mark: OwnerMark): boolean {
  const [latest] = history;
  return bearsMark(history, mark) || (latest?.legacy !== undefined && latest.namespace === mark.namespace);
}

/** We never retry an install in place, so a release with more history has run before, or was adopted. */
export function isFailedInstall(history: Revision[]): boolean {
  return history.every(({ number, status }) => number === 1 && (status === 'failed' || status === 'pending'));
}

/** `tried` is what this pass has done already. */
export function actionFor({ state }: ReleaseState, tried: ReadonlySet<Action>): Action | undefined {
  switch (state) {
    case 'absent':
      return 'install';
    case 'outdated':
      return 'upgrade';
    case 'pending':
      return 'unlock';
    case 'half-removed':
    case 'failed-install':
      return 'remove';
    case 'failed-upgrade':
      // A rollback that cannot succeed must not keep a corrected spec out.
      return tried.has('rollback') ? 'upgrade' : 'rollback';
    case 'foreign':
    case 'in-sync':
      return undefined;
  }
}
