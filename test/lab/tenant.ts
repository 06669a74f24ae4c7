import { NAMESPACES, ROLE_BINDINGS } from '../../src/api/built-in.ts';
import { DEPLOYER } from '../../src/api/deployer.ts';
import { type Condition, HELM_RELEASES, type HelmRelease } from '../../src/api/helm-release.ts';
import type { Resource } from '../../src/api/object.ts';
import { selfMay } from '../../src/kube/access-review.ts';
import { type KubeClient, pathOf } from '../../src/kube/client.ts';
import type { Cluster, Output } from './cluster.ts';
import { HELM } from './tools.ts';
import { until } from './wait.ts';

/** The deadline of one call made by a test. */
export const soon = (): AbortSignal => AbortSignal.timeout(60_000);

export function condition(object: HelmRelease | undefined, type = 'Ready'): Condition | undefined {
  return object?.status?.conditions?.find((it) => it.type === type);
}

/** A namespace, and a user of the same name who has the edit role there. */
export class Tenant {
  readonly namespace: string;
  readonly #cluster: Cluster;

  constructor(cluster: Cluster, namespace: string) {
    this.#cluster = cluster;
    this.namespace = namespace;
  }

  get kube(): KubeClient {
    return this.#cluster.admin.as(this.namespace);
  }

  async setUp(): Promise<this> {
    await this.#cluster.admin.create(NAMESPACES, { metadata: { name: this.namespace } }, soon());
    await this.admitUser(this);
    return this;
  }

  /** Gives another tenant's user the edit role here. */
  async admitUser(other: Tenant): Promise<void> {
    await this.#bind(`user-${other.namespace}`, 'edit', { kind: 'User', name: other.namespace });
    const permission = { verb: 'create', group: '', resource: 'configmaps', namespace: this.namespace };
    await until('the binding', () => selfMay(other.kube, permission, soon()));
  }

  /** Lets a tenant's charts into this namespace. */
  admitDeployer(other: Tenant, role = 'edit'): Promise<void> {
    return this.#bind(`${DEPLOYER}-${other.namespace}`, role, {
      kind: 'ServiceAccount',
      namespace: other.namespace,
      name: DEPLOYER,
    });
  }

  manifest(name: string, spec: object = {}, metadata: object = {}) {
    return {
      apiVersion: 'helm.bitnami.com/v1',
      kind: 'HelmRelease',
      metadata: { namespace: this.namespace, name, ...metadata },
      spec: { chartName: 'hello', ...spec },
    };
  }

  create(name: string, spec: object = {}, metadata: object = {}): Promise<HelmRelease> {
    return this.kube.create(HELM_RELEASES, this.manifest(name, spec, metadata), soon());
  }

  /** Creates it and waits until it is deployed. */
  async install(name: string, spec: object = {}, metadata: object = {}): Promise<HelmRelease> {
    await this.create(name, spec, metadata);
    return this.reaches(name, 'Deployed');
  }

  /** A merge patch. */
  patch(name: string, body: object): Promise<HelmRelease> {
    const path = pathOf(HELM_RELEASES, { namespace: this.namespace, name });
    return this.kube.call({
      method: 'PATCH',
      path,
      body,
      headers: { 'content-type': 'application/merge-patch+json' },
      signal: soon(),
    });
  }

  get(name: string): Promise<HelmRelease | undefined> {
    return this.read(HELM_RELEASES, name);
  }

  /** Any object of this namespace, read as the admin. */
  read(resource: Resource, name: string): Promise<any> {
    return this.#cluster.admin.get(resource, { namespace: this.namespace, name }, soon());
  }

  /** Waits for a condition with this reason about the current spec. */
  reaches(name: string, reason: string, type = 'Ready'): Promise<HelmRelease> {
    return until(`${this.namespace}/${name} to be ${reason}`, async () => {
      const object = await this.get(name);
      const found = condition(object, type);
      if (object && found?.reason === reason && found.observedGeneration === object.metadata.generation) return object;
      throw new Error(JSON.stringify(object?.status));
    });
  }

  /** Waits for that reason, and resolves to its message. */
  async fails(name: string, reason: string): Promise<string> {
    return condition(await this.reaches(name, reason))?.message ?? '';
  }

  /** Deletes it and waits until it is gone. */
  async remove(name: string): Promise<void> {
    await this.kube.delete(HELM_RELEASES, { namespace: this.namespace, name }, soon());
    await until(`${this.namespace}/${name} to go`, async () => {
      const object = await this.get(name);
      if (object !== undefined) throw new Error(JSON.stringify(object.status));
      return true;
    });
  }

  /** Deletes the namespace and waits until it is gone. */
  async tearDown(timeoutMs?: number): Promise<void> {
    const { admin } = this.#cluster;
    await admin.delete(NAMESPACES, { name: this.namespace }, soon());
    await until(
      `namespace ${this.namespace} to go`,
      async () => !(await admin.get(NAMESPACES, { name: this.namespace }, soon())),
      timeoutMs,
    );
  }

  kubectl(args: string[], input?: string | object): Promise<Output> {
    return this.#cluster.tryKubectl([`--as=${this.namespace}`, `--namespace=${this.namespace}`, ...args], input);
  }

  /** Stands in for the controllers and the kubelet, which the lab lacks. */
  async setStatus(object: string, status: object): Promise<void> {
    const patch = ['--subresource=status', '--type=merge', `--patch=${JSON.stringify({ status })}`];
    await this.#cluster.kubectl(['patch', object, `--namespace=${this.namespace}`, ...patch]);
  }

  /** The helm CLI, run by hand as this tenant. */
  async helm(...args: string[]): Promise<string> {
    const { stdout, stderr, failed } = await this.#cluster.run(HELM[4], [
      ...args,
      `--kube-as-user=${this.namespace}`,
      `--namespace=${this.namespace}`,
    ]);
    if (failed) throw new Error(stderr);
    return stdout;
  }

  /** The status of each revision, oldest first, as the helm CLI reports it. */
  async history(release: string): Promise<string[]> {
    const json = await this.helm('history', release, '--output=json').catch((error: Error) => {
      if (error.message.includes('release: not found')) return '[]';
      throw error;
    });
    return JSON.parse(json).map(({ status }: { status: string }) => status);
  }

  async events(): Promise<{ reason: string; type: string; message: string; count: number }[]> {
    const path = `/api/v1/namespaces/${this.namespace}/events`;
    return (await this.kube.call<{ items: [] }>({ method: 'GET', path, signal: soon() })).items;
  }

  /** Waits for an Event with this reason, and resolves to the messages of all that have it. */
  event(reason: string): Promise<string> {
    return until(`the Event ${reason}`, async () => {
      const found = (await this.events()).filter((it) => it.reason === reason);
      return found.length > 0 && found.map(({ message }) => message).join('\n');
    });
  }

  async #bind(name: string, role: string, subject: object): Promise<void> {
    const roleRef = { apiGroup: ROLE_BINDINGS.group, kind: 'ClusterRole', name: role };
    await this.#cluster.admin.create(
      ROLE_BINDINGS,
      { metadata: { namespace: this.namespace, name }, roleRef, subjects: [subject] },
      soon(),
    );
  }
}
