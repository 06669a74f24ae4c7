import { VALIDATING_WEBHOOKS } from '../api/built-in.ts';
import { HELM_RELEASES, type HelmRelease } from '../api/helm-release.ts';
import { WEBHOOK_CONFIGURATION_NAME } from '../api/installation.ts';
import { typeMetaOf } from '../api/object.ts';
import { type KubeClient, pathOf } from '../kube/client.ts';
import type { Credentials } from '../kube/credentials.ts';
import { hasCode, ignoring } from '../kube/errors.ts';

/** One command's connection, which has the user's own rights, and its way to the user. */
export interface Session {
  kube: KubeClient;
  credentials: Credentials;
  namespace: string;
  signal: AbortSignal;
  /** To standard error, so that standard output can be piped. */
  warn: (text: string) => void;
}

export async function getHelmRelease(name: string, { kube, namespace, signal }: Session): Promise<HelmRelease> {
  const object = await kube.get<HelmRelease>(HELM_RELEASES, { namespace, name }, signal);
  if (object === undefined) throw new Error(`namespace ${namespace} has no HelmRelease ${name}`);
  return object;
}

/** A HelmRelease that is yet to be stored. */
export function draftHelmRelease(metadata: object, spec: object): HelmRelease {
  return { ...typeMetaOf(HELM_RELEASES), metadata, spec } as HelmRelease;
}

/** Why the API server would refuse this write, if it would. An object with a resourceVersion replaces the stored one. */
export async function refusalOf(object: HelmRelease, { kube, signal }: Session): Promise<string | undefined> {
  const { namespace, name, resourceVersion } = object.metadata;
  const [method, address] = resourceVersion
    ? (['PUT', { namespace, name }] as const)
    : (['POST', { namespace }] as const);
  const path = `${pathOf(HELM_RELEASES, address)}?dryRun=All&fieldValidation=Strict`;
  try {
    await kube.call({ method, path, body: object, signal });
    return undefined;
  } catch (error) {
    if (hasCode(error, 400, 403, 404, 409, 422)) return error.message;
    throw error;
  }
}

/** Where helm-tenancy runs, and so where the credentials that the policy pins are. */
export async function installationNamespace(
  { kube, signal }: Pick<Session, 'kube' | 'signal'>,
  fallback = 'helm-tenancy',
): Promise<string> {
  type Registration = { webhooks?: { clientConfig: { service?: { namespace: string } } }[] };
  const address = { name: WEBHOOK_CONFIGURATION_NAME };
  const registered = await kube.get<Registration>(VALIDATING_WEBHOOKS, address, signal).catch(ignoring(403));
  return registered?.webhooks?.[0]?.clientConfig.service?.namespace ?? fallback;
}
