import { createHash } from 'node:crypto';
import type { Memo } from '../../deployer/context.ts';
import type { Source } from '../engine.ts';
import { EngineError, EngineUnavailable } from '../engine-error.ts';

// Other releases' renders are cut off by the same crash, so one strike proves nothing.
const MAX_STRIKES = 3;
const HOLD_MS = 3_600_000;

/**
 * Tiller renders in its own process, so a template that recurses without end takes it down for everyone. An outage is
 * retried for ever, and would do so again each time.
 */
export async function quarantined<T>(source: Source, memo: Memo, render: () => Promise<T>): Promise<T> {
  const before = memo.tillerCrashes;
  const count = before && Date.now() < before.at + HOLD_MS && before.digest === digestOf(source) ? before.count : 0;
  if (count >= MAX_STRIKES) {
    throw new EngineError(
      `Tiller stopped answering ${MAX_STRIKES} times in a row while it rendered this chart. Look for a template or ` +
        'value that recurses or loops without end. It is tried again once either changes, or after an hour',
    );
  }
  memo.tillerCrashes = undefined;
  try {
    return await render();
  } catch (error) {
    if (error instanceof EngineUnavailable)
      memo.tillerCrashes = { digest: digestOf(source), count: count + 1, at: Date.now() };
    throw error;
  }
}

function digestOf({ chart, values }: Source): string {
  const hash = createHash('sha256');
  for (const part of [chart.archive, ...values]) hash.update(part);
  return hash.digest('hex');
}
