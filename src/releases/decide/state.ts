import { type OwnerMark, sameMark } from '../../naming/owner-mark.ts';
import { lastGoodIn, neverCameUp, type Revision } from '../../plan/revision.ts';

/** What the object asks of its release. */
export interface Goal {
  mark: OwnerMark;
  adopt: false | 'true' | 'replace';
  inputs: string;
  /** Identifies the rollback annotation. A revision that another one made, or one that is gone, no longer holds. */
  pin?: string;
  rollback?: { to: number; from: number };
}

export type ReleaseState =
  | { state: 'absent' }
  | { state: 'failed-upgrade' | 'rollback-asked'; latest: Revision; to: number }
  | { state: StateOfLatest; latest: Revision };

type StateOfLatest =
  /** Someone else's, or nobody's. We never touch it. */
  | 'foreign'
  /** It could be adopted, but Helm is not done with it. */
  | 'not-at-rest'
  | 'pending'
  /** Only a removal gets it back to a state from which it can be installed. */
  | 'half-removed'
  /** Made from other inputs, or failed with nothing to go back to. */
  | 'outdated'
  /** helm-crd's attempt at this very spec failed. Its objects may well be running, and are left as they are. */
  | 'failed-before-us'
  /** Applied, but its workloads or tests have yet to show that it is good. */
  | 'coming-up'
  | 'in-sync';

/** `history` is newest first. */
export function stateOf(history: Revision[], { mark, adopt, inputs, pin, rollback }: Goal): ReleaseState {
  const [latest] = history;
  if (latest === undefined) return { state: 'absent' };
  if (!bearsMark(history, mark)) {
    if (!adopt || latest.owner !== undefined || latest.namespace !== mark.namespace)
      return { state: 'foreign', latest };
    const isAtRest = latest.status !== 'pending' && latest.status !== 'uninstalled' && !latest.stuck;
    return { state: isAtRest ? 'outdated' : 'not-at-rest', latest };
  }
  if (latest.status === 'pending') return { state: 'pending', latest };
  if (latest.status === 'uninstalled' || (latest.stuck && neverCameUp(history)))
    return { state: 'half-removed', latest };
  if (rollback?.from === latest.number) return { state: 'rollback-asked', latest, to: rollback.to };
  const isCurrent = latest.inputs === inputs && (latest.pin ?? pin) === pin;
  if (latest.status === 'deployed') {
    const current = latest.awaited ? 'coming-up' : 'in-sync';
    return { state: isCurrent ? current : 'outdated', latest };
  }
  if (latest.legacy !== undefined && isCurrent) return { state: 'failed-before-us', latest };
  const to = lastGoodIn(history);
  return to === undefined ? { state: 'outdated', latest } : { state: 'failed-upgrade', latest, to };
}

export function bearsMark([latest]: Revision[], mark: OwnerMark): boolean {
  return latest !== undefined && sameMark(latest.owner, mark) && latest.namespace === mark.namespace;
}

/**
 * Whether an object should win a claim that several want. helm-crd marked nothing, so there the release's namespace
 * stands in for the mark. It is no licence to touch the release: that is `bearsMark`.
 */
export function isLikelyOwner(history: Revision[], mark: OwnerMark): boolean {
  const [latest] = history;
  return bearsMark(history, mark) || (latest?.legacy !== undefined && latest.namespace === mark.namespace);
}
