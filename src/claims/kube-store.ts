import { claimStatusOf, RELEASE_CLAIMS, type ReleaseClaim } from '../api/release-claim.ts';
import type { KubeClient, ObjectToWrite } from '../kube/client.ts';
import { hasCode, isNotFound } from '../kube/errors.ts';
import { claimNameOf, type Key } from '../naming/key.ts';
import type { Claim, ClaimStore } from './claim.ts';
import { hasHolderLabels, heldSince, heldSinceAnnotation, holderLabels } from './holder-labels.ts';

export function kubeClaimStore(kube: KubeClient): ClaimStore {
  async function won(key: Key, write: (name: string) => Promise<unknown>): Promise<boolean> {
    const name = claimNameOf(key);
    try {
      await write(name);
      return true;
    } catch (error) {
      if (hasCode(error, 409) || isNotFound(error, name)) return false;
      throw error;
    }
  }

  function draftOf({ heldSince: since, ...spec }: Claim, name: string, resourceVersion?: string): ObjectToWrite {
    const annotations = heldSinceAnnotation(since ?? kube.clock.timestamp().replace(/\.\d+/, ''));
    return {
      metadata: { name, resourceVersion, labels: holderLabels(spec.holder), annotations },
      spec,
      status: claimStatusOf(spec),
    };
  }

  return {
    now: () => kube.clock.now(),
    async read(key, signal) {
      const object = await kube.get<ReleaseClaim>(RELEASE_CLAIMS, { name: claimNameOf(key) }, signal);
      if (object === undefined) return undefined;
      const claim = { ...object.spec, heldSince: heldSince(object) };
      return { claim, version: object.metadata.resourceVersion ?? '', unlabelled: !hasHolderLabels(object) };
    },
    create: (claim, signal) => won(claim, (name) => kube.create(RELEASE_CLAIMS, draftOf(claim, name), signal)),
    swap: (claim, version, signal) =>
      won(claim, (name) => kube.replace(RELEASE_CLAIMS, draftOf(claim, name, version), signal)),
    delete: (key, resourceVersion, signal) =>
      won(key, (name) => kube.delete(RELEASE_CLAIMS, { name, resourceVersion }, signal)),
  };
}
