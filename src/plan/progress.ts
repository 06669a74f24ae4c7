import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { FAILURE_REASONS } from '../api/failure.ts';
import { hookRun, type Manifest } from '../manifest/hooks.ts';

/** How far a change has come. It is kept in the revision's record, so that any reconciler can carry on from it. */
export const progress = z.object({
  /** Identifies the rendering, which a retry keeps. */
  id: z.string(),
  attempt: z.int(),
  /** Stages, such as `pre-install` or `objects`, and single hooks, such as `pre-install/2`. */
  done: z.array(z.string()),
  /** How many of the objects have been applied. */
  applied: z.int(),
  /** The hook or the wait that is under way. */
  started: z.object({ id: z.string(), at: z.number() }).optional(),
  /** By the hook's place in the record. */
  runs: z.record(z.string(), hookRun),
  /** For a rollback: the failure that it undoes. */
  cause: z
    .object({
      reason: z.enum(FAILURE_REASONS),
      message: z.string(),
      said: z.string().optional(),
      secretInputs: z.boolean().optional(),
    })
    .optional(),
});

export type Progress = z.infer<typeof progress>;

export function newProgress(): Progress {
  return { id: randomUUID().slice(0, 13), attempt: 0, done: [], applied: 0, runs: {} };
}

/** A retry applies every object again. It repeats an event that failed from its first hook, since later ones may need it. */
export function nextAttempt(before: Progress): Progress {
  const done = before.done.filter((id) => /^pre-\w+$/.test(id));
  return { ...before, attempt: before.attempt + 1, done, applied: 0, started: undefined };
}

/** For a record that a Helm process left pending, which says only how each hook's last run went. */
export function progressOfHelmRun(action: string, { hooks }: Manifest): Progress {
  const found = newProgress();
  for (const [index, { events, lastRun }] of hooks.entries()) {
    const event = [`pre-${action}`, `post-${action}`].find((it) => events.includes(it));
    if (event === undefined || !lastRun?.phase) continue;
    found.runs[index] = lastRun;
    if (lastRun.phase === 'Succeeded') found.done.push(`${event}/${index}`);
    else found.started = { id: `${event}/${index}`, at: Date.parse(lastRun.started_at ?? '') || 0 };
  }
  return found;
}
