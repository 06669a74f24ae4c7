import { SECRETS } from '../../api/built-in.ts';
import type { HelmRelease } from '../../api/helm-release.ts';
import type { Deployer } from '../../deployer/deployer.ts';
import { hasCode, ignoring } from '../../kube/errors.ts';
import { encodeSecretData, type Secret } from '../../kube/secret-data.ts';
import { shorten } from '../../naming/digest.ts';

// An error that may quote a Secret goes where only those who can read that namespace's Secrets see it.

const TYPE = 'helm-tenancy.dev/error';
export const ERROR_KEY = 'error';

export function errorSecretName({ metadata }: HelmRelease): string {
  return `helm-tenancy.error.${shorten(metadata.name, 200, 16)}`;
}

/** Resolves to whether it was stored. A Secret of another type under that name is left alone. */
export async function storeError(object: HelmRelease, said: string, { kube, signal }: Deployer): Promise<boolean> {
  const {
    apiVersion,
    kind,
    metadata: { namespace, name, uid },
  } = object;
  const metadata = { namespace, name: errorSecretName(object), ownerReferences: [{ apiVersion, kind, name, uid }] };
  const secret = { metadata, type: TYPE, data: encodeSecretData({ [ERROR_KEY]: said }) };
  try {
    // A Secret's type cannot change, so the API server refuses to replace one that is not ours.
    await kube
      .replace(SECRETS, secret, signal)
      .catch((error: unknown) => (hasCode(error, 404) ? kube.create(SECRETS, secret, signal) : Promise.reject(error)));
    return true;
  } catch {
    return false;
  }
}

export async function dropError(object: HelmRelease, { kube, signal }: Deployer): Promise<void> {
  const address = { namespace: object.metadata.namespace, name: errorSecretName(object) };
  const secret = await kube.get<Secret>(SECRETS, address, signal).catch(ignoring(403));
  if (secret?.['type'] === TYPE) await kube.delete(SECRETS, secret.metadata, signal).catch(ignoring(403, 404, 409));
}
