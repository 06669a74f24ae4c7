import type { LabelSelector, Mode, TenancyPolicySpec } from '../api/tenancy-policy.ts';
import { type GovernedKind, sameType, typeOf } from '../naming/governed-kind.ts';
import { inField, PolicyError } from './expression-error.ts';
import { parseType, type TypeExpression } from './type-expression.ts';

export type Labels = Record<string, string>;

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

/** The mode of a kind's objects in a namespace with these labels. */
export function modeOf(modes: Modes, kind: GovernedKind, labels: Labels): Mode {
  return modeUnder(
    modes,
    kind,
    rulesFor(modes, kind).find(({ selector }) => selects(selector, labels)),
  );
}

/** Every mode that this kind has in some namespace. With only one, no namespace need be read. */
export function possibleModes(modes: Modes, kind: GovernedKind): Mode[] {
  return [...new Set([undefined, ...rulesFor(modes, kind)].map((rule) => modeUnder(modes, kind, rule)))];
}

function rulesFor({ byNamespace }: Modes, kind: GovernedKind): NamespaceMode[] {
  return byNamespace.filter(({ types }) => types?.some((type) => sameType(type, kind)) ?? true);
}

function modeUnder(modes: Modes, kind: GovernedKind, rule: NamespaceMode | undefined): Mode {
  const mode = rule?.mode ?? kind.mode ?? modes.default;
  const named = kind.mode !== undefined || rule?.types !== undefined;
  return named ? mode : mildest(mode, kind.mildMode ?? mode);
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
