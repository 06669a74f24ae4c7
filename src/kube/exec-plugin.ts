import { isatty } from 'node:tty';
import { z } from 'zod';
import type { ClusterEntry, UserEntry } from './kubeconfig.ts';

type Exec = NonNullable<UserEntry['exec']>;

const execCredential = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine((it) => it.token || (it.clientCertificateData && it.clientKeyData)),
});

export type PluginCredential = z.infer<typeof execCredential>['status'];

/** A kubeconfig's credential plugin, run as client-go runs it: it is told of the cluster, and may talk to the user. */
export class ExecPlugin {
  readonly #exec: Exec;
  readonly #cluster: ClusterEntry;
  #last: PluginCredential | undefined;

  constructor(exec: Exec, cluster: ClusterEntry) {
    this.#exec = exec;
    this.#cluster = cluster;
  }

  /** The last credential, until it expires or the server has `refused` it. `ca` is the cluster's, as PEM. */
  async credential(ca: string | undefined, refused: boolean): Promise<PluginCredential> {
    const expired = Date.parse(this.#last?.expirationTimestamp ?? '') <= Date.now();
    if (this.#last === undefined || expired || refused) this.#last = await this.#run(ca);
    return this.#last;
  }

  async #run(ca: string | undefined): Promise<PluginCredential> {
    const { apiVersion, command, args, env, installHint, interactiveMode, provideClusterInfo } = this.#exec;
    const failure = (cause: string): Error => new Error(`the kubeconfig's credential plugin ${command} ${cause}`);
    const interactive = interactiveMode !== 'Never' && isatty(0);
    if (interactiveMode === 'Always' && !interactive) throw failure('needs a terminal on standard input');
    const spec = { interactive, cluster: provideClusterInfo ? clusterInfo(this.#cluster, ca) : undefined };

    const { execa } = await import('execa');
    const result = await execa(command, args, {
      env: {
        ...Object.fromEntries(env.map(({ name, value = '' }) => [name, value])),
        KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
      },
      stdin: interactive ? 'inherit' : 'ignore',
      stderr: 'inherit',
      reject: false,
    });
    // execa's own message has the arguments and the output, and either may be a credential.
    if (result.code === 'ENOENT') throw failure(`was not found. ${installHint ?? ''}`.trim());
    if (result.failed) throw failure(`failed (${result.code ?? result.signal ?? `exit code ${result.exitCode}`})`);
    try {
      return execCredential.parse(JSON.parse(result.stdout)).status;
    } catch {
      throw failure('printed no ExecCredential with a token, or with a certificate and its key');
    }
  }
}

function clusterInfo(cluster: ClusterEntry, ca: string | undefined): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': cluster['proxy-url'],
    config: cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension ?? null,
  };
}
