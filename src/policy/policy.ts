import { describeIssues } from '../api/fields.ts';
import { splitTypeMeta, type TypeMeta } from '../api/object.ts';
import { tenancyPolicySpec } from '../api/tenancy-policy.ts';
import { type GovernedKind, type GroupKind, sameType } from '../naming/governed-kind.ts';
import { inField, PolicyError } from './expression-error.ts';
import { compileGuards, type Guards } from './guards.ts';
import { compileAliases, compileKinds } from './kinds.ts';
import { compileModes, type Modes } from './modes.ts';
import { compileNameRules, type NameRules } from './name-rules.ts';
import { compileReleasePolicy, type ReleasePolicy } from './release-policy.ts';
import { matchesType, parseType } from './type-expression.ts';

export interface Policy {
  kinds: GovernedKind[];
  /** The cluster that each known reference leads to. */
  aliases: Map<string, string>;
  modes: Modes;
  names: NameRules;
  /** The namespace label that names a tenant. A namespace without it is a tenant by itself. */
  tenantLabel: string | undefined;
  /** Whether `dataTypes` lists this type. `manifest/data.ts` has the built-in ones. */
  isDataType: (type: TypeMeta) => boolean;
  guards: Guards;
  releases: ReleasePolicy;
}

/** Turns a TenancyPolicy's spec, or its absence, into a Policy. Throws a PolicyError that names the bad field. */
export function compilePolicy(spec: unknown, { underTiller = false } = {}): Policy {
  const parsed = tenancyPolicySpec.safeParse(spec ?? {});
  if (!parsed.success) throw new PolicyError(describeIssues(parsed.error, 'spec'));
  const aliases = compileAliases(parsed.data);
  const kinds = compileKinds(parsed.data, aliases, underTiller);
  const modes = compileModes(parsed.data, kinds);
  return {
    kinds,
    aliases,
    modes,
    names: compileNameRules(parsed.data),
    tenantLabel: parsed.data.tenantLabel,
    isDataType: compileDataTypes(parsed.data.dataTypes ?? []),
    guards: compileGuards(parsed.data, modes),
    releases: compileReleasePolicy(parsed.data),
  };
}

function compileDataTypes(texts: string[]): Policy['isDataType'] {
  const types = texts.map((text, index) => inField(`spec.dataTypes[${index}]`, () => parseType(text)));
  return (actual) => types.some((type) => matchesType(type, splitTypeMeta(actual)));
}

export function governedKind({ kinds }: Pick<Policy, 'kinds'>, type: GroupKind): GovernedKind | undefined {
  return kinds.find((kind) => sameType(kind, type));
}
