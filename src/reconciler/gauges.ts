import { FINALIZER, findCondition, type HelmRelease } from '../api/helm-release.ts';
import type { ClaimKeeper } from '../keeper/claim-keeper.ts';
import type { Replica } from '../replicas/replica.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { ReleaseController } from './release-controller.ts';
import { registerReleaseGauges } from './release-gauges.ts';
import type { Scheduler } from './scheduler.ts';
import type { Subscriptions } from './subscriptions.ts';

const STUCK_AFTER_MS = 60_000;

interface Measured {
  replica: Replica;
  keeper: ClaimKeeper;
  controller: ReleaseController;
  scheduler: Scheduler;
  subscriptions: Subscriptions;
}

export function registerGauges(
  { metrics, kube }: Runtime,
  { replica, keeper, controller, scheduler, subscriptions }: Measured,
): void {
  const countOf = (matches: (object: HelmRelease) => boolean): number => [...controller.held().filter(matches)].length;
  const isStuck = ({ metadata }: HelmRelease): boolean =>
    Date.parse(metadata.deletionTimestamp ?? '') < kube.clock.now() - STUCK_AFTER_MS &&
    metadata.finalizers?.includes(FINALIZER) === true;
  registerReleaseGauges(
    metrics.registry,
    () => controller.held(),
    (namespace) => controller.tenantNameOf(namespace),
  );
  metrics.gauge({ name: 'slots', help: 'Slots that this reconciler holds, of 256.', read: () => replica.slotCount });
  metrics.gauge({
    name: 'leader',
    help: 'Whether it keeps the claims.',
    read: () => Number(replica.leads && !replica.term.signal.aborted),
  });
  metrics.gauge({
    name: 'starved_seconds',
    help: 'The longest that a tenant has now waited for a turn, with nothing of its own in the way.',
    label: 'queue',
    read: () =>
      Object.entries({ releases: scheduler.starvedMs(false) / 1000, memory: scheduler.starvedMs(true) / 1000 }),
  });
  metrics.gauge({
    name: 'drifted_releases',
    help: 'HelmReleases that are Drifted.',
    read: () => countOf((it) => findCondition(it.status, 'Drifted') !== undefined),
  });
  metrics.gauge({
    name: 'unhealthy_releases',
    help: 'HelmReleases that are not Healthy.',
    read: () => countOf((it) => findCondition(it.status, 'Healthy') !== undefined),
  });
  metrics.gauge({ name: 'watches', help: "Watches on releases' values and objects.", read: () => subscriptions.size });
  metrics.gauge({
    name: 'conflicts',
    help: 'Stored objects that use a name another holds.',
    label: 'kind',
    read: () => keeper.conflicts,
  });
  metrics.gauge({
    name: 'queue_depth',
    help: 'Work that is waiting for a worker.',
    label: 'queue',
    read: () => Object.entries({ claims: keeper.queueDepth, releases: scheduler.depth }),
  });
  metrics.gauge({
    name: 'stuck_deletions',
    help: 'HelmReleases that have waited over a minute for our finalizer.',
    read: () => countOf(isStuck),
  });
}
