import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import { RELEASE_CLAIMS } from '../../src/api/release-claim.ts';
import { pathOf } from '../../src/kube/client.ts';
import type { Cluster } from '../lab/cluster.ts';
import { ARMS } from './arms.ts';

/**
 * Deletes what the arms have created, so that samples do not add up to a larger cluster than the one being measured.
 * It goes straight to etcd, because nothing is running that would remove the finalizers.
 */
export async function forgetSamples(cluster: Cluster): Promise<void> {
  const folderOf = ({ group, plural }: typeof HELM_RELEASES) => `/registry/${group}/${plural}`;
  for (const arm of ARMS) {
    for (const prefix of [`${folderOf(HELM_RELEASES)}/${arm}/`, `${folderOf(RELEASE_CLAIMS)}/${arm}-`]) {
      const range = { key: btoa(prefix), range_end: btoa(`${prefix}~`) };
      await (await cluster.etcd('kv/deleterange', range)).dump();
    }
  }
}

/** What the API server says is stored. */
export async function countStored(cluster: Cluster): Promise<Record<string, number>> {
  const counts: Record<string, number> = {};
  for (const resource of [HELM_RELEASES, RELEASE_CLAIMS]) {
    const page = JSON.parse(await cluster.kubectl(['get', `--raw=${pathOf(resource, {})}?limit=1`]));
    counts[resource.plural] = page.items.length + (page.metadata.remainingItemCount ?? 0);
  }
  return counts;
}
