import { HELM_RELEASES } from '../api/helm-release.ts';
import { kubeClaimStore } from '../claims/kube-store.ts';
import type { KubeClient } from '../kube/client.ts';
import { isOurKind } from '../naming/governed-kind.ts';
import { offersHandOver } from '../naming/hand-over.ts';
import { holderId, parseHolder } from '../naming/holder.ts';
import { CLUSTER_WIDE, LOCAL_CLUSTER } from '../naming/key.ts';
import { quote } from '../naming/quote.ts';
import { effectiveReleaseName } from '../naming/release-name.ts';
import type { NamespaceLookup } from '../tiller/namespace-lookup.ts';
import type { ReleaseContext } from './validate-release.ts';
import { deny } from './verdict.ts';

/** Refuses a new object whose name Tiller holds for another namespace. A lookup that fails is a fault, never a yes. */
export function existingReleaseCheck(
  kube: KubeClient,
  namespaceOf: NamespaceLookup,
): ReleaseContext['checkExistingRelease'] {
  const claims = kubeClaimStore(kube);

  /** Whether another HelmRelease has the name and is not about to let it go. */
  async function isFirmlyHeld(releaseName: string, requester: string, signal: AbortSignal): Promise<boolean> {
    const stored = await claims.read({ cluster: LOCAL_CLUSTER, scope: CLUSTER_WIDE, releaseName }, signal);
    if (stored === undefined || stored.claim.holder === requester) return false;
    const holder = parseHolder(stored.claim.holder);
    const live = isOurKind(holder) ? await kube.get(HELM_RELEASES, holder, signal) : undefined;
    if (live === undefined || live.metadata.deletionTimestamp !== undefined) return false;
    return effectiveReleaseName(live).name === releaseName && !offersHandOver(live);
  }

  return async ({ kind, object }, { name, origin }, signal) => {
    const namespace = await namespaceOf(name, signal);
    if (namespace === undefined || namespace === object.metadata.namespace) return undefined;
    // The claim comes next, and its refusal says whom to ask.
    if (await isFirmlyHeld(name, holderId(kind, object.metadata), signal)) return undefined;
    return deny(
      'ReleaseExists',
      `release name ${quote(name)} (${origin}) is taken by a Tiller release in another namespace. ` +
        'Set spec.releaseName to another name, or ask a cluster admin to purge that release.',
    );
  };
}
