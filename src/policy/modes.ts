import type { LabelSelector, Mode, TenancyPolicySpec } from '../api/tenancy-policy.ts';
import { type GovernedKind, sameType, typeOf } from '../naming/governed-kind.ts';
import { inField, PolicyError } from './expression-error.ts';
import { parseType, type TypeExpression } from './type-expression.ts';

export type Labels = Record<string, string>;

/** The labels of a namespace, or undefined if there is none of that name. */
export type NamespaceLookup = (name: string) => Labels | undefined;

interface NamespaceMode {
  selector: LabelSelector;
  types: TypeExpression[] | undefined;
  mode: Mode;
}

export interface Modes {
  default: Mode;
  byNamespace: NamespaceMode[];
}

const MILDEST_FIRST: Mode[] = ['Audit', 'Warn', 'Enforce'];

export function mildest(...modes: Mode[]): Mode {
  return MILDEST_FIRST.find((mode) => modes.includes(mode)) ?? 'Enforce';
}

export function strictest(...modes: Mode[]): Mode {
  return MILDEST_FIRST.findLast((mode) => modes.includes(mode)) ?? 'Enforce';
}

export function compileModes(
  { mode = 'Enforce', namespaceModes = [] }: TenancyPolicySpec,
  kinds: GovernedKind[],
): Modes {
  const governedType = (text: string): TypeExpression => {
    const type = parseType(text);
    if (!kinds.some((kind) => sameType(kind, type))) throw new PolicyError(`${typeOf(type)} is not a governed kind`);
    return type;
  };
  const byNamespace = namespaceModes.map(({ selector, types, mode }, index) => {
    const field = `spec.namespaceModes[${index}]`;
    for (const [at, { operator, values = [] }] of (selector.matchExpressions ?? []).entries()) {
      const needsValues = operator === 'In' || operator === 'NotIn';
      if (needsValues === values.length > 0) continue;
      const problem = `${operator} takes ${needsValues ? 'at least one value' : 'no values'}`;
      throw new PolicyError(`${field}.selector.matchExpressions[${at}].values: ${problem}`);
    }
    return {
      selector,
      mode,
      types: types?.map((text, at) => inField(`${field}.types[${at}]`, () => governedType(text))),
    };
  });
  return { default: mode, byNamespace };
}

/** The strictest mode that a kind's objects have in these namespaces. A release that no object owns has no kind. */
export function modeAmong(
  modes: Modes,
  kind: GovernedKind | undefined,
  names: string[],
  namespaces: NamespaceLookup,
): Mode {
  const modeIn = (name: string): Mode => {
    // The API server gives every namespace this label, and a file or a namespace yet to be made lacks it.
    const labels = { ...namespaces(name), 'kubernetes.io/metadata.name': name };
    return modeUnder(
      modes,
      kind,
      rulesFor(modes, kind).find(({ selector }) => selects(selector, labels)),
    );
  };
  return strictest(...names.map(modeIn));
}

/** Every mode that this kind has in some namespace. With only one, no namespace need be read. */
export function possibleModes(modes: Modes, kind: GovernedKind): Mode[] {
  return [...new Set([undefined, ...rulesFor(modes, kind)].map((rule) => modeUnder(modes, kind, rule)))];
}

function rulesFor({ byNamespace }: Modes, kind: GovernedKind | undefined): NamespaceMode[] {
  return byNamespace.filter(({ types }) => types?.some((type) => kind && sameType(type, kind)) ?? true);
}

function modeUnder(modes: Modes, kind: GovernedKind | undefined, rule: NamespaceMode | undefined): Mode {
  const mode = rule?.mode ?? kind?.mode ?? modes.default;
  const named = kind?.mode !== undefined || rule?.types !== undefined;
  return named ? mode : mildest(mode, kind?.mildMode ?? mode);
}

export function selects({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: Labels): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
      const found = value !== undefined && (!values?.length || values.includes(value));
      return found === (operator === 'In' || operator === 'Exists');
    })
  );
}
