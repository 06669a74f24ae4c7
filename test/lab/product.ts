import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { SERVICES } from '../../src/api/built-in.ts';
import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import { pathOf } from '../../src/kube/client.ts';
import type { Cluster } from './cluster.ts';
import { HELM, PROGRAM, ROOT } from './tools.ts';
import { until } from './wait.ts';

export interface ProductOptions {
  /** The manifests to install, as YAML. Default: manifests/default. */
  manifests?: string;
  /** Of the webhook. */
  replicas?: number;
  reconcilers?: number;
  helmBin?: string;
  /** The entry point of another build. */
  program?: string;
  /** Added to the manifests' own arguments. */
  webhookArgs?: string[];
  reconcilerArgs?: string[];
  /** A proxy's port, for the process of this name to reach the API server through. */
  apiPort?(name: string): number | undefined;
}

interface Container {
  args: string[];
  env: Record<string, string>;
  namespace: string;
  account: string;
}

/** helm-tenancy on the host, with the arguments, environment and ServiceAccounts that its manifests give it. */
export class Product {
  readonly options: ProductOptions;
  readonly #cluster: Cluster;

  constructor(cluster: Cluster, options: ProductOptions = {}) {
    this.#cluster = cluster;
    this.options = options;
  }

  get webhooks(): string[] {
    return Array.from({ length: this.options.replicas ?? 2 }, (_, index) => `webhook-${index}`);
  }

  get reconcilers(): string[] {
    const count = this.options.reconcilers ?? 1;
    return Array.from({ length: count }, (_, index) => (index === 0 ? 'reconciler' : `reconciler-${index}`));
  }

  get processes(): string[] {
    return [...this.webhooks, ...this.reconcilers];
  }

  /** Applies the manifests, once. */
  async install(): Promise<void> {
    const cluster = this.#cluster;
    await cluster.remembered('installed.yaml', async () => {
      const manifests =
        this.options.manifests ?? (await cluster.kubectl(['kustomize', join(ROOT, 'manifests/default')]));
      await cluster.kubectl(['apply', '--filename=-'], manifests);
      await cluster.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
      return manifests;
    });
    await cluster.editRoleCovers(HELM_RELEASES.plural);
  }

  /** Starts whatever is not running, and resolves once a new name is admitted. */
  async start(): Promise<void> {
    await Promise.all([this.startWebhooks(), ...this.reconcilers.map((name) => this.startReconciler(name))]);
    await this.admitting();
  }

  async startWebhooks(): Promise<void> {
    const cluster = this.#cluster;
    const container = await this.#container('webhook');
    if (container.env['SIDECAR_HEALTH_PORT'])
      container.env['SIDECAR_HEALTH_PORT'] = String(await cluster.port('reconciler-health'));
    const kubeconfig = await this.#kubeconfig('webhook', container);
    const backends: string[] = [];
    const started = [];
    for (const name of this.webhooks) {
      const port = await cluster.port(name);
      backends.push(`${port}:${await cluster.port(`${name}-health`)}`);
      const listen = ['--host=127.0.0.1', `--port=${port}`];
      started.push(this.#start(name, container, [kubeconfig, ...listen, ...(this.options.webhookArgs ?? [])]));
    }
    const service = await cluster.remembered('service', async () => {
      const address = { namespace: container.namespace, name: 'helm-tenancy' };
      const { spec } = await cluster.admin.get<any>(SERVICES, address, AbortSignal.timeout(20_000));
      return `${spec.clusterIP} ${spec.ports[0].port}`;
    });
    cluster.processes.start('forwarder', process.execPath, [
      join(import.meta.dirname, 'forwarder.ts'),
      ...service.split(' '),
      ...backends,
    ]);
    await Promise.all(started);
  }

  async startReconciler(name = 'reconciler', extraArgs = this.options.reconcilerArgs ?? []): Promise<void> {
    const container = await this.#container('reconcile');
    const helm = [`--helm-bin=${this.options.helmBin ?? HELM[4]}`, `--work-dir=${this.#cluster.path(`${name}-work`)}`];
    const args = [await this.#kubeconfig(name, container), ...helm, ...extraArgs];
    await this.#start(name, container, args);
  }

  /** Sends dry runs through the API server until each replica has had the chance to pass one. */
  async admitting(): Promise<void> {
    const path = `${pathOf(HELM_RELEASES, { namespace: 'default' })}?dryRun=All`;
    const body = {
      apiVersion: 'helm.bitnami.com/v1',
      kind: 'HelmRelease',
      metadata: { name: 'lab-probe' },
      spec: { chartName: 'x' },
    };
    const probe = () =>
      this.#cluster.admin.call<{ spec: { releaseName?: string } }>({
        method: 'POST',
        path,
        body,
        signal: AbortSignal.timeout(20_000),
      });
    await until('admission', async () =>
      (await Promise.all([...this.webhooks, ...this.webhooks].map(probe))).every(({ spec }) => spec.releaseName),
    );
  }

  /** Resolves once the reconciler has registered the guards, and the API server sends Helm's records to them. */
  async guarding(): Promise<void> {
    const labels = { owner: 'helm', name: 'lab-probe', status: 'pending-install' };
    const probe = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'lab-probe', labels } };
    const create = ['create', '--dry-run=server', '--filename=-'];
    await until('the guards', async () => (await this.#cluster.tryKubectl(create, probe)).stderr.includes('malformed'));
  }

  /** The sum of a metric's series in one process. */
  async metric(name: string, metric: string): Promise<number> {
    const text = await (await fetch(`http://127.0.0.1:${await this.#cluster.port(`${name}-health`)}/metrics`)).text();
    const lines = text.match(new RegExp(`^helm_tenancy_${metric}[ {].*`, 'gm')) ?? [];
    return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }

  /** The JSON lines that a process has logged. */
  logLines(name: string): Record<string, any>[] {
    const lines = this.#cluster.processes.log(name).split('\n').slice(0, -1);
    return lines.filter((line) => line.startsWith('{')).map((line) => JSON.parse(line));
  }

  async #start(name: string, container: Container, extraArgs: string[]): Promise<void> {
    const { processes } = this.#cluster;
    const port = await this.#cluster.port(`${name}-health`);
    const health = ['--health-host=127.0.0.1', `--health-port=${port}`];
    const args = [this.options.program ?? PROGRAM, ...container.args, ...extraArgs, ...health];
    processes.start(name, process.execPath, args, container.env);
    await processes.ready(name, async () => (await fetch(`http://127.0.0.1:${port}/readyz`)).ok);
  }

  async #container(command: string): Promise<Container> {
    const manifests = await this.#cluster.remembered('installed.yaml', () =>
      Promise.reject(new Error('not installed')),
    );
    for (const document of parseAllDocuments(manifests)) {
      const { metadata, spec } = document.toJS() ?? {};
      const pod = spec?.template?.spec;
      const container = pod?.containers.find(({ args }: { args?: string[] }) => args?.[0] === command);
      if (container === undefined) continue;
      const env = Object.fromEntries(
        (container.env ?? []).map(({ name, value }: Record<string, string>) => [name, value]),
      );
      return { args: container.args, env, namespace: metadata.namespace, account: pod.serviceAccountName };
    }
    throw new Error(`the manifests have no container that runs "${command}"`);
  }

  async #kubeconfig(name: string, { namespace, account }: Container): Promise<string> {
    const cluster = this.#cluster;
    const token = await cluster.remembered(`${name}.token`, async () => {
      const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`;
      const body = { spec: { expirationSeconds: 365 * 86_400 } };
      return (await cluster.admin.call<any>({ method: 'POST', path, body, signal: AbortSignal.timeout(20_000) })).status
        .token;
    });
    return `--kubeconfig=${await cluster.writeKubeconfig(`${name}.kubeconfig`, { token, namespace, port: this.options.apiPort?.(name) })}`;
  }
}
