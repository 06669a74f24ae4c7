import { isDeepStrictEqual } from 'node:util';
import { CHANGED_BY_ANNOTATION, ROLLBACK_ANNOTATION } from '../api/helm-release.ts';
import { isRecord, type KubeObject } from '../api/object.ts';
import type { PatchOperation } from '../kube/client.ts';
import { valueAt } from '../naming/field-values.ts';
import { startOf } from '../naming/quote.ts';
import type { Write } from './review.ts';

const PATH = `/metadata/annotations/${CHANGED_BY_ANNOTATION.replace('/', '~1')}`;

const annotationOf = (object: KubeObject | undefined, key: string): unknown =>
  valueAt(object, 'metadata', 'annotations', key);

/**
 * Notes who asked for a change of the release, whatever the write itself says there. Any other write keeps the stored
 * name, so that applying the same file again changes nothing.
 */
export function changedByPatch({ object, oldObject, userInfo }: Write): PatchOperation[] {
  const isChange = oldObject === undefined || !isDeepStrictEqual(requestIn(object), requestIn(oldObject));
  const value = isChange ? startOf(userInfo.username ?? '', 256) : annotationOf(oldObject, CHANGED_BY_ANNOTATION);
  if (value === annotationOf(object, CHANGED_BY_ANNOTATION)) return [];
  if (value === undefined) return [{ op: 'remove', path: PATH }];
  return isRecord(object.metadata.annotations)
    ? [{ op: 'add', path: PATH, value }]
    : [{ op: 'add', path: '/metadata/annotations', value: { [CHANGED_BY_ANNOTATION]: value } }];
}

/** The release name is left out: it never changes, and a write that omits it has it filled in. */
function requestIn(object: KubeObject): unknown[] {
  const { spec } = object;
  return [isRecord(spec) ? { ...spec, releaseName: undefined } : spec, annotationOf(object, ROLLBACK_ANNOTATION)];
}
