import { parseDocument, Scalar, type ScalarTag } from 'yaml';
import { isRecord } from '../api/object.ts';

function tag(name: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag {
  return { tag: `tag:yaml.org,2002:${name}`, default: true, test, resolve };
}

function integer(text: string): number | bigint {
  const digits = text.replace(/^[-+]|_/g, '').replace(/^0(?=\d)/, '0o');
  const value = text.startsWith('-') ? -BigInt(digits) : BigInt(digits);
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

/** Plain scalars as Helm and kubectl read them: YAML 1.1's booleans and octals, without its dates and base 60. */
export const GO_SCALARS: ScalarTag[] = [
  tag('null', /^(~|null|Null|NULL)?$/, () => null),
  tag('bool', /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/, () => true),
  tag('bool', /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/, () => false),
  tag(
    'int',
    /^[-+]?(0[xX]_*[\da-fA-F][\da-fA-F_]*|0[oO]_*[0-7][0-7_]*|0[bB]_*[01][01_]*|0[0-7_]*|[1-9][\d_]*)$/,
    integer,
  ),
  tag('float', /^[-+]?(\.\d[\d_]*|\d[\d_]*(\.[\d_]*)?)([eE][-+]?\d+)?$/, (text) => {
    const value = Number(text.replaceAll('_', ''));
    // A commit hash such as 1234e567 overflows, and stays text.
    return Number.isFinite(value) ? value : text;
  }),
  { tag: 'tag:yaml.org,2002:binary', resolve: (text) => Buffer.from(text, 'base64').toString() },
];

/** `<<` as Go reads it: it overrides the keys before it, and of several maps the first wins. */
const GO_MERGE: ScalarTag = {
  tag: 'tag:yaml.org,2002:merge',
  default: 'key',
  test: /^<<$/,
  resolve: () => Object.assign(new Scalar('<<'), { addToJSMap: mergeInto }),
};

function mergeInto(context: unknown, map: object, node: { toJSON(key: null, context: unknown): unknown }): void {
  for (const source of [node.toJSON(null, context)].flat().toReversed()) {
    if (!isRecord(source)) throw new TypeError('only maps can be merged');
    Object.defineProperties(map, Object.getOwnPropertyDescriptors(source));
  }
}

/** Aliases share one object, and a change to a pod's labels must not show up in the selector they were copied from. */
function unshared(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(unshared);
  return isRecord(value)
    ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unshared(item)]))
    : value;
}

/** Undefined for a document that is not standard YAML. */
export function parseLikeGo(text: string): { value: unknown } | undefined {
  const document = parseDocument(text, {
    schema: 'failsafe',
    customTags: [...GO_SCALARS, GO_MERGE],
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: 'silent',
  });
  try {
    return document.errors.length > 0 ? undefined : { value: unshared(document.toJS()) };
  } catch {
    return undefined;
  }
}
