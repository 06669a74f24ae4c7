import { type KubeObject, typeMetaOf } from '../api/object.ts';
import { mapConcurrently } from '../async/map-concurrently.ts';
import { hasCode, KubeError } from '../kube/errors.ts';
import { isHook } from '../manifest/hooks.ts';
import { isKept, isOurs, MANAGED_BY, type Owner } from '../manifest/ownership.ts';
import { distinctRefs, type Named, refOf } from '../manifest/refs.ts';
import { OWNER_NAME_LABEL } from '../naming/owner-mark.ts';
import type { Deployer } from './deployer.ts';

/** The objects of every kind that a selector finds in a namespace, or at cluster scope. At most a page of each kind. */
export async function search(
  namespace: string | undefined,
  labelSelector: string,
  { kube, discovery, signal }: Deployer,
): Promise<KubeObject[]> {
  const resources = (await discovery.all(signal)).filter(({ namespaced }) => namespaced === (namespace !== undefined));
  const lists = await mapConcurrently(resources, async (resource) => {
    const found = await kube
      .firstPage(resource, { namespace, labelSelector, metadataOnly: true }, signal)
      .catch((error: unknown) => {
        // The deployer may not list most kinds, and some cannot be listed at all.
        if (error instanceof KubeError && !hasCode(error, 0)) return [];
        throw error;
      });
    return found.map(({ metadata }) => ({ ...typeMetaOf(resource), metadata }));
  });
  return lists.flat();
}

/** The objects in a namespace that have the labels of any release. */
export function releasedIn(namespace: string, deployer: Deployer): Promise<KubeObject[]> {
  // Helm's label is on all that it or we apply. Under Tiller only our own is there.
  return searchAny(namespace, [`${MANAGED_BY}=Helm`, OWNER_NAME_LABEL], deployer);
}

async function searchAny(namespace: string, selectors: string[], deployer: Deployer): Promise<KubeObject[]> {
  return (await Promise.all(selectors.map((selector) => search(namespace, selector, deployer)))).flat();
}

/** The objects in the release's namespace that bear its marks, found without its record. */
export async function straysOf(owner: Owner, deployer: Deployer): Promise<Named[]> {
  const { namespace } = deployer;
  // Among all releases' objects ours may be past the first page, but those adopted as they were have only Helm's label.
  const found = await searchAny(namespace, [`${MANAGED_BY}=Helm`, `${OWNER_NAME_LABEL}=${owner.mark.name}`], deployer);
  const isDependent = ({ metadata }: KubeObject) => 'ownerReferences' in metadata || 'deletionTimestamp' in metadata;
  const strays = found.filter((it) => isOurs(it, owner) && !isKept(it) && !isHook(it) && !isDependent(it));
  return distinctRefs(strays.map(refOf)).map((ref) => ({ ref }));
}
