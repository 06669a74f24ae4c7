import { HELM_RELEASES } from '../api/helm-release.ts';
import type { Resource } from '../api/object.ts';
import { TENANCY_POLICIES } from '../api/tenancy-policy.ts';
import { PolicyError } from '../policy/expression-error.ts';
import { compilePolicy } from '../policy/policy.ts';
import type { Write } from './review.ts';
import { type ReleaseContext, validateRelease } from './validate-release.ts';
import { allow, deny, quote, type Verdict } from './verdict.ts';

export async function validate(context: ReleaseContext, write: Write, signal: AbortSignal): Promise<Verdict> {
  const { group, kind } = write.kind;
  const is = (resource: Resource): boolean => resource.group === group && resource.kind === kind;
  if (is(HELM_RELEASES)) return validateRelease(context, write, signal);
  if (is(TENANCY_POLICIES)) return validatePolicy(write);
  return deny('BadReview', `helm-tenancy does not govern ${quote(`${group}/${kind}`)}; check its webhook rules.`);
}

function validatePolicy({ object }: Write): Verdict {
  try {
    compilePolicy(object['spec']);
    return allow('PolicyValid');
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    return deny('PolicyInvalid', error.message);
  }
}
