import { isRecord, type KubeObject } from '../api/object.ts';
import { listAt, valueAt } from '../naming/field-values.ts';
import { counterpart } from './differences.ts';
import { isCrd } from './kinds.ts';
import type { Table } from './values.ts';

// The API server prunes a field that a CRD's schema lacks from every object of that kind, whoever it belongs to. So a
// change to a CRD, such as a rollback, adds fields to its schema and takes none out.

const PRESERVE_UNKNOWN = 'x-kubernetes-preserve-unknown-fields';

/** The CRD with the fields that only the live one has, and their paths. Any other object stays as it is. */
export function withLiveFields(wanted: KubeObject, live: KubeObject): { object: KubeObject; kept: string[] } {
  if (!isCrd(wanted)) return { object: wanted, kept: [] };
  const object = structuredClone(wanted);
  const kept = listAt(object, 'spec', 'versions').flatMap((version, index) => {
    const before = counterpart(version, index, valueAt(live, 'spec', 'versions'));
    return widen(valueAt(version, 'schema', 'openAPIV3Schema'), valueAt(before, 'schema', 'openAPIV3Schema'), '');
  });
  return { object, kept: [...new Set(kept)] };
}

/** Changes `schema` in place, and gives the paths that it has added. */
function widen(schema: unknown, live: unknown, path: string): string[] {
  if (!isRecord(schema) || !isRecord(live) || schema['type'] !== live['type']) return [];
  const added = ['items', 'additionalProperties'].flatMap((each) => widen(schema[each], live[each], `${path}*.`));
  const properties: Table = isRecord(schema['properties']) ? schema['properties'] : {};
  for (const [name, before] of Object.entries(isRecord(live['properties']) ? live['properties'] : {})) {
    if (Object.hasOwn(properties, name)) added.push(...widen(properties[name], before, `${path}${name}.`));
    else if (!takesAnyField(schema)) {
      schema['properties'] = { ...(schema['properties'] as Table), [name]: before };
      added.push(path + name);
    }
  }
  if (takesAnyField(live) && !takesAnyField(schema)) {
    schema[PRESERVE_UNKNOWN] = true;
    added.push(`${path}*`);
  }
  return added;
}

function takesAnyField(schema: Table): boolean {
  return Boolean(schema[PRESERVE_UNKNOWN] || schema['additionalProperties']);
}
