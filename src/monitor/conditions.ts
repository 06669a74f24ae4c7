import { describeRef, type Named } from '../manifest/refs.ts';
import type { Observed } from '../releases/report/status.ts';
import type { Finding } from './examine.ts';

export type Examined = Named &
  Finding & {
    /** Why it was not repaired, though the spec asks for that. */
    unrepaired?: { reason: 'RepairFailed' | 'RepairBackOff'; note: string };
  };

const MOST_SENTENCES = 8;

export function driftedCondition(all: Examined[]): Observed {
  const drifted = all.filter(({ drift }) => drift !== undefined && drift.state !== 'unreadable');
  if (drifted.length === 0)
    return (
      unreadable('Drifted', all) ?? {
        type: 'Drifted',
        status: 'False',
        reason: 'InSync',
        message: 'The objects match the release.',
      }
    );
  const sentences = drifted.map(({ ref, drift, unrepaired }) => {
    const what =
      drift?.state === 'changed'
        ? `differs in ${drift.fields.join(', ')}`
        : drift?.state === 'taken'
          ? "is now someone else's"
          : 'is missing';
    return `${describeRef(ref)} ${what}${unrepaired ? ` (${unrepaired.note})` : ''}.`;
  });
  const reason = drifted.find(({ unrepaired }) => unrepaired)?.unrepaired?.reason ?? 'DriftDetected';
  return { type: 'Drifted', status: 'True', reason, message: firstOf(sentences) };
}

/** `described` names the first of the unhealthy objects. */
export function healthyCondition(all: Examined[], described: string): Observed {
  const states = all.flatMap(({ problem }) => problem?.state ?? []);
  if (states.length === 0)
    return (
      unreadable('Healthy', all) ?? {
        type: 'Healthy',
        status: 'True',
        reason: 'Current',
        message: 'The workloads are well.',
      }
    );
  const reason = states.find((state) => state !== 'InProgress') ?? 'InProgress';
  return { type: 'Healthy', status: 'False', reason, message: described };
}

export function unknownConditions(message: string): Observed[] {
  return (['Healthy', 'Drifted'] as const).map((type) => ({ type, status: 'Unknown', reason: 'Unreadable', message }));
}

function unreadable(type: Observed['type'], all: Examined[]): Observed | undefined {
  const sentences = all
    .filter(({ drift }) => drift?.state === 'unreadable')
    .map(({ ref }) => `The deployer cannot read ${describeRef(ref)}.`);
  return sentences.length === 0
    ? undefined
    : { type, status: 'Unknown', reason: 'Unreadable', message: firstOf(sentences) };
}

function firstOf(sentences: string[]): string {
  const more = sentences.length - MOST_SENTENCES;
  return [...sentences.slice(0, MOST_SENTENCES), ...(more > 0 ? [`And ${more} more.`] : [])].join(' ');
}
