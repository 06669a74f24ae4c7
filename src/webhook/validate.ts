import { namespaceName, objectName } from '../api/fields.ts';
import { TENANCY_POLICIES } from '../api/tenancy-policy.ts';
import { isOurKind, sameType } from '../naming/governed-kind.ts';
import { PolicyError } from '../policy/expression-error.ts';
import { compilePolicy, governedKind } from '../policy/policy.ts';
import type { Write } from './review.ts';
import { validateGoverned } from './validate-governed.ts';
import { type ReleaseContext, validateRelease } from './validate-release.ts';
import { allow, deny, type Verdict } from './verdict.ts';

export async function validate(context: ReleaseContext, write: Write, signal: AbortSignal): Promise<Verdict> {
  const { policies } = context;
  if (sameType(write.kind, TENANCY_POLICIES)) return validatePolicy(write, policies);
  // The webhook rules may follow a newer policy than this replica has seen.
  const policy = governedKind(policies.current, write.kind) ? policies.current : await policies.confirmed(signal);
  const kind = governedKind(policy, write.kind);
  if (kind === undefined) return allow('NotGoverned');
  if (!isIdentified(write)) return deny('BadReview', 'the object in this review lacks a valid name, namespace or uid.');
  return (isOurKind(kind) ? validateRelease : validateGoverned)(context, { write, kind, policy, signal });
}

function isIdentified({ kind, object }: Write): boolean {
  const { name, namespace, uid } = object.metadata;
  const scoped = (namespace === undefined && !isOurKind(kind)) || namespaceName.safeParse(namespace).success;
  return scoped && objectName.safeParse(name).success && typeof uid === 'string';
}

function validatePolicy({ object }: Write, engine: { underTiller: boolean }): Verdict {
  try {
    compilePolicy(object['spec'], engine);
    return allow('PolicyValid');
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    return deny('PolicyInvalid', error.message);
  }
}
