import { isDeepStrictEqual } from 'node:util';
import { ReleaseFailure } from '../api/failure.ts';
import type { KubeObject } from '../api/object.ts';
import { describeRef, type Rendered, refId } from './refs.ts';

/** Keeps one of each object that the chart renders twice alike. */
export function withoutDuplicates(objects: Rendered[], defaultNamespace: string): Rendered[] {
  const seen = new Map<string, KubeObject>();
  return objects.filter(({ object }) => {
    const { apiVersion, kind, metadata } = object;
    if (metadata.name === '') return true;
    const ref = { apiVersion, kind, namespace: metadata.namespace || defaultNamespace, name: metadata.name };
    const placed = { ...object, metadata: { ...metadata, namespace: ref.namespace } };
    const first = seen.get(refId(ref));
    seen.set(refId(ref), placed);
    if (first === undefined || isDeepStrictEqual(first, placed)) return first === undefined;
    const message = `the chart renders ${describeRef(ref)} twice, with different contents. Nothing was applied. Turn one off, or rename it.`;
    throw new ReleaseFailure('RenderFailed', message);
  });
}
