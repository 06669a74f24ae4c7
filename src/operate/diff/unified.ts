import { createPatch, OMIT_HEADERS } from 'diff';
import { stringify } from 'yaml';
import { GO_SCALARS } from '../../manifest/go-yaml.ts';

/** The hunks between two objects as YAML. Undefined stands for one that does not exist. */
export function unifiedDiff(before: unknown, after: unknown): string {
  const options = { compat: GO_SCALARS, lineWidth: 0, aliasDuplicateObjects: false, sortMapEntries: true };
  const [old = '', now = ''] = [before, after].map((it) => (it === undefined ? '' : stringify(it, options)));
  return old === now
    ? ''
    : createPatch('', old, now, undefined, undefined, { context: 3, headerOptions: OMIT_HEADERS }).trimEnd();
}
