import { isDeepStrictEqual } from 'node:util';
import { isRecord, type KubeObject } from '../api/object.ts';
import { textAt, valueAt } from '../naming/field-values.ts';

/** An object's labels, annotations and body: all that a release has a say in. */
export function comparable({ metadata, ...fields }: KubeObject): Record<string, unknown> {
  const body = Object.entries(fields).filter(([field]) => !['apiVersion', 'kind', 'status'].includes(field));
  return { ...Object.fromEntries(body), metadata: { labels: metadata?.labels, annotations: metadata?.annotations } };
}

/** The paths at which two values differ, as in `spec.containers[web].image`. Never the values. */
export function differences(a: unknown, b: unknown, path = ''): string[] {
  if (isDeepStrictEqual(a, b)) return [];
  if (Array.isArray(a) && Array.isArray(b) && hasNames(a) && hasNames(b)) {
    const [left, right] = [a, b].map((items) => new Map(items.map((item) => [item.name, item])));
    const names = new Set([...a, ...b].map(({ name }) => name));
    const inItems = [...names].flatMap((name) => differences(left?.get(name), right?.get(name), `${path}[${name}]`));
    // With equal items, it is their order that differs.
    return inItems.length > 0 ? inItems : [path];
  }
  if ([a, b].some((it) => !isRecord(it ?? {})) || (!isRecord(a) && !isRecord(b))) return [path];
  if (path.endsWith(']') && (a === undefined || b === undefined)) return [path];
  const [left, right] = [isRecord(a) ? a : {}, isRecord(b) ? b : {}];
  return Object.keys({ ...left, ...right }).flatMap((field) =>
    differences(left[field], right[field], path ? `${path}.${field}` : field),
  );
}

/** The paths at which `live` does not spell out what `wanted` says. Only the API server can tell if that is a change. */
export function notContained(wanted: unknown, live: unknown, path = ''): string[] {
  if (wanted === undefined || (live === undefined && isEmpty(wanted))) return [];
  if (isRecord(wanted)) {
    const inField = ([field, value]: [string, unknown]) =>
      notContained(value, valueAt(live, field), path ? `${path}.${field}` : field);
    return Object.entries(wanted).flatMap(inField);
  }
  if (!Array.isArray(wanted) || !Array.isArray(live)) return wanted === live ? [] : [path];
  if (wanted.length !== live.length) return [path];
  return wanted.flatMap((item, index) => notContained(item, live[index], `${path}[${textAt(item, 'name') ?? index}]`));
}

/** The item of a live list that stands for this one: the one of its name, or else the one in its place. */
export function counterpart(item: unknown, index: number, list: unknown): unknown {
  if (!Array.isArray(list)) return undefined;
  const name = textAt(item, 'name');
  return name !== undefined && hasNames(list) ? list.find((it) => it.name === name) : list[index];
}

/** Charts write these for "leave it to the cluster", as with a clusterIP or an aggregated role's rules. */
export function isEmpty(value: unknown): boolean {
  return value === null || value === '' || (Array.isArray(value) && value.length === 0);
}

function hasNames(items: unknown[]): items is { name: string }[] {
  const names = items.map((item) => (isRecord(item) ? item['name'] : undefined));
  return names.every((name) => typeof name === 'string') && new Set(names).size === items.length;
}
