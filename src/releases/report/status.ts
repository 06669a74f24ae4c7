import type { FailureReason, ReleaseFailure } from '../../api/failure.ts';
import { type Condition, findCondition, type HelmRelease, type HelmReleaseStatus } from '../../api/helm-release.ts';
import { printable, startOf } from '../../naming/quote.ts';
import { effectiveReleaseName } from '../../naming/release-name.ts';

export type Readiness = { message: string } & (
  | { status: 'True'; reason: 'Deployed' }
  | { status: 'Unknown'; reason: 'Progressing' | 'Suspended' | 'NoEngine' }
  | { status: 'False'; reason: FailureReason; stalled?: boolean; failure?: ReleaseFailure }
);

/** A condition about the live objects. It stands beside Ready, and never changes that. */
export type Observed = Pick<Condition, 'status' | 'reason' | 'message'> & { type: 'Healthy' | 'Drifted' };

export type StatusFields = Omit<HelmReleaseStatus, 'conditions' | 'observedGeneration' | 'releaseName'>;

const MAX_MESSAGE = 1500;

/** A long message loses its middle, since an error from Go ends with its cause. */
export function oneLine(message: string): string {
  const line = message.replace(/\s+/g, ' ').trim();
  const tail = line.slice(-MAX_MESSAGE / 5).replace(/^[\udc00-\udfff]/, '');
  return printable(line.length > MAX_MESSAGE ? `${startOf(line, MAX_MESSAGE - tail.length - 5)} ... ${tail}` : line);
}

export function withReadiness(object: HelmRelease, readiness: Readiness, now: number): HelmReleaseStatus {
  const conditions = [conditionOf(object, { type: 'Ready', ...readiness }, now)];
  if (readiness.status === 'False' && readiness.stalled)
    conditions.push(conditionOf(object, { ...readiness, type: 'Stalled', status: 'True' }, now));
  conditions.push(...(object.status?.conditions?.filter(isObserved) ?? []));
  const releaseName = effectiveReleaseName(object).name;
  return { ...object.status, observedGeneration: object.metadata.generation, releaseName, conditions };
}

export function withObserved(object: HelmRelease, observed: Observed[], now: number): HelmReleaseStatus {
  const others = object.status?.conditions?.filter((it) => !isObserved(it)) ?? [];
  return { ...object.status, conditions: [...others, ...observed.map((it) => conditionOf(object, it, now))] };
}

function isObserved({ type }: Condition): boolean {
  return type === 'Healthy' || type === 'Drifted';
}

/** Ready is left alone: the workloads run on, and a take-over goes by what Ready last said. */
export function withWaiting(object: HelmRelease, reason: string, message: string, now: number): HelmReleaseStatus {
  const others = withoutWaiting(object).conditions ?? [];
  const waiting = conditionOf(object, { type: 'Waiting', status: 'True', reason, message }, now);
  return { ...object.status, conditions: [...others, waiting] };
}

export function withoutWaiting({ status }: HelmRelease): HelmReleaseStatus {
  return { ...status, conditions: status?.conditions?.filter(({ type }) => type !== 'Waiting') };
}

function conditionOf(object: HelmRelease, draft: Omit<Condition, 'lastTransitionTime'>, now: number): Condition {
  const { type, status, reason, message } = draft;
  const before = findCondition(object.status, type);
  const lastTransitionTime =
    before?.status === status ? before.lastTransitionTime : new Date(now).toISOString().replace(/\.\d+/, '');
  const observedGeneration = object.metadata.generation;
  return { type, status, reason, message: oneLine(message), observedGeneration, lastTransitionTime };
}
