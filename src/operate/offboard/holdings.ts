import { CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES } from '../../api/built-in.ts';
import { HELM_RELEASES, type HelmRelease, type ObjectRef } from '../../api/helm-release.ts';
import { type KubeObject, type Resource, typeMetaOf } from '../../api/object.ts';
import { RELEASE_CLAIMS, type ReleaseClaim } from '../../api/release-claim.ts';
import { Discovery } from '../../kube/discovery.ts';
import { hasCode, ignoring } from '../../kube/errors.ts';
import { listVolumeClaims } from '../../kube/volume-claims.ts';
import { isJudgedBySpec, whyHoldsData } from '../../manifest/data.ts';
import { isHook } from '../../manifest/hooks.ts';
import { RELEASE_NAME, RELEASE_NAMESPACE } from '../../manifest/ownership.ts';
import { refId } from '../../manifest/refs.ts';
import { valueAt } from '../../naming/field-values.ts';
import { parseHolder } from '../../naming/holder.ts';
import { OWNER_NAMESPACE_LABEL } from '../../naming/owner-mark.ts';
import type { Policy } from '../../policy/policy.ts';
import { HELM_OBJECTS } from '../../records/live-objects.ts';
import { GRANT_NAMESPACE_LABEL } from '../grant/objects.ts';
import type { Session } from '../session.ts';

export interface Found {
  resource: Resource;
  ref: ObjectRef;
  live: KubeObject;
}

interface Subject {
  kind: string;
  name: string;
  namespace?: string;
}

/** A binding with `others` is shared, and only loses this tenant's subjects. */
export type Grant = Found & { others: Subject[] };

/** What a namespace has outside itself. */
export interface Holdings {
  grants: Grant[];
  objects: Found[];
  /** The live objects among those that hold data. */
  data: Set<KubeObject>;
  claims: ReleaseClaim[];
  helmReleases: HelmRelease[];
}

export async function holdingsOf(namespace: string, policy: Policy, session: Session): Promise<Holdings> {
  const { kube, signal } = session;
  const helmReleases = await kube.list<HelmRelease>(HELM_RELEASES, { namespace }, signal);
  const claims = await kube.list<ReleaseClaim>(RELEASE_CLAIMS, {}, signal);
  const objects = await objectsOf(namespace, helmReleases, session);
  const own = new Set(objects.map(({ ref }) => refId(ref)));
  return {
    grants: (await grantsTo(namespace, session)).filter(({ ref }) => !own.has(refId(ref))),
    objects,
    data: await dataAmong(objects, policy, session),
    claims: claims.filter(({ spec }) => parseHolder(spec.holder).namespace === namespace),
    helmReleases,
  };
}

async function dataAmong(objects: Found[], policy: Policy, { kube, signal }: Session): Promise<Set<KubeObject>> {
  const claims =
    objects.length === 0 ? [] : await listVolumeClaims({ kube, discovery: new Discovery(kube) }, undefined, signal);
  const data = new Set<KubeObject>();
  for (const { resource, ref, live } of objects) {
    // The search gives only metadata.
    const whole = isJudgedBySpec(live, policy) ? await kube.get(resource, ref, signal) : undefined;
    if (whyHoldsData(whole ?? live, claims, policy) !== undefined) data.add(live);
  }
  return data;
}

function found(resource: Resource, object: KubeObject): Found {
  const type = typeMetaOf(resource);
  return {
    resource,
    ref: { ...type, namespace: object.metadata.namespace, name: object.metadata.name },
    live: { ...object, ...type },
  };
}

/** A binding goes by name, so the next namespace of this name would have it. */
async function grantsTo(namespace: string, { kube, signal }: Session): Promise<Grant[]> {
  const isTenant = (it: Subject): boolean =>
    (it.kind === 'ServiceAccount' && it.namespace === namespace) ||
    (it.kind === 'User' && it.name.startsWith(`system:serviceaccount:${namespace}:`)) ||
    (it.kind === 'Group' && it.name === `system:serviceaccounts:${namespace}`);
  const grants: Grant[] = [];
  for (const resource of [CLUSTER_ROLE_BINDINGS, ROLE_BINDINGS]) {
    for (const binding of await kube.list<KubeObject & { subjects?: Subject[] }>(resource, {}, signal)) {
      const { subjects = [] } = binding;
      if (subjects.some(isTenant))
        grants.push({ ...found(resource, binding), others: subjects.filter((it) => !isTenant(it)) });
    }
  }
  for (const resource of [CLUSTER_ROLES, ROLES]) {
    const roles = await kube.list(resource, { labelSelector: `${GRANT_NAMESPACE_LABEL}=${namespace}` }, signal);
    grants.push(...roles.map((role) => ({ ...found(resource, role), others: [] })));
  }
  return grants.filter(({ ref }) => ref.namespace !== namespace);
}

/** By their marks, since the HelmReleases may be gone already. The status adds the hooks that bear none. */
async function objectsOf(
  namespace: string,
  helmReleases: HelmRelease[],
  { kube, signal, warn }: Session,
): Promise<Found[]> {
  const discovery = new Discovery(kube);
  const objects = new Map<string, Found>();
  const unlisted = new Set<string>();
  function consider(it: Found, unmarkedIsOurs: boolean): void {
    const { annotations, labels } = it.live.metadata;
    const home = annotations?.[RELEASE_NAMESPACE] ?? labels?.[OWNER_NAMESPACE_LABEL];
    const ours = home === undefined ? unmarkedIsOurs : home === namespace;
    if (ours && it.ref.namespace !== namespace && !isDerived(it)) objects.set(refId(it.ref), it);
  }

  for (const resource of await discovery.all(signal)) {
    for (const labelSelector of [HELM_OBJECTS.labelSelector, `${OWNER_NAMESPACE_LABEL}=${namespace}`]) {
      const listed = await kube
        .list(resource, { labelSelector, metadataOnly: true }, signal)
        .catch((error: unknown) => {
          if (hasCode(error, 403)) unlisted.add(resource.plural);
          return ignoring(400, 403, 404, 405, 503)(error) ?? [];
        });
      for (const object of listed) consider(found(resource, object), false);
    }
  }
  for (const ref of helmReleases.flatMap(({ status }) => status?.placed ?? [])) {
    const resource = await discovery.find(ref, signal);
    const live = resource && (await kube.get(resource, ref, signal).catch(ignoring(403)));
    if (resource && live) consider(found(resource, live), isHook(live));
  }
  if (unlisted.size > 0) warn(`you may not list ${[...unlisted].join(', ')}, so those were not searched.`);
  return [...objects.values()];
}

/** Controllers copy marks to what they make, and remove that again themselves. */
function isDerived({ ref, live }: Found): boolean {
  const isCopy = ref.kind === 'Endpoints' && live.metadata.annotations?.[RELEASE_NAME] === undefined;
  return isCopy || ref.kind === 'PodMetrics' || valueAt(live.metadata, 'ownerReferences', '0') !== undefined;
}
