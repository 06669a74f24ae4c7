import { request } from 'undici';
import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import { RELEASE_CLAIMS } from '../../src/api/release-claim.ts';
import type { Cluster } from '../lab/cluster.ts';
import { ARMS } from './arms.ts';

/**
 * Deletes what the arms have created, so that samples do not add up to a larger cluster than the one being measured.
 * It goes straight to etcd, because nothing is running that would remove the finalizers.
 */
export async function forgetSamples(cluster: Cluster): Promise<void> {
  const url = `http://127.0.0.1:${await cluster.port('etcd')}/v3/kv/deleterange`;
  const folderOf = ({ group, plural }: typeof HELM_RELEASES) => `/registry/${group}/${plural}`;
  for (const arm of ARMS) {
    for (const prefix of [`${folderOf(HELM_RELEASES)}/${arm}/`, `${folderOf(RELEASE_CLAIMS)}/${arm}-`]) {
      const range = { key: btoa(prefix), range_end: btoa(`${prefix}~`) };
      await (await request(url, { method: 'POST', body: JSON.stringify(range) })).body.dump();
    }
  }
}

/** What the API server says is stored. */
export async function countStored(cluster: Cluster): Promise<Record<string, number>> {
  const counts: Record<string, number> = {};
  for (const { group, version, plural } of [HELM_RELEASES, RELEASE_CLAIMS]) {
    const page = JSON.parse(await cluster.kubectl(['get', `--raw=/apis/${group}/${version}/${plural}?limit=1`]));
    counts[plural] = page.items.length + (page.metadata.remainingItemCount ?? 0);
  }
  return counts;
}
