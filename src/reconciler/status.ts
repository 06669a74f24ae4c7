import { isDeepStrictEqual } from 'node:util';
import type { FailureReason } from '../api/failure.ts';
import { type Condition, HELM_RELEASES, type HelmRelease, type HelmReleaseStatus } from '../api/helm-release.ts';
import type { KubeClient } from '../kube/client.ts';
import { effectiveReleaseName } from '../naming/release-name.ts';

export type Readiness = { message: string } & (
  | { status: 'True'; reason: 'Deployed' }
  | { status: 'Unknown'; reason: 'Progressing' | 'Suspended' | 'NoEngine' }
  | { status: 'False'; reason: FailureReason; stalled?: boolean }
);

export type StatusFields = Pick<HelmReleaseStatus, 'revision' | 'chartVersion' | 'placed' | 'failures'>;

const MAX_MESSAGE = 1500;

export function oneLine(message: string): string {
  const line = message.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return line.length > MAX_MESSAGE ? `${line.slice(0, MAX_MESSAGE).toWellFormed()}...` : line;
}

export function nextStatus(
  object: HelmRelease,
  readiness: Readiness,
  fields: StatusFields,
  now: number,
): HelmReleaseStatus {
  const observedGeneration = object.metadata.generation;
  const condition = (type: string, status: Condition['status']): Condition => {
    const before = object.status?.conditions?.find((it) => it.type === type && it.status === status);
    const lastTransitionTime = before?.lastTransitionTime ?? new Date(now).toISOString().replace(/\.\d+/, '');
    return {
      type,
      status,
      reason: readiness.reason,
      message: oneLine(readiness.message),
      observedGeneration,
      lastTransitionTime,
    };
  };
  const conditions = [condition('Ready', readiness.status)];
  if (readiness.status === 'False' && readiness.stalled) conditions.push(condition('Stalled', 'True'));
  const status = {
    ...object.status,
    ...fields,
    observedGeneration,
    releaseName: effectiveReleaseName(object).name,
    conditions,
  };
  // Through JSON to drop undefined fields, so that it compares equal to what the server holds.
  return JSON.parse(JSON.stringify(status)) as HelmReleaseStatus;
}

/** Writes the status unless it is unchanged, and keeps `object.status` current. Resolves to whether it wrote. */
export async function writeStatus(
  kube: KubeClient,
  object: HelmRelease,
  status: HelmReleaseStatus,
  signal: AbortSignal,
): Promise<boolean> {
  if (isDeepStrictEqual(status, object.status)) return false;
  const { namespace, name, uid } = object.metadata;
  await kube.patch(
    HELM_RELEASES,
    { namespace, name, subresource: 'status' },
    [
      { op: 'test', path: '/metadata/uid', value: uid },
      { op: 'add', path: '/status', value: status },
    ],
    signal,
  );
  object.status = status;
  return true;
}
