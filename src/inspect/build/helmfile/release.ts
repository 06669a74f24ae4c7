import { isRecord } from '../../../api/object.ts';
import { listAt, textAt, valueAt } from '../../../naming/field-values.ts';
import type { Place } from '../../report.ts';
import { isUnresolved } from '../placeholders.ts';
import { HIDDEN } from './masking.ts';
import { type Fields, isFields, ORIGIN } from './parse.ts';

/** A helmfile's bases and parts, in order. A later one overrides an earlier one. */
export type Layers = Record<string, unknown>[];

export interface HelmfileRelease {
  name: string;
  namespace: string | undefined;
  /** One for each environment that has its own. An empty one is the current context. */
  kubeContexts: string[];
  place: Place;
  /** The same however often its file is included. */
  declaration: string;
  /** What a template or an environment's values decide about it, worded to follow "decides". */
  unknown: string | undefined;
}

/** Go's YAML takes all of these for false. */
const FALSE = /^(false|no?|off)$/i;

/** The last value that the layers give. A layer that has keys out of sight may give any. */
function settingOf(layers: Layers, ...path: string[]): unknown {
  const step = (value: unknown, key: string): unknown =>
    valueAt(value, key) ?? (value === HIDDEN || valueAt(value, HIDDEN) !== undefined ? HIDDEN : undefined);
  return layers.map((layer) => path.reduce(step, layer)).findLast((value) => value !== undefined && value !== '');
}

function textOf(layers: Layers, ...path: string[]): string | undefined {
  const value = settingOf(layers, ...path);
  return value === undefined || typeof value === 'string' ? value : HIDDEN;
}

/** Undefined for a release that is not installed, or that the selectors of the including file leave out. */
export function releaseOf(written: Fields, file: Layers, selectors: string[]): HelmfileRelease | undefined {
  const own = withTemplates(written, file);
  const field = (...path: string[]): string | undefined => textOf(own, ...path);
  const name = field('name') ?? '';
  const namespace = textOf(file, 'namespace') ?? field('namespace');
  const labelOf = (key: string): string | undefined =>
    textAt({ name, namespace, chart: field('chart') }, key) ??
    textOf(file, 'commonLabels', key) ??
    field('labels', key);
  const selected = isSelected(selectors, labelOf);
  const installed = field('installedTemplate') ?? field('installed') ?? 'true';
  const condition = field('conditionTemplate') ?? field('condition') ?? 'true';
  if (selected === false || FALSE.test(installed) || condition === 'false') return undefined;

  const { place, offset, conditional } = written[ORIGIN];
  const unknowns = {
    'its name': isUnresolved(name),
    'its namespace': isUnresolved(namespace),
    'whether it is installed': conditional || !selected || isUnresolved(installed) || condition !== 'true',
    'its kubeContext': isUnresolved(field('kubeContext')),
  };
  return {
    name,
    namespace,
    kubeContexts: kubeContextsOf(file, field('kubeContext')),
    place,
    declaration: `${place.file}:${place.line}:${offset}`,
    unknown: Object.entries(unknowns).find(([, isUnknown]) => isUnknown)?.[0],
  };
}

/** The release, after the templates that it inherits. A template that is not in sight may set any field. */
function withTemplates(release: Fields, file: Layers): Layers {
  const seen = new Set<unknown>();
  const inherited = (fields: Fields): unknown[] =>
    fields['inherit'] === HIDDEN ? [HIDDEN] : listAt(fields, 'inherit').map((it) => textAt(it, 'template'));
  // From the last to the first, so that a template which is inherited twice counts where it overrides most.
  const layersOf = (names: unknown[]): Layers =>
    names.toReversed().flatMap((name) => {
      if (seen.has(name)) return [];
      seen.add(name);
      const template = file.map((layer) => valueAt(layer, 'templates', String(name))).findLast(isFields);
      return template ? [template, ...layersOf(inherited(template))] : { [HIDDEN]: HIDDEN };
    });
  const defaults = [settingOf(file, 'defaultInherit') ?? []].flat();
  return [release, ...layersOf([...defaults, ...inherited(release)])].toReversed();
}

function kubeContextsOf(file: Layers, own: string | undefined): string[] {
  const forAll = textOf(file, 'kubeContext') ?? own ?? textOf(file, 'helmDefaults', 'kubeContext');
  if (forAll !== undefined) return [forAll];
  const environments = file.flatMap(({ environments }) => (isRecord(environments) ? Object.keys(environments) : []));
  const contexts = environments.map((name) => textOf(file, 'environments', name, 'kubeContext') ?? '');
  return contexts.length > 0 ? [...new Set(contexts)] : [''];
}

/** One selector must match, with all of its `key=value` and `key!=value`. Undefined if a template decides. */
function isSelected(selectors: string[], labelOf: (key: string) => string | undefined): boolean | undefined {
  const parsed = selectors.map((selector) =>
    selector.split(',').map((requirement) => {
      const [key = '', operator, wanted] = requirement.trim().split(/(!?=)/);
      const label = labelOf(key);
      return isUnresolved(requirement) || isUnresolved(label) ? undefined : (label === wanted) === (operator === '=');
    }),
  );
  if (parsed.length === 0 || parsed.some((results) => results.every(Boolean))) return true;
  return parsed.every((results) => results.includes(false)) ? false : undefined;
}
