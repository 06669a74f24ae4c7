import { type ChartFiles, unpackChart } from './archive.ts';
import { HttpRepositories } from './http-repository.ts';
import { OciRegistries } from './oci-registry.ts';
import { ArchiveCache, type ChartRequest, type PickVersion } from './source.ts';
import { dropExternalReferences } from './values-schema.ts';

export interface FetchedChart {
  files: ChartFiles;
  /** The values schemas whose external references were taken out. */
  trimmedSchemas: string[];
}

export type FetchChart = (request: ChartRequest, signal: AbortSignal) => Promise<FetchedChart>;

export function chartFetcher(pickVersion: PickVersion): FetchChart {
  const archives = new ArchiveCache();
  const http = new HttpRepositories(archives, pickVersion);
  const oci = new OciRegistries(archives, pickVersion);
  return async (request, signal) => {
    const source = request.repository.protocol === 'oci:' ? oci : http;
    const files = await unpackChart(await source.archive(request, signal));
    return { files, trimmedSchemas: dropExternalReferences(files) };
  };
}
