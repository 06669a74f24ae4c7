import { hash } from 'node:crypto';
import { parseDocument } from 'yaml';
import { isolated } from '../sandbox/task.ts';
import { CHART_ROOT, type ChartFiles, packChart, unpackChart } from './archive.ts';
import { withLastLineEnded } from './last-line.ts';
import { dropExternalReferences } from './values-schema.ts';

/** A chart that has been looked through and packed again, and what the main process needs to know of it. */
export interface PackedChart {
  archive: Uint8Array;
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

export const readChart = isolated(
  import.meta.url,
  'unpacking the chart',
  async (archive: Uint8Array): Promise<PackedChart> => ({
    ...(await packedChart(await unpackChart(archive))),
    chartDigest: `sha256:${hash('sha256', archive)}`,
  }),
);

export async function packedChart(files: ChartFiles): Promise<PackedChart> {
  const trimmedSchemas = dropExternalReferences(files);
  for (const [path, content] of files) {
    if (VALUES_FILE.test(path)) files.set(path, Buffer.from(withLastLineEnded(content.toString())));
  }
  const mentions = (word: string): boolean =>
    files.entries().some(([path, content]) => !NOT_RENDERED.test(path) && content.includes(word));
  return {
    archive: await packChart(files),
    chartVersion: versionIn(files),
    hasCrds: files.keys().some((path) => CRD_FILE.test(path)),
    mayHaveCrdHooks: mentions('crd-install'),
    mayLookUp: mentions('lookup'),
    trimmedSchemas,
  };
}

/** Empty for a Chart.yaml that has none, which Helm then refuses in its own words. */
function versionIn(files: ChartFiles): string {
  const options = { schema: 'failsafe', uniqueKeys: false, logLevel: 'silent' } as const;
  const version = parseDocument(String(files.get('Chart.yaml')), options).get('version');
  return typeof version === 'string' ? version.slice(0, 256) : '';
}
