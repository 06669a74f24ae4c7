import { ReleaseFailure } from '../api/failure.ts';
import type { ObjectRef } from '../api/helm-release.ts';
import { splitTypeMeta, type TypeMeta } from '../api/object.ts';
import { inField, PolicyError } from '../policy/expression-error.ts';
import { matchesAny } from '../policy/glob.ts';
import { matchesType, parseType } from '../policy/type-expression.ts';

// How a HelmRelease's spec names types and objects.

/** In a policy a bare kind means the core group, which nobody who writes `Deployment` here intends. */
export function typeMatcher(text: string): (type: TypeMeta) => boolean {
  const type = parseType(text);
  return (given) => {
    const actual = splitTypeMeta(given);
    return matchesType({ ...type, group: type.group || actual.group }, actual);
  };
}

/** Patterns are written `Kind/name`, where `*` stands for any text. */
export function matchesObject(patterns: string[], { kind, name }: Pick<ObjectRef, 'kind' | 'name'>): boolean {
  return matchesAny(patterns, `${kind}/${name}`);
}

/** Runs a parser of the policy's on a field of the spec. */
export function inSpecField<T>(field: string, parse: () => T): T {
  try {
    return inField(field, parse);
  } catch (error) {
    throw error instanceof PolicyError ? new ReleaseFailure('InvalidSpec', error.message) : error;
  }
}
