import { z } from 'zod';
import { HELM_RELEASES, helmReleaseSpec } from '../../api/helm-release.ts';
import { apiVersionOf, isRecord } from '../../api/object.ts';
import { TENANCY_POLICIES, tenancyPolicySpec } from '../../api/tenancy-policy.ts';
import { messageOf } from '../../kube/errors.ts';
import { valueAt } from '../../naming/field-values.ts';
import { type GroupKind, sameType, typeOf } from '../../naming/governed-kind.ts';
import { compilePolicy } from '../../policy/policy.ts';
import { typeIn } from '../build/context.ts';
import { isUnresolved } from '../build/placeholders.ts';
import type { Entry } from '../read/documents.ts';

/** Flux takes `sops` out when it decrypts. */
const UNCHECKED_FIELDS = ['apiVersion', 'kind', 'metadata', 'status', 'sops'];
const OUR_KINDS = [
  { resource: HELM_RELEASES, schema: helmReleaseSpec },
  { resource: TENANCY_POLICIES, schema: tenancyPolicySpec },
].map((kind) => ({ ...kind, fields: z.toJSONSchema(z.object({ spec: kind.schema }), { io: 'input' }) }));

export interface SchemaError {
  message: string;
  /** A required field is left out, as it may be in a patch. */
  missing?: boolean;
}

export function isPolicy(value: Entry['value']): boolean {
  return typeIn(value) === typeOf(TENANCY_POLICIES);
}

/** What the API server would refuse or drop in an object of our own kinds. No value is quoted. */
export function schemaErrors(value: Entry['value']): SchemaError[] {
  const kind = OUR_KINDS.find(({ resource }) => typeOf(resource) === typeIn(value));
  if (kind === undefined) return [];
  const apiVersion = apiVersionOf(kind.resource);
  if (value['apiVersion'] !== apiVersion) return [{ message: `apiVersion: expected ${apiVersion}` }];
  const spec = specOf(value);
  const { issues = [] } = kind.schema.safeParse(spec).error ?? {};
  const invalid = issues.flatMap(({ path, message }) => {
    const written = valueAt(spec, ...path.map(String));
    if (isUnresolved(written)) return [];
    return { message: `${z.core.toDotPath(['spec', ...path])}: ${message}`, missing: written === undefined };
  });
  const unknown = unknownFields(value, kind.resource).map((field) => ({ message: `${field}: unknown field` }));
  return [...invalid, ...unknown, ...(issues.length === 0 && isPolicy(value) ? policyErrors(spec) : [])];
}

/** The paths of the fields that the schema of `type` lacks, whether or not the others are valid. */
export function unknownFields(value: Entry['value'], type: GroupKind): string[] {
  const checked = Object.entries(value).filter(([field]) => !UNCHECKED_FIELDS.includes(field));
  const fields = OUR_KINDS.find(({ resource }) => sameType(resource, type))?.fields;
  return unknownIn(withoutNulls(Object.fromEntries(checked)), fields, []);
}

export function specOf(value: Entry['value']): unknown {
  return withoutNulls(value['spec'] ?? {});
}

function unknownIn(written: unknown, jsonSchema: unknown, path: PropertyKey[]): string[] {
  if (Array.isArray(written)) {
    return written.flatMap((item, index) => unknownIn(item, valueAt(jsonSchema, 'items'), [...path, index]));
  }
  const properties = valueAt(jsonSchema, 'properties');
  if (!isRecord(written) || !isRecord(properties) || isUnresolved(written)) return [];
  return Object.entries(written).flatMap(([key, item]) =>
    Object.hasOwn(properties, key)
      ? unknownIn(item, properties[key], [...path, key])
      : z.core.toDotPath([...path, key]),
  );
}

/** The rules that a schema cannot state. */
function policyErrors(spec: unknown): SchemaError[] {
  try {
    compilePolicy(spec);
    return [];
  } catch (error) {
    return [{ message: messageOf(error) }];
  }
}

/** The API server drops a field that is null before it validates. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  const kept = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(kept.map(([key, item]) => [key, withoutNulls(item)]));
}
