import { isRecord } from '../../api/object.ts';

/** Maps are merged, and anything else in `over` replaces what is in `base`. */
export function merged(base: unknown, over: unknown): Record<string, unknown> {
  const [below, above] = [isRecord(base) ? base : {}, isRecord(over) ? over : {}];
  const shared = Object.keys(above).filter((key) => isRecord(below[key]) && isRecord(above[key]));
  return { ...below, ...above, ...Object.fromEntries(shared.map((key) => [key, merged(below[key], above[key])])) };
}
