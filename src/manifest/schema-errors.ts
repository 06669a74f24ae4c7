import { isRecord, type KubeObject } from '../api/object.ts';
import { listAt, valueAt } from '../naming/field-values.ts';
import type { Slot } from '../policy/path-expression.ts';

// A server-side apply refuses a field that the schema lacks, and a list with one key twice. Charts that have those
// install with Helm 3, so the API server's complaints are read, and what they name is taken out.

const UNKNOWN = /(?:^|\s)(\.\S.*?): field not declared in schema/gm;
const DUPLICATE = /(?:^|\s)(\.\S.*?): duplicate entries for key (\[.*?\])(?=$|\n)/gm;

export function isSchemaError(message: string): boolean {
  return message.includes('failed to create typed patch object');
}

/** A copy without what the message complains of, and a clause for each such field. Undefined if it names nothing. */
export function withoutSchemaErrors(
  object: KubeObject,
  message: string,
): { object: KubeObject; removed: string[] } | undefined {
  const copy = structuredClone(object);
  const removed: string[] = [];
  for (const [, path = ''] of message.matchAll(UNKNOWN)) {
    for (const { parent, field } of slotsAt(copy, path)) {
      if (Reflect.deleteProperty(parent, field)) removed.push(`${withoutKeys(path)} is unknown`);
    }
  }
  for (const [, path = '', key = ''] of message.matchAll(DUPLICATE)) {
    for (const { parent, field } of slotsAt(copy, path)) {
      const items = listAt(parent, field);
      const last = items.findLastIndex((item) => hasKey(item, key));
      const kept = items.filter((item, index) => index === last || !hasKey(item, key));
      if (kept.length < items.length) removed.push(`${withoutKeys(path)} has one item twice, and the last counts`);
      parent[field] = kept;
    }
  }
  return removed.length > 0 ? { object: copy, removed } : undefined;
}

/** Follows a path such as `.spec.containers[name="web"].env`. A field's name may hold dots, so each is tried. */
function slotsAt(value: unknown, path: string): Slot[] {
  if (Array.isArray(value)) {
    const [key = ''] = /^\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\]/.exec(path) ?? [];
    const items = value.filter((item, index) => key === `[${index}]` || hasKey(item, key));
    return items.flatMap((item) => slotsAt(item, path.slice(key.length)));
  }
  if (!isRecord(value)) return [];
  return Object.keys(value).flatMap((field) => {
    if (path === `.${field}`) return [{ parent: value, field }];
    return path.startsWith(`.${field}`) ? slotsAt(value[field], path.slice(field.length + 1)) : [];
  });
}

/** A key is written `[port=53,protocol="TCP"]`, with the schema's defaults, of which TCP is the only one. */
function hasKey(item: unknown, key: string): boolean {
  const pairs = [...key.matchAll(/(\w+)=("(?:[^"\\]|\\.)*"|[^,\]]*)/g)];
  const matches = ([, field = '', value]: string[]) => JSON.stringify(valueAt(item, field) ?? 'TCP') === value;
  return pairs.length > 0 && pairs.every(matches);
}

/** A key can come from a value. */
function withoutKeys(path: string): string {
  return path.replace(/\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\]/g, '[...]').slice(1, 200);
}
