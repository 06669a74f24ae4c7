import { VOLUME_CLAIMS } from '../api/built-in.ts';
import type { ObjectRef } from '../api/helm-release.ts';
import { firstOfEach } from '../api/lists.ts';
import type { ObjectMeta, OwnerReference } from '../api/object.ts';
import { mapConcurrently } from '../async/map-concurrently.ts';
import { isEphemeral, listVolumeClaims, type OwnedClaim } from '../kube/volume-claims.ts';
import { consentOn, isClaimOf, mustStay } from '../manifest/data.ts';
import { groupKindOf, isCrd, isStatefulSet } from '../manifest/kinds.ts';
import { annotatedRelease } from '../manifest/ownership.ts';
import { type StoredRelease, sameRelease } from '../naming/stored-release.ts';
import type { FoundData } from './data-at-risk.ts';
import type { LiveObjects } from './live-objects.ts';

/**
 * The Namespaces and CRDs among `found` that would take along a volume claim which is kept, or someone else's. Their
 * release may ask for its own data to go, and not for that. `own` are the release's objects.
 */
export async function takingOthersClaims(
  { live, release }: { live: LiveObjects; release: StoredRelease },
  found: FoundData[],
  own: ObjectRef[],
): Promise<FoundData[]> {
  async function othersIn(namespace: string | undefined): Promise<OwnedClaim[]> {
    const sets = await mapConcurrently(own.filter(isStatefulSet), (ref) => live.readWhole(ref));
    const mayGo = ({ metadata, owners }: OwnedClaim): boolean =>
      consentOn(metadata) !== 'keep' &&
      sameRelease(annotatedRelease(metadata) ?? release, release) &&
      (isEphemeral(metadata) || sets.some((set) => set && isClaimOf(set, metadata)) || isAmong(own, metadata, owners));
    return (await listVolumeClaims(live, namespace, live.signal)).filter((it) => mustStay(it.metadata) && !mayGo(it));
  }

  const crds = found.some(({ object }) => isCrd(object)) ? await crdsOwning(await othersIn(undefined), live) : [];
  const taking: FoundData[] = [];
  for (const it of found) {
    const { object } = it;
    if (isCrd(object) && crds.includes(object.name))
      taking.push({ ...it, why: "objects of its kind own volume claims that are not this release's to delete" });
    if (groupKindOf(object) === '/Namespace' && (await othersIn(object.name)).length > 0)
      taking.push({ ...it, why: "it holds volume claims that are not this release's to delete" });
  }
  return taking;
}

/** Whether a claim, or one of its owners, is among these objects. */
function isAmong(objects: ObjectRef[], { namespace, name }: ObjectMeta, owners: OwnerReference[]): boolean {
  const line = [{ kind: VOLUME_CLAIMS.kind, name }, ...owners];
  return objects.some(
    (it) =>
      (it.namespace ?? namespace) === namespace && line.some(({ kind, name }) => kind === it.kind && name === it.name),
  );
}

/** The names that the CRDs of the claims' owners have. */
async function crdsOwning(claims: OwnedClaim[], { discovery, signal }: LiveObjects): Promise<string[]> {
  const types = firstOfEach(
    claims.flatMap(({ owners }) => owners),
    groupKindOf,
  );
  const resources = await mapConcurrently(types, (type) => discovery.find(type, signal));
  return resources.flatMap((it) => (it ? `${it.plural}.${it.group}` : []));
}
