import type { KubeObject, ObjectMeta } from '../api/object.ts';
import { HAND_OVER_ANNOTATION } from '../naming/hand-over.ts';
import { markIn, type OwnerMark, sameMark } from '../naming/owner-mark.ts';
import { consentOn, RESOURCE_POLICY } from './data.ts';

export const RELEASE_NAME = 'meta.helm.sh/release-name';
export const RELEASE_NAMESPACE = 'meta.helm.sh/release-namespace';

export const MANAGED_BY = 'app.kubernetes.io/managed-by';
export const PROTECTED_LABEL = 'helm-tenancy.dev/protected';

export interface Owner {
  release: { name: string; namespace: string };
  mark: OwnerMark;
  /** The HelmRelease's. */
  name: string;
}

/** Helm's annotations decide. The hooks of Tiller and of older revisions have none, so there our labels do. */
export function ownershipOf(
  { metadata }: KubeObject,
  { release, mark }: Omit<Owner, 'name'>,
): 'ours' | 'theirs' | 'unmarked' {
  const { annotations = {}, labels } = metadata;
  if (annotations[RELEASE_NAME] !== undefined) {
    return annotations[RELEASE_NAME] === release.name && annotations[RELEASE_NAMESPACE] === release.namespace
      ? 'ours'
      : 'theirs';
  }
  const labelled = markIn(labels);
  if (labelled === undefined) return 'unmarked';
  return sameMark(labelled, mark) ? 'ours' : 'theirs';
}

/** The release that Helm's annotations give an object to. */
export function annotatedRelease({ annotations = {} }: ObjectMeta): Owner['release'] | undefined {
  const name = annotations[RELEASE_NAME];
  return name === undefined ? undefined : { name, namespace: annotations[RELEASE_NAMESPACE] ?? '' };
}

/** Whether the live object names this release as the one that may take it. */
export function isOffered({ metadata }: Pick<KubeObject, 'metadata'>, { release }: Pick<Owner, 'release'>): boolean {
  return metadata.annotations?.[HAND_OVER_ANNOTATION] === `${release.namespace}/${release.name}`;
}

export function isOurs(live: KubeObject, owner: Owner): boolean {
  return ownershipOf(live, owner) === 'ours';
}

/** Adds what Helm adds to an object when it applies it. */
export function withHelmOwnership(object: KubeObject, release: Owner['release']): KubeObject {
  const labels = { ...object.metadata.labels, [MANAGED_BY]: 'Helm' };
  const annotations = {
    ...object.metadata.annotations,
    [RELEASE_NAME]: release.name,
    [RELEASE_NAMESPACE]: release.namespace,
  };
  return { ...object, metadata: { ...object.metadata, labels, annotations } };
}

export function isKept({ metadata }: KubeObject): boolean {
  return consentOn(metadata) === 'keep';
}

export function kept(object: KubeObject): KubeObject {
  return {
    ...object,
    metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, [RESOURCE_POLICY]: 'keep' } },
  };
}
