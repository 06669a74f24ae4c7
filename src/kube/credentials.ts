import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import type { KubeConfig } from '@kubernetes/client-node';
import { environmentProxy } from './environment-proxy.ts';
import { ExecPlugin } from './exec-plugin.ts';
import { type ClusterEntry, type Context, chosenContext, type KubeconfigChoice, type UserEntry } from './kubeconfig.ts';

export interface TlsSettings {
  ca?: string;
  cert?: string;
  key?: string;
  servername?: string;
  rejectUnauthorized: boolean;
}

export interface Access {
  tls: TlsSettings;
  authorization?: string;
}

export interface Credentials {
  server: string;
  /** Absent for a pod's own account. */
  context?: string;
  /** The namespace of the context, or of the pod. */
  namespace: string | undefined;
  /** A file that someone else keeps our token fresh in, as the kubelet does. */
  tokenFile: string | undefined;
  proxyUrl?: string;
  /** The headers that make us act as the kubeconfig's `as`. */
  impersonation?: Record<string, string | string[] | undefined>;
  /** Reads tokens and certificates anew, since both rotate. `refused` says that the last ones got a 401. */
  access: (refused?: boolean) => Promise<Access>;
}

const POD_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** Chooses as kubectl does: a kubeconfig's context, or else the pod's own account. */
export function loadCredentials(choice: KubeconfigChoice): Credentials {
  const context = chosenContext(choice);
  if (context !== undefined) return ofContext(context);
  if (choice.kubeconfig) throw new Error(`${choice.kubeconfig} has no current context: pass --context`);
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  if (!host) throw new Error('no cluster to talk to: run in a pod, set KUBECONFIG, or pass --kubeconfig or --context');
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const [namespace, tokenFile] = [readFileSync(`${POD_ACCOUNT}/namespace`, 'utf8'), `${POD_ACCOUNT}/token`];
  const cluster = { server, 'certificate-authority': `${POD_ACCOUNT}/ca.crt` };
  // With no proxy: in a pod, HTTPS_PROXY is meant for charts.
  return { server, namespace, tokenFile, access: accessTo(cluster, { tokenFile }) };
}

function ofContext({ name, namespace, cluster, user }: Context): Credentials {
  if (!/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server))
    throw new Error(`the server of context "${name}" is not a URL that starts with https:// or http://`);
  const proxyUrl = cluster['proxy-url'] ?? environmentProxy(new URL(cluster.server), process.env);
  if (proxyUrl !== undefined && !(/^(https?|socks5):\/\//.test(proxyUrl) && URL.canParse(proxyUrl)))
    throw new Error(`the proxy of context "${name}" is not a URL that starts with https://, http:// or socks5://`);

  const server = cluster.server.replace(/\/$/, '');
  const chosen = { server, context: name, namespace, proxyUrl, impersonation: impersonationOf(user) };
  // As client-go does, this sends no credential in the clear. `kubectl proxy` adds its own.
  if (server.startsWith('http://')) return { ...chosen, tokenFile: undefined, access: accessTo({ server }) };
  return { ...chosen, tokenFile: user?.tokenFile, access: accessTo(cluster, user) };
}

function accessTo(cluster: ClusterEntry, user: UserEntry = {}): Credentials['access'] {
  const plugin = user.exec ? new ExecPlugin(user.exec, cluster) : undefined;
  const provider = user['auth-provider'] ? authProvider(user['auth-provider']) : undefined;
  return async (refused = false) => {
    const tls = {
      ca: await pem(cluster['certificate-authority-data'], cluster['certificate-authority']),
      cert: await pem(user['client-certificate-data'], user['client-certificate']),
      key: await pem(user['client-key-data'], user['client-key']),
      servername: cluster['tls-server-name'],
      rejectUnauthorized: !cluster['insecure-skip-tls-verify'],
    };
    const authorization = (await ownAuthorization(user)) ?? (await provider?.());
    // As in client-go, a plugin runs only for a user with no other credential.
    if (plugin === undefined || authorization !== undefined || tls.cert !== undefined) return { tls, authorization };
    const { token, clientCertificateData, clientKeyData } = await plugin.credential(tls.ca, refused);
    return {
      authorization: token ? `Bearer ${token}` : undefined,
      tls: { ...tls, cert: clientCertificateData || undefined, key: clientKeyData || undefined },
    };
  };
}

async function pem(base64: string | undefined, file: string | undefined): Promise<string | undefined> {
  return base64 ? Buffer.from(base64, 'base64').toString() : file && readFile(file, 'utf8');
}

async function ownAuthorization({ token, tokenFile, username, password = '' }: UserEntry): Promise<string | undefined> {
  // A token file that was written by hand ends in a line break.
  const bearer = (tokenFile ? await readFile(tokenFile, 'utf8') : token)?.trim();
  if (bearer) return `Bearer ${bearer}`;
  return username && `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

/** client-node renews the tokens of providers such as OIDC. It takes most of a second to load, so only their users do. */
function authProvider(settings: unknown): () => Promise<string | undefined> {
  let config: KubeConfig | undefined;
  return async () => {
    if (config === undefined) {
      config = new (await import('@kubernetes/client-node')).KubeConfig();
      config.loadFromClusterAndUser(
        { name: 'any', server: 'https://any', skipTLSVerify: false },
        { name: 'user', authProvider: settings },
      );
    }
    const options = { headers: {} as Record<string, string> };
    await config.applyToHTTPSOptions(options);
    return options.headers['Authorization'];
  };
}

function impersonationOf(user: UserEntry | undefined): Credentials['impersonation'] {
  if (user?.as === undefined) return undefined;
  const extra = Object.entries(user['as-user-extra'] ?? {});
  return {
    'impersonate-user': user.as,
    'impersonate-uid': user['as-uid'],
    'impersonate-group': user['as-groups'],
    ...Object.fromEntries(extra.map(([key, values]) => [`impersonate-extra-${encodeURIComponent(key)}`, values])),
  };
}
