import { hash } from 'node:crypto';
import { z } from 'zod';
import { shown } from '../policy/repository-url.ts';
import type { Cache } from './cache.ts';
import { type Answer, bodyOf, unavailable } from './download.ts';
import { MAX_ARCHIVE_BYTES } from './limits.ts';
import { jsonOf, RegistrySession, registryOrigin } from './registry-session.ts';
import { type ChartRequest, cachedArchive, cacheKey, type Fetching, requireAllowed, staleDigest } from './source.ts';
import { chooseVersion, EXACT_VERSION } from './version.ts';

const MANIFEST_TYPES = [
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');
const CHART_LAYER_TYPES = ['application/vnd.cncf.helm.chart.content.v1.tar+gzip', 'application/tar+gzip'];
/** The path of oci://HOST/NAME[:TAG][@DIGEST]. */
const REFERENCE = /^\/(\w[\w.-]*(?:\/\w[\w.-]*)*)(?::(\w[\w.+-]*))?(?:@(sha256:[0-9a-f]{64}))?$/;
const MAX_TAG_PAGES = 100;
const MAX_LISTED_MANIFESTS = 16;

const descriptors = z
  .array(z.object({ mediaType: z.string(), digest: z.string().regex(/^sha256:[0-9a-f]{64}$/) }))
  .nullish();
const manifest = z.object({ layers: descriptors, manifests: descriptors });
const tagList = z.object({ tags: z.array(z.string().max(128)).nullish() });

const hexOf = (digest: string): string => digest.slice('sha256:'.length);

/** What an index says of a chart that is kept in a registry. */
export interface ListedChart {
  url: URL;
  version: string;
  sha256: string | undefined;
}

export class OciRegistries {
  readonly #cache: Cache;

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  /** The chart of a request whose repository is a registry. */
  async find(request: ChartRequest, fetching: Fetching): Promise<Buffer> {
    const { get, pickVersion, signal } = fetching;
    const session = new RegistrySession(get, request.access, request.repository.pathname.slice(1) + request.name);
    let answer = EXACT_VERSION.test(request.version) ? await manifestOf(session, request.version) : undefined;
    if (answer === undefined || answer.status === 404) {
      const version = await chooseVersion(
        request,
        await this.#versions(request, fetching, session),
        pickVersion,
        signal,
      );
      answer = await manifestOf(session, version);
    }
    return this.#layer(request, fetching, session, await chartLayerOf(session, answer));
  }

  /** The chart that an index lists with an oci:// URL. */
  async pull(request: ChartRequest, { url, version, sha256 }: ListedChart, fetching: Fetching): Promise<Buffer> {
    const origin = registryOrigin(url, request.plainHttp ?? false);
    const [, name, tag = version, digest] = REFERENCE.exec(url.pathname) ?? [];
    if (origin === undefined || name === undefined)
      throw unavailable(`the index gives chart ${request.name} a malformed URL.`);
    requireAllowed(request, new URL(`oci://${url.host}/${name}`), `the index has chart ${request.name} at`);
    const authorization = origin === request.access.origin ? request.access.authorization : undefined;
    const session = new RegistrySession(fetching.get, { ...request.access, origin, authorization }, name);
    const answer = await manifestOf(session, digest ?? tag);
    const layer = await chartLayerOf(session, answer);
    // `helm repo index` lists the archive's digest, and `helm push` prints the manifest's. Either fixes the content.
    if (sha256 !== undefined && sha256 !== hexOf(layer) && sha256 !== hash('sha256', answer.body))
      throw staleDigest(request);
    return this.#layer(request, fetching, session, layer);
  }

  async #versions(request: ChartRequest, { budgetBytes }: Fetching, session: RegistrySession): Promise<string[]> {
    const key = cacheKey(request.access, session.url('tags/list').href);
    const load = async () => Buffer.from(JSON.stringify(await listVersions(session)));
    const json = await this.#cache.get(key, { since: Date.now() - (request.maxAgeMs ?? 0), budgetBytes }, load);
    return JSON.parse(json.toString()) as string[];
  }

  #layer(request: ChartRequest, fetching: Fetching, session: RegistrySession, digest: string): Promise<Buffer> {
    const url = session.url(`blobs/${digest}`);
    return cachedArchive(this.#cache, { request, fetching, url, sha256: hexOf(digest) }, async () =>
      verified(await session.get(url, { maxBytes: MAX_ARCHIVE_BYTES, redirectsAnywhere: true }), digest),
    );
  }
}

/** By version or by digest. */
async function manifestOf(session: RegistrySession, reference: string): Promise<Answer> {
  const byDigest = reference.startsWith('sha256:');
  // A tag cannot hold "+", so Helm writes "_" for it.
  const url = session.url(`manifests/${byDigest ? reference : encodeURIComponent(reference.replaceAll('+', '_'))}`);
  const answer = await session.get(url, { headers: { accept: MANIFEST_TYPES }, redirectsAnywhere: byDigest });
  if (byDigest) verified(answer, reference);
  return answer;
}

function verified(answer: Answer, digest: string): Buffer {
  const body = bodyOf(answer);
  if (hash('sha256', body) === hexOf(digest)) return body;
  throw unavailable(`${shown(answer.url)} does not match the digest that names it, so it was not used.`);
}

/** The digest of the chart's archive. As in Helm, a tag may name an image index that has the chart among others. */
async function chartLayerOf(session: RegistrySession, answer: Answer): Promise<string> {
  const layerIn = (it: Answer): string | undefined =>
    jsonOf(it, manifest).layers?.find(({ mediaType }) => CHART_LAYER_TYPES.includes(mediaType))?.digest;
  let layer = layerIn(answer);
  for (const { digest } of jsonOf(answer, manifest).manifests?.slice(0, MAX_LISTED_MANIFESTS) ?? []) {
    layer ??= layerIn(await manifestOf(session, digest));
  }
  if (layer === undefined) throw unavailable(`${shown(answer.url)} is not a Helm chart.`);
  return layer;
}

async function listVersions(session: RegistrySession): Promise<string[]> {
  let tags: string[] = [];
  let url: URL | null = session.url('tags/list');
  for (let page = 0; url !== null; page += 1) {
    if (page === MAX_TAG_PAGES || tags.length > 100_000)
      throw unavailable(`${shown(session.url(''))} has too many tags; give an exact spec.version.`);
    const answer = await session.get(url);
    tags = tags.concat(jsonOf(answer, tagList).tags ?? []);
    const next = /<([^>]+)>\s*;\s*rel="?next/.exec(String(answer.headers['link']))?.[1];
    url = next === undefined ? null : URL.parse(next, answer.url.href);
  }
  return tags.map((tag) => tag.replaceAll('_', '+')).filter((version) => EXACT_VERSION.test(version));
}
