import { setTimeout } from 'node:timers/promises';
import { KubeError } from '../../src/kube/errors.ts';
import type { History } from './history.ts';

export type Outcome = 'accepted' | 'name refused' | 'protected' | 'guarded' | 'conflict' | 'fault';

/** Someone who keeps writing while the faults happen. */
export interface Player {
  /** At most one write. */
  step(over: AbortSignal): Promise<void>;
}

export interface Stage {
  seed: string;
  history: History;
  count(outcome: Outcome): void;
}

export function outcomeOf(error: unknown): Outcome {
  if (!(error instanceof KubeError)) throw error;
  if (error.code === 403 && /\[Name(Held|Reserved)\]/.test(error.message)) return 'name refused';
  if (error.message.includes('helm-tenancy-protected-')) return 'protected';
  if (error.message.includes('[ReleaseOwned]')) return 'guarded';
  if (error.code === 404 || error.code === 409) return 'conflict';
  // An API server that has just started refuses everyone until it has read the role bindings and admission policies.
  if ([0, 429].includes(error.code) || error.code >= 500 || / cannot |not yet ready/.test(error.message))
    return 'fault';
  throw error;
}

/** Counts a write as an operation. */
export async function send(stage: Stage, write: Promise<unknown>): Promise<void> {
  const outcome = await write.then((): Outcome => 'accepted', outcomeOf);
  stage.count(outcome);
  // Gives the history time to show this write, and keeps an outage from counting as thousands of operations.
  await setTimeout(outcome === 'fault' ? 1000 : 30);
}
