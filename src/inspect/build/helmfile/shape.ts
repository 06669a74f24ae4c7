import { listAt } from '../../../naming/field-values.ts';
import { HIDDEN } from './masking.ts';
import { type Fields, type Helmfile, isFields, parseHelmfile } from './parse.ts';

const DEFAULT_NAME = /(^|\/)(helmfile|helmfile\.d\/[^/]+)\.ya?ml(\.gotmpl)?$/;
/** Spares most files a second parse. */
const MENTION = /\b(releases|helmfiles|bases)["']?\s*:/;
const OWN_KEYS = ['repositories', 'helmDefaults', 'bases', 'environments', 'templates'];
/** These tools have `releases` or `bases` of the same shape. */
const OTHER_TOOLS = /(^|\/)(helmwave|kustomization)[^/]*$/i;

/** Undefined for a file that has neither the name nor the shape of a helmfile. */
export function asHelmfile(path: string, text: string): Helmfile | undefined {
  const isNamed = DEFAULT_NAME.test(path);
  if (!isNamed && (OTHER_TOOLS.test(path) || !MENTION.test(text))) return undefined;
  const helmfile = parseHelmfile(path, text);
  return !isManifest(helmfile) && (isNamed || hasShape(helmfile.parts)) ? helmfile : undefined;
}

export function isManifest({ parts }: Helmfile): boolean {
  return parts.some((part) => 'kind' in part);
}

/** Changelogs and other tools have `releases` too, but without charts. */
function hasShape(parts: Fields[]): boolean {
  const all = (key: string): unknown[] => parts.flatMap((part) => (part[key] === HIDDEN ? HIDDEN : listAt(part, key)));
  const hasOwnKey = parts.some((part) => OWN_KEYS.some((key) => key in part));
  const namesChart = (release: unknown): boolean => isFields(release) && ('chart' in release || 'inherit' in release);
  return (
    all('helmfiles').length > 0 ||
    all('bases').some((path) => typeof path === 'string' && /\.(ya?ml|gotmpl)$/.test(path)) ||
    all('releases').some((release) => hasOwnKey || namesChart(release)) ||
    (hasOwnKey && parts.some((part) => 'releases' in part && part['releases'] === undefined))
  );
}
