import type { KubeObject, Resource } from '../api/object.ts';
import type { KubeClient, Selection } from './client.ts';
import { hasCode } from './errors.ts';

/**
 * Visits the objects of the whole cluster, or, if the user may not list those, the ones in `namespace`. Resolves to
 * whether that was the whole cluster. An object elsewhere can install into a namespace, so the wider list comes first.
 */
export async function visitWidest(
  { kube, signal }: { kube: KubeClient; signal: AbortSignal },
  resource: Resource,
  { namespace, ...selection }: Selection,
  visit: (objects: KubeObject[]) => void,
): Promise<boolean> {
  try {
    for await (const { items } of kube.pages(resource, selection, signal)) visit(items);
    return true;
  } catch (error) {
    if (!hasCode(error, 403) || namespace === undefined) throw error;
  }
  if (resource.namespaced)
    for await (const { items } of kube.pages(resource, { ...selection, namespace }, signal)) visit(items);
  return false;
}
