import type { ObjectRef } from '../../api/helm-release.ts';
import type { KubeObject } from '../../api/object.ts';
import { mapConcurrently } from '../../async/map-concurrently.ts';
import type { Deployer } from '../../deployer/deployer.ts';
import { RESOURCE_POLICY } from '../../manifest/data.ts';

// Tiller deletes all that a revision drops in the same call, before its hooks and its wait. What the plan leaves, or
// deletes only later, is kept from it by a resource policy on the live object.

/** Says that the resource policy beside it is ours, so that it comes off again. */
const HELD_ANNOTATION = 'helm-tenancy.dev/held';

export async function holdBack(objects: KubeObject[], deployer: Deployer, { forGood = false } = {}): Promise<void> {
  for (const live of objects)
    await deployer.mark(live, {
      annotations: { [RESOURCE_POLICY]: 'keep', [HELD_ANNOTATION]: forGood ? null : 'true' },
    });
}

/** Resolves to whether any of them was held. */
export async function letGo(refs: ObjectRef[], deployer: Deployer): Promise<boolean> {
  const found = await mapConcurrently(refs, (ref) => deployer.read(ref));
  const held = found.flatMap((live) => (live?.metadata.annotations?.[HELD_ANNOTATION] ? [live] : []));
  for (const live of held)
    await deployer.mark(live, { annotations: { [RESOURCE_POLICY]: null, [HELD_ANNOTATION]: null } });
  return held.length > 0;
}
