import { packChart, unpackChart } from '../../../src/charts/archive.ts';
import { ChartRepository } from '../chart-repository.ts';

/** Republishes a repository's charts with apiVersion v1, the only one that Helm 2 reads. */
export async function convertToV1(repository: ChartRepository): Promise<ChartRepository> {
  for (const { name, version, urls } of Object.values(repository.entries).flat()) {
    const files = await unpackChart(repository.files.get(`/${urls[0]}`)!);
    files.set('Chart.yaml', Buffer.from(String(files.get('Chart.yaml')).replace('apiVersion: v2', 'apiVersion: v1')));
    repository.entries[name] = repository.entries[name]!.filter((entry) => entry.version !== version);
    repository.add(name, version, await packChart(files));
  }
  return repository;
}

if (import.meta.main) {
  const repository = await convertToV1(await new ChartRepository().addSamples());
  await repository.listen({ port: Number(process.argv[2]) });
}
