import { isDeepStrictEqual } from 'node:util';
import { pause } from '../async/pause.ts';
import { hasCode, messageOf } from '../kube/errors.ts';
import type { Logger } from '../telemetry/log.ts';
import type { KeyPair } from './issue.ts';

export interface ServingTls extends KeyPair {
  /** When set, callers must present a certificate from this CA. */
  ca?: string;
}

const CHECK_EVERY_MS = 3000;

/** Asks its source again and again, and keeps the last good answer. */
export class ServingCertificate {
  readonly #load: (signal: AbortSignal) => Promise<ServingTls>;
  readonly #log: Logger;
  readonly #first = Promise.withResolvers<ServingTls>();
  #serving: ServingTls | undefined;
  #listener: ((tls: ServingTls) => void) | undefined;

  constructor(load: (signal: AbortSignal) => Promise<ServingTls>, log: Logger) {
    this.#load = load;
    this.#log = log;
  }

  /** Resolves once there is a certificate to serve, and follows its source until `signal` aborts. */
  start(signal: AbortSignal): Promise<ServingTls> {
    void this.#run(signal);
    return this.#first.promise;
  }

  /** Also called at once, with the certificate in use. */
  onChange(listener: (tls: ServingTls) => void): void {
    this.#listener = listener;
    if (this.#serving !== undefined) listener(this.#serving);
  }

  async #run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        const tls = await this.#load(signal);
        if (!isDeepStrictEqual(tls, this.#serving)) this.#listener?.(tls);
        this.#serving = tls;
        this.#first.resolve(tls);
        await pause(CHECK_EVERY_MS, signal);
      } catch (error) {
        const lostWrite = hasCode(error, 409);
        if (!lostWrite && !signal.aborted) this.#log.warn({ error: messageOf(error) }, 'certificate check failed');
        await pause(lostWrite ? 50 : 1000, signal);
      }
    }
  }
}
