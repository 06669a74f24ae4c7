import { type KubeObject, type ObjectMeta, splitTypeMeta, type TypeMeta, wasCreatedSince } from '../api/object.ts';
import type { VolumeClaim } from '../kube/volume-claims.ts';
import type { Release } from '../naming/adapter.ts';
import { listAt, textAt, valueAt } from '../naming/field-values.ts';
import type { GovernedKind } from '../naming/governed-kind.ts';
import { listOf, quote } from '../naming/quote.ts';
import { governedKind, type Policy } from '../policy/policy.ts';
import { groupKindOf, isStatefulSet, isVolume } from './kinds.ts';

// The one definition of what holds data, for plans, `diff`, `offboard` and the webhook.

export const ALLOW_DELETE = 'helm-tenancy.dev/allow-delete';
export const RESOURCE_POLICY = 'helm.sh/resource-policy';
export const RECLAIM_POLICY = ['spec', 'persistentVolumeReclaimPolicy'];

/** `allow-delete` lets an object go, and `keep` leaves it behind. */
export type Consent = 'allow-delete' | 'keep';

export type DataPolicy = Pick<Policy, 'isDataType' | 'kinds'>;

const BUILT_IN = new Map([
  ['/PersistentVolumeClaim', 'it is a volume claim, and by default its volume goes with it'],
  ['/PersistentVolume', 'it is a volume'],
  ['snapshot.storage.k8s.io/VolumeSnapshot', 'it is a snapshot of a volume'],
  ['/Namespace', 'everything in the namespace goes with it'],
  ['apiextensions.k8s.io/CustomResourceDefinition', 'every object of its kind goes with it'],
]);
const MOST_NAMED = 3;

/** What an object's annotations say. With both, `keep` wins, since it loses nothing. */
export function consentOn({ annotations = {} }: Pick<ObjectMeta, 'annotations'>): Consent | undefined {
  // A rendered object's annotations may be of any type.
  const policy: unknown = annotations[RESOURCE_POLICY];
  if (typeof policy === 'string' && policy.trim().toLowerCase() === 'keep') return 'keep';
  return annotations[ALLOW_DELETE] === 'true' ? 'allow-delete' : undefined;
}

/** Why every object of this type holds data, if it does. It needs no live object. */
export function whyTypeHoldsData(type: TypeMeta, { isDataType }: Pick<Policy, 'isDataType'>): string | undefined {
  const builtIn = BUILT_IN.get(groupKindOf(type));
  return builtIn ?? (isDataType(type) ? "its type is in the policy's dataTypes" : undefined);
}

/** The governed kind of this type, whose controller uninstalls a release when its object is deleted. */
export function releaseKindOf(type: TypeMeta, policy: DataPolicy): GovernedKind | undefined {
  return governedKind(policy, splitTypeMeta(type));
}

/** Whether an object's metadata is too little to tell if it holds data. */
export function isJudgedBySpec(type: TypeMeta, policy: DataPolicy): boolean {
  return isStatefulSet(type) || releaseKindOf(type, policy) !== undefined;
}

/** The releases that deleting this live object would uninstall. */
export function releasesGoingWith(live: KubeObject, policy: DataPolicy): Release[] {
  const kind = releaseKindOf(live, policy);
  return kind === undefined || kind.keepsRelease(live) ? [] : kind.releasesOf(live);
}

/** Why a live object holds data whatever becomes of any volume claim, if it does. */
export function whyHoldsDataItself(live: KubeObject, policy: DataPolicy): string | undefined {
  const [release] = releasesGoingWith(live, policy);
  return release ? `deleting it uninstalls the release ${quote(release.name)}` : whyTypeHoldsData(live, policy);
}

/**
 * Why deleting this live object would lose data, as a clause, or undefined if it would not. Consent on the object is
 * for the caller to weigh. `claims` are those in the object's namespace.
 */
export function whyHoldsData(live: KubeObject, claims: VolumeClaim[], policy: DataPolicy): string | undefined {
  const itself = whyHoldsDataItself(live, policy);
  if (itself !== undefined) return itself;
  const owned = claimsOwnedBy(live, claims)
    .filter(mustStay)
    .map(({ name }) => name);
  if (owned.length > 0) return `it owns the volume claim${owned.length > 1 ? 's' : ''} ${listOf(owned, MOST_NAMED)}`;
  return deletesClaims(live, 'whenDeleted') ? 'its retention policy deletes its volume claims with it' : undefined;
}

/** People set Retain on a volume to save its disk, which any other policy destroys as soon as its claim is gone. */
export function isRetained(live: KubeObject): boolean {
  return isVolume(live) && valueAt(live, ...RECLAIM_POLICY) === 'Retain';
}

/** A claim that has `allow-delete` itself, or is already going, does not count for what would take it along. */
export function mustStay(claim: ObjectMeta): boolean {
  return consentOn(claim) !== 'allow-delete' && claim.deletionTimestamp === undefined;
}

export function claimsOwnedBy({ metadata }: KubeObject, claims: VolumeClaim[]): ObjectMeta[] {
  return claims.filter(({ ownerUids }) => ownerUids.includes(metadata.uid ?? '')).map((it) => it.metadata);
}

/** The claims that an object owns, and those that bear the names of a StatefulSet's, which it is about to. */
export function claimsGoingWith(live: KubeObject, claims: VolumeClaim[]): ObjectMeta[] {
  const names = new Set(isStatefulSet(live) ? claimNamesOf(live) : []);
  return [...new Set([...claimsOwnedBy(live, claims), ...claimsNamed(names, live, claims)])];
}

/**
 * Whether deleting this object could lose data that was there before it. A new StatefulSet or operator takes over the
 * claims that an earlier one has left, and a new HelmRelease may have found its release.
 */
export function takesOlderData(live: KubeObject, claims: VolumeClaim[], policy: DataPolicy): boolean {
  const createdAt = Date.parse(live.metadata.creationTimestamp ?? '');
  const hasOlderClaim = claimsGoingWith(live, claims).some((it) => mustStay(it) && !wasCreatedSince(createdAt, it));
  return (
    releasesGoingWith(live, policy).length > 0 || (hasOlderClaim && whyHoldsData(live, claims, policy) !== undefined)
  );
}

/**
 * Why changing a live StatefulSet into `after` would lose data. `after` is the object as it would be stored, so no
 * `replicas` means one. `keep` does not help here, since Kubernetes deletes the claims itself.
 */
export function whyScalingLosesData(live: KubeObject, after: KubeObject): string | undefined {
  const [from, to] = [ordinalsOf(live), ordinalsOf(after)];
  const losesPods = from.count > 0 && (to.start > from.start || to.start + to.count < from.start + from.count);
  if (!losesPods || !deletesClaims(after, 'whenScaled')) return undefined;
  const change =
    to.start === from.start
      ? `go from ${from.count} replicas to ${to.count}`
      : `keep only its pods from ordinal ${to.start} to ${to.start + to.count - 1}`;
  return `it would ${change}, and its retention policy deletes the volume claims of the rest`;
}

/** Which pods a StatefulSet has. */
export function ordinalsOf(set: KubeObject): { start: number; count: number } {
  return {
    start: Number(valueAt(set, 'spec', 'ordinals', 'start') ?? 0),
    count: Number(valueAt(set, 'spec', 'replicas') ?? 1),
  };
}

/** The claims that a StatefulSet's pods have, by ordinal. */
export function claimNamesOf(set: KubeObject, { start, count } = ordinalsOf(set)): string[] {
  const ordinals = Array.from({ length: Math.min(count, 1000) }, (_, at) => start + at);
  const prefixes = claimPrefixesOf(set);
  return ordinals.flatMap((ordinal) => prefixes.map((prefix) => prefix + ordinal));
}

/** Whether a claim is that of one of a StatefulSet's pods, even of one that it no longer has. */
export function isClaimOf(set: KubeObject, { namespace, name }: ObjectMeta): boolean {
  const prefix = /^(.*-)\d+$/.exec(name)?.[1] ?? '';
  return namespace === set.metadata.namespace && claimPrefixesOf(set).includes(prefix);
}

export function claimPrefixesOf(set: KubeObject): string[] {
  return listAt(set, 'spec', 'volumeClaimTemplates').map(
    (it) => `${textAt(it, 'metadata', 'name')}-${set.metadata.name}-`,
  );
}

/** The claims of the pods that a live StatefulSet would lose by becoming `after`. */
export function claimsScaledAway(live: KubeObject, after: KubeObject, claims: VolumeClaim[]): ObjectMeta[] {
  const going = new Set(claimNamesOf(live)).difference(new Set(claimNamesOf(live, ordinalsOf(after))));
  return claimsNamed(going, live, claims);
}

function claimsNamed(names: Set<string>, beside: KubeObject, claims: VolumeClaim[]): ObjectMeta[] {
  return claims
    .map((it) => it.metadata)
    .filter((it) => it.namespace === beside.metadata.namespace && names.has(it.name));
}

export function deletesClaims(object: KubeObject, when: 'whenDeleted' | 'whenScaled'): boolean {
  return (
    isStatefulSet(object) &&
    valueAt(object, 'spec', 'persistentVolumeClaimRetentionPolicy', when) === 'Delete' &&
    listAt(object, 'spec', 'volumeClaimTemplates').length > 0
  );
}
