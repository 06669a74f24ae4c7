import { RELEASE_CLAIMS, type ReleaseClaim } from '../../src/api/release-claim.ts';
import { RESERVATION_TTL_MS } from '../../src/claims/claim.ts';
import { ignoring } from '../../src/kube/errors.ts';
import { CLUSTER_WIDE, claimNameOf, LOCAL_CLUSTER } from '../../src/naming/key.ts';
import type { Cluster } from './cluster.ts';
import { soon } from './tenant.ts';
import { until } from './wait.ts';

export function claimOf(
  cluster: Cluster,
  releaseName: string,
  scope = CLUSTER_WIDE,
): Promise<ReleaseClaim | undefined> {
  return cluster.admin.get(
    RELEASE_CLAIMS,
    { name: claimNameOf({ cluster: LOCAL_CLUSTER, scope, releaseName }) },
    soon(),
  );
}

export function settled(cluster: Cluster, releaseName: string, scope = CLUSTER_WIDE): Promise<ReleaseClaim> {
  return until(`the claim on ${releaseName} to settle`, async () => {
    const claim = await claimOf(cluster, releaseName, scope);
    return claim?.spec.reservedAt === undefined && claim;
  });
}

/** Backdates a reservation, in place of waiting two minutes for it. */
export async function lapse(cluster: Cluster, releaseName: string, scope = CLUSTER_WIDE): Promise<void> {
  const name = claimNameOf({ cluster: LOCAL_CLUSTER, scope, releaseName });
  const value = new Date(Date.now() - RESERVATION_TTL_MS - 5000).toISOString();
  await cluster.admin.patch(RELEASE_CLAIMS, { name }, [{ op: 'add', path: '/spec/reservedAt', value }], soon());
}

/** Backdates every reservation. That is safe only while no write is in flight. */
export async function lapseAll(cluster: Cluster): Promise<void> {
  for (const { spec } of await cluster.admin.list<ReleaseClaim>(RELEASE_CLAIMS, {}, soon())) {
    if (spec.reservedAt !== undefined) await lapse(cluster, spec.releaseName, spec.scope).catch(ignoring(404));
  }
}
