import type { Dispatcher } from 'undici';
import { ReleaseFailure } from '../api/failure.ts';
import { messageOf } from '../kube/errors.ts';
import type { Subnet } from '../policy/release-policy.ts';
import { notAllowed, type RepositoryPattern } from '../policy/repository-patterns.ts';
import { shown } from '../policy/repository-url.ts';
import { MIB, Outgrown } from '../sandbox/limits.ts';
import { checkUrl, openAgent } from './connection.ts';
import { DOWNLOAD_TIMEOUT_MS, MAX_REDIRECTS } from './limits.ts';

/** How one tenant reaches one repository. */
export interface RepositoryAccess {
  /** The only scheme, host and port that is ever sent `authorization`. */
  origin: string;
  authorization?: string;
  ca?: string;
  allowedAddresses: Subnet[];
  /** Undefined allows all. */
  allowedRepositories?: RepositoryPattern[];
}

export interface Download {
  url: URL;
  maxBytes: number;
  /** What the worker has room for. Past this, the download fails with `Outgrown`. */
  budgetBytes?: number;
  headers?: Record<string, string>;
  /** A redirect may leave the allowed repositories, because the answer cannot change which chart is installed. */
  redirectsAnywhere?: boolean;
}

export interface Answer {
  /** Where the answer came from, after redirects. */
  url: URL;
  status: number;
  headers: Dispatcher.ResponseData['headers'];
  /** Empty unless the status is 200. */
  body: Buffer;
}

const REDIRECTS = [301, 302, 303, 307, 308];

export function unavailable(message: string): ReleaseFailure {
  return new ReleaseFailure('ChartUnavailable', message);
}

export async function download(access: RepositoryAccess, request: Download, stop: AbortSignal): Promise<Answer> {
  const deadline = AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS);
  const signal = AbortSignal.any([stop, deadline]);
  let agent: Dispatcher | undefined;
  let { url } = request;
  try {
    agent = openAgent(access.ca, access.allowedAddresses);
    for (let hops = 0; hops <= MAX_REDIRECTS; hops += 1) {
      checkUrl(url, access.allowedAddresses);
      const authorization = url.origin === access.origin ? access.authorization : undefined;
      const {
        statusCode: status,
        headers,
        body,
      } = await agent.request({
        method: 'GET',
        origin: url.origin,
        path: url.pathname + url.search,
        headers: { 'user-agent': 'helm-tenancy', ...request.headers, authorization },
        signal,
      });
      if (status === 200) return { url, status, headers, body: await readAtMost(body, headers, request) };
      await body.dump();
      const location = headers['location'];
      if (!REDIRECTS.includes(status) || typeof location !== 'string')
        return { url, status, headers, body: Buffer.of() };
      const next = new URL(location, url);
      const problem = request.redirectsAnywhere ? undefined : notAllowed(access.allowedRepositories, next);
      if (problem !== undefined) throw new Error(`it redirects to ${shown(next)}, which ${problem}`);
      url = next;
    }
    throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
  } catch (error) {
    stop.throwIfAborted();
    if (error instanceof Outgrown) throw error;
    const cause = deadline.aborted ? `it took over ${DOWNLOAD_TIMEOUT_MS / 1000} s` : causeOf(error);
    throw unavailable(`cannot download ${shown(url)}: ${cause}.`);
  } finally {
    await agent?.destroy();
  }
}

export function bodyOf({ url, status, body }: Answer): Buffer {
  if (status === 200) return body;
  throw unavailable(`${shown(url)} answered HTTP ${status}. ${hintFor(status)}`);
}

function hintFor(status: number): string {
  if (status === 401 || status === 403) {
    return "Check spec.auth; credentials go only to repoUrl's own scheme, host and port, and to an HTTPS token service that it names.";
  }
  if (status === 429) return 'It limits requests; a login in spec.auth may raise the limit.';
  return status >= 500 ? 'The server has a problem.' : 'Check spec.repoUrl, spec.chartName and spec.version.';
}

function causeOf(error: unknown): string {
  const message = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  if (message.includes('wrong version number')) {
    return 'the server does not speak TLS (use http://, or spec.plainHttp for a registry)';
  }
  return /certificate/.test(message) ? `${message.split(';')[0]} (a private CA goes in spec.auth.ca)` : message;
}

async function readAtMost(
  body: Dispatcher.ResponseData['body'],
  headers: Answer['headers'],
  { maxBytes, budgetBytes = maxBytes }: Download,
): Promise<Buffer> {
  const most = Math.min(maxBytes, budgetBytes);
  const tooLarge = (bytes: number): Error =>
    bytes > maxBytes ? new Error(`it is larger than the limit of ${maxBytes / MIB} MiB`) : new Outgrown('output');
  if (Number(headers['content-length']) > most) {
    body.on('error', () => undefined).destroy();
    throw tooLarge(Number(headers['content-length']));
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > most) throw tooLarge(size);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
