import { ReleaseFailure } from '../../api/failure.ts';
import { isRecord } from '../../api/object.ts';
import { literalYaml } from '../../manifest/literal-yaml.ts';
import type { Table } from '../../manifest/values.ts';
import { valueAt } from '../../naming/field-values.ts';
import type { LoadedChart, Requirement } from './load-chart.ts';
import { coalesce, withDefaults } from './values.ts';

export type InRange = (version: string, range: string) => Promise<boolean>;

// Aliases multiply at every level, so a small archive can describe a huge tree.
const MAX_CHARTS = 500;

/** Acts on requirements.yaml, which under Helm 2 is the client's job: aliases, tags, conditions, then import-values. */
export async function applyRequirements(chart: LoadedChart, values: Table, inRange: InRange): Promise<LoadedChart> {
  let visited = 0;

  async function withEnabled(parent: LoadedChart, chosen: Table, path: string[]): Promise<LoadedChart> {
    if (++visited > MAX_CHARTS) throw new ReleaseFailure('ChartInvalid', `the chart has over ${MAX_CHARTS} subcharts.`);
    const { requirements } = parent;
    // Helm 2 goes no deeper here, even where a subchart has requirements of its own.
    if (requirements === undefined) return parent;
    const candidates = await aliased(parent.subcharts, requirements, inRange);
    const seen = coalesce({ ...parent, subcharts: candidates }, chosen);
    const disabled = requirements.filter((it) => !isEnabled(it, seen, path)).map(({ name, alias }) => alias || name);
    const subcharts: LoadedChart[] = [];
    for (const subchart of candidates.filter(({ name }) => !disabled.includes(name)))
      subcharts.push(await withEnabled(subchart, seen, [...path, subchart.name]));
    return { ...parent, subcharts };
  }

  return withImports(await withEnabled(chart, values, []));
}

/** The subcharts that no requirement names, then one for each requirement that a subchart meets. */
async function aliased(
  subcharts: LoadedChart[],
  requirements: Requirement[],
  inRange: InRange,
): Promise<LoadedChart[]> {
  const unlisted = new Set(subcharts);
  const listed: LoadedChart[] = [];
  for (const { name, version, alias } of requirements) {
    const matches: LoadedChart[] = [];
    for (const subchart of subcharts) {
      if (subchart.name === name && (await inRange(subchart.metadata.version, version))) matches.push(subchart);
    }
    for (const match of matches) unlisted.delete(match);
    const [first] = matches;
    if (first) listed.push({ ...first, name: alias || name, metadata: { ...first.metadata, name: alias || name } });
  }
  return [...unlisted, ...listed];
}

/** The first condition that has a value decides, if that is a boolean. Otherwise any true tag outranks a false one. */
function isEnabled({ condition, tags }: Requirement, values: Table, path: string[]): boolean {
  const decided = condition
    .trim()
    .split(',')
    .map((name) => valueAt(values, ...path, ...name.split('.')))
    .find((value) => value !== undefined && value !== null && !isRecord(value));
  if (typeof decided === 'boolean') return decided;
  const votes = tags.map((tag) => valueAt(values, 'tags', tag));
  return votes.includes(true) || !votes.includes(false);
}

/** Imports see the subcharts' defaults and not the user's values, and they outrank the parent's own defaults. */
function withImports(chart: LoadedChart): LoadedChart {
  const subcharts = chart.subcharts.map((it) => (it.subcharts.length > 0 ? withImports(it) : it));
  if (chart.requirements === undefined) return { ...chart, subcharts };
  const own = coalesce({ ...chart, subcharts }, {});
  let imported: Table = {};
  for (const requirement of chart.requirements) {
    const source = [requirement.alias, requirement.name].find((name) => subcharts.some((it) => it.name === name));
    if (source === undefined) continue;
    for (const entry of requirement['import-values']) {
      const { child, parent } = typeof entry === 'string' ? { child: `exports.${entry}`, parent: '.' } : entry;
      const table = valueAt(own, source, ...child.split('.'));
      if (!isRecord(table)) continue;
      const keys = parent === '.' ? [] : parent.split('.');
      const placed = keys.reduceRight((inner, key): Table => ({ [key]: inner }), table);
      imported = withDefaults(imported, placed);
    }
  }
  const defaults = withDefaults(imported, own);
  return { ...chart, subcharts, defaults, values: { raw: literalYaml(defaults) } };
}
