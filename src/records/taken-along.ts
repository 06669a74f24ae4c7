import { VOLUME_CLAIMS } from '../api/built-in.ts';
import type { ObjectRef } from '../api/helm-release.ts';
import { firstOfEach } from '../api/lists.ts';
import type { ObjectMeta, OwnerReference, TypeMeta } from '../api/object.ts';
import type { ListedObject } from '../api/release-summary.ts';
import { mapConcurrently } from '../async/map-concurrently.ts';
import { isEphemeral, listVolumeClaims, type OwnedClaim } from '../kube/volume-claims.ts';
import { consentOn, isClaimOf, mustStay } from '../manifest/data.ts';
import { groupKindOf, isCrd, isStatefulSet } from '../manifest/kinds.ts';
import { annotatedRelease } from '../manifest/ownership.ts';
import { type StoredRelease, sameRelease } from '../naming/stored-release.ts';
import type { FoundData } from './data-at-risk.ts';
import type { LiveObjects } from './live-objects.ts';
import { isListedAsKept } from './summary.ts';

/** A release, and the objects that it lists. */
interface Listed {
  live: LiveObjects;
  release: StoredRelease;
  own: ListedObject[];
}

/**
 * The Namespaces and CRDs among `found` that would take along what is kept, or a volume claim of someone else's. Their
 * release may ask for its own data to go, and not for that.
 */
export async function takingOthersAlong(found: FoundData[], listed: Listed): Promise<FoundData[]> {
  const kept = listed.own.filter(isListedAsKept);
  const taking: FoundData[] = [];
  for (const it of found.filter(({ object }) => groupKindOf(object) === '/Namespace')) {
    const { name } = it.object;
    if (kept.some(({ namespace }) => namespace === name) || (await claimsToSpare(name, listed)).length > 0)
      taking.push({ ...it, why: "it holds what is kept, or volume claims that are not this release's to delete" });
  }
  const crds = found.filter(({ object }) => isCrd(object));
  if (crds.length === 0) return taking;
  const owners = (await claimsToSpare(undefined, listed)).flatMap((it) => it.owners);
  const inUse = await crdsOf([...kept, ...owners], listed.live);
  const why = "objects of its kind are kept, or own volume claims that are not this release's to delete";
  return [...taking, ...crds.filter(({ object }) => inUse.includes(object.name)).map((it) => ({ ...it, why }))];
}

/** The claims in a namespace, or in all, that are kept or are not the release's. */
async function claimsToSpare(namespace: string | undefined, { live, release, own }: Listed): Promise<OwnedClaim[]> {
  const sets = await mapConcurrently(own.filter(isStatefulSet), (ref) => live.readWhole(ref));
  const mayGo = ({ metadata, owners }: OwnedClaim): boolean =>
    consentOn(metadata) !== 'keep' &&
    sameRelease(annotatedRelease(metadata) ?? release, release) &&
    (isEphemeral(metadata) || sets.some((set) => set && isClaimOf(set, metadata)) || isAmong(own, metadata, owners));
  return (await listVolumeClaims(live, namespace, live.signal)).filter((it) => mustStay(it.metadata) && !mayGo(it));
}

/** Whether a claim, or one of its owners, is among these objects. */
function isAmong(objects: ObjectRef[], { namespace, name }: ObjectMeta, owners: OwnerReference[]): boolean {
  const line = [{ kind: VOLUME_CLAIMS.kind, name }, ...owners];
  return objects.some(
    (it) =>
      (it.namespace ?? namespace) === namespace && line.some(({ kind, name }) => kind === it.kind && name === it.name),
  );
}

/** The names that the CRDs of these objects have. */
async function crdsOf(objects: TypeMeta[], { discovery, signal }: LiveObjects): Promise<string[]> {
  const resources = await mapConcurrently(firstOfEach(objects, groupKindOf), (type) => discovery.find(type, signal));
  return resources.flatMap((it) => (it ? `${it.plural}.${it.group}` : []));
}
