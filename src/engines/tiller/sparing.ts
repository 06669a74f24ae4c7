import type { ObjectRef } from '../../api/helm-release.ts';
import type { KubeObject } from '../../api/object.ts';
import { mapConcurrently } from '../../async/map-concurrently.ts';
import { Deployer } from '../../deployer/deployer.ts';
import { refusedWrite } from '../../deployer/refusal.ts';
import { RESOURCE_POLICY } from '../../manifest/data.ts';
import { refOf } from '../../manifest/refs.ts';

// Tiller deletes all that a revision drops in the same call, before its hooks and its wait. What the plan leaves, or
// deletes only later, is kept from it by a resource policy on the live object.

/** Says that the resource policy beside it is ours, so that it comes off again. */
const HELD_ANNOTATION = 'helm-tenancy.dev/held';

export async function holdBack(objects: KubeObject[], deployer: Deployer, { forGood = false } = {}): Promise<void> {
  for (const live of objects)
    await annotate(live, { [RESOURCE_POLICY]: 'keep', [HELD_ANNOTATION]: forGood ? null : 'true' }, deployer);
}

/** Resolves to whether any of them was held. */
export async function letGo(refs: ObjectRef[], deployer: Deployer): Promise<boolean> {
  const found = await mapConcurrently(refs, (ref) => deployer.read(ref));
  const held = found.flatMap((live) => (live?.metadata.annotations?.[HELD_ANNOTATION] ? [live] : []));
  for (const live of held) await annotate(live, { [RESOURCE_POLICY]: null, [HELD_ANNOTATION]: null }, deployer);
  return held.length > 0;
}

async function annotate(
  live: KubeObject,
  annotations: Record<string, string | null>,
  deployer: Deployer,
): Promise<void> {
  const resource = await deployer.resourceOf(live);
  const metadata = { ...live.metadata, resourceVersion: undefined };
  if (resource)
    await deployer.kube.mark(resource, metadata, { annotations }, deployer.signal).catch(refusedWrite(refOf(live)));
}
