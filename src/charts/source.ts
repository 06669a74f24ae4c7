import { digest } from '../naming/digest.ts';
import { notAllowed } from '../policy/repository-patterns.ts';
import { shown } from '../policy/repository-url.ts';
import type { Cache } from './cache.ts';
import { type RepositoryAccess, unavailable } from './download.ts';
import type { Get } from './rate-limits.ts';
import type { PickVersion } from './version.ts';

export interface ChartRequest {
  /** Ends in a slash. */
  repository: URL;
  name: string;
  /** An exact version, a range, or empty for the newest stable one. */
  version: string;
  access: RepositoryAccess;
  /** The deployed version. While it fits `version`, no older one is chosen. */
  deployed?: string;
  /** A version that could not be installed. It is chosen only if no other fits. */
  failed?: string;
  /** How old a list of versions may be. Without it, a range sees the newest. */
  maxAgeMs?: number;
  /** Registries are reached without TLS. */
  plainHttp?: boolean;
  /** The digests in the repository's index are not checked. */
  allowStaleDigests?: boolean;
}

/** What one pass fetches with. */
export interface Fetching {
  /** What the worker has room for. Anything larger fails with `Outgrown`. */
  budgetBytes: number;
  pickVersion: PickVersion;
  get: Get;
  signal: AbortSignal;
}

/** What was fetched with one set of credentials, trust and address policy is never served under another. */
export function cacheKey(access: RepositoryAccess, ...parts: (string | undefined)[]): string {
  return digest(JSON.stringify([access, ...parts]), 64);
}

/** Throws unless the policy lets charts come from `url`. `subject` introduces the URL in the message. */
export function requireAllowed({ access }: ChartRequest, url: URL, subject: string): void {
  const problem = notAllowed(access.allowedRepositories, url);
  if (problem !== undefined) throw unavailable(`${subject} ${shown(url)}, which ${problem}.`);
}

export function staleDigest({ name }: ChartRequest): Error {
  return unavailable(
    `the archive of chart ${name} does not match the digest its repository lists, so it was not used. If the index ` +
      "is just out of date, a cluster admin can list the repository in the TenancyPolicy's spec.repositories.allowStaleDigests.",
  );
}

// Without a digest, nothing shows that a repository has replaced an archive.
const UNVERIFIED_MAX_AGE_MS = 10_000;

/** `load` must have checked the archive against `sha256`. */
export function cachedArchive(
  cache: Cache,
  {
    request,
    fetching,
    url,
    sha256,
  }: { request: ChartRequest; fetching: Fetching; url: URL; sha256: string | undefined },
  load: () => Promise<Buffer>,
): Promise<Buffer> {
  const since = sha256 === undefined ? Date.now() - UNVERIFIED_MAX_AGE_MS : 0;
  return cache.get(cacheKey(request.access, url.href, sha256), { since, budgetBytes: fetching.budgetBytes }, load);
}
