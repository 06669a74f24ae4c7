import type { ObjectRef } from '../api/helm-release.ts';
import type { Resource } from '../api/object.ts';
import type { Discovery } from '../kube/discovery.ts';
import { distinctRefs } from '../manifest/refs.ts';
import type { Listing } from './listing.ts';

/** Gives each object the namespace that Helm puts it in. One whose kind is not served cannot exist, and is left out. */
export async function locateListing(listing: Listing, discovery: Discovery, signal: AbortSignal): Promise<Listing> {
  const resources = new Map<string, Resource | undefined>();
  async function locate<T extends ObjectRef>(refs: T[]): Promise<T[]> {
    const located: T[] = [];
    for (const ref of refs) {
      const type = `${ref.apiVersion} ${ref.kind}`;
      if (!resources.has(type)) resources.set(type, await discovery.find(ref, signal));
      const resource = resources.get(type);
      const namespace = resource?.namespaced ? (ref.namespace ?? listing.release.namespace) : undefined;
      if (resource !== undefined) located.push({ ...ref, namespace });
    }
    return distinctRefs(located);
  }
  return { ...listing, objects: await locate(listing.objects), hooks: await locate(listing.hooks) };
}
