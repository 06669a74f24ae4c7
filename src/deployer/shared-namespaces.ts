import { SECRETS, VOLUME_CLAIMS } from '../api/built-in.ts';
import { HELM_RELEASES } from '../api/helm-release.ts';
import { type KubeObject, type Resource, type TypeMeta, typeMetaOf } from '../api/object.ts';
import { mapConcurrently } from '../async/map-concurrently.ts';
import { ignoring } from '../kube/errors.ts';
import { isEphemeral } from '../kube/volume-claims.ts';
import { isClaimOf, releaseKindOf, whyTypeHoldsData } from '../manifest/data.ts';
import { isNamespace, isStatefulSet } from '../manifest/kinds.ts';
import { isKept, isOurs, ownershipOf } from '../manifest/ownership.ts';
import { refId, refOf } from '../manifest/refs.ts';
import { sameType } from '../naming/governed-kind.ts';
import type { Change } from '../plan/snapshot.ts';
import type { Deployer } from './deployer.ts';
import { releasedIn } from './search.ts';

/** For each Namespace among `objects` that must not be deleted, why not. */
export async function sharedNamespacesAmong(
  objects: KubeObject[],
  change: Change,
  deployer: Deployer,
): Promise<Map<string, string>> {
  const shared = new Map<string, string>();
  for (const namespace of objects.filter((it) => isNamespace(it))) {
    const why = await whyShared(namespace.metadata.name, change, deployer);
    if (why !== undefined) shared.set(refId(refOf(namespace)), why);
  }
  return shared;
}

/** A Namespace takes along all that is in it, so it may go only if it is seen to hold nothing of anyone else's. */
async function whyShared(
  namespace: string,
  { owner, earlier, rules }: Change,
  deployer: Deployer,
): Promise<string | undefined> {
  const { kube, discovery, signal } = deployer;
  const list = (resource: Resource, labelSelector?: string) =>
    kube.list(resource, { namespace, labelSelector, metadataOnly: true }, signal).catch(ignoring(403, 404, 405));
  const required = await Promise.all([list(VOLUME_CLAIMS), list(HELM_RELEASES), list(SECRETS, 'owner=helm')]);
  if (required.includes(undefined)) return 'the deployer may not list its volume claims, HelmReleases and Secrets';

  const mayHoldData = (type: TypeMeta) => whyTypeHoldsData(type, rules) ?? releaseKindOf(type, rules);
  const dataKinds = (await discovery.all(signal))
    .filter((it) => it.namespaced && mayHoldData(typeMetaOf(it)))
    .filter((it) => !sameType(it, VOLUME_CLAIMS) && !sameType(it, HELM_RELEASES));
  const data = [...required, ...(await mapConcurrently(dataKinds, (it) => list(it)))].flatMap((it) => it ?? []);
  const sets = earlier.flatMap(({ objects }) => objects).filter(({ ref }) => isStatefulSet(ref));
  const isOfOurSets = ({ metadata }: KubeObject) =>
    sets.some(({ ref, object }) => isClaimOf({ ...object, metadata: ref }, metadata));
  if (data.some((it) => !isOurs(it, owner) && !isOfOurSets(it) && !isEphemeral(it.metadata)))
    return "it holds someone else's release or data";

  const released = await releasedIn(namespace, deployer);
  if (released.some((it) => ownershipOf(it, owner) === 'theirs')) return "it holds an object of someone else's release";
  return [...data, ...released].some(isKept) ? 'it holds an object that is marked keep' : undefined;
}
