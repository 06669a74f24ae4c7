import { describeIssues } from '../api/fields.ts';
import { tenancyPolicySpec } from '../api/tenancy-policy.ts';
import { PolicyError } from './expression-error.ts';
import { compileReleasePolicy, type ReleasePolicy } from './release-policy.ts';

export interface Policy {
  releases: ReleasePolicy;
}

/** Turns a TenancyPolicy's spec, or its absence, into a Policy. Throws a PolicyError that names the bad field. */
export function compilePolicy(spec: unknown): Policy {
  const parsed = tenancyPolicySpec.safeParse(spec ?? {});
  if (!parsed.success) throw new PolicyError(describeIssues(parsed.error, 'spec'));
  return { releases: compileReleasePolicy(parsed.data) };
}
