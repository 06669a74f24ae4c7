import { HELM_RELEASES, type HelmRelease } from '../api/helm-release.ts';
import type { Claim } from '../claims/claim.ts';
import { mayNameHolder } from '../claims/reveal.ts';
import { describeHolderTo, holderId, parseHolder } from '../naming/holder.ts';
import { blocked, type Outcome } from './report/outcomes.ts';

/** How a pass ends over an object whose release name another holds. The policy says whether that one may be named. */
export async function conflict(
  { metadata }: HelmRelease,
  claim: Claim,
  asking: Parameters<typeof mayNameHolder>[0],
): Promise<Outcome> {
  const name = `release name ${JSON.stringify(claim.releaseName)}`;
  const mayName = await mayNameHolder(asking, metadata.namespace, parseHolder(claim.holder).namespace);
  const holder = describeHolderTo(metadata.namespace, claim.holder, mayName);
  const remedy = 'Delete this object, which leaves that release alone';
  const outcome = blocked(
    'Conflict',
    claim.predecessor === holderId(HELM_RELEASES, metadata)
      ? `${name} was handed over to ${holder}. ${remedy}.`
      : `${name} is held by ${holder}, so Helm was not run. ${remedy}, and create it again with another spec.releaseName.`,
  );
  return { ...outcome, observed: [] };
}
