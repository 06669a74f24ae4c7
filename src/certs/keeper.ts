import { SECRETS } from '../api/built-in.ts';
import { pause } from '../async/pause.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode, messageOf } from '../kube/errors.ts';
import { encodeSecretData, type Secret, secretText } from '../kube/secret-data.ts';
import type { Logger } from '../telemetry/log.ts';
import { injectCaBundle } from './ca-bundle.ts';
import type { KeyPair } from './issue.ts';
import { type CertificateData, renewed } from './renewal.ts';

const SECRET_NAME = 'helm-tenancy-tls';
const CHECK_EVERY_MS = 5000;

export interface KeeperOptions {
  kube: KubeClient;
  log: Logger;
  namespace: string;
  service: string;
}

/** Runs on every replica. One Secret is their shared truth, and whoever loses a write reads it again. */
export class CertificateKeeper {
  readonly #options: KeeperOptions;
  readonly #first = Promise.withResolvers<KeyPair>();
  #serving: KeyPair | undefined;
  #listener: ((keyPair: KeyPair) => void) | undefined;

  constructor(options: KeeperOptions) {
    this.#options = options;
  }

  /** Resolves once there is a certificate that the API server trusts, and keeps it so until `signal` aborts. */
  start(signal: AbortSignal): Promise<KeyPair> {
    void this.#run(signal);
    return this.#first.promise;
  }

  onRenewal(listener: (keyPair: KeyPair) => void): void {
    this.#listener = listener;
    if (this.#serving !== undefined) listener(this.#serving);
  }

  async #run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        const data = await this.#ensureSecret(signal);
        await injectCaBundle(this.#options.kube, data['ca.crt'], signal);
        this.#serve({ cert: data['tls.crt'], key: data['tls.key'] });
        await pause(CHECK_EVERY_MS, signal);
      } catch (error) {
        const lostWrite = hasCode(error, 409);
        if (!lostWrite && !signal.aborted)
          this.#options.log.warn({ error: messageOf(error) }, 'certificate check failed');
        await pause(lostWrite ? 50 : 1000, signal);
      }
    }
  }

  async #ensureSecret(signal: AbortSignal): Promise<CertificateData> {
    const { kube, log, namespace, service } = this.#options;
    const address = { namespace, name: SECRET_NAME };
    const secret = await kube.get<Secret>(SECRETS, address, signal);
    const text = (key: keyof CertificateData): string => (secret && secretText(secret, key)) ?? '';
    const stored = {
      'tls.crt': text('tls.crt'),
      'tls.key': text('tls.key'),
      'ca.crt': text('ca.crt'),
      'ca.key': text('ca.key'),
    };
    const wanted = await renewed(stored, `${service}.${namespace}.svc`, kube.clock.now());
    if (wanted === stored) return stored;

    const data = encodeSecretData(wanted);
    if (secret === undefined)
      await kube.create(SECRETS, { metadata: address, type: 'kubernetes.io/tls', data }, signal);
    else await kube.replace(SECRETS, { ...secret, data }, signal);
    log.info('issued a serving certificate');
    return wanted;
  }

  #serve(keyPair: KeyPair): void {
    if (keyPair.cert === this.#serving?.cert) return;
    this.#serving = keyPair;
    this.#first.resolve(keyPair);
    this.#listener?.(keyPair);
  }
}
