import { ReleaseFailure } from '../../api/failure.ts';
import { isRecord } from '../../api/object.ts';
import type { ChartFiles } from '../../charts/archive.ts';
import { splitDocuments } from '../../manifest/documents.ts';
import { literalYaml } from '../../manifest/literal-yaml.ts';
import { readDocument } from '../../manifest/objects.ts';
import { mergeDocuments, overlay, type Table } from '../../manifest/values.ts';
import type { Chart, Config } from '../../tiller/messages.ts';
import type { Source } from '../engine.ts';
import { invalidValues } from '../engine-error.ts';
import type { HelmProgram } from '../helm/program.ts';
import { helmVersionPicker } from '../helm/versions.ts';
import { yamlReader } from '../helm/yaml-reader.ts';
import { type LoadedChart, loadChart, type ReadTable } from './load-chart.ts';
import { applyRequirements, type InRange } from './requirements.ts';

export interface Encoded {
  chart: Chart;
  values: Config;
  /** The chart's default values, parsed. */
  defaults: Table;
}

/** Makes of a chart and its values what Helm 2's client would send. */
export async function encodeChart(
  files: ChartFiles,
  source: Pick<Source, 'values' | 'origins'>,
  helm: HelmProgram,
  signal: AbortSignal,
): Promise<Encoded> {
  const readYaml = yamlReader(helm, signal);
  const readTable: ReadTable = async (text) => {
    const value = await readDocument(text, readYaml).catch(notYaml);
    return value === null ? {} : isRecord(value) ? value : undefined;
  };
  // To Helm 2 a range that is missing or malformed matches nothing.
  const inRange: InRange = async (version, range) =>
    range !== '' && (await helmVersionPicker(helm)([version], range, signal).catch(noMatch)) !== undefined;

  let values: Table = {};
  for (const [index, text] of source.values.entries()) {
    const table = mergeDocuments(await Promise.all(splitDocuments(text).map(readTable)));
    if (table === undefined) throw invalidValues(source, index);
    values = overlay(values, table);
  }
  const chart = await applyRequirements(await loadChart(files, readTable), values, inRange);
  // Tiller reads one document, so only a lone one can reach it untouched.
  const raw = source.values.flatMap(splitDocuments).length > 1 ? literalYaml(values) : (source.values[0] ?? '');
  return { chart: asMessage(chart), values: { raw }, defaults: chart.defaults };
}

function notYaml(error: unknown): undefined {
  if (!(error instanceof ReleaseFailure && error.reason === 'RenderFailed')) throw error;
}

function noMatch(error: unknown): undefined {
  if (!(error instanceof ReleaseFailure && error.reason === 'InvalidSpec')) throw error;
}

function asMessage({ metadata, templates, subcharts, values, files }: LoadedChart): Chart {
  return { metadata, templates, dependencies: subcharts.map(asMessage), values, files };
}
