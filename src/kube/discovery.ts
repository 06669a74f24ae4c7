import { type Resource, splitApiVersion } from '../api/object.ts';
import { groupVersionPath, type KubeClient } from './client.ts';
import { ignoring } from './errors.ts';

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

const MAX_AGE_MS = 30_000;

/** Finds where a kind is served. Only hits are cached, so a new CRD is seen at once. */
export class Discovery {
  readonly #kube: KubeClient;
  readonly #served = new Map<string, { resources: Resource[]; readAt: number }>();

  constructor(kube: KubeClient) {
    this.#kube = kube;
  }

  async find(
    { apiVersion, kind }: { apiVersion: string; kind: string },
    signal: AbortSignal,
  ): Promise<Resource | undefined> {
    const cached = this.#served.get(apiVersion);
    const hit = cached?.resources.find((resource) => resource.kind === kind);
    if (cached && hit && performance.now() - cached.readAt < MAX_AGE_MS) return hit;
    return this.findLive({ apiVersion, kind }, signal);
  }

  async findLive(
    { apiVersion, kind }: { apiVersion: string; kind: string },
    signal: AbortSignal,
  ): Promise<Resource | undefined> {
    if (!/^([a-z0-9][a-z0-9.-]*\/)?[a-z0-9-]+$/.test(apiVersion)) return undefined;
    const groupVersion = splitApiVersion(apiVersion);
    const path = groupVersionPath(groupVersion);
    const list = await this.#kube.call<Partial<ResourceList>>({ method: 'GET', path, signal }).catch(ignoring(404));
    const resources = (list?.resources ?? [])
      .filter(({ name }) => !name.includes('/'))
      .map(({ name, kind, namespaced }) => ({ ...groupVersion, plural: name, kind, namespaced }));
    if (resources.length > 0) this.#served.set(apiVersion, { resources, readAt: performance.now() });
    else this.#served.delete(apiVersion);
    return resources.find((resource) => resource.kind === kind);
  }
}
