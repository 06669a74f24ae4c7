import { isRecord, type KubeObject } from '../api/object.ts';
import { listAt, valueAt } from '../naming/field-values.ts';
import { isCrd } from './kinds.ts';
import type { Table } from './values.ts';

// The API server prunes a field that a CRD's schema lacks from every object of that kind, whoever it belongs to. So a
// change to a CRD, such as a rollback, adds fields to its schema and takes none out.

const PRESERVE_UNKNOWN = 'x-kubernetes-preserve-unknown-fields';

/** The CRD with the fields that only the live one has, and their paths. Any other object stays as it is. */
export function withLiveFields(wanted: KubeObject, live: KubeObject): { object: KubeObject; kept: string[] } {
  if (!isCrd(wanted)) return { object: wanted, kept: [] };
  const object = structuredClone(wanted);
  const before = listAt(live, 'spec', 'versions');
  // Without a webhook to convert them, objects are stored in a new version with only the fields that it has.
  const converts = valueAt(object, 'spec', 'conversion', 'strategy') === 'Webhook';
  const isStored = (version: unknown): boolean => !converts && valueAt(version, 'storage') === true;
  const schemaOf = (version: unknown): unknown => valueAt(version, 'schema', 'openAPIV3Schema');
  const kept = listAt(object, 'spec', 'versions').flatMap((version) =>
    before
      .filter((it) => valueAt(it, 'name') === valueAt(version, 'name') || (isStored(it) && isStored(version)))
      .flatMap((it) => widen(schemaOf(version), schemaOf(it), '')),
  );
  return { object, kept: [...new Set(kept)] };
}

/** Changes `schema` in place, and gives the paths that it has added. */
function widen(schema: unknown, live: unknown, path: string): string[] {
  if (!isRecord(schema) || !isRecord(live)) return [];
  const added = ['items', 'additionalProperties'].flatMap((each) => widen(schema[each], live[each], `${path}*.`));
  for (const [name, before] of Object.entries(isRecord(live['properties']) ? live['properties'] : {})) {
    const now = valueAt(schema, 'properties', name) ?? schema['additionalProperties'];
    if (now !== undefined) added.push(...widen(now, before, `${path}${name}.`));
    else if (schema['type'] === 'object' && !takesAnyField(schema)) {
      // New objects are not to get the field.
      const { default: _, ...field } = before as Table;
      schema['properties'] = { ...(schema['properties'] as Table), [name]: field };
      added.push(path + name);
    }
  }
  // A value of the wrong type is pruned too, if it has fields.
  const changesType = hasFields(live) && schema['type'] !== live['type'];
  if (takesAnyField(schema) || !(changesType || takesAnyField(live))) return added;
  stopPruning(schema, live);
  return [...added, `${path}*`];
}

/** Anything may be stored under a field that the live schema does not describe, so the flag goes on its parts too. */
function stopPruning(schema: Table, live: unknown): void {
  schema[PRESERVE_UNKNOWN] = true;
  // A resource's metadata is the API server's own, and its schema may not have the flag.
  const isUndescribed = ([name]: [string, unknown]) =>
    name !== 'metadata' && valueAt(live, 'properties', name) === undefined;
  const fields = Object.entries(isRecord(schema['properties']) ? schema['properties'] : {}).filter(isUndescribed);
  const parts = [...fields.map(([, field]) => field), schema['items'], schema['additionalProperties']];
  for (const part of parts.filter(isRecord).filter(hasFields)) stopPruning(part, undefined);
}

function hasFields(schema: Table): boolean {
  return schema['type'] === 'object' || schema['type'] === 'array';
}

function takesAnyField(schema: Table): boolean {
  return Boolean(schema[PRESERVE_UNKNOWN] || schema['additionalProperties']);
}
