import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { LEASES } from '../../src/api/built-in.ts';
import { ignoring } from '../../src/kube/errors.ts';
import { ChartRepository } from './chart-repository.ts';
import { Cluster } from './cluster.ts';
import { labDown, loopbackPolicy, policyObject } from './lab.ts';
import { Product, type ProductOptions } from './product.ts';
import { TcpProxy } from './tcp-proxy.ts';
import { soon, Tenant } from './tenant.ts';
import { HELM } from './tools.ts';
import { until } from './wait.ts';

export interface TestLabOptions extends ProductOptions {
  helm?: 3 | 4;
  /** Added to a policy that allows the lab's chart repository and makes it the default. */
  policy?: object;
  /** The rules of an API server audit policy. */
  auditRules?: object[];
  apiServerFlags?: string[];
  /** Sends the product's API traffic through `proxy`, and each reconciler's through its own link first. */
  proxied?: boolean;
  /** `bare` leaves installing and starting the product to the test. */
  bare?: boolean;
}

export class TestLab {
  readonly charts = new ChartRepository();
  readonly proxy = new TcpProxy();
  readonly links = new Map<string, TcpProxy>();
  readonly #options: TestLabOptions;
  cluster!: Cluster;
  product!: Product;
  readonly #repositories = [this.charts];
  #tenants = 0;

  constructor(options: TestLabOptions) {
    this.#options = options;
  }

  async start(): Promise<void> {
    const { helm = 4, policy, auditRules, apiServerFlags = [], proxied, bare } = this.#options;
    const directory = mkdtempSync(join(tmpdir(), 'helm-tenancy-test-'));
    const auditPolicy = join(directory, 'audit-policy.json');
    writeFileSync(
      auditPolicy,
      JSON.stringify({
        apiVersion: 'audit.k8s.io/v1',
        kind: 'Policy',
        omitStages: ['RequestReceived'],
        rules: auditRules,
      }),
    );
    const auditFlags = auditRules
      ? [`--audit-policy-file=${auditPolicy}`, `--audit-log-path=${join(directory, 'audit.jsonl')}`]
      : [];
    this.cluster = new Cluster(directory, [...auditFlags, ...apiServerFlags]);
    await Promise.all([this.cluster.start(), this.charts.listen(), this.charts.addSamples()]);

    // Notes each run's pid and arguments, then becomes the real Helm.
    const helmBin = this.cluster.path('helm');
    writeFileSync(
      helmBin,
      `#!/bin/sh\necho "$$ $*" >>'${this.cluster.path('helm-runs')}'\nexec '${HELM[helm]}' "$@"\n`,
      { mode: 0o755 },
    );
    const apiPort = proxied ? (name: string) => (this.links.get(name) ?? this.proxy).port : undefined;
    this.product = new Product(this.cluster, { helmBin, apiPort, replicas: 1, ...this.#options });
    if (proxied) {
      await this.proxy.listen(await this.cluster.port('apiserver'));
      for (const name of this.product.reconcilers) this.links.set(name, await new TcpProxy().listen(this.proxy.port));
    }
    if (bare) return;
    await this.product.install();
    await this.applyPolicy(policy);
    await this.product.start();
  }

  async stop(): Promise<void> {
    for (const repository of this.#repositories) repository.close();
    for (const proxy of [this.proxy, ...this.links.values()]) proxy.close();
    await (process.env['KEEP_LABS'] ? this.cluster.stop() : labDown(this.cluster));
  }

  /** Puts back the policy, the connections and our processes. A test that breaks one of them ends with this. */
  async repair(): Promise<void> {
    this.proxy.cut();
    if (this.product.reconcilers.every((name) => this.cluster.processes.pid(name) === undefined)) {
      // In place of waiting for it to expire.
      const lease = { namespace: 'helm-tenancy', name: 'helm-tenancy-reconciler' };
      await this.cluster.admin.delete(LEASES, lease, soon()).catch(ignoring(404));
    }
    await this.applyPolicy(this.#options.policy);
    await this.product.start();
  }

  /** Resolves once every running process has loaded it. */
  async applyPolicy(spec: object = {}): Promise<void> {
    const policy = policyObject({ ...loopbackPolicy(this.charts.url), ...spec });
    const generation = Number(
      await this.cluster.kubectl(['apply', '--filename=-', '-o=jsonpath={.metadata.generation}'], policy),
    );
    for (const name of this.product.processes.filter((it) => this.cluster.processes.pid(it))) {
      const loaded = () =>
        this.product.logLines(name).findLast((line) => line['msg'] === 'policy loaded')?.['generation'];
      await until(`${name} to load the policy`, () => loaded() === generation);
    }
  }

  tenant(namespace = `tenant-${++this.#tenants}`): Promise<Tenant> {
    return new Tenant(this.cluster, namespace).setUp();
  }

  /** Each Helm process that the reconciler started, as "pid arguments", optionally for one tenant only. */
  helmRuns(tenant?: Tenant): string[] {
    const runs = this.#lines('helm-runs');
    return tenant ? runs.filter((run) => run.endsWith(`--namespace=${tenant.namespace}`)) : runs;
  }

  /** One more repository, which is closed with the lab. */
  async repository(options?: Parameters<ChartRepository['listen']>[0]): Promise<ChartRepository> {
    const repository = await new ChartRepository().listen(options);
    this.#repositories.push(repository);
    return repository;
  }

  /** A repository with the lab's charts, whose index arrives only after `release` is called. */
  async heldRepository(): Promise<{ url: string; requested: Promise<void>; release: () => void }> {
    const repository = await this.repository();
    const [requested, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    repository.intercept = (request, response) => {
      requested.resolve();
      void released.promise.then(() => response.writeHead(302, { location: this.charts.url + request.url }).end());
      return true;
    };
    return { url: repository.url, requested: requested.promise, release: released.resolve };
  }

  apiAudit(): any[] {
    return this.#lines('audit.jsonl').map((line) => JSON.parse(line));
  }

  /** Our own audit records, from every process. */
  auditRecords(): Record<string, any>[] {
    return this.product.processes.flatMap((name) => this.product.logLines(name)).filter((line) => line['audit']);
  }

  #lines(file: string): string[] {
    const path = this.cluster.path(file);
    return existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : [];
  }
}

/** A lab of its own for the enclosing file or describe block. KEEP_LABS=1 keeps its folder and logs. */
export function useLab(options: TestLabOptions = {}): TestLab {
  const lab = new TestLab(options);
  beforeAll(() => lab.start());
  afterAll(() => lab.stop());
  return lab;
}
