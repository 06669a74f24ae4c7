import { type KubeObject, splitApiVersion, type TypeMeta } from '../api/object.ts';

/** The same for every version of a kind, as in `apps/Deployment` and `/Pod`. */
export function groupKindOf({ apiVersion, kind }: TypeMeta): string {
  return `${splitApiVersion(apiVersion).group}/${kind}`;
}

export function isStatefulSet(type: TypeMeta): boolean {
  return groupKindOf(type) === 'apps/StatefulSet';
}

export function isCrd(type: TypeMeta): boolean {
  return groupKindOf(type) === 'apiextensions.k8s.io/CustomResourceDefinition';
}

export function isSecret(type: TypeMeta): boolean {
  return groupKindOf(type) === '/Secret';
}

export function isVolume(type: TypeMeta): boolean {
  return groupKindOf(type) === '/PersistentVolume';
}

export function isVolumeClaim(type: TypeMeta): boolean {
  return groupKindOf(type) === '/PersistentVolumeClaim';
}

/** Whether it is a Namespace, or the one of this name. */
export function isNamespace(object: KubeObject, name = object.metadata.name): boolean {
  return groupKindOf(object) === '/Namespace' && object.metadata.name === name;
}
