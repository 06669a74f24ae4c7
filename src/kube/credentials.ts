import type { RequestOptions } from 'node:https';
import { environmentProxy } from './environment-proxy.ts';
import { ExecPlugin } from './exec-plugin.ts';
import { type Context, chosenContext, type KubeconfigChoice, type UserEntry } from './kubeconfig.ts';
import { KubeConfig } from './kubeconfig-class.ts';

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

type Config = InstanceType<typeof KubeConfig>;

/** Chooses as kubectl does: a kubeconfig's context, or else the pod's own account. */
export function loadCredentials(choice: KubeconfigChoice): Credentials {
  const context = chosenContext(choice);
  if (context !== undefined) return ofContext(context);
  if (choice.kubeconfig) throw new Error(`${choice.kubeconfig} has no current context: pass --context`);
  if (!process.env['KUBERNETES_SERVICE_HOST'])
    throw new Error('no cluster to talk to: run in a pod, set KUBECONFIG, or pass --kubeconfig or --context');
  const config = new KubeConfig();
  config.loadFromCluster();
  // With no proxy: in a pod, HTTPS_PROXY is meant for charts.
  return credentialsOf(config);
}

function ofContext({ name, namespace, cluster, user }: Context): Credentials {
  if (!/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server))
    throw new Error(`the server of context "${name}" is not a URL that starts with https:// or http://`);
  const proxyUrl = cluster['proxy-url'] ?? environmentProxy(new URL(cluster.server), process.env);
  if (proxyUrl !== undefined && !(/^(https?|socks5):\/\//.test(proxyUrl) && URL.canParse(proxyUrl)))
    throw new Error(`the proxy of context "${name}" is not a URL that starts with https://, http:// or socks5://`);

  const chosen = { context: name, namespace, proxyUrl, impersonation: impersonationOf(user) };
  // As client-go does, this sends no credential in the clear. `kubectl proxy` adds its own.
  if (cluster.server.startsWith('http://')) {
    const access = () => Promise.resolve({ tls: { rejectUnauthorized: true } });
    return { ...chosen, server: cluster.server.replace(/\/$/, ''), tokenFile: undefined, access };
  }

  const config = new KubeConfig();
  const { tokenFile } = user ?? {};
  config.loadFromClusterAndUser(
    {
      name,
      server: cluster.server,
      caFile: cluster['certificate-authority'],
      caData: cluster['certificate-authority-data'],
      skipTLSVerify: cluster['insecure-skip-tls-verify'] ?? false,
      tlsServerName: cluster['tls-server-name'],
    },
    {
      name,
      certFile: user?.['client-certificate'],
      certData: user?.['client-certificate-data'],
      keyFile: user?.['client-key'],
      keyData: user?.['client-key-data'],
      username: user?.username,
      password: user?.password,
      ...(tokenFile
        ? { authProvider: { name: 'tokenFile', config: { tokenFile } } }
        : { authProvider: user?.['auth-provider'], token: user?.token }),
    },
  );
  const plugin = user?.exec ? new ExecPlugin(user.exec, cluster) : undefined;
  return { ...credentialsOf(config, plugin), ...chosen };
}

function credentialsOf(config: Config, plugin?: ExecPlugin): Credentials {
  return {
    server: config.getCurrentCluster()?.server.replace(/\/$/, '') ?? '',
    namespace: config.getContextObject(config.getCurrentContext())?.namespace,
    tokenFile: config.getCurrentUser()?.authProvider?.config?.tokenFile as string | undefined,
    async access(refused = false) {
      const own = await accessOf(config);
      // As in client-go, a plugin runs only for a user with no other credential.
      if (plugin === undefined || own.authorization !== undefined || own.tls.cert !== undefined) return own;
      const { token, clientCertificateData, clientKeyData } = await plugin.credential(own.tls.ca, refused);
      return {
        authorization: token ? `Bearer ${token}` : undefined,
        tls: { ...own.tls, cert: clientCertificateData || undefined, key: clientKeyData || undefined },
      };
    },
  };
}

async function accessOf(config: Config): Promise<Access> {
  const options: RequestOptions & { headers: Record<string, string> } = { headers: {} };
  await config.applyToHTTPSOptions(options);
  const text = (pem: unknown): string | undefined => (pem as Buffer | string | undefined)?.toString();
  const basic = options.auth ? `Basic ${Buffer.from(options.auth).toString('base64')}` : undefined;
  return {
    // A token file that was written by hand ends in a line break.
    authorization: options.headers['Authorization']?.trim() ?? basic,
    tls: {
      ca: text(options.ca),
      cert: text(options.cert),
      key: text(options.key),
      servername: options.servername,
      rejectUnauthorized: options.rejectUnauthorized ?? true,
    },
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
