import { randomBytes } from 'node:crypto';
import type { KubeObject } from '../api/object.ts';

// The guards are registered under /validate/TOKEN/WEBHOOK. Only the API server, and whoever may read webhook
// configurations, knows the token. A webhook that fails closed could not use one, since its errors show its URL.

export interface ClientConfig {
  caBundle?: string;
  url?: string;
  service?: { path?: string };
}

export interface Webhook {
  name: string;
  clientConfig: ClientConfig;
  namespaceSelector?: { matchExpressions?: object[] };
}

export interface WebhookConfiguration extends KubeObject {
  webhooks?: Webhook[];
}

export function newGuardToken(): string {
  return randomBytes(16).toString('hex');
}

export function guardTokenIn(configuration: WebhookConfiguration | undefined): string | undefined {
  const paths = configuration?.webhooks?.map(({ clientConfig }) => clientConfig.service?.path ?? clientConfig.url);
  return /\/([0-9a-f]{32})\//.exec(paths?.join(' ') ?? '')?.[1];
}

/** The address of a guard's webhook, which the first part of its name picks. */
export function guardConfig({ url, service, caBundle }: ClientConfig, token: string, name: string): ClientConfig {
  const tail = `/${token}/${name.split('.')[0]}`;
  return service
    ? { caBundle, service: { ...service, path: `${service.path}${tail}` } }
    : { caBundle, url: `${url}${tail}` };
}
