import { firstOfEach } from '../../api/lists.ts';
import { RELEASE_SUMMARIES, type ReleaseSummary } from '../../api/release-summary.ts';
import { mapConcurrently } from '../../async/map-concurrently.ts';
import { ignoring } from '../../kube/errors.ts';
import { OWNER_NAME_LABEL } from '../../naming/owner-mark.ts';
import { chartIn, encodedIn } from '../../records/listing.ts';
import type { LatestRecord } from '../../records/stored-releases.ts';
import { newestOf } from '../../records/summary.ts';
import type { Survey } from '../survey.ts';
import type { Chart } from '../tools.ts';

/** The chart of each of Helm's records. A record holds the whole chart, so it is read only if no summary tells. */
export async function chartsOf(records: LatestRecord[], survey: Survey): Promise<Map<LatestRecord, Chart>> {
  const { kube, signal, within } = survey;
  const charts = new Map<LatestRecord, Chart>();
  if (records.length === 0) return charts;
  const unknown = new Map(records.map((it) => [`${it.namespace}/${it.name}/${it.version}`, it]));
  const learn = (id: string, chart: () => Chart | undefined): void => {
    const record = unknown.get(id);
    if (record && unknown.delete(id)) charts.set(record, chart() ?? {});
  };

  const summaries = kube.list<ReleaseSummary>(RELEASE_SUMMARIES, { namespace: within, cached: true }, signal);
  for (const { metadata, spec } of (await summaries.catch(ignoring(403, 404))) ?? []) {
    const { number, chart: name, chartVersion: version } = newestOf(spec) ?? {};
    if (version) learn(`${spec.storageNamespace}/${metadata.name}/${number}`, () => ({ name, version }));
  }

  const firsts = firstOfEach(unknown.values(), ({ namespace, record }) => `${namespace}/${record.resource.kind}`);
  const labelSelector = `owner=helm,status!=superseded,!${OWNER_NAME_LABEL}`;
  await mapConcurrently(firsts, async ({ namespace, record: { resource } }) => {
    for await (const { items } of kube.pages(resource, { namespace, labelSelector, cached: true }, signal)) {
      for (const item of items) {
        const { name, version } = item.metadata.labels ?? {};
        learn(`${namespace}/${name}/${version}`, () => chartIn(encodedIn({ ...item, kind: resource.kind })));
      }
    }
  });
  return charts;
}
