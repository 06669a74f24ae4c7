import { ReleaseFailure } from '../api/failure.ts';
import { durationSeconds } from '../api/fields.ts';
import type { HelmReleaseSpec } from '../api/helm-release.ts';
import { EXACT_VERSION } from '../charts/version.ts';
import type { Source } from '../engines/engine.ts';
import type { Revision } from '../plan/revision.ts';
import type { Desired } from './desired.ts';
import type { OpenedRelease } from './release.ts';
import { fetchSource } from './render.ts';
import { publicMessageOf } from './report/compose.ts';
import { asFailure } from './report/failures.ts';

const MIN_INTERVAL_SECONDS = 60;

/** How often spec.interval has a range of versions resolved again, if it does. */
export function intervalMsOf({ interval, version = '' }: HelmReleaseSpec): number | undefined {
  if (interval === undefined || EXACT_VERSION.test(version.trim())) return undefined;
  return Math.max(durationSeconds(interval), MIN_INTERVAL_SECONDS) * 1000;
}

/** A newer chart that fits, and has not been tried. A repository that is down changes nothing. */
export async function newerChart(
  latest: Revision,
  desired: Desired,
  release: OpenedRelease,
): Promise<Source | undefined> {
  const intervalMs = intervalMsOf(desired.spec);
  if (intervalMs === undefined || latest.pin !== undefined) return undefined;
  const stored = await release.engine.content(latest);
  // Releases of one repository share a list of versions that is up to half an interval old.
  const source = await fetchSource(desired, release, stored, intervalMs / 2).catch(asFailure('ChartUnavailable'));
  if (source instanceof ReleaseFailure) {
    await release.tell({ type: 'Warning', reason: 'VersionCheckFailed', message: publicMessageOf(source) });
    return undefined;
  }
  const known = [stored.chart.metadata.version, release.status().newestTried];
  return known.includes(source.chart.chartVersion) || source.chart.chartName !== stored.chart.metadata.name
    ? undefined
    : source;
}
