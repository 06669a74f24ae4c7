import type { Deployer } from '../../deployer/deployer.ts';
import type { Credentials } from '../../kube/credentials.ts';

/**
 * A kubeconfig with which Helm acts as the deployer's client does. Impersonation is part of the user entry, not a flag,
 * because client-go ignores such flags when it falls back to a pod's own account.
 */
export async function kubeconfigFor({ kube, namespace }: Deployer, credentials: Credentials): Promise<string> {
  const headers = 'impersonate-user' in kube.impersonation ? kube.impersonation : (credentials.impersonation ?? {});
  const extra = Object.entries(headers).flatMap(([header, values]) => {
    const [, key] = /^impersonate-extra-(.*)/.exec(header) ?? [];
    return key === undefined ? [] : [[decodeURIComponent(key), [values].flat()]];
  });
  const { tls, authorization } = await credentials.access();
  const base64 = (pem: string | undefined): string | undefined => pem && Buffer.from(pem).toString('base64');
  const cluster = {
    server: credentials.server,
    'certificate-authority-data': base64(tls.ca),
    'proxy-url': credentials.proxyUrl,
    'tls-server-name': tls.servername,
    'insecure-skip-tls-verify': !tls.rejectUnauthorized,
  };
  const user = {
    as: headers['impersonate-user'],
    'as-uid': headers['impersonate-uid'],
    'as-groups': headers['impersonate-group'],
    'as-user-extra': Object.fromEntries(extra),
    tokenFile: credentials.tokenFile,
    token: credentials.tokenFile === undefined ? authorization?.replace(/^Bearer /, '') : undefined,
    'client-certificate-data': base64(tls.cert),
    'client-key-data': base64(tls.key),
  };
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'cluster', cluster }],
    users: [{ name: 'deployer', user }],
    contexts: [{ name: 'deployer', context: { cluster: 'cluster', user: 'deployer', namespace } }],
    'current-context': 'deployer',
  });
}
