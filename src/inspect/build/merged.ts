import { isRecord } from '../../api/object.ts';
import { overlay, type Table } from '../../manifest/values.ts';

/** As `overlay`, for what is read from files, where anything but a map counts as an empty one. */
export function merged(base: unknown, over: unknown): Table {
  return overlay(isRecord(base) ? base : {}, isRecord(over) ? over : {});
}
