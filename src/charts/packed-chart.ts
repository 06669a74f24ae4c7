import { hash } from 'node:crypto';
import { parseDocument } from 'yaml';
import { CHART_ROOT, type ChartFiles, packChart, unpackChart } from './archive.ts';
import { withLastLineEnded } from './last-line.ts';
import { dropExternalReferences } from './values-schema.ts';

/** A chart that has been looked through and packed again, and what was found in it. */
export interface PackedChart {
  archive: Uint8Array;
  chartName: string;
  chartVersion: string;
  /** Of the archive as it was downloaded, so the one that its repository lists. */
  chartDigest?: string;
  hasCrds: boolean;
  /** Whether a file mentions Helm 2's crd-install hook. */
  mayHaveCrdHooks: boolean;
  /** Whether a file mentions `lookup`, by which a template can read Secrets. */
  mayLookUp: boolean;
  /** The values schemas whose external references were taken out. */
  trimmedSchemas: string[];
}

const CRD_FILE = new RegExp(`^${CHART_ROOT}crds/`);
const VALUES_FILE = new RegExp(`^${CHART_ROOT}values\\.yaml$`);
const NOT_RENDERED = new RegExp(`^${CHART_ROOT}(crds/|README|CHANGELOG|values\\.schema\\.json)`);

export async function readChart(archive: Uint8Array): Promise<PackedChart> {
  return { ...(await packedChart(await unpackChart(archive))), chartDigest: `sha256:${hash('sha256', archive)}` };
}

/** Whether a chart or its values may call `lookup`. */
export function mentionsLookup(text: Buffer | string): boolean {
  return text.includes('lookup') && /\blookup\b/.test(text.toString());
}

export async function packedChart(files: ChartFiles): Promise<PackedChart> {
  const trimmedSchemas = dropExternalReferences(files);
  for (const [path, content] of files) {
    if (VALUES_FILE.test(path)) files.set(path, Buffer.from(withLastLineEnded(content.toString())));
  }
  const rendered = [...files].filter(([path]) => !NOT_RENDERED.test(path)).map(([, content]) => content);
  return {
    archive: await packChart(files),
    chartName: chartField(files, 'name'),
    chartVersion: chartField(files, 'version'),
    hasCrds: files.keys().some((path) => CRD_FILE.test(path)),
    mayHaveCrdHooks: rendered.some((content) => content.includes('crd-install')),
    mayLookUp: rendered.some(mentionsLookup),
    trimmedSchemas,
  };
}

/** Empty for a Chart.yaml that has none, which Helm then refuses in its own words. */
function chartField(files: ChartFiles, field: 'name' | 'version'): string {
  const options = { schema: 'failsafe', uniqueKeys: false, logLevel: 'silent' } as const;
  const text = parseDocument(String(files.get('Chart.yaml')), options).get(field);
  return typeof text === 'string' ? text.slice(0, 256) : '';
}
