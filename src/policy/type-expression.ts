import { DNS_SUBDOMAIN } from '../api/fields.ts';
import { ExpressionError } from './expression-error.ts';

export interface TypeExpression {
  /** Empty for the core group. */
  group: string;
  /** Absent for every version. */
  version?: string;
  kind: string;
}

const KIND = /^[A-Z][A-Za-z0-9]*$/;
const VERSION = /^v\d+((alpha|beta)\d+)?$/;

/** Reads `Kind`, `group/Kind` or `group/version/Kind`. As in an apiVersion, `v1/Pod` is the core group. */
export function parseType(text: string): TypeExpression {
  const parts = text.split('/');
  const fail = (index: number, problem: string): never => {
    const offset = parts.slice(0, index).reduce((sum, part) => sum + part.length + 1, 0);
    throw new ExpressionError(text, offset, `${problem}; write Kind, group/Kind or group/version/Kind`);
  };
  if (parts.length > 3) fail(3, 'too many parts');

  const kind = parts.at(-1) ?? '';
  const [first = '', second = ''] = parts;
  if (parts.length > 1 && !DNS_SUBDOMAIN.test(first)) fail(0, 'expected an API group such as apps');
  if (parts.length === 3 && !VERSION.test(second)) fail(1, 'expected a version such as v1');
  if (!KIND.test(kind)) fail(parts.length - 1, 'expected a kind such as Deployment');

  if (parts.length === 1) return { group: '', kind };
  if (parts.length === 3) return { group: first, version: second, kind };
  return VERSION.test(first) ? { group: '', version: first, kind } : { group: first, kind };
}

export function matchesType(type: TypeExpression, actual: Required<TypeExpression>): boolean {
  return (
    type.group === actual.group && type.kind === actual.kind && (type.version ?? actual.version) === actual.version
  );
}
