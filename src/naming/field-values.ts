import { isRecord } from '../api/object.ts';

/** Objects may come from a file or a kind without a schema, so a field of the wrong type counts as unset. */
export function valueAt(root: unknown, ...path: string[]): unknown {
  let value = root;
  for (const step of path) {
    if (!(isRecord(value) || Array.isArray(value)) || !Object.hasOwn(value, step)) return undefined;
    value = (value as Record<string, unknown>)[step];
  }
  return value;
}

/** As in Go, where all these controllers are written, an empty string is unset. */
export function textAt(root: unknown, ...path: string[]): string | undefined {
  const value = valueAt(root, ...path);
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function listAt(root: unknown, ...path: string[]): unknown[] {
  const value = valueAt(root, ...path);
  return Array.isArray(value) ? value : [];
}
