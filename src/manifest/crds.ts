import { z } from 'zod';
import type { KubeObject, Resource } from '../api/object.ts';
import { isCrd } from './kinds.ts';

const crdSpec = z.object({
  group: z.string(),
  scope: z.string(),
  names: z.object({ kind: z.string(), plural: z.string() }),
  versions: z.array(z.object({ name: z.string(), served: z.boolean() })),
});

/** The part of a well-formed CRD's spec that says what it serves. */
export function crdSpecOf(object: KubeObject): z.infer<typeof crdSpec> | undefined {
  return isCrd(object) ? crdSpec.safeParse(object['spec']).data : undefined;
}

/** What the cluster serves once this object exists: nothing, unless it is a well-formed CRD. */
export function servedBy(object: KubeObject): Resource[] {
  const spec = crdSpecOf(object);
  if (spec === undefined) return [];
  const { group, names, scope, versions } = spec;
  return versions
    .filter(({ served }) => served)
    .map(({ name }) => ({ group, version: name, ...names, namespaced: scope === 'Namespaced' }));
}
