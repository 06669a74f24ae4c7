import { HELM_RELEASES } from '../api/helm-release.ts';
import type { KubeObject, Resource } from '../api/object.ts';
import { CLUSTER_WIDE, type Key, LOCAL_CLUSTER } from './key.ts';
import { effectiveReleaseName } from './release-name.ts';

/** A kind whose objects hold release names. */
export interface GovernedKind {
  resource: Resource;
  /** Names the kind in the first-sync record. It must change whenever `keysOf` would give other keys. */
  id: string;
  keysOf(object: KubeObject): Key[];
}

export const OUR_KIND: GovernedKind = {
  resource: HELM_RELEASES,
  id: `${HELM_RELEASES.group}/${HELM_RELEASES.kind}`,
  keysOf: (object) => [{ cluster: LOCAL_CLUSTER, scope: CLUSTER_WIDE, releaseName: effectiveReleaseName(object).name }],
};
