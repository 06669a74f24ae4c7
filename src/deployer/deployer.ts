import { NAMESPACES } from '../api/built-in.ts';
import { grantAdvice } from '../api/deployer.ts';
import type { ObjectRef, Permission } from '../api/helm-release.ts';
import { apiVersionOf, type KubeObject, type Resource, type TypeMeta } from '../api/object.ts';
import { selfMay } from '../kube/access-review.ts';
import type { Address, KubeClient, Marks } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import { hasCode, ignoring } from '../kube/errors.ts';
import { servedBy } from '../manifest/crds.ts';
import { type Manifest, mapManifest, objectsOf } from '../manifest/hooks.ts';
import { type Located, type Rendered, refOf } from '../manifest/refs.ts';
import { refusedWrite } from './refusal.ts';
import type { ReleaseRequest } from './request.ts';

/** Whose rights a deployer works with. */
export interface Rights {
  /** Acts as the deployer or, in a command whose user may not do that, as the user. */
  kube: KubeClient;
  /** With the caller's own rights, for what no deployer may read, such as Namespaces. */
  own: KubeClient;
  /** Default: what `kube` may do. */
  may?: (permission: Permission) => Promise<boolean>;
}

/** The cluster as one namespace's deployer may see and change it. Everything done for a tenant goes through here. */
export class Deployer {
  readonly namespace: string;
  /** The ClusterRole that it has in its namespace. */
  readonly role: string;
  readonly kube: KubeClient;
  readonly own: KubeClient;
  readonly may: (permission: Permission) => Promise<boolean>;
  readonly discovery: Discovery;
  /** Aborts when we may no longer act. */
  readonly signal: AbortSignal;
  readonly grantAdvice: string;

  constructor(
    { owner, policy }: ReleaseRequest,
    { kube, own, may }: Rights,
    discovery: Discovery,
    signal: AbortSignal,
  ) {
    this.namespace = owner.release.namespace;
    this.role = policy.releases.deployerRole;
    this.kube = kube;
    this.own = own;
    this.may = may ?? ((permission) => selfMay(kube, permission, signal));
    this.discovery = discovery;
    this.signal = signal;
    this.grantAdvice = grantAdvice(this.namespace, owner.name);
  }

  get<T = KubeObject>(resource: Resource, address: Address): Promise<T | undefined> {
    return this.kube.get<T>(resource, address, this.signal);
  }

  /** The live object. Undefined if it, its kind or its namespace is gone. */
  async look(ref: ObjectRef, afresh = false): Promise<KubeObject | 'forbidden' | undefined> {
    const resource = await this.resourceOf(ref, afresh);
    if (resource === undefined) return undefined;
    try {
      return await this.get(resource, ref);
    } catch (error) {
      if (hasCode(error, 404)) return afresh ? undefined : this.look(ref, true);
      if (hasCode(error, 400)) return undefined;
      if (!hasCode(error, 403)) throw error;
      return ref.namespace !== undefined && (await this.namespaceIsGone(ref.namespace)) ? undefined : 'forbidden';
    }
  }

  /** As `look`, where an object that is out of reach counts as gone. */
  async read(ref: ObjectRef): Promise<KubeObject | undefined> {
    const live = await this.look(ref);
    return live === 'forbidden' ? undefined : live;
  }

  /** Sets labels and annotations on this very object, whatever its version is by now. One that is gone is left out. */
  async mark(live: KubeObject, marks: Marks): Promise<void> {
    const resource = await this.resourceOf(live);
    const metadata = { ...live.metadata, resourceVersion: undefined };
    if (resource)
      await this.kube
        .mark(resource, metadata, marks, this.signal)
        .catch(ignoring(404))
        .catch(refusedWrite(refOf(live)));
  }

  /** False where that cannot be told, as for a tenant who runs a command. */
  async namespaceIsGone(name = this.namespace): Promise<boolean> {
    try {
      const metadata = await this.own.getMetadata(NAMESPACES, { name }, this.signal);
      return metadata === undefined || metadata.deletionTimestamp !== undefined;
    } catch (error) {
      return ignoring(400, 403)(error) ?? false;
    }
  }

  /** Where a kind is served, in another version if this one has been retired. */
  async resourceOf(type: TypeMeta, afresh = false): Promise<Resource | undefined> {
    const { discovery, signal } = this;
    const found = await (afresh ? discovery.findLive(type, signal) : discovery.find(type, signal));
    return found ?? discovery.findSuccessor(type, signal);
  }

  /** Finds where each object of a chart goes. The kinds of its own CRDs, and of `crds`, count as served. */
  locate(manifest: Manifest<Rendered>, crds: Rendered[] = []): Promise<Manifest> {
    return this.#locate(manifest, crds, (type) => this.discovery.find(type, this.signal));
  }

  /** For what a record lists. An object of a retired API version gets a ref in a version that is served. */
  locateStored(manifest: Manifest<Rendered>): Promise<Manifest> {
    // Only a CRD's version can be retired from one moment to the next, and the group of a CRD has a dot.
    return this.#locate(manifest, [], (type) => this.resourceOf(type, type.apiVersion.includes('.')));
  }

  async #locate(
    manifest: Manifest<Rendered>,
    crds: Rendered[],
    find: (type: KubeObject) => Promise<Resource | undefined>,
  ): Promise<Manifest> {
    const all = [...manifest.objects, ...objectsOf(manifest.hooks)].map(({ object }) => object);
    const declared = [...all, ...crds.map(({ object }) => object)].flatMap(servedBy);
    const typeOf = ({ apiVersion, kind }: KubeObject): string => `${apiVersion} ${kind}`;
    const resources = new Map<string, Resource | undefined>();
    for (const object of all) {
      const isDeclared = (it: Resource): boolean => apiVersionOf(it) === object.apiVersion && it.kind === object.kind;
      if (!resources.has(typeOf(object)))
        resources.set(typeOf(object), declared.find(isDeclared) ?? (await find(object)));
    }
    const place = ({ object, source }: Rendered): Located => {
      const resource = resources.get(typeOf(object));
      const apiVersion = resource === undefined ? object.apiVersion : apiVersionOf(resource);
      const namespace = resource?.namespaced === false ? undefined : object.metadata.namespace || this.namespace;
      return {
        object,
        source,
        resource,
        ref: { apiVersion, kind: object.kind, namespace, name: object.metadata.name },
      };
    };
    return mapManifest(manifest, (objects) => objects.map(place));
  }
}
