import { hash } from 'node:crypto';
import { ReleaseFailure } from '../api/failure.ts';
import { shown } from '../policy/repository-url.ts';
import { MIB } from '../sandbox/limits.ts';
import type { Cache } from './cache.ts';
import { bodyOf, unavailable } from './download.ts';
import { entriesIn, parseIndex } from './index-parser.ts';
import { MAX_ARCHIVE_BYTES, MAX_INDEX_BYTES } from './limits.ts';
import type { OciRegistries } from './oci-registry.ts';
import { type ChartRequest, cachedArchive, cacheKey, type Fetching, requireAllowed, staleDigest } from './source.ts';
import { chooseVersion } from './version.ts';

/** As it is cached: a line of JSON with these fields, and then the charts' lines. */
interface Index {
  etag: string | undefined;
  sha256: string;
  downloadMiB: number;
  stored: Buffer;
}

const INDEX_MAX_AGE_MS = 120_000;
// A range is resolved once, so it should see the newest versions. Only an index that is costly to read may be older.
const RANGE_MAX_AGE_MS_PER_MIB = 4000;
// What Helm asks for. Some APIs, such as GitHub's for release assets, otherwise describe the file in JSON.
const ARCHIVE_TYPES = 'application/gzip,application/octet-stream';

/** Classic chart repositories: an index.yaml, and the archives it lists. */
export function httpRepositories(cache: Cache, registries: OciRegistries) {
  return async (request: ChartRequest, fetching: Fetching): Promise<Buffer> => {
    const asked = Date.now();
    let index = await indexOf(request, asked - (request.maxAgeMs ?? INDEX_MAX_AGE_MS), fetching);
    const isListed = entriesIn(index.stored, request.name)?.some(({ version }) => version === request.version);
    if (!isListed && request.maxAgeMs === undefined)
      index = await indexOf(request, asked - index.downloadMiB * RANGE_MAX_AGE_MS_PER_MIB, fetching);
    try {
      return await archiveIn(index, request, fetching);
    } catch (error) {
      if (!(error instanceof ReleaseFailure) || error.details.retryAfterMs !== undefined) throw error;
      // An index that lacks the chart, or lists a wrong digest, may just be out of date.
      const fresher = await indexOf(request, asked, fetching);
      if (fresher.sha256 === index.sha256) throw error;
      return archiveIn(fresher, request, fetching);
    }
  };

  async function indexOf({ repository, access }: ChartRequest, since: number, fetching: Fetching): Promise<Index> {
    const url = below(repository, 'index.yaml');
    const load = async (stored: Buffer | undefined): Promise<Buffer> => {
      const stale = stored && indexIn(stored);
      const headers = stale?.etag === undefined ? undefined : { 'if-none-match': stale.etag };
      const answer = await fetching.get({ url, headers, maxBytes: MAX_INDEX_BYTES });
      if (answer.status === 304 && stale !== undefined) return stale.stored;
      const body = bodyOf(answer);
      const sha256 = hash('sha256', body);
      if (sha256 === stale?.sha256) return stale.stored;
      const parsed = parseIndex(body);
      if ('problem' in parsed) throw unavailable(`${shown(url)} is not a usable repository index: ${parsed.problem}.`);
      const etag = typeof answer.headers['etag'] === 'string' ? answer.headers['etag'] : undefined;
      return Buffer.from(JSON.stringify({ etag, sha256, downloadMiB: body.length / MIB }) + parsed.lines);
    };
    return indexIn(await cache.get(cacheKey(access, url.href), { since, budgetBytes: fetching.budgetBytes }, load));
  }

  async function archiveIn(index: Index, request: ChartRequest, fetching: Fetching): Promise<Buffer> {
    const { repository, name } = request;
    const entries = entriesIn(index.stored, name);
    if (entries === undefined)
      throw unavailable(`${shown(repository)} has no chart named ${name}. Check spec.chartName.`);
    const versions = entries.map((entry) => entry.version);
    const version = await chooseVersion(request, versions, fetching.pickVersion, fetching.signal);
    const entry = entries[versions.indexOf(version)];
    if (entry === undefined || !URL.canParse(entry.url, repository.href))
      throw unavailable(`the index gives chart ${name} a malformed URL.`);

    const url = below(repository, entry.url);
    const sha256 = request.allowStaleDigests ? undefined : entry.digest;
    if (url.protocol === 'oci:') return registries.pull(request, { url, version, sha256 }, fetching);
    requireAllowed(request, url, `the index has chart ${name} at`);
    return cachedArchive(cache, { request, fetching, url, sha256 }, async () => {
      const options = { headers: { accept: ARCHIVE_TYPES }, redirectsAnywhere: sha256 !== undefined };
      const archive = bodyOf(await fetching.get({ url, maxBytes: MAX_ARCHIVE_BYTES, ...options }));
      if (sha256 !== undefined && hash('sha256', archive) !== sha256) throw staleDigest(request);
      return archive;
    });
  }
}

function indexIn(stored: Buffer): Index {
  return { ...(JSON.parse(stored.toString('utf8', 0, stored.indexOf('\n'))) as Index), stored };
}

/** As in Helm, a relative reference inherits the repository's query, where signed URLs keep their token. */
function below(repository: URL, reference: string): URL {
  const url = new URL(reference, repository);
  if (!URL.canParse(reference) && url.origin === repository.origin) url.search ||= repository.search;
  return url;
}
