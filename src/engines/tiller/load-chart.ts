import { z } from 'zod';
import { ReleaseFailure } from '../../api/failure.ts';
import { describeIssues } from '../../api/fields.ts';
import type { ChartFiles } from '../../charts/archive.ts';
import { MAX_SUBCHART_DEPTH } from '../../charts/limits.ts';
import type { Table } from '../../manifest/values.ts';
import type { Chart, File } from '../../tiller/messages.ts';
import type { ValuesTree } from './values.ts';

/** Resolves to undefined for text that is not a YAML map. Empty text is an empty map. */
export type ReadTable = (text: string) => Promise<Table | undefined>;

export interface LoadedChart extends ValuesTree, Omit<Chart, 'dependencies'> {
  subcharts: LoadedChart[];
  /** Undefined without a requirements.yaml, which Helm 2 tells apart from one that lists nothing. */
  requirements: Requirement[] | undefined;
}

// Go's reader turns any scalar into text where it expects text.
const text = z
  .union([z.string(), z.number(), z.bigint(), z.boolean()])
  .nullish()
  .transform((value) => String(value ?? ''));
const listOf = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

// Tiller copies a chart's name into the manifest unescaped, where a line break would start an object nobody checked.
const chartName = text.pipe(z.string().regex(/^\w[\w.-]*$/, 'expected letters, digits, ".", "_" and "-"'));

const chartFile = z.object({
  name: chartName,
  home: text,
  sources: listOf(text),
  version: text,
  description: text,
  keywords: listOf(text),
  maintainers: listOf(z.object({ name: text, email: text, url: text })),
  engine: text,
  icon: text,
  apiVersion: text.refine((version) => ['', 'v1'].includes(version), 'Tiller takes only v1 charts'),
  condition: text,
  tags: text,
  appVersion: text,
  deprecated: z.boolean().nullish(),
  tillerVersion: text,
  annotations: z
    .record(z.string(), text)
    .nullish()
    .transform((annotations) => annotations ?? {}),
  kubeVersion: text,
});

const requirement = z.object({
  name: text,
  version: text,
  alias: text.pipe(z.string().regex(/^[\w-]*$/, 'expected letters, digits, "_" and "-"')),
  condition: text,
  tags: listOf(text),
  'import-values': listOf(z.union([z.string(), z.object({ child: z.string(), parent: z.string() })])),
});

export type Requirement = z.infer<typeof requirement>;

/** Sorts a chart's files as Helm 2's loader does. `folder` is where a subchart lies, for messages. */
export async function loadChart(chart: ChartFiles, readTable: ReadTable, folder = ''): Promise<LoadedChart> {
  const invalid = (problem: string) => new ReleaseFailure('ChartInvalid', `the chart's ${folder}${problem}.`);
  async function read<Shape extends z.ZodType>(name: string, shape: Shape): Promise<z.infer<Shape>> {
    const table = await readTable(chart.get(name)?.toString() ?? '');
    if (table === undefined) throw invalid(`${name} is not a YAML map`);
    const parsed = shape.safeParse(table);
    if (!parsed.success) throw invalid(describeIssues(parsed.error, name));
    return parsed.data;
  }
  if (!chart.has('Chart.yaml')) throw invalid('Chart.yaml is missing');
  if (chart.has('values.toml')) throw invalid('values.toml is not allowed; use values.yaml');
  if (folder.split('/').length > 2 * MAX_SUBCHART_DEPTH + 1) throw invalid(' is nested too deep');

  const metadata = await read('Chart.yaml', chartFile);
  const { templates, files, nested } = sortFiles(chart);
  const subcharts: LoadedChart[] = [];
  for (const [name, inner] of nested) subcharts.push(await loadChart(inner, readTable, `${folder}charts/${name}/`));
  const raw = chart.get('values.yaml')?.toString();
  return {
    name: metadata.name,
    metadata,
    templates,
    files,
    subcharts,
    values: raw === undefined ? null : { raw },
    defaults: await read('values.yaml', z.custom<Table>()),
    requirements: chart.get('requirements.yaml')?.length
      ? (await read('requirements.yaml', z.object({ dependencies: listOf(requirement) }))).dependencies
      : undefined,
  };
}

function sortFiles(chart: ChartFiles): { templates: File[]; files: File[]; nested: Map<string, ChartFiles> } {
  const templates: File[] = [];
  const files: File[] = [];
  const nested = new Map<string, ChartFiles>();
  for (const [name, data] of chart) {
    const [top, subchart, ...rest] = name.split('/');
    if (name === 'Chart.yaml' || name === 'values.yaml') continue;
    if (top === 'templates' && subchart !== undefined) templates.push({ name, data });
    else if (top !== 'charts' || subchart === undefined || name.endsWith('.prov')) files.push({ name, data });
    else if (!/^[._]/.test(subchart))
      nested.set(subchart, (nested.get(subchart) ?? new Map<string, Buffer>()).set(rest.join('/'), data));
  }
  return { templates, files, nested };
}
