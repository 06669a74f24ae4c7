import { Gauge, type Registry } from '@prometheus-io/client';
import type { HelmRelease } from '../api/helm-release.ts';
import { boundedLabels, type NamespaceLabels } from '../telemetry/namespace-labels.ts';

const TROUBLES: Record<string, string> = {
  Ready: 'NotReady',
  Stalled: 'Stalled',
  Drifted: 'Drifted',
  Healthy: 'Unhealthy',
};

/** The cache keeps only the conditions that are bad news. Being suspended is a choice, and no trouble. */
function troublesOf({ status }: HelmRelease): string[] {
  return (status?.conditions ?? [])
    .filter(({ reason }) => reason !== 'Suspended')
    .flatMap(({ type }) => TROUBLES[type] ?? []);
}

/** Counts cached objects by namespace and tenant at each scrape. A count of zero has no series. */
export function registerReleaseGauges(
  registry: Registry,
  held: () => Iterable<HelmRelease>,
  tenantOf: (namespace: string) => string,
): void {
  type Count = (object: HelmRelease, labels: () => NamespaceLabels) => Record<string, string>[];
  const register = (name: string, help: string, more: string[], seriesOf: Count): void => {
    const gauge: Gauge<string> = new Gauge({
      name,
      help,
      labelNames: ['namespace', 'tenant', ...more],
      registers: [registry],
      collect() {
        const bounded = boundedLabels();
        gauge.reset();
        for (const object of held()) {
          const { namespace } = object.metadata;
          for (const labels of seriesOf(object, () => bounded({ namespace, tenant: tenantOf(namespace) })))
            gauge.inc(labels);
        }
      },
    });
  };
  register('helm_tenancy_releases', 'HelmReleases.', [], (_, labels) => [{ ...labels() }]);
  register(
    'helm_tenancy_troubled_releases',
    'HelmReleases that are NotReady, Stalled, Drifted or Unhealthy.',
    ['condition'],
    (object, labels) => troublesOf(object).map((condition) => ({ ...labels(), condition })),
  );
}
