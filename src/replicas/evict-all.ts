import { LEASES } from '../api/built-in.ts';
import { pause } from '../async/pause.ts';
import type { Address, KubeClient } from '../kube/client.ts';
import { heldBy, LEASE_SECONDS, type LeaseObject } from './members.ts';

/** Takes the Lease from every reconciler, and resolves once their terms have ended. */
export async function evictAll(kube: KubeClient, address: Address, signal: AbortSignal): Promise<void> {
  const lease = await kube.get<LeaseObject>(LEASES, address, signal);
  if (!lease?.spec?.holderIdentity) return;
  const value = heldBy('uninstall', kube.clock.now());
  await kube.patch(LEASES, address, [{ op: 'add', path: '/spec', value }], signal);
  await pause(LEASE_SECONDS * 1000, signal);
}
