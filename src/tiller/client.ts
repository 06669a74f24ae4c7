import { readFileSync } from 'node:fs';
import { type ChannelCredentials, Client, credentials, Metadata, type ServiceError, status } from '@grpc/grpc-js';
import {
  decode,
  encode,
  MAX_MESSAGE_BYTES,
  type Method,
  type Release,
  type Requests,
  SERVICE_PATH,
  VERSION_HEADER,
} from './messages.ts';

export interface TillerAddress {
  /** host:port */
  host: string;
  /** Paths of PEM files. `cert` and `key` make it mutual. */
  tls?: { ca: string; cert?: string; key?: string; serverName?: string };
}

/** Tiller answered, and said no. The message is its own, and may quote values. */
export class TillerRefusal extends Error {
  override readonly name: string = 'TillerRefusal';
}

/** The request or its answer is over Tiller's limit. If it is the answer, the work was done. */
export class MessageTooLarge extends TillerRefusal {
  override readonly name = 'MessageTooLarge';
}

/** No answer came. A change that was asked for may have happened, or may still be under way. */
export class TillerUnreachable extends Error {
  override readonly name = 'TillerUnreachable';
}

// Tiller accepts any client whose minor version is not above its own.
const CLIENT_VERSION = 'v2.0.0';

function channelCredentials({ tls }: TillerAddress): ChannelCredentials {
  if (tls === undefined) return credentials.createInsecure();
  const read = (path: string | undefined): Buffer | null => (path === undefined ? null : readFileSync(path));
  return credentials.createSsl(read(tls.ca), read(tls.key), read(tls.cert));
}

export class TillerClient {
  readonly #host: string;
  readonly #grpc: Client;

  constructor(address: TillerAddress) {
    const serverName = address.tls?.serverName;
    this.#host = address.host;
    this.#grpc = new Client(address.host, channelCredentials(address), {
      'grpc.max_receive_message_length': MAX_MESSAGE_BYTES,
      // No change is safe to send twice.
      'grpc.enable_retries': 0,
      'grpc.enable_http_proxy': 0,
      'grpc.service_config_disable_resolution': 1,
      'grpc.initial_reconnect_backoff_ms': 200,
      'grpc.max_reconnect_backoff_ms': 2000,
      ...(serverName && { 'grpc.ssl_target_name_override': serverName, 'grpc.default_authority': serverName }),
    });
  }

  /** Resolves to the releases in the answer. Aborting ends the call, but not the work that Tiller has begun. */
  async call<M extends Method>(method: M, request: Requests[M], signal: AbortSignal): Promise<Release[]> {
    signal.throwIfAborted();
    const metadata = new Metadata();
    metadata.set(VERSION_HEADER, CLIENT_VERSION);
    const { promise, resolve, reject } = Promise.withResolvers<Release[]>();
    const call = this.#grpc.makeUnaryRequest(
      SERVICE_PATH + method,
      (bytes: Buffer) => bytes,
      (bytes) => decode('Answer', bytes),
      encode<Method>(method, request),
      metadata,
      (error, answer) => (error ? reject(this.#failure(error, signal)) : resolve(answer?.releases ?? [])),
    );
    const cancel = (): void => call.cancel();
    signal.addEventListener('abort', cancel);
    return promise.finally(() => signal.removeEventListener('abort', cancel));
  }

  /** The newest `max` revisions, newest first. Empty only when Tiller says that there is no such release. */
  async history(name: string, max: number, signal: AbortSignal): Promise<Release[]> {
    try {
      const releases = await this.call('GetHistory', { name, max }, signal);
      // Tiller skips a record that it cannot decode, and the name is still not free.
      if (releases.length === 0) throw new TillerRefusal(`Tiller's records of release ${name} are damaged`);
      return releases;
    } catch (error) {
      if (!(error instanceof TillerRefusal)) throw error;
      const { message } = error;
      if (message === `release: "${name}" not found` || message.startsWith('invalid release name, must')) return [];
      throw error;
    }
  }

  close(): void {
    this.#grpc.close();
  }

  #failure({ code, details }: ServiceError, signal: AbortSignal): unknown {
    if (signal.aborted && signal.reason?.name !== 'TimeoutError') return signal.reason;
    if (code === status.UNKNOWN) return new TillerRefusal(details);
    if (code === status.RESOURCE_EXHAUSTED)
      return new MessageTooLarge(`Tiller's messages are limited to 20 MiB, the chart included (${details})`);
    const cause = signal.aborted ? 'timed out' : details.replace(/\.? Resolution note: $/, '');
    return new TillerUnreachable(`no answer from Tiller at ${this.#host} (${cause})`);
  }
}
