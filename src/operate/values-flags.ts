import { Document, visit } from 'yaml';
import { escapedForYaml } from '../api/json.ts';
import { GO_SCALARS } from '../manifest/go-yaml.ts';
import { withSet } from '../manifest/set-flag.ts';
import { overlay, parseValues, type Table } from '../manifest/values.ts';

export interface ValuesFile {
  origin: string;
  text: string;
}

/** What -f, --set and --set-string give. */
export interface ValuesFlags {
  files: ValuesFile[];
  set: string[];
  setString: string[];
}

/** Merged as Helm does, into one text for `spec.values`. A single file stays as it was written, comments and all. */
export function valuesText({ files, set, setString }: ValuesFlags, warn: (text: string) => void): string | undefined {
  let values = files.map(tableIn).reduce(overlay, {});
  if (files.length <= 1 && set.length + setString.length === 0) return files[0]?.text;
  for (const flag of set) values = withSet(values, flag);
  for (const flag of setString) values = withSet(values, flag, { asText: true });
  if (set.some((flag) => hasLongNumber(withSet({}, flag))))
    warn(
      'a number of seven or more digits reaches the chart as a float, which a template may print as 1e+06. If it does, use --set-string.',
    );
  return valuesYaml(values);
}

export function tableIn({ origin, text }: ValuesFile): Table {
  const values = parseValues(text);
  if (values === undefined) throw new Error(`${origin} is not a YAML map`);
  return values;
}

/** YAML that Helm reads as these values. To it, `on`, `0755` and `0X1F` are text only if they are quoted. */
export function valuesYaml(values: Table): string {
  const document = new Document(values, { compat: GO_SCALARS, aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key, node) {
      // Helm takes `<<` for a merge, and a block's first tab for indentation.
      const isMisread =
        typeof node.value === 'string' && (/^(<<$|\s)/.test(node.value) || escapedForYaml(node.value) !== node.value);
      if (isMisread) node.type = 'QUOTE_DOUBLE';
    },
  });
  return escapedForYaml(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }));
}

function hasLongNumber(value: unknown): boolean {
  if (typeof value === 'number' || typeof value === 'bigint') return Math.abs(Number(value)) >= 1e6;
  return typeof value === 'object' && value !== null && Object.values(value).some(hasLongNumber);
}
