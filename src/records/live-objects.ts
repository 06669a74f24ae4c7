import {
  CONFIG_MAPS,
  CRDS,
  CRON_JOBS,
  DAEMON_SETS,
  DEPLOYMENTS,
  NAMESPACES,
  SECRETS,
  SERVICES,
  STATEFUL_SETS,
  VOLUME_CLAIMS,
  VOLUMES,
} from '../api/built-in.ts';
import type { ObjectRef } from '../api/helm-release.ts';
import { type KubeObject, type ObjectMeta, type Resource, typeMetaOf } from '../api/object.ts';
import type { ListedObject, RevisionSummary, Summary } from '../api/release-summary.ts';
import { mapConcurrently } from '../async/map-concurrently.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import { hasCode, ignoring } from '../kube/errors.ts';
import { consentOn } from '../manifest/data.ts';
import { annotatedRelease, MANAGED_BY } from '../manifest/ownership.ts';
import { distinctRefs, refId } from '../manifest/refs.ts';
import { sameType } from '../naming/governed-kind.ts';
import { type StoredRelease, sameRelease } from '../naming/stored-release.ts';
import { isListedAsKept, objectsListedIn } from './summary.ts';

/** An object's metadata, or undefined if it does not exist. */
export type Live = ObjectMeta | 'unreadable' | undefined;

/** Nearly every release has one of these, so they show a release whose records we have not seen. */
export const COMMON_KINDS = [DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, CRON_JOBS, SERVICES, CONFIG_MAPS, VOLUME_CLAIMS];
const CLUSTER_DATA_KINDS = [NAMESPACES, VOLUMES, CRDS];
export const MANAGED_BY_HELM = { [MANAGED_BY]: 'Helm' };
export const HELM_OBJECTS = { labelSelector: `${MANAGED_BY}=Helm`, metadataOnly: true };

const AT_ONCE = 16;
/** From this many objects of one kind in one namespace, a page of a list is cheaper than reading each. */
const WORTH_A_LIST = 8;
const PAGE_SIZE = 200;

/** The release that an object shows to exist. A kept object outlives its release, and an owned one may be a copy. */
export function releaseShownBy(metadata: ObjectMeta): StoredRelease | undefined {
  return consentOn(metadata) === 'keep' || metadata.ownerReferences?.length ? undefined : annotatedRelease(metadata);
}

/** Reads the metadata of releases' objects for one decision, and each object at most once. */
export class LiveObjects {
  readonly kube: KubeClient;
  readonly discovery: Discovery;
  readonly signal: AbortSignal;
  readonly #read = new Map<string, Live>();

  constructor({ kube, discovery }: { kube: KubeClient; discovery: Discovery }, signal: AbortSignal) {
    this.kube = kube;
    this.discovery = discovery;
    this.signal = signal;
  }

  /** Each object, with what is live under its name. */
  async read<T extends ObjectRef>(refs: T[]): Promise<[T, Live][]> {
    const unread = refs.filter((ref) => !this.#read.has(refId(ref)));
    const groups = Map.groupBy(unread, (ref) => refId({ ...ref, name: '' }));
    await mapConcurrently([...groups.values()], (group) => this.#readAlike(group), 4);
    return refs.map((ref) => [ref, this.#read.get(refId(ref))]);
  }

  async readOne(ref: ObjectRef): Promise<Live> {
    return (await this.read([ref]))[0]?.[1];
  }

  /** More than the metadata of one object. Undefined if it does not exist, or we may not read it. */
  async readWhole(ref: ObjectRef): Promise<KubeObject | undefined> {
    const resource = await this.discovery.find(ref, this.signal);
    return resource && this.kube.get(resource, ref, this.signal).catch(ignoring(403, 404));
  }

  /** The objects of these kinds that show the release to exist. */
  async find(release: StoredRelease, kinds = COMMON_KINDS): Promise<(ObjectRef & { live: ObjectMeta })[]> {
    const found: (ObjectRef & { live: ObjectMeta })[] = [];
    const search = async (resource: Resource): Promise<void> => {
      const selection = { ...HELM_OBJECTS, namespace: release.namespace };
      for await (const { items } of this.kube.pages(resource, selection, this.signal)) {
        for (const { metadata: live } of items.filter((it) => sameRelease(releaseShownBy(it.metadata), release))) {
          const ref = {
            ...typeMetaOf(resource),
            namespace: live.namespace,
            name: live.name,
          };
          this.#read.set(refId(ref), live);
          found.push({ ...ref, live });
        }
      }
    };
    await Promise.all(kinds.map(search));
    return found.sort((a, b) => refId(a).localeCompare(refId(b)));
  }

  /** What a revision lists. If we have not seen it, or not all of it, the live objects that name the release. */
  async objectsIn(release: StoredRelease, revision: RevisionSummary | undefined): Promise<ListedObject[]> {
    if (revision !== undefined && !revision.partial) return revision.objects;
    const found = await this.find(release, [...COMMON_KINDS, ...CLUSTER_DATA_KINDS]);
    return distinctRefs([...found, ...(revision?.objects ?? [])]);
  }

  /** Whether a release still has any of its objects. It may have been uninstalled while we were not looking. */
  async showsRunning(release: StoredRelease, summary: Summary): Promise<boolean> {
    const listed = objectsListedIn(summary).filter((it) => !isListedAsKept(it));
    const read = (await this.read(listed.slice(0, 2 * AT_ONCE))).map(([, live]) => live);
    const readable = read.filter((live) => live !== 'unreadable');
    return readable.length === 0 || readable.some((live) => live && sameRelease(annotatedRelease(live), release));
  }

  /** `refs` are of one kind, in one namespace. */
  async #readAlike(refs: ObjectRef[]): Promise<void> {
    const resource = refs[0] && (await this.discovery.find(refs[0], this.signal));
    if (resource === undefined) return;
    const all = refs.length >= WORTH_A_LIST ? await this.#allIfFew(resource, refs[0]?.namespace) : undefined;
    const read = async (ref: ObjectRef) =>
      this.#read.set(refId(ref), all ? all.get(ref.name) : await this.#get(resource, ref));
    await mapConcurrently(refs, read, AT_ONCE);
  }

  /** By name. Undefined if the namespace has more than a page of them, or we may not list them. */
  async #allIfFew(resource: Resource, namespace: string | undefined): Promise<Map<string, ObjectMeta> | undefined> {
    if (!COMMON_KINDS.some((kind) => sameType(kind, resource))) return undefined;
    const pages = this.kube.pages(resource, { namespace, metadataOnly: true, pageSize: PAGE_SIZE }, this.signal);
    const first = await pages.next().catch(ignoring(400, 403));
    if (first?.done !== false || first.value.items.length >= PAGE_SIZE || !(await pages.next()).done) return undefined;
    return new Map(first.value.items.map(({ metadata }) => [metadata.name, metadata]));
  }

  async #get(resource: Resource, ref: ObjectRef): Promise<Live> {
    // The webhook faces the network, so it never has the right to read Secrets.
    if (sameType(resource, SECRETS)) return 'unreadable';
    return this.kube.getMetadata(resource, ref, this.signal).catch((error: unknown) => {
      if (!hasCode(error, 400, 403, 404)) throw error;
      return error.code === 403 ? 'unreadable' : undefined;
    });
  }
}
