import type { KubeObject, Resource } from '../api/object.ts';
import { textAt } from './field-values.ts';
import { holderId } from './holder.ts';

export const HAND_OVER_ANNOTATION = 'helm-tenancy.dev/hand-over-to';
export const HAND_OVER_FIELD = ['metadata', 'annotations', HAND_OVER_ANNOTATION];
export const HAND_OVER_FORMS = 'name, namespace/name or group/Kind/namespace/name';

export function offersHandOver(object: KubeObject): boolean {
  return textAt(object, ...HAND_OVER_FIELD) !== undefined;
}

/** The holder id of the successor that an object names. What the annotation leaves out is as in the object itself. */
export function successorOf(type: Pick<Resource, 'group' | 'kind'>, object: KubeObject): string | undefined {
  const parts = textAt(object, ...HAND_OVER_FIELD)?.split('/') ?? [];
  const name = parts.at(-1);
  if (!name) return undefined;
  if (parts.length === 4) return parts.join('/');
  if (parts.length > 2) return undefined;
  return holderId(type, { namespace: parts.at(-2) ?? object.metadata.namespace, name });
}
