import { STATEFUL_SETS, VOLUME_CLAIMS } from '../../api/built-in.ts';
import { type KubeObject, type ObjectMeta, type Resource, splitTypeMeta, typeMetaOf } from '../../api/object.ts';
import { ignoring } from '../../kube/errors.ts';
import { ownersOfClaim } from '../../kube/volume-claims.ts';
import { claimNamesOf, ordinalsOf, whyHoldsData, whyHoldsDataItself, whyTypeHoldsData } from '../../manifest/data.ts';
import { annotatedRelease } from '../../manifest/ownership.ts';
import { sameType } from '../../naming/governed-kind.ts';
import { governedKind } from '../../policy/policy.ts';
import { HELM_OBJECTS } from '../../records/live-objects.ts';
import type { Survey } from '../survey.ts';

/**
 * The releases, as namespace/name, with a live object that holds data, or a StatefulSet's claim. It makes one list for each kind, however many
 * releases there are. A kind that the user may not list counts as having no objects.
 */
export async function releasesWithData({ kube, signal, served, policy, within }: Survey): Promise<Set<string>> {
  const list = async (resource: Resource, selection: object): Promise<KubeObject[]> =>
    (await kube
      .list(resource, { ...selection, namespace: within, cached: true }, signal)
      .catch(ignoring(403, 404, 405))) ?? [];

  const byType = served.filter((it) => whyTypeHoldsData(typeMetaOf(it), policy));
  const releaseObjects = async (resource: Resource): Promise<KubeObject[]> =>
    (await list(resource, { ...HELM_OBJECTS, metadataOnly: false })).filter((it) =>
      whyHoldsDataItself({ ...it, ...typeMetaOf(resource) }, policy),
    );
  const [statefulSets, claims, ...others] = await Promise.all([
    list(STATEFUL_SETS, { ...HELM_OBJECTS, metadataOnly: false }),
    list(VOLUME_CLAIMS, { metadataOnly: true }),
    ...byType.filter((it) => !sameType(it, VOLUME_CLAIMS)).map((it) => list(it, HELM_OBJECTS)),
    ...served.filter((it) => governedKind(policy, it)).map(releaseObjects),
  ]);

  const claimed = new Set(claims.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`));
  const withClaims = statefulSets.filter(
    (it) =>
      whyHoldsData({ ...it, ...typeMetaOf(STATEFUL_SETS) }, [], policy) ||
      claimNamesOf(it, { ...ordinalsOf(it), count: 1 }).some((name) => claimed.has(`${it.metadata.namespace}/${name}`)),
  );
  const found = new Set([...withClaims, ...claims, ...others.flat()].map(({ metadata }) => metadata));

  // A Set's iterator also reaches what is added meanwhile, and so the owners of owners.
  const owned = new Set(claims.map(({ metadata }) => metadata));
  const byUid = new Map<Resource, Map<string | undefined, ObjectMeta>>();
  for (const metadata of owned) {
    for (const { apiVersion, kind, uid } of ownersOfClaim(metadata)) {
      const resource = served.find((it) => sameType(it, splitTypeMeta({ apiVersion, kind })));
      if (resource && !byUid.has(resource)) {
        const objects = await list(resource, { metadataOnly: true });
        byUid.set(resource, new Map(objects.map((it) => [it.metadata.uid, it.metadata])));
      }
      const owner = resource && byUid.get(resource)?.get(uid);
      if (owner) owned.add(owner);
    }
  }
  const releases = [...found.union(owned)].flatMap((metadata) => annotatedRelease(metadata) ?? []);
  return new Set(releases.map(({ namespace, name }) => `${namespace}/${name}`));
}
