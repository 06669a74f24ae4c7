import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { request } from 'undici';
import { stringify } from 'yaml';
import { KubeClient } from '../../src/kube/client.ts';
import { Transport } from '../../src/kube/transport.ts';
import { freePort } from './ports.ts';
import { Processes } from './processes.ts';
import { clusterTool, INHERITED } from './tools.ts';
import { until } from './wait.ts';

export interface Output {
  stdout: string;
  stderr: string;
  failed: boolean;
}

/** Real etcd, kube-apiserver and kube-controller-manager on loopback, with everything they keep in one folder. */
export class Cluster {
  readonly directory: string;
  readonly processes: Processes;
  readonly kubeconfig: string;
  readonly #apiServerFlags: string[];
  #transport: Transport | undefined;

  constructor(directory: string, apiServerFlags: string[] = []) {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    this.directory = directory;
    this.processes = new Processes(directory);
    this.kubeconfig = this.path('kubeconfig');
    this.#apiServerFlags = apiServerFlags;
  }

  path(...parts: string[]): string {
    return join(this.directory, ...parts);
  }

  /** The content of a file that is made once and then kept, so that a process restarts as it was. */
  async remembered(name: string, make: () => string | Promise<string>): Promise<string> {
    if (!existsSync(this.path(name))) writeFileSync(this.path(name), await make(), { mode: 0o600 });
    return readFileSync(this.path(name), 'utf8');
  }

  async port(name: string): Promise<number> {
    return Number(await this.remembered(`${name}.port`, async () => String(await freePort())));
  }

  /** A client with every right. */
  get admin(): KubeClient {
    if (this.#transport === undefined) throw new Error('the cluster has not been started');
    return new KubeClient(this.#transport);
  }

  /** Calls etcd's JSON gateway, behind the API server's back. Keys and values are in base64. */
  async etcd(method: string, message: object, signal?: AbortSignal) {
    const url = `http://127.0.0.1:${await this.port('etcd')}/v3/${method}`;
    // A watch may be silent for any length of time.
    return (await request(url, { method: 'POST', body: JSON.stringify(message), signal, bodyTimeout: 0 })).body;
  }

  /** Stores an object at a path below `/registry`, with no validation, admission or managedFields. */
  async store(path: string, object: object): Promise<void> {
    const [key, value] = [`/registry/${path}`, JSON.stringify(object)].map((it) => Buffer.from(it).toString('base64'));
    await (await this.etcd('kv/put', { key, value })).dump();
  }

  /** Starts whatever is not running. */
  async start(): Promise<void> {
    if (process.env['UNIT_TEST']) throw new Error('a test that needs a cluster belongs in test/e2e');
    const etcd = `http://127.0.0.1:${await this.port('etcd')}`;
    const peer = `http://127.0.0.1:${await this.port('etcd-peer')}`;
    this.processes.start('etcd', clusterTool('etcd'), [
      `--data-dir=${this.path('etcd')}`,
      `--listen-client-urls=${etcd}`,
      `--advertise-client-urls=${etcd}`,
      `--listen-peer-urls=${peer}`,
      `--initial-advertise-peer-urls=${peer}`,
      `--initial-cluster=default=${peer}`,
      '--unsafe-no-fsync',
    ]);
    await this.processes.ready('etcd', async () => (await fetch(`${etcd}/health`)).ok);
    await this.#startApiServer(etcd);

    this.processes.start('controller-manager', clusterTool('kube-controller-manager'), [
      `--kubeconfig=${this.kubeconfig}`,
      '--controllers=namespace,garbagecollector,serviceaccount,clusterrole-aggregation',
      '--leader-elect=false',
      '--secure-port=0',
      '--bind-address=127.0.0.1',
    ]);
  }

  async #startApiServer(etcd: string): Promise<void> {
    const token = await this.remembered('admin.token', () => randomBytes(24).toString('hex'));
    await this.remembered('tokens.csv', () => `${token},admin,admin,system:masters\n`);
    await this.remembered('accounts.key', () =>
      generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' }).toString(),
    );
    const port = await this.port('apiserver');
    this.processes.start('apiserver', clusterTool('kube-apiserver'), [
      `--etcd-servers=${etcd}`,
      `--cert-dir=${this.path('pki')}`,
      `--secure-port=${port}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      // Webhooks are dialled by ClusterIP, so the usual range would send traffic off this machine.
      '--service-cluster-ip-range=127.100.0.0/16',
      '--authorization-mode=RBAC',
      `--token-auth-file=${this.path('tokens.csv')}`,
      '--service-account-issuer=https://127.0.0.1',
      `--service-account-key-file=${this.path('accounts.key')}`,
      `--service-account-signing-key-file=${this.path('accounts.key')}`,
      ...this.#apiServerFlags,
    ]);
    await this.processes.ready('apiserver', async () => existsSync(this.path('pki', 'apiserver.key')));

    await this.writeKubeconfig('kubeconfig', { token });
    const tls = { ca: readFileSync(this.path('pki', 'apiserver.crt'), 'utf8'), rejectUnauthorized: true };
    const access = async () => ({ tls, authorization: `Bearer ${token}` });
    this.#transport ??= new Transport({
      server: `https://127.0.0.1:${port}`,
      namespace: undefined,
      tokenFile: undefined,
      access,
    });
    await this.processes.ready('apiserver', async () => {
      for (const path of ['/api/v1/namespaces/default', '/readyz'])
        await this.admin.call({ method: 'GET', path, unparsed: true, signal: AbortSignal.timeout(2000) });
      return true;
    });
  }

  /** `port` is for reaching the API server through a proxy. */
  async writeKubeconfig(
    name: string,
    { token, namespace, port }: { token: string; namespace?: string; port?: number },
  ): Promise<string> {
    const cluster = {
      server: `https://127.0.0.1:${port ?? (await this.port('apiserver'))}`,
      'certificate-authority': this.path('pki', 'apiserver.crt'),
    };
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'lab', cluster }],
      users: [{ name: 'lab', user: { token } }],
      contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab', namespace } }],
      'current-context': 'lab',
    };
    writeFileSync(this.path(name), stringify(config), { mode: 0o600 });
    return this.path(name);
  }

  /** Runs kubectl or helm as the admin, blind to the user's own configuration. */
  run(program: string, args: string[], input = ''): Promise<Output> {
    const env = { ...INHERITED, HOME: this.directory, KUBECONFIG: this.kubeconfig };
    return execa(program, args, { input, env, extendEnv: false, reject: false, timeout: 150_000 });
  }

  tryKubectl(args: string[], input?: string | object): Promise<Output> {
    return this.run(clusterTool('kubectl'), args, typeof input === 'object' ? JSON.stringify(input) : input);
  }

  async kubectl(args: string[], input?: string | object): Promise<string> {
    const { stdout, stderr, failed } = await this.tryKubectl(args, input);
    if (failed) throw new Error(`kubectl ${args.join(' ')}: ${stderr}`);
    return stdout;
  }

  /** Resolves once the edit role, which the controller manager assembles, covers `resource`. */
  async editRoleCovers(resource: string): Promise<void> {
    const path = '/apis/rbac.authorization.k8s.io/v1/clusterroles/edit';
    await until(`the edit role to cover ${resource}`, async () => {
      const role = JSON.stringify(await this.admin.call({ method: 'GET', path, signal: AbortSignal.timeout(5000) }));
      return [resource, 'secrets', 'pods/log'].every((name) => role.includes(`"${name}"`));
    });
  }

  async stop(): Promise<void> {
    await this.#transport?.close();
    this.#transport = undefined;
    await Promise.all(this.processes.names().map((name) => this.processes.stop(name)));
  }
}
