import { type Resource, splitApiVersion, type TypeMeta } from '../api/object.ts';
import { groupVersionPath, type KubeClient } from './client.ts';
import { ignoring } from './errors.ts';

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

interface Group {
  name: string;
  /** The preferred one comes first. */
  versions: { groupVersion: string }[];
  preferredVersion: { groupVersion: string };
}

/** The groups that the kinds of extensions/v1beta1 moved to. */
const FROM_EXTENSIONS = ['apps', 'networking.k8s.io'];
const MAX_AGE_MS = 30_000;

/** Finds where a kind is served. Only hits are cached, so a new CRD is seen at once. */
export class Discovery {
  readonly #kube: KubeClient;
  readonly #served = new Map<string, { resources: Resource[]; readAt: number }>();

  constructor(kube: KubeClient) {
    this.#kube = kube;
  }

  async find({ apiVersion, kind }: TypeMeta, signal: AbortSignal): Promise<Resource | undefined> {
    const cached = this.#served.get(apiVersion);
    const hit = cached?.resources.find((resource) => resource.kind === kind);
    if (cached && hit && performance.now() - cached.readAt < MAX_AGE_MS) return hit;
    return this.findLive({ apiVersion, kind }, signal);
  }

  async findLive({ apiVersion, kind }: TypeMeta, signal: AbortSignal): Promise<Resource | undefined> {
    return (await this.#read(apiVersion, signal)).find((resource) => resource.kind === kind);
  }

  /** Where a kind is served now, in any version, if `apiVersion` has been retired. */
  async findSuccessor({ apiVersion, kind }: TypeMeta, signal: AbortSignal): Promise<Resource | undefined> {
    const { group } = splitApiVersion(apiVersion);
    const groups = await this.#groups(signal);
    const candidates = groups.filter(
      ({ name }) => name === group || (group === 'extensions' && FROM_EXTENSIONS.includes(name)),
    );
    for (const { groupVersion } of candidates.flatMap(({ versions }) => versions)) {
      const resource = await this.findLive({ apiVersion: groupVersion, kind }, signal);
      if (resource !== undefined) return resource;
    }
    return undefined;
  }

  /** Every kind that is served, in its group's preferred version. A group whose server is down is left out. */
  async all(signal: AbortSignal): Promise<Resource[]> {
    const groups = await this.#groups(signal);
    const resources: Resource[] = [];
    for (const apiVersion of ['v1', ...groups.map(({ preferredVersion }) => preferredVersion.groupVersion)])
      resources.push(...((await this.#read(apiVersion, signal).catch(ignoring(503))) ?? []));
    return resources;
  }

  async #groups(signal: AbortSignal): Promise<Group[]> {
    return (await this.#kube.call<{ groups: Group[] }>({ method: 'GET', path: '/apis', signal })).groups;
  }

  async #read(apiVersion: string, signal: AbortSignal): Promise<Resource[]> {
    if (!/^([a-z0-9][a-z0-9.-]*\/)?[a-z0-9-]+$/.test(apiVersion)) return [];
    const groupVersion = splitApiVersion(apiVersion);
    const path = groupVersionPath(groupVersion);
    const list = await this.#kube.call<Partial<ResourceList>>({ method: 'GET', path, signal }).catch(ignoring(404));
    const resources = (list?.resources ?? [])
      .filter(({ name }) => !name.includes('/'))
      .map(({ name, kind, namespaced }) => ({ ...groupVersion, plural: name, kind, namespaced }));
    if (resources.length > 0) this.#served.set(apiVersion, { resources, readAt: performance.now() });
    else this.#served.delete(apiVersion);
    return resources;
  }
}
