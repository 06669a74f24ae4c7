import type { KubeObject } from '../../api/object.ts';
import { REPLACE_CHART, type Summary } from '../../api/release-summary.ts';
import { annotatedRelease } from '../../manifest/ownership.ts';
import { refId } from '../../manifest/refs.ts';
import { releaseNameProblem } from '../../naming/release-name.ts';
import { marksIn } from '../../records/listing.ts';
import { newestOf, objectsListedIn } from '../../records/summary.ts';
import { allow, type Verdict } from '../verdict.ts';
import { type GuardReview, reviewedRef } from './review.ts';

/** Of a release none of whose revisions we have seen. */
const MAX_UNLISTED = 100;

/**
 * Notes the annotations of consent as they are written to a release's object. That is how they come to count on a
 * Secret or a custom resource, which we may not read.
 */
export async function noteMarks({ context, request, signal }: GuardReview, object: KubeObject): Promise<Verdict> {
  const { metadata } = object;
  const release = annotatedRelease(metadata);
  if (!release?.namespace || releaseNameProblem(release.name) || request.dryRun) return allow('NotGoverned');
  const id = refId(reviewedRef(request, object));
  const [chartBefore, chart] = [request.oldObject?.metadata, metadata].map((it) => it?.annotations?.[REPLACE_CHART]);
  const change = (stored: Summary | undefined): Summary | undefined => {
    // Anyone can name a release in an annotation, so the release has to list the object too, or have it at home.
    const isAtHome =
      metadata.namespace === release.namespace && Object.keys(stored?.liveMarks ?? {}).length < MAX_UNLISTED;
    const summary = stored ?? { storageNamespace: release.namespace };
    const isListed = objectsListedIn(summary).some((it) => refId(it) === id);
    if (!isListed && !(isAtHome && newestOf(summary) === undefined)) return stored;
    return {
      ...summary,
      liveMarks: { ...summary.liveMarks, [id]: marksIn(metadata.annotations) ?? {} },
      replaceChart: (chart ?? chartBefore) === undefined ? summary.replaceChart : chart?.slice(0, 253),
    };
  };
  await context.summaries.update(release, await context.summaries.read(release, signal), change, signal);
  return allow('Noted');
}
