import { isRecord } from '../../api/object.ts';
import type { Table } from '../../manifest/values.ts';
import { valueAt } from '../../naming/field-values.ts';

/** What Helm 2's rules for values need to know of a chart. */
export interface ValuesTree {
  name: string;
  defaults: Table;
  subcharts: ValuesTree[];
}

/** Fills `chosen` in from `defaults`. A null in `chosen` removes the key. */
export function withDefaults(chosen: Table, defaults: Table): Table {
  const merged = new Map(Object.entries(defaults));
  for (const [key, value] of Object.entries(chosen)) {
    const fallback = merged.get(key);
    if (value === null) merged.delete(key);
    else merged.set(key, isRecord(value) && isRecord(fallback) ? withDefaults(value, fallback) : value);
  }
  return Object.fromEntries(merged);
}

/** The values that a chart's templates see: each subchart's under its name, with the globals handed down. */
export function coalesce({ defaults, subcharts }: ValuesTree, chosen: Table): Table {
  let values = withDefaults(chosen, defaults);
  for (const subchart of subcharts) {
    const own = valueAt(values, subchart.name) ?? {};
    // Tiller refuses this when it renders, and says why.
    if (!isRecord(own)) continue;
    const [inherited, local] = [valueAt(values, 'global') ?? {}, valueAt(own, 'global') ?? {}];
    const given = isRecord(inherited) && isRecord(local) ? { ...own, global: withDefaults(inherited, local) } : own;
    values = { ...values, [subchart.name]: coalesce(subchart, given) };
  }
  return values;
}
