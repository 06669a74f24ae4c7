import { VOLUME_CLAIMS } from '../api/built-in.ts';
import type { ObjectRef } from '../api/helm-release.ts';
import { firstOfEach } from '../api/lists.ts';
import { mapConcurrently } from '../async/map-concurrently.ts';
import { listVolumeClaims, type OwnedClaim } from '../kube/volume-claims.ts';
import { mustStay } from '../manifest/data.ts';
import { groupKindOf, isCrd, isStatefulSet } from '../manifest/kinds.ts';
import type { AtRisk } from './data-at-risk.ts';
import { LiveObjects } from './live-objects.ts';

/**
 * The Namespaces and CRDs among `found` that would take along a volume claim of someone else's. Their release may ask
 * for its own data to go, and not for that. `own` are the release's objects.
 */
export async function takingOthersClaims(live: LiveObjects, found: AtRisk[], own: ObjectRef[]): Promise<AtRisk[]> {
  const othersIn = async (namespace: string | undefined): Promise<OwnedClaim[]> =>
    (await listVolumeClaims(live, namespace, live.signal)).filter((it) => mustStay(it.metadata) && !isMadeBy(own, it));
  const crds = found.some(({ object }) => isCrd(object)) ? await crdsOwning(await othersIn(undefined), live) : [];
  const taking: AtRisk[] = [];
  for (const it of found) {
    const { object } = it;
    if (isCrd(object) && crds.includes(object.name))
      taking.push({ ...it, why: "objects of its kind own volume claims that are not this release's" });
    if (groupKindOf(object) === '/Namespace' && (await othersIn(object.name)).length > 0)
      taking.push({ ...it, why: "it holds volume claims that are not this release's" });
  }
  return taking;
}

/** Whether the claim is one of these objects, is owned by one, or is named as a StatefulSet among them names its own. */
function isMadeBy(objects: ObjectRef[], { metadata, owners }: OwnedClaim): boolean {
  const line = [{ kind: VOLUME_CLAIMS.kind, name: metadata.name }, ...owners];
  return objects.some(
    (it) =>
      (it.namespace ?? metadata.namespace) === metadata.namespace &&
      (line.some(({ kind, name }) => kind === it.kind && name === it.name) ||
        (isStatefulSet(it) && metadata.name.replace(/-\d+$/, '').endsWith(`-${it.name}`))),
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
