import { ReleaseFailure } from '../api/failure.ts';
import { ADOPT_ANNOTATION } from '../api/helm-release.ts';
import type { ValuesComparison } from '../manifest/compare-values.ts';
import { describeAll, without } from '../manifest/refs.ts';
import { listOf, quote } from '../naming/quote.ts';
import type { Content, Stored } from '../plan/revision.ts';
import { type Plan, stepsOf } from '../plan/step.ts';

/** A release that is not ours yet, beside what the spec asks for. */
export interface Adoption {
  stored: Stored;
  values: ValuesComparison;
  /** Whether the spec has patches that the release may lack. */
  hasNewPatches: boolean;
  /** Whether the object accepts what would go. Data needs a consent of its own all the same. */
  replace: boolean;
}

/** Refuses an adoption that would change the chart, delete an object or drop a value. */
export function checkAdoption({ stored, values, replace }: Adoption, chartName: string, plan: Plan): void {
  if (replace) return;
  const before = stored.chart.metadata.name;
  const deleted = [...plan.last, ...stepsOf(plan, 'delete').filter(({ replaced }) => !replaced)]
    .filter(({ step }) => step === 'delete')
    .sort((a, b) => Number(b.data !== undefined) - Number(a.data !== undefined));
  const losses = [
    chartName !== before && `replace chart ${quote(before)} with ${quote(chartName)}`,
    deleted.length > 0 && `delete ${describeAll(deleted, 10)}`,
    values.dropped.length > 0 && `drop the values ${listOf(values.dropped, 10)}`,
  ].filter(Boolean);
  if (losses.length === 0) return;
  throw new ReleaseFailure(
    'AdoptionUnsafe',
    `adopting this release would ${losses.join('; ')}. Nothing was changed. "helm-tenancy adopt" prints a spec that ` +
      `matches it. To accept all that instead, set ${ADOPT_ANNOTATION} to "replace".`,
  );
}

/** Whether the release is what the spec asks for already. An upgrade would only make its templates generate anew. */
export function changesNothing({ stored, values, hasNewPatches }: Adoption, { chart, objects }: Content): boolean {
  const [before, now] = [stored.chart.metadata, chart.metadata];
  const sameChart = now.name === before.name && now.version === before.version;
  const sameInputs = sameChart && values.same && !hasNewPatches;
  return stored.revision.status === 'deployed' && sameInputs && without(objects, stored.objects).length === 0;
}
