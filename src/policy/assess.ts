import { type KubeObject, splitApiVersion } from '../api/object.ts';
import type { Mode } from '../api/tenancy-policy.ts';
import type { Release } from '../naming/adapter.ts';
import { type GovernedKind, keysOf } from '../naming/governed-kind.ts';
import { successorOf } from '../naming/hand-over.ts';
import { holderId } from '../naming/holder.ts';
import type { Key } from '../naming/key.ts';
import { modeAmong, type NamespaceLookup } from './modes.ts';
import { type Violation, violationsOf } from './name-rules.ts';
import { governedKind, type Policy } from './policy.ts';

/** All that can be said of one object without looking at any other. */
export interface Assessment {
  kind: GovernedKind;
  /** As in a claim: group/kind/namespace/name. */
  holder: string;
  releases: Release[];
  /** Two objects collide exactly if they share one of these. */
  keys: Key[];
  mode: Mode;
  violations: Violation[];
  /** The holder that may share its keys, because this object is ready to hand them over. */
  successor: string | undefined;
}

/** Undefined for a kind that is not governed. A namespaced object must have its `metadata.namespace`. */
export function assess(policy: Policy, object: KubeObject, namespaces: NamespaceLookup): Assessment | undefined {
  const kind = governedKind(policy, { group: splitApiVersion(object.apiVersion).group, kind: object.kind });
  if (kind === undefined) return undefined;
  const releases = kind.releasesOf(object);
  return {
    kind,
    holder: holderId(kind, object.metadata),
    releases,
    keys: keysOf(kind, object),
    mode: modeAmong(policy.modes, kind, modeNamespaces(object, releases), namespaces),
    violations: violationsOf(policy.names, kind, releases, (name) => namespaces(name) !== undefined),
    successor: kind.keepsRelease(object) ? successorOf(kind, object) : undefined,
  };
}

/** The namespaces whose labels choose an object's mode: its own, or the targets of one that has none. */
export function modeNamespaces({ metadata: { namespace } }: KubeObject, releases: Release[]): string[] {
  if (namespace !== undefined) return [namespace];
  return releases.length === 0 ? [''] : [...new Set(releases.map(({ target }) => target))];
}
