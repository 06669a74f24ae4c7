import { isRecord } from '../api/object.ts';
import { valueAt } from '../naming/field-values.ts';
import { splitDocuments } from './documents.ts';
import { parseLikeGo } from './go-yaml.ts';

export type Table = Record<string, unknown>;

/** Merges values files as `helm -f` does: the later wins, and a null stays, to remove a default later on. */
export function overlay(earlier: Table, later: Table): Table {
  const merged = Object.entries(later).map(([key, value]) => {
    const before = valueAt(earlier, key);
    return [key, isRecord(before) && isRecord(value) ? overlay(before, value) : value];
  });
  return { ...earlier, ...Object.fromEntries(merged) };
}

/** The documents of a values text, merged as Helm 4 does. Undefined unless each is a map in standard YAML. */
export function parseValues(text: string): Table | undefined {
  return mergeDocuments(splitDocuments(text).map((document) => parseLikeGo(document)?.value));
}

/** Undefined unless each of the parsed documents is a map, or empty. */
export function mergeDocuments(documents: unknown[]): Table | undefined {
  const tables = documents.filter((document) => document !== null);
  return tables.every(isRecord) ? tables.reduce(overlay, {}) : undefined;
}
