import { isDeepStrictEqual } from 'node:util';
import { isRecord, type KubeObject } from '../api/object.ts';
import { listAt, textAt, valueAt } from '../naming/field-values.ts';
import type { Slot } from '../policy/path-expression.ts';
import { notContained } from './differences.ts';

// A server-side apply refuses a field that the schema lacks, and a list with one key twice. Charts that have those
// install with Helm 3, so the API server's complaints are read, and what they name is taken out if it has no effect.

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
  for (const { path, parent, field, repeated, kept } of repeatsIn(copy, message)) {
    const allCount = field === 'env' ? isReferredTo(repeated[0], kept) : !areAlike(repeated);
    if (allCount) continue;
    parent[field] = kept;
    removed.push(`${withoutKeys(path)} has one item twice, and the last counts`);
  }
  return removed.length > 0 ? { object: copy, removed } : undefined;
}

/** Kubernetes expands `$(NAME)` to the value that the variable has at that place in the list. */
function isReferredTo(variable: unknown, env: unknown[]): boolean {
  return env.some((it) => textAt(it, 'value')?.includes(`$(${textAt(variable, 'name')})`));
}

function areAlike(items: unknown[]): boolean {
  return items.every((item) => isDeepStrictEqual(item, items[0]));
}

/** A copy without the lists that the message names, if the live object has each of them just so. */
export function aroundRepeats(object: KubeObject, live: KubeObject, message: string): KubeObject | undefined {
  const copy = structuredClone(object);
  const lists = [...repeatsIn(copy, message)];
  const isLive = ({ path, parent, field }: Slot & { path: string }): boolean =>
    slotsAt(live, path).some((slot) => notContained(parent[field], slot.parent[field]).length === 0);
  if (lists.length === 0 || !lists.every(isLive)) return undefined;
  for (const { parent, field } of lists) Reflect.deleteProperty(parent, field);
  return copy;
}

/** A copy that an apply takes, though it lacks items that count, such as a second name for a port. */
export function withoutRepeats(object: KubeObject, message: string): KubeObject | undefined {
  const copy = structuredClone(object);
  for (const { parent, field, kept } of repeatsIn(copy, message)) parent[field] = kept;
  return isDeepStrictEqual(copy, object) ? undefined : copy;
}

/** A copy of `applied` in which the lists that the message names are whole, as `wanted` has them. */
export function withRepeats(applied: KubeObject, wanted: KubeObject, message: string): KubeObject {
  const copy = structuredClone(applied);
  for (const { path, parent, field } of repeatsIn(wanted, message)) {
    for (const slot of slotsAt(copy, path)) slot.parent[field] = parent[field];
  }
  return copy;
}

/** Each list with the items that share a key, and what is left of it with only the last of those. */
function* repeatsIn(object: KubeObject, message: string) {
  for (const [, path = '', key = ''] of message.matchAll(DUPLICATE)) {
    for (const { parent, field } of slotsAt(object, path)) {
      const items = listAt(parent, field);
      const repeated = items.filter((item) => hasKey(item, key));
      const last = items.findLastIndex((item) => hasKey(item, key));
      const kept = items.filter((item, index) => index === last || !hasKey(item, key));
      if (repeated.length > 1) yield { path, parent, field, repeated, kept };
    }
  }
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
