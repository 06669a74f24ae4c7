import { isDeepStrictEqual } from 'node:util';
import { toJson } from '../api/json.ts';
import { isRecord } from '../api/object.ts';
import { valueAt } from '../naming/field-values.ts';
import { splitDocuments } from './documents.ts';
import { type ReadYaml, readDocument } from './objects.ts';
import { overlay, type Table } from './values.ts';

export interface ValuesComparison {
  same: boolean;
  /** The keys that were set and no longer are. Never their values. */
  dropped: string[];
}

/** Compares a revision's values with new ones as Helm reads them, so that spelling and order do not count. */
export async function compareValues(stored: string[], texts: string[], readYaml: ReadYaml): Promise<ValuesComparison> {
  const [before, after] = [await merged(stored, readYaml), await merged(texts, readYaml)];
  return { same: isDeepStrictEqual(before, after), dropped: droppedKeys(before, after, '') };
}

async function merged(texts: string[], readYaml: ReadYaml): Promise<Table> {
  let values: Table = {};
  for (const text of texts.flatMap(splitDocuments)) {
    const value = await readDocument(text, readYaml).catch(() => undefined);
    if (isRecord(value)) values = overlay(values, value);
  }
  // Helm reads every number as a float.
  return JSON.parse(toJson(values)) as Table;
}

function droppedKeys(before: Table, after: unknown, prefix: string): string[] {
  return Object.entries(before).flatMap(([key, value]) => {
    const now = valueAt(after, key);
    if (isRecord(value)) return droppedKeys(value, now, `${prefix}${key}.`);
    return now === undefined || (now === null && value !== null) ? [`${prefix}${key}`.slice(0, 200)] : [];
  });
}
