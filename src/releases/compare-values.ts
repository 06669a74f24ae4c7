import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../api/object.ts';
import { isolatedWithHelm } from '../engines/helm/oracle.ts';
import { splitDocuments } from '../manifest/documents.ts';
import { parseLikeGo } from '../manifest/go-yaml.ts';
import { overlay, type Table } from '../manifest/values.ts';
import { valueAt } from '../naming/field-values.ts';
import { type Sealed, unseal } from '../sandbox/sealed.ts';

export interface ValuesComparison {
  same: boolean;
  /** The first of the keys that were set and no longer are, and how many there are. Never their values. */
  dropped: string[];
  droppedCount: number;
}

/** Compares a revision's values with new ones as Helm reads them, so that spelling and order do not count. */
export const compareValues = isolatedWithHelm(
  import.meta.url,
  'comparing the values',
  async ({ readYaml }, stored: string | Sealed<string>, texts: string[]): Promise<ValuesComparison> => {
    async function merged(all: string[]): Promise<Table> {
      let values: Table = {};
      for (const text of all.flatMap(splitDocuments)) {
        const { value } = parseLikeGo(text) ?? { value: await readYaml(text).catch(() => undefined) };
        if (isRecord(value)) values = overlay(values, value);
      }
      // Helm reads every number as a float.
      return JSON.parse(
        JSON.stringify(values, (_key, it: unknown) => (typeof it === 'bigint' ? Number(it) : it)),
      ) as Table;
    }
    const [before, after] = [await merged([typeof stored === 'string' ? stored : unseal(stored)]), await merged(texts)];
    const dropped = droppedKeys(before, after, '');
    return { same: isDeepStrictEqual(before, after), dropped: dropped.slice(0, 10), droppedCount: dropped.length };
  },
);

function droppedKeys(before: Table, after: unknown, prefix: string): string[] {
  return Object.entries(before).flatMap(([key, value]) => {
    const now = valueAt(after, key);
    if (isRecord(value)) return droppedKeys(value, now, `${prefix}${key}.`);
    return now === undefined || (now === null && value !== null) ? [`${prefix}${key}`.slice(0, 200)] : [];
  });
}
