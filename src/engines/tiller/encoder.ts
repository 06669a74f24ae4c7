import { ReleaseFailure } from '../../api/failure.ts';
import { isRecord } from '../../api/object.ts';
import { type ChartFiles, unpackChart } from '../../charts/archive.ts';
import { splitDocuments } from '../../manifest/documents.ts';
import { parseLikeGo } from '../../manifest/go-yaml.ts';
import { type Outline, whole } from '../../manifest/outline.ts';
import { mergeDocuments, overlay, type Table } from '../../manifest/values.ts';
import { type Sealed, seal } from '../../sandbox/sealed.ts';
import { isolated } from '../../sandbox/task.ts';
import type { Chart, Config } from '../../tiller/messages.ts';
import { invalidValues, type Plan, type ReleaseRef, type RunOptions, type Source } from '../engine.ts';
import { type HelmOracle, isolatedWithHelm } from '../helm/oracle.ts';
import { literalManifest, literalYaml } from '../literal-yaml.ts';
import { type LoadedChart, loadChart, type ReadTable } from './load-chart.ts';
import { chartFor } from './plan.ts';
import { applyRequirements, type InRange } from './requirements.ts';

export interface Encoded {
  chart: Chart;
  values: Config;
  /** The chart's default values, parsed. */
  defaults: Sealed<Table>;
}

export const encodeSource = isolatedWithHelm(import.meta.url, 'loading the chart', async (oracle, source: Source) =>
  encode(await unpackChart(source.chart.archive), source, oracle),
);

export const encodePlan = isolatedWithHelm(
  import.meta.url,
  'packing the rendered objects',
  (oracle, release: ReleaseRef, plan: Plan, options: RunOptions) =>
    encode(chartFor(release, plan, options), plan, oracle),
);

/** Makes of a chart and its values what Helm 2's client would send. */
async function encode(files: ChartFiles, source: Omit<Source, 'chart'>, oracle: HelmOracle): Promise<Encoded> {
  const readTable: ReadTable = async (text) => {
    const { value } = parseLikeGo(text) ?? { value: await oracle.readYaml(text).catch(notYaml) };
    return value === null ? {} : isRecord(value) ? value : undefined;
  };
  // To Helm 2 a range that is missing matches nothing.
  const inRange: InRange = async (version, range) => range !== '' && oracle.inRange(version, range);

  let values: Table = {};
  for (const [index, text] of source.values.entries()) {
    const table = mergeDocuments(await Promise.all(splitDocuments(text).map(readTable)));
    if (table === undefined) throw invalidValues(source, index);
    values = overlay(values, table);
  }
  const chart = await applyRequirements(await loadChart(files, readTable), values, inRange);
  // Tiller reads one document, so only a lone one can reach it untouched.
  const raw = source.values.flatMap(splitDocuments).length > 1 ? literalYaml(values) : (source.values[0] ?? '');
  return { chart: asMessage(chart), values: { raw }, defaults: seal(chart.defaults) };
}

function notYaml(error: unknown): undefined {
  if (!(error instanceof ReleaseFailure)) throw error;
}

function asMessage({ metadata, templates, subcharts, values, files }: LoadedChart): Chart {
  return { metadata, templates, dependencies: subcharts.map(asMessage), values, files };
}

export const manifestOfPlan = isolated(import.meta.url, "rewriting Tiller's record", (objects: Outline[]) =>
  literalManifest(objects.map(whole)),
);
