import { posix } from 'node:path';
import { HELM_RELEASES, type HelmRelease } from '../api/helm-release.ts';
import { draftHelmRelease, type Session } from './session.ts';
import { type ValuesFlags, valuesText } from './values-flags.ts';

/** What `install` and `upgrade` share. */
export interface ChartChoice {
  repo?: string;
  version?: string;
  values: ValuesFlags;
  dryRun?: boolean;
}

export interface Installation extends ChartChoice {
  chart: string;
  /** Of the HelmRelease. Default: generated from the chart's. */
  name?: string;
  releaseName?: string;
}

export function install(wanted: Installation, { kube, namespace, signal, warn }: Session): Promise<HelmRelease> {
  const { name, version, releaseName, dryRun } = wanted;
  const { repoUrl, chartName } = chartAddress(wanted);
  const generateName = `${posix
    .basename(chartName)
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')}-`;
  const spec = { repoUrl, chartName, version, releaseName, values: valuesText(wanted.values, warn) };
  const body = draftHelmRelease({ namespace, ...(name === undefined ? { generateName } : { name }) }, spec);
  return dryRun ? kube.dryRunCreate(HELM_RELEASES, namespace, body, signal) : kube.create(HELM_RELEASES, body, signal);
}

/** As for Helm, a chart in a registry can be given by its whole URL. */
function chartAddress({ chart, repo }: Installation): { repoUrl: string | undefined; chartName: string } {
  const [, registry, name] = /^(oci:\/\/.+)\/([^/]+)$/.exec(chart) ?? [];
  if (name !== undefined && repo === undefined) return { repoUrl: registry, chartName: name };
  if (/^[./]|:\/\/|\.tgz$/.test(chart))
    throw new Error('the cluster fetches the chart, so give its name and --repo, or its oci:// URL alone');
  return { repoUrl: repo, chartName: chart };
}
