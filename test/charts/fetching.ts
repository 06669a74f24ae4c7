import { hash } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { parse } from 'yaml';
import type { HelmReleaseSpec } from '../../src/api/helm-release.ts';
import type { ReleaseSettings } from '../../src/api/release-settings.ts';
import { issueAuthority, issueLeaf } from '../../src/certs/issue.ts';
import { unpackChart } from '../../src/charts/archive.ts';
import type { RepositoryAccess } from '../../src/charts/download.ts';
import { chartFetcher } from '../../src/charts/fetcher.ts';
import { chartRequest } from '../../src/charts/request.ts';
import { helmVersionPicker } from '../../src/engines/helm/versions.ts';
import { compileReleasePolicy } from '../../src/policy/release-policy.ts';
import { MemoryApi } from '../kube/memory-api.ts';
import { ChartRepository, chartArchive } from '../lab/chart-repository.ts';
import { helmIn, sandboxIn } from '../lab/helm.ts';
import { soon } from '../lab/tenant.ts';

// A developer's own proxy could not reach these servers.
for (const name of Object.keys(process.env)) if (/^(https?|no)_proxy$/i.test(name)) delete process.env[name];

const work = mkdtempSync(join(tmpdir(), 'helm-tenancy-fetch-'));
export const authority = await issueAuthority(Date.now());
const localhost = await issueLeaf(authority, 'localhost', Date.now());

export async function serve(options?: Parameters<ChartRepository['listen']>[0], ...versions: string[]) {
  const it = await new ChartRepository().listen(options);
  onTestFinished(() => it.close());
  if (options?.tls) it.url = it.url.replace('127.0.0.1', 'localhost');
  for (const version of versions) await it.publish('app', {}, version);
  return it;
}

/** A repository with these versions of the chart `app`. */
export const repository = (...versions: string[]) => serve({}, ...versions);
/** The same over TLS, with a certificate from `authority`. */
export const secureRepository = (...versions: string[]) => serve({ tls: localhost }, ...versions);

export const digestOf = (content: Buffer): string => `sha256:${hash('sha256', content)}`;

/** Has `server` answer as a registry with these versions of team/app, and resolves to their repoUrl. */
export async function asRegistry(server: ChartRepository, ...versions: string[]): Promise<string> {
  const put = (path: string, content: Buffer) => server.files.set(`/v2/team/app/${path}`, content);
  const tags = versions.map((version) => version.replace('+', '_'));
  put('tags/list', Buffer.from(JSON.stringify({ tags })));
  for (const [index, version] of versions.entries()) {
    const archive = await chartArchive('app', version, {});
    const layer = { mediaType: 'application/vnd.cncf.helm.chart.content.v1.tar+gzip', digest: digestOf(archive) };
    const manifest = Buffer.from(JSON.stringify({ layers: [layer] }));
    put(`blobs/${layer.digest}`, archive);
    put(`manifests/${tags[index]}`, manifest);
    put(`manifests/${digestOf(manifest)}`, manifest);
  }
  return `${server.url.replace(/^https?/, 'oci')}/team`;
}

export function redirect(from: ChartRepository, to: string, only = /./): void {
  from.intercept = ({ url = '' }, response) =>
    only.test(url) && Boolean(response.writeHead(302, { location: to + url }).end());
}

export function requestFor(spec: Partial<HelmReleaseSpec>, repositories: ReleaseSettings['repositories'] = {}) {
  const policy = compileReleasePolicy({ repositories: { allowedAddresses: ['127.0.0.1'], ...repositories } });
  const source = { kube: new MemoryApi().kube, namespace: 'a' };
  return chartRequest({ chartName: 'app', ...spec }, policy, { tenant: source, own: source, signal: soon() });
}

interface Options extends Partial<RepositoryAccess> {
  plainHttp?: boolean;
  policy?: ReleaseSettings['repositories'];
}

/** A fetcher with an empty cache, which resolves to the version of the chart it got. */
export function fetcher(helm: 3 | 4 = 4) {
  const fetchChart = chartFetcher(mkdtempSync(join(work, 'cache-')));
  const program = helmIn(work, helm);
  const means = { sandbox: sandboxIn(work), pickVersion: helmVersionPicker(program) };
  return async (
    repoUrl: string,
    version = '1.0.0',
    { plainHttp, policy, ...access }: Options = {},
  ): Promise<string> => {
    const request = await requestFor({ repoUrl, version, plainHttp }, policy);
    const { archive } = await fetchChart(
      { ...request, access: { ...request.access, ...access } },
      { ...means, signal: soon() },
    );
    const files = await unpackChart(archive);
    return parse(String(files.get('Chart.yaml'))).version;
  };
}
