import { addAbortListener } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { type Dispatcher, Pool, ProxyAgent } from 'undici';
import { toJson } from '../api/json.ts';
import type { Credentials, TlsSettings } from './credentials.ts';
import { KubeError, messageOf } from './errors.ts';
import { ServerClock } from './server-clock.ts';

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  headers?: Record<string, string>;
  body?: unknown;
  /** A larger answer is dropped, and fails with the code 413. */
  maxBytes?: number;
  /** The answer is given as bytes, as for a pod's log. */
  unparsed?: boolean;
  /** Is given each Warning header of an answer that succeeded, as it was sent. */
  onWarning?: (header: string) => void;
  signal: AbortSignal;
}

interface Session {
  tls: string;
  requests: Dispatcher;
  watches: Dispatcher;
  authorization: string | undefined;
}

const MAX_CONNECTIONS = 32;
const ANSWER_TIMEOUT_MS = 20_000;
const SUSPICIOUS_SILENCE_MS = 3000;
const CREDENTIALS_MAX_AGE_MS = 30_000;
// As many as client-go makes. The API server asks for a few seconds at most.
const MAX_RETRIES = 10;
const MAX_RETRY_AFTER_SECONDS = 60;

/** One bounded, kept-alive pool for requests. Watches last, so they have their own. */
export class Transport {
  readonly clock = new ServerClock();
  readonly #credentials: Credentials;
  readonly #origin: string;
  readonly #sharedWatches: boolean;
  readonly #pathPrefix: string;
  #session: Session | undefined;
  #refreshing: Promise<Session> | undefined;
  #refreshAt = 0;
  #answeredAt = 0;
  #poolsAreSuspect = false;
  #refused = false;

  /** With `sharedWatches`, watches share connections over HTTP/2, for a process that has thousands. */
  constructor(credentials: Credentials, { sharedWatches = false } = {}) {
    this.#sharedWatches = sharedWatches;
    const server = new URL(credentials.server);
    this.#credentials = credentials;
    this.#origin = server.origin;
    this.#pathPrefix = server.pathname.replace(/\/$/, '');
  }

  async json<T>(call: Call): Promise<T> {
    const started = performance.now();
    const { promise: aborted, reject } = Promise.withResolvers<never>();
    // undici notices an abort only once a call has left its queue, and callers have deadlines to keep.
    const listener = addAbortListener(call.signal, () => reject(call.signal.reason));
    try {
      const answer = this.#send('requests', call, ANSWER_TIMEOUT_MS).then((body) => readJson(body, call));
      return (await Promise.race([answer, aborted])) as T;
    } catch (error) {
      // When one connection has gone silent the idle ones usually have too, and each would cost a timeout to find.
      if (this.#answeredAt < started && performance.now() - started > SUSPICIOUS_SILENCE_MS) {
        this.#poolsAreSuspect = true;
        this.#refreshAt = 0;
      }
      throw asKubeError(call, error);
    } finally {
      listener[Symbol.dispose]();
    }
  }

  /**
   * Passes on each line of a streamed answer, cut to `maxLength`, and fails when nothing arrives for `silenceMs`. A
   * generator would hold its last line, of a size that a tenant chooses, for as long as it waits for the next.
   */
  async lines(call: Call, silenceMs: number, onLine: (line: string) => void, maxLength?: number): Promise<void> {
    const decoder = new TextDecoder();
    let rest = '';
    const read = (chunk: Buffer): void => {
      const lines = decoder.decode(chunk, { stream: true }).split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop()?.slice(0, maxLength) ?? '';
      for (const line of lines) onLine(line.slice(0, maxLength));
    };
    try {
      for await (const chunk of await this.#send('watches', call, silenceMs)) read(chunk as Buffer);
    } catch (error) {
      throw asKubeError(call, error);
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#session?.requests.destroy(), this.#session?.watches.destroy()]);
  }

  async #send(pool: 'requests' | 'watches', call: Call, timeoutMs: number): Promise<Dispatcher.ResponseData['body']> {
    for (let retries = 0; ; retries += 1) {
      const { statusCode, headers, body } = await this.#request(pool, call, timeoutMs);
      if (pool === 'requests') this.#answeredAt = performance.now();
      this.clock.observe(headers['date']);
      if (statusCode < 300 && call.onWarning) [headers['warning'] ?? []].flat().forEach(call.onWarning);
      if (statusCode < 300) return body;
      if (statusCode === 401) [this.#refreshAt, this.#refused] = [0, true];
      const status: unknown = await body.json().catch(() => undefined);
      // A call that gets a 429 was not carried out, so a write can be repeated too.
      const seconds = Number(headers['retry-after']);
      const mayRetry = statusCode === 429 && seconds <= MAX_RETRY_AFTER_SECONDS && retries < MAX_RETRIES;
      if (!mayRetry) throw KubeError.fromAnswer(describe(call), statusCode, status);
      await setTimeout(seconds * 1000, undefined, { signal: call.signal });
    }
  }

  async #request(pool: 'requests' | 'watches', call: Call, timeoutMs: number): Promise<Dispatcher.ResponseData> {
    const session = await this.#currentSession();
    return session[pool].request({
      method: call.method,
      origin: this.#origin,
      path: this.#pathPrefix + call.path,
      headers: {
        accept: 'application/json',
        authorization: session.authorization,
        'content-type': call.body === undefined ? undefined : 'application/json',
        'user-agent': 'helm-tenancy',
        // A call that acts as someone else must not get the kubeconfig's groups on top.
        ...(call.headers?.['impersonate-user'] === undefined ? this.#credentials.impersonation : {}),
        ...call.headers,
      },
      body: call.body === undefined || call.body instanceof Uint8Array ? call.body : toJson(call.body),
      signal: call.signal,
      headersTimeout: ANSWER_TIMEOUT_MS,
      bodyTimeout: timeoutMs,
    });
  }

  async #currentSession(): Promise<Session> {
    if (this.#session !== undefined && performance.now() < this.#refreshAt) return this.#session;
    this.#refreshing ??= this.#refresh().finally(() => {
      this.#refreshing = undefined;
    });
    return this.#refreshing;
  }

  async #refresh(): Promise<Session> {
    const access = await this.#credentials.access(this.#refused);
    this.#refused = false;
    const tls = JSON.stringify(access.tls);
    let pools: Pick<Session, 'requests' | 'watches'> | undefined = this.#session;
    if (pools === undefined || this.#session?.tls !== tls || this.#poolsAreSuspect) {
      this.#poolsAreSuspect = false;
      void Promise.allSettled([pools?.requests.close(), pools?.watches.destroy()]);
      pools = {
        requests: this.#open(access.tls, { connections: MAX_CONNECTIONS, allowH2: false }),
        watches: this.#open(access.tls, { allowH2: this.#sharedWatches }),
      };
    }
    this.#session = { ...pools, tls, authorization: access.authorization };
    this.#refreshAt = performance.now() + CREDENTIALS_MAX_AGE_MS;
    return this.#session;
  }

  #open(tls: TlsSettings, pooling: { connections?: number; allowH2: boolean }): Dispatcher {
    // Under the API server's 90 s idle limit, so that we close first and never write to a closing connection.
    const options = { ...pooling, keepAliveTimeout: 60_000 };
    const uri = this.#credentials.proxyUrl;
    if (uri === undefined) return new Pool(this.#origin, { ...options, connect: tls });
    return new ProxyAgent({ ...options, uri, requestTls: tls });
  }
}

async function readJson(body: Dispatcher.ResponseData['body'], call: Call): Promise<unknown> {
  if (call.unparsed) return body.bytes();
  if (call.maxBytes === undefined) return body.json();
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > call.maxBytes) throw new KubeError(`the answer to ${describe(call)} is too large`, 413);
    chunks.push(chunk);
  }
  return JSON.parse(Buffer.concat(chunks).toString());
}

function describe({ method, path }: Call): string {
  return `${method} ${path.split('?')[0]}`;
}

function asKubeError(call: Call, error: unknown): KubeError {
  if (error instanceof KubeError) return error;
  // A JSON syntax error quotes its input, which may be a Secret.
  const cause = error instanceof SyntaxError ? 'the answer was not JSON' : messageOf(error);
  return new KubeError(`${describe(call)} failed: ${cause}`, 0, { cause: error });
}
