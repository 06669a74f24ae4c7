import { HELM_RELEASES, type HelmRelease } from '../../api/helm-release.ts';
import { isRecord } from '../../api/object.ts';
import { MERGE_PATCH, pathOf } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { valueAt } from '../../naming/field-values.ts';
import type { Session } from '../session.ts';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export type Admission = { stored: HelmRelease | undefined } & (
  | { admitted: HelmRelease; warnings: string[] }
  | { refusal: string }
);

/** What the API server would store after `kubectl apply`, by a dry run of the same request. */
export async function dryApply(file: HelmRelease, { kube, signal }: Session): Promise<Admission> {
  const { namespace, name } = file.metadata;
  const stored = await kube.get<HelmRelease>(HELM_RELEASES, { namespace, name }, signal);
  // kubectl always sends annotations, so a file with none does not remove those that others have added.
  const annotated = { ...file, metadata: { ...file.metadata, annotations: { ...file.metadata.annotations } } };
  const write = stored
    ? ({
        method: 'PATCH',
        headers: MERGE_PATCH,
        body: withRemovals(annotated, lastAppliedTo(stored)),
      } as const)
    : ({ method: 'POST', body: file } as const);
  const path = `${pathOf(HELM_RELEASES, { namespace, name: stored && name })}?dryRun=All&fieldValidation=Strict`;
  const warnings: string[] = [];
  const onWarning = (header: string) => void warnings.push(...textsIn(header));
  try {
    return { stored, admitted: await kube.call<HelmRelease>({ ...write, path, onWarning, signal }), warnings };
  } catch (error) {
    if (hasCode(error, 400, 403, 404, 409, 413, 422)) return { stored, refusal: error.message };
    throw error;
  }
}

/** A merge patch that also removes what the last `kubectl apply` set and this one does not. */
export function withRemovals(wanted: unknown, last: unknown): unknown {
  if (!isRecord(wanted) || !isRecord(last)) return wanted;
  const removed = Object.keys(last).map((key) => [key, null]);
  const kept = Object.entries(wanted).map(([key, value]) => [key, withRemovals(value, valueAt(last, key))]);
  return Object.fromEntries([...removed, ...kept]);
}

function lastAppliedTo({ metadata }: HelmRelease): unknown {
  try {
    return JSON.parse(metadata.annotations?.[LAST_APPLIED] ?? '{}');
  } catch {
    throw new Error(`the annotation ${LAST_APPLIED} of HelmRelease ${metadata.name} is not JSON`);
  }
}

function textsIn(header: string): string[] {
  // Node reads a header's bytes as Latin-1.
  const quoted = Buffer.from(header, 'latin1')
    .toString()
    .matchAll(/"((?:[^"\\]|\\.)*)"/g);
  return Array.from(quoted, ([, text = '']) => text.replace(/\\(.)/g, '$1'));
}
