import { z } from 'zod';
import { objectRef } from '../api/fields.ts';
import { CHANGED_BY_ANNOTATION, RETRY_ANNOTATION } from '../api/helm-release.ts';
import { parseLikeGo } from '../manifest/go-yaml.ts';
import { markLabels, type OwnerMark } from '../naming/owner-mark.ts';
import type { Content, Notes, Revision } from '../plan/revision.ts';

// How a record says whose it is and what we know of it. Both engines keep the notes in the chart's annotations. The
// marks are labels under Helm, and annotations too under Tiller.

export const INPUTS_KEY = 'helm-tenancy.dev/inputs';
export const PIN_KEY = 'helm-tenancy.dev/rolled-back';
const DIGEST_KEY = 'helm-tenancy.dev/chart-digest';
const PREEXISTING_KEY = 'helm-tenancy.dev/preexisting';
const SECRET_INPUTS_KEY = 'helm-tenancy.dev/secret-inputs';
const SPEC_KEY = 'helm-tenancy.dev/spec-digest';
const DROPPED_KEY = 'helm-tenancy.dev/dropped';

const dropped = z.array(objectRef.extend({ uid: z.string() }));

export function marksOf({ inputs, pin }: Pick<Revision, 'inputs' | 'pin'>, mark: OwnerMark): Record<string, string> {
  return withoutEmpty({ ...markLabels(mark), [INPUTS_KEY]: inputs, [PIN_KEY]: pin });
}

/** The chart's own annotations, with our notes in place of any that the chart or an earlier revision had. */
export function annotationsOf(content: Content): Record<string, string> {
  const own = Object.entries(content.chart.metadata['annotations'] ?? {}).filter(
    ([key]) => !key.startsWith('helm-tenancy.dev/'),
  );
  const notes = withoutEmpty({
    [DIGEST_KEY]: content.chartDigest,
    [PREEXISTING_KEY]: content.preexisting.join(','),
    [SECRET_INPUTS_KEY]: String(content.secretInputs),
    [DROPPED_KEY]: content.dropped.length > 0 ? JSON.stringify(content.dropped) : undefined,
    [CHANGED_BY_ANNOTATION]: content.changedBy,
    [SPEC_KEY]: content.specDigest,
    [RETRY_ANNOTATION]: content.retry,
  });
  return { ...Object.fromEntries(own), ...notes };
}

export function notesIn(annotations: Record<string, string> = {}): Notes {
  return {
    chartDigest: /^sha256:[0-9a-f]{64}$/.exec(annotations[DIGEST_KEY] ?? '')?.[0],
    preexisting: annotations[PREEXISTING_KEY]?.split(',').filter(Boolean) ?? [],
    secretInputs: annotations[SECRET_INPUTS_KEY] !== 'false',
    dropped: dropped.safeParse(parseLikeGo(annotations[DROPPED_KEY] ?? '[]')?.value).data ?? [],
    changedBy: annotations[CHANGED_BY_ANNOTATION]?.slice(0, 256),
    specDigest: annotations[SPEC_KEY],
    retry: annotations[RETRY_ANNOTATION],
  };
}

function withoutEmpty(texts: Record<string, string | undefined>): Record<string, string> {
  return Object.fromEntries(Object.entries(texts).flatMap(([key, text]) => (text ? [[key, text]] : [])));
}
