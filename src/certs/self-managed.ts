import { SECRETS } from '../api/built-in.ts';
import type { KubeClient } from '../kube/client.ts';
import { encodeSecretData, type Secret, secretText } from '../kube/secret-data.ts';
import type { Logger } from '../telemetry/log.ts';
import { injectCaBundle } from './ca-bundle.ts';
import type { KeyPair } from './issue.ts';
import { type CertificateData, renewed } from './renewal.ts';

const SECRET_NAME = 'helm-tenancy-tls';

export interface SelfManagedOptions {
  kube: KubeClient;
  log: Logger;
  namespace: string;
  service: string;
  overlapMs: number;
}

function dataOf(secret: Secret | undefined): CertificateData {
  const text = (key: keyof CertificateData): string => (secret && secretText(secret, key)) ?? '';
  const data = {
    'tls.crt': text('tls.crt'),
    'tls.key': text('tls.key'),
    'ca.crt': text('ca.crt'),
    'ca.key': text('ca.key'),
  };
  return text('next-ca.key') === '' ? data : { ...data, 'next-ca.key': text('next-ca.key') };
}

/** Runs on every replica. One Secret is their shared truth, and whoever loses a write to it fails with 409. */
export class SelfManagedCertificates {
  readonly #options: SelfManagedOptions;
  #last: CertificateData | undefined;
  #trustedSince = 0;

  constructor(options: SelfManagedOptions) {
    this.#options = options;
  }

  /** Renews what is due, and resolves to a pair that the API server has been told to trust. */
  async current(signal: AbortSignal): Promise<KeyPair> {
    const { kube, log, namespace, service, overlapMs } = this.#options;
    const address = { namespace, name: SECRET_NAME };
    const secret = await kube.get<Secret>(SECRETS, address, signal);
    // Deleting the Secret asks for new keys. Rotating from the ones in use grants that without failing a request.
    const stored = secret === undefined && this.#last !== undefined ? this.#last : dataOf(secret);
    const data = await renewed(stored, {
      dnsName: `${service}.${namespace}.svc`,
      now: kube.clock.now(),
      settled: stored['ca.crt'] === this.#last?.['ca.crt'] && performance.now() - this.#trustedSince >= overlapMs,
      rotate: secret === undefined,
    });

    if (secret === undefined || data !== stored) {
      const encoded = encodeSecretData({ ...data });
      if (secret === undefined)
        await kube.create(SECRETS, { metadata: address, type: 'kubernetes.io/tls', data: encoded }, signal);
      else await kube.replace(SECRETS, { ...secret, data: encoded }, signal);
      log.info('renewed the certificate Secret');
    }

    const trustedSince = data['ca.crt'] === this.#last?.['ca.crt'] ? this.#trustedSince : undefined;
    // Until the injection below has succeeded, the bundle has not been trusted for any time at all.
    this.#trustedSince = Number.POSITIVE_INFINITY;
    const wasInPlace = await injectCaBundle(kube, data['ca.crt'], signal);
    this.#trustedSince = Math.min((wasInPlace && trustedSince) || Number.POSITIVE_INFINITY, performance.now());
    this.#last = data;
    return { cert: data['tls.crt'], key: data['tls.key'] };
  }
}
