import { ReleaseFailure } from '../api/failure.ts';
import { describeIssues } from '../api/fields.ts';
import { type HelmRelease, type HelmReleaseSpec, helmReleaseSpec, RETRY_ANNOTATION } from '../api/helm-release.ts';
import { digest } from '../naming/digest.ts';
import { effectiveReleaseName, releaseNameProblem } from '../naming/release-name.ts';
import type { Values } from './values.ts';

export interface Desired {
  spec: HelmReleaseSpec;
  values: Values;
  inputs: string;
}

/** Objects stored under helm-crd's CRD, or before the webhook was there, have never been checked. */
export function validSpec(object: HelmRelease): HelmReleaseSpec {
  const parsed = helmReleaseSpec.safeParse(object.spec);
  if (!parsed.success) throw new ReleaseFailure('InvalidSpec', describeIssues(parsed.error, 'spec'));
  const problem = releaseNameProblem(effectiveReleaseName(object).name);
  if (problem === undefined) return parsed.data;
  throw new ReleaseFailure(
    'InvalidSpec',
    `the release name is not valid: ${problem}. Recreate this object with another name.`,
  );
}

/**
 * Identifies what a revision was made from. It is stored with each one, and a different digest means an upgrade, so
 * a field that is added here must leave the digest of a spec without that field as it is.
 */
export function inputsDigest(spec: HelmReleaseSpec, values: string[]): string {
  const { repoUrl = '', chartName, version = '', crds = 'Create', targetNamespaces = [] } = spec;
  return digest(JSON.stringify([repoUrl, chartName, version, crds, targetNamespaces.toSorted(), values]), 40);
}

/** Identifies a run of failures. It goes into the status, so it is not made from values. */
export function attemptOf({ metadata }: HelmRelease, sourceVersions: string[] = []): string {
  return digest(
    JSON.stringify([metadata.uid, metadata.generation, metadata.annotations?.[RETRY_ANNOTATION], sourceVersions]),
    16,
  );
}
