import { FINALIZER, HELM_RELEASES, type HelmRelease } from '../api/helm-release.ts';
import type { KubeClient } from './client.ts';
import { ignoring } from './errors.ts';

/** Only from this very object, never from one that was recreated under its name. */
export async function removeFinalizer(kube: KubeClient, { metadata }: HelmRelease, signal: AbortSignal): Promise<void> {
  const path = `/metadata/finalizers/${metadata.finalizers?.indexOf(FINALIZER)}`;
  await kube
    .patch(
      HELM_RELEASES,
      metadata,
      [
        { op: 'test', path: '/metadata/uid', value: metadata.uid },
        { op: 'test', path, value: FINALIZER },
        { op: 'remove', path },
      ],
      signal,
    )
    .catch(ignoring(404));
}
