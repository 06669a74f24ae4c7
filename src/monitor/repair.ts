import { ReleaseFailure } from '../api/failure.ts';
import { Interrupted } from '../async/interrupted.ts';
import { backoff } from '../async/pause.ts';
import { Execution, NO_JOURNAL } from '../deployer/execute.ts';
import { describeRef, type Located } from '../manifest/refs.ts';
import { startOf } from '../naming/quote.ts';
import type { Snapshot } from '../plan/snapshot.ts';
import { chartIdOf, historyOf, type Pass } from '../releases/release.ts';
import { publicMessageOf } from '../releases/report/compose.ts';
import { asFailure } from '../releases/report/failures.ts';
import type { Drift } from './examine.ts';

/** How often an object has been repaired lately, when last, and why that failed, if it did. */
export interface Repairs {
  count: number;
  at: number;
  failure?: string;
}

/** So many come at once. An object that drifts again after that is being changed by another controller. */
const FREE_REPAIRS = 3;
const FORGET_AFTER_MS = 3_600_000;

/** Milliseconds until an object may be repaired again. */
export function repairDueInMs(past: Repairs | undefined, now: number): number {
  if (past === undefined || (past.count < FREE_REPAIRS && past.failure === undefined)) return 0;
  return Math.max(past.at + backoff(Math.max(past.count - FREE_REPAIRS, 0) + 1, 60_000, FORGET_AFTER_MS / 2) - now, 0);
}

export function isRepairable(drift: Drift | undefined): boolean {
  return drift?.state === 'missing' || drift?.state === 'changed';
}

/** Puts one object back by the same plan as any other change, with no revision. Resolves to its failure, if it has one. */
export async function repair(
  located: Located,
  drift: Drift | undefined,
  snapshot: Snapshot,
  pass: Pass,
): Promise<ReleaseFailure | undefined> {
  const [stored] = snapshot.earlier;
  // Or a repair could undo a `helm upgrade` or `helm uninstall` that began during this look.
  const [now] = await historyOf(pass);
  if (stored === undefined || now?.number !== stored.revision.number || now.status !== 'deployed')
    throw new Interrupted('the release has changed');
  await pass.remember();
  const done = `Put back ${drift?.state === 'changed' ? `${drift.fields.join(', ')} of ` : ''}${describeRef(located.ref)}.`;
  const execution = new Execution({ ...snapshot, target: { objects: [located], hooks: [] } }, NO_JOURNAL, pass);
  const result = await pass.reporter
    .perform({ action: 'repair', chart: chartIdOf(stored), done }, () => execution.run())
    .catch(asFailure('ApplyFailed'));
  return result instanceof ReleaseFailure ? result : undefined;
}

export function afterRepair(past: Repairs | undefined, failure: ReleaseFailure | undefined, now: number): Repairs {
  const count = past !== undefined && now - past.at < FORGET_AFTER_MS ? past.count + 1 : 1;
  // Consent may come at any moment, and a repair that was stopped for want of it has fought nobody.
  if (failure?.reason === 'DataAtRisk') return past ?? { count: 0, at: now };
  return { count, at: now, failure: failure && startOf(publicMessageOf(failure), 300) };
}
