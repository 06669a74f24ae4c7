import { claimStatusOf, RELEASE_CLAIMS, type ReleaseClaim } from '../api/release-claim.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode, isNotFound } from '../kube/errors.ts';
import { claimNameOf, type Key } from '../naming/key.ts';
import type { ClaimStore } from './claim.ts';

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

  return {
    now: () => kube.clock.now(),
    async read(key, signal) {
      const object = await kube.get<ReleaseClaim>(RELEASE_CLAIMS, { name: claimNameOf(key) }, signal);
      return object && { claim: object.spec, version: object.metadata.resourceVersion ?? '' };
    },
    create: (spec, signal) =>
      won(spec, (name) =>
        kube.create(RELEASE_CLAIMS, { metadata: { name }, spec, status: claimStatusOf(spec) }, signal),
      ),
    swap: (spec, resourceVersion, signal) =>
      won(spec, (name) =>
        kube.replace(
          RELEASE_CLAIMS,
          { metadata: { name, resourceVersion }, spec, status: claimStatusOf(spec) },
          signal,
        ),
      ),
    delete: (key, resourceVersion, signal) =>
      won(key, (name) => kube.delete(RELEASE_CLAIMS, { name, resourceVersion }, signal)),
  };
}
