import { HELM_RELEASES, type ObjectRef } from '../api/helm-release.ts';
import type { KubeObject } from '../api/object.ts';
import { mapConcurrently } from '../async/map-concurrently.ts';
import type { KubeClient } from '../kube/client.ts';
import { ignoring } from '../kube/errors.ts';
import { listVolumeClaims, type VolumeClaim } from '../kube/volume-claims.ts';
import { isHook, objectsOf } from '../manifest/hooks.ts';
import { isStatefulSet } from '../manifest/kinds.ts';
import { annotatedRelease, ownershipOf } from '../manifest/ownership.ts';
import { distinctRefs, type Named, refId, refOf, refsOf } from '../manifest/refs.ts';
import { matchesObject } from '../manifest/spec-types.ts';
import { markIn } from '../naming/owner-mark.ts';
import { releaseNameProblem } from '../naming/release-name.ts';
import { type Change, hooksToRun, liveAt, objectsLeaving, objectsToApply, type Snapshot } from '../plan/snapshot.ts';
import type { Deployer } from './deployer.ts';
import { sharedNamespacesAmong } from './shared-namespaces.ts';
import { autoscaledAmong, podsLeftOf } from './sizes.ts';

/** Whether the release that a leftover hook's marks name still exists. */
export type ReleaseExists = (name: string) => Promise<boolean>;

/** Reads, as the deployer, all that a plan for this change depends on. */
export async function observe(change: Change, deployer: Deployer, releaseExists?: ReleaseExists): Promise<Snapshot> {
  const [applying, hooks, leaving] = [objectsToApply(change), objectsOf(hooksToRun(change)), objectsLeaving(change)];
  const refs = distinctRefs(refsOf([...applying, ...hooks, ...leaving])).filter(({ name }) => name !== '');
  const found = await mapConcurrently(refs, async (ref) => [refId(ref), await deployer.look(ref)] as const);
  const live = new Map(found.flatMap(([id, object]) => (object === undefined ? [] : [[id, object] as const])));
  const present = (objects: Named[]): KubeObject[] => objects.flatMap(({ ref }) => liveAt({ live }, ref) ?? []);

  const mayBeReplaced = applying.filter(({ ref }) => isStatefulSet(ref) || matchesObject(change.rules.recreate, ref));
  const mayGo = present([...leaving, ...hooks, ...mayBeReplaced]);
  const claims = await claimsBeside(mayGo, deployer);
  return {
    ...change,
    live,
    claims,
    autoscaled: await autoscaledAmong(applying, leaving, live, change, deployer),
    podsLeft: await podsLeftOf(applying, live, deployer),
    sharedNamespaces: await sharedNamespacesAmong(mayGo, change, deployer),
    abandonedHooks: await abandonedAmong(present(hooks), change, deployer, releaseExists),
    immutable: new Set(),
  };
}

/** The snapshot with one object read again. */
export async function refreshed(snapshot: Snapshot, ref: ObjectRef, deployer: Deployer): Promise<Snapshot> {
  const [live, now] = [new Map(snapshot.live), await deployer.look(ref)];
  if (now === undefined) live.delete(refId(ref));
  else live.set(refId(ref), now);
  return { ...snapshot, live };
}

/** A grant in another namespace need not cover its claims, so there our own right to list them stands in. */
export async function claimsBeside(
  objects: KubeObject[],
  { kube, own, discovery, signal }: Deployer,
): Promise<VolumeClaim[]> {
  // Of the kinds that have no namespace, only a custom resource has an operator that makes claims for it.
  const mayOwn = ({ apiVersion, metadata }: KubeObject): boolean =>
    metadata.namespace !== undefined || (apiVersion.includes('.') && !apiVersion.includes('.k8s.io/'));
  const namespaces = new Set(objects.filter(mayOwn).map(({ metadata }) => metadata.namespace));
  const listAs = (client: KubeClient, namespace: string | undefined) =>
    listVolumeClaims({ kube: client, discovery }, namespace, signal).catch(ignoring(403));
  const claims: VolumeClaim[] = [];
  for (const namespace of namespaces)
    claims.push(...((await listAs(kube, namespace)) ?? (await listAs(own, namespace)) ?? []));
  return claims;
}

/** Helm leaves a hook's object behind at an uninstall, and the next release of that chart finds it in the way. */
async function abandonedAmong(
  hooks: KubeObject[],
  { owner }: Change,
  deployer: Deployer,
  releaseExists: ReleaseExists | undefined,
): Promise<Set<string>> {
  const { namespace, own, signal } = deployer;
  const abandoned = new Set<string>();
  for (const live of hooks.filter(
    (it) => isHook(it) && it.metadata.namespace === namespace && ownershipOf(it, owner) === 'theirs',
  )) {
    const [release, mark] = [annotatedRelease(live.metadata), markIn(live.metadata.labels)];
    if ((release ?? mark)?.namespace !== namespace) continue;
    const exists = release
      ? releaseNameProblem(release.name) !== undefined || ((await releaseExists?.(release.name)) ?? true)
      : await own.getMetadata(HELM_RELEASES, { namespace, name: mark?.name ?? '' }, signal).catch(() => true);
    if (!exists) abandoned.add(refId(refOf(live)));
  }
  return abandoned;
}
