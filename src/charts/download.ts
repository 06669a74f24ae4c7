import { lookup } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import { getCACertificates } from 'node:tls';
import { Agent, type Dispatcher } from 'undici';
import { ReleaseFailure } from '../api/failure.ts';
import { messageOf } from '../kube/errors.ts';
import type { Subnet } from '../policy/release-policy.ts';
import { mayConnect } from './address-guard.ts';
import { DOWNLOAD_TIMEOUT_MS, MAX_REDIRECTS, MIB, SILENCE_TIMEOUT_MS } from './limits.ts';

/** How one tenant reaches one repository. */
export interface RepositoryAccess {
  /** The only scheme, host and port that is ever sent `authorization`. */
  origin: string;
  authorization?: string;
  ca?: string;
  allowedAddresses: Subnet[];
}

export interface Download {
  url: URL;
  maxBytes: number;
  headers?: Record<string, string>;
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

/** Without user info and query, either of which can hold a credential. */
export function shown(url: URL): string {
  return `${url.protocol}//${url.host}${url.pathname}`.slice(0, 300);
}

export function unavailable(message: string): ReleaseFailure {
  return new ReleaseFailure('ChartUnavailable', message);
}

export async function download(access: RepositoryAccess, request: Download, stop: AbortSignal): Promise<Answer> {
  const deadline = AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS);
  const signal = AbortSignal.any([stop, deadline]);
  // Not shared, so that no connection outlives the trust and the address policy it was opened under.
  const agent = new Agent({
    allowH2: false,
    headersTimeout: SILENCE_TIMEOUT_MS,
    bodyTimeout: SILENCE_TIMEOUT_MS,
    connect: {
      lookup: guardedLookup(access.allowedAddresses),
      ca: access.ca === undefined ? undefined : [access.ca, ...getCACertificates()],
    },
  });
  let { url } = request;
  try {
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
      if (status === 200) return { url, status, headers, body: await readAtMost(body, headers, request.maxBytes) };
      await body.dump();
      const location = headers['location'];
      if (!REDIRECTS.includes(status) || typeof location !== 'string')
        return { url, status, headers, body: Buffer.of() };
      url = new URL(location, url);
    }
    throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
  } catch (error) {
    stop.throwIfAborted();
    const cause = deadline.aborted ? `it took over ${DOWNLOAD_TIMEOUT_MS / 1000} s` : causeOf(error);
    throw unavailable(`cannot download ${shown(url)}: ${cause}.`);
  } finally {
    await agent.destroy();
  }
}

export function bodyOf({ url, status, body }: Answer): Buffer {
  if (status === 200) return body;
  const hint =
    status === 401 || status === 403
      ? "Check spec.auth; credentials go only to repoUrl's own scheme, host and port."
      : 'Check spec.repoUrl, spec.chartName and spec.version.';
  throw unavailable(`${shown(url)} answered HTTP ${status}. ${hint}`);
}

function causeOf(error: unknown): string {
  const message = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  if (message.includes('wrong version number')) {
    return 'the server does not speak TLS (use http://, or spec.plainHttp for a registry)';
  }
  return /certificate/.test(message) ? `${message.split(';')[0]} (a private CA goes in spec.auth.ca)` : message;
}

function refusal(address: string): Error {
  return new Error(
    `${address} is a loopback or link-local address, which only a cluster admin can allow, ` +
      "in the TenancyPolicy's spec.repositories.allowedAddresses",
  );
}

function checkUrl(url: URL, allowed: Subnet[]): void {
  if (url.protocol !== 'http:' && url.protocol !== 'https:') throw new Error('only http and https are followed');
  // Node does not call `lookup` for an address literal.
  const host = url.hostname.replace(/^\[|\]$/g, '');
  if (isIP(host) !== 0 && !mayConnect(host, allowed)) throw refusal(host);
}

/** Checks the very addresses that the socket will use, so a name cannot resolve differently the second time. */
function guardedLookup(allowed: Subnet[]): LookupFunction {
  return (hostname, options, callback) => {
    lookup(hostname, { ...options, all: true }, (error, found) => {
      if (error) return callback(error, []);
      const usable = found.filter(({ address }) => mayConnect(address, allowed));
      const [first] = usable;
      if (first === undefined) return callback(refusal(found[0]?.address ?? hostname), []);
      return options.all ? callback(null, usable) : callback(null, first.address, first.family);
    });
  };
}

async function readAtMost(
  body: Dispatcher.ResponseData['body'],
  headers: Answer['headers'],
  maxBytes: number,
): Promise<Buffer> {
  const tooLarge = (): Error => new Error(`it is larger than the limit of ${maxBytes / MIB} MiB`);
  if (Number(headers['content-length']) > maxBytes) {
    body.on('error', () => undefined).destroy();
    throw tooLarge();
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
