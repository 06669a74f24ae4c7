import type { TenancyPolicySpec } from '../api/tenancy-policy.ts';
import type { Release } from '../naming/adapter.ts';
import { type GovernedKind, isUsableNamespace, namespacesOf } from '../naming/governed-kind.ts';
import { quote } from '../naming/quote.ts';
import { MAX_RELEASE_NAME, releaseNameProblem } from '../naming/release-name.ts';
import { PolicyError } from './expression-error.ts';
import { matchesAny, matchesGlob } from './glob.ts';

export interface NameRules {
  reserved: { pattern: string; namespaces: string[] }[];
  requireNamespacePrefix: boolean;
  revealHolders: boolean;
}

export interface Violation {
  reason: 'NameInvalid' | 'NamespaceInvalid' | 'NameReserved' | 'NamePrefix' | 'TooManyReleases';
  releaseName: string;
  message: string;
}

/** Each release costs claim writes, and all of them must fit in one request's deadline. */
export const MAX_RELEASES = 64;

export function compileNameRules(spec: TenancyPolicySpec): NameRules {
  const checked = (field: string, glob: string): string => {
    if (/^[\w.*?-]+$/.test(glob)) return glob;
    throw new PolicyError(`${field}: ${quote(glob)} is not a name with the wildcards * and ?`);
  };
  return {
    reserved: (spec.reservedNames ?? []).map(({ pattern, namespaces = [] }, index) => ({
      pattern: checked(`spec.reservedNames[${index}].pattern`, pattern),
      namespaces: namespaces.map((glob, at) => checked(`spec.reservedNames[${index}].namespaces[${at}]`, glob)),
    })),
    requireNamespacePrefix: spec.requireNamespacePrefix ?? false,
    revealHolders: spec.revealHolders ?? true,
  };
}

export function describeRelease({ name, origin }: Pick<Release, 'name' | 'origin'>): string {
  return `release name ${quote(name)} (${origin})`;
}

/** The namespaces whose existence `violationsOf` will ask about: `team-a` and `team-a-db` for `team`'s `team-a-db`. */
export function prefixRivals(rules: NameRules, { name, tenant }: Release): string[] {
  if (!rules.requireNamespacePrefix || !name.startsWith(`${tenant}-`) || name.length > MAX_RELEASE_NAME) return [];
  return [...name.matchAll(/-|$/g)]
    .map(({ index }) => name.slice(0, index))
    .filter((prefix) => prefix.length > tenant.length && isUsableNamespace(prefix));
}

/** At most one for each release. */
export function violationsOf(
  rules: NameRules,
  kind: GovernedKind,
  releases: Release[],
  namespaceExists: (name: string) => boolean,
): Violation[] {
  const excess = releases[MAX_RELEASES];
  if (excess !== undefined) {
    const message = `this object has ${releases.length} releases and may have ${MAX_RELEASES}. Split it.`;
    return [{ reason: 'TooManyReleases', releaseName: excess.name, message }];
  }
  return releases.flatMap((release) => {
    const found = malformed(release, kind) ?? forbidden(rules, release, kind, namespaceExists);
    if (found === undefined) return [];
    return { reason: found.reason, releaseName: release.name, message: `${describeRelease(release)} ${found.problem}` };
  });
}

type Finding = { reason: Violation['reason']; problem: string } | undefined;

function malformed(release: Release, { wording }: GovernedKind): Finding {
  const problem = releaseNameProblem(release.tiller ? release.name.toLowerCase().replaceAll('_', '-') : release.name);
  if (problem !== undefined) {
    return { reason: 'NameInvalid', problem: `is not valid: ${problem}. Change ${wording.nameField}.` };
  }
  const namespace = namespacesOf(release).find((it) => !isUsableNamespace(it));
  if (namespace === undefined) return undefined;
  return {
    reason: 'NamespaceInvalid',
    problem: `goes to ${quote(namespace)}, which is not a namespace name. Correct it.`,
  };
}

function forbidden(rules: NameRules, release: Release, kind: GovernedKind, exists: (name: string) => boolean): Finding {
  const { name, tenant, explicit } = release;
  const change = `Change ${kind.wording.nameField}`;
  const reservations = rules.reserved.filter(({ pattern }) => matchesGlob(pattern, name));
  // A name that was set aside for this namespace is its own, whatever it starts with.
  if (reservations.some(({ namespaces }) => matchesAny(namespaces, tenant))) return undefined;
  if (reservations[0] !== undefined) {
    const problem =
      `is reserved by the pattern ${quote(reservations[0].pattern)}, which namespace ${quote(tenant)} may not use. ` +
      `${change}, or ask a cluster admin to list the namespace in the TenancyPolicy.`;
    return { reason: 'NameReserved', problem };
  }
  if (rules.requireNamespacePrefix && explicit && name !== tenant && !name.startsWith(`${tenant}-`)) {
    return { reason: 'NamePrefix', problem: `must start with ${quote(`${tenant}-`)}, its namespace. ${change}.` };
  }
  // Defaults too, or `team` would take `team-a-api` by calling its object `a-api`.
  const rival = prefixRivals(rules, release).findLast(exists);
  if (rival === undefined) return undefined;
  const owner = rules.revealHolders ? `namespace ${rival}` : 'another namespace';
  return {
    reason: 'NamePrefix',
    problem: `is among the names of ${owner}, which is a longer prefix of it. ${change}.`,
  };
}
