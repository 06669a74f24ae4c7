import type { Sandbox } from '../sandbox/sandbox.ts';
import { Cache } from './cache.ts';
import { httpRepositories } from './http-repository.ts';
import { OciRegistries } from './oci-registry.ts';
import { type PackedChart, readChart } from './packed-chart.ts';
import { type Get, RateLimits } from './rate-limits.ts';
import { type ChartRequest, type Fetching, requireAllowed } from './source.ts';

export type FetchChart = (
  request: ChartRequest,
  means: Pick<Fetching, 'pickVersion' | 'signal'> & { sandbox: Sandbox },
) => Promise<PackedChart>;

export function chartFetcher(cacheDirectory: string): FetchChart {
  const cache = new Cache(cacheDirectory);
  const limits = new RateLimits(cache);
  const registries = new OciRegistries(cache);
  const findInIndex = httpRepositories(cache, registries);

  return async (request, { sandbox, pickVersion, signal }) => {
    requireAllowed(request, request.repository, 'spec.repoUrl is');
    const download = limits.downloader(request, signal);
    const budgetBytes = sandbox.isSmall ? 2 * sandbox.budget.outputBytes : Infinity;
    const get: Get = (it, access) => sandbox.waitFor(download({ ...it, budgetBytes }, access));
    const fetching = { pickVersion, signal, budgetBytes, get };
    const isRegistry = request.repository.protocol === 'oci:';
    return readChart(await (isRegistry ? registries.find(request, fetching) : findInIndex(request, fetching)));
  };
}
