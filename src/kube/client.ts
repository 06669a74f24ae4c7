import { type KubeObject, type ObjectMeta, type Resource, typeMetaOf } from '../api/object.ts';
import { ignoring, isNotFound, KubeError } from './errors.ts';
import type { ServerClock } from './server-clock.ts';
import type { Call, Transport } from './transport.ts';

export interface Address {
  namespace?: string;
  name: string;
}

export interface Selection {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** Fetch only `metadata`, which keeps Secrets' data off the wire and out of memory. */
  metadataOnly?: boolean;
  pageSize?: number;
  /** Ask the API server's cache, which may lag by a moment and answers in one page. For a command that only shows. */
  cached?: boolean;
}

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

type WatchRequest = Selection & { resourceVersion: string; seconds?: number };

export type PatchOperation =
  { op: 'add' | 'replace' | 'test'; path: string; value: unknown } | { op: 'remove'; path: string };

/** An object to write. Its apiVersion and kind come from the resource. */
export interface ObjectToWrite {
  metadata: ObjectMeta;
  [field: string]: unknown;
}

export type Marks = Partial<Record<'labels' | 'annotations', Record<string, string | null>>>;

interface Page<T> {
  items: T[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

export const MERGE_PATCH = { 'content-type': 'application/merge-patch+json' };

const PAGE_SIZE = 500;
// Room for a name and a generateName of 253 characters, which come before the resourceVersion.
const EVENT_START = 2048;
// The server ends every watch after this long, so a longer silence means that the connection is dead.
const WATCH_SECONDS = 20;
// An object can be 1.5 MiB, so a full page of a tenant's objects would not fit in memory.
const MAX_PAGE_BYTES = 8 * 1024 * 1024;
// A larger list than this is read in pages after all.
const MAX_CACHED_BYTES = 128 * 1024 * 1024;

/** Plain JSON in and out, so no field is dropped on the way. Every failure is a KubeError. */
export class KubeClient {
  readonly #transport: Transport;
  readonly #headers: Record<string, string>;

  constructor(transport: Transport, headers: Record<string, string> = {}) {
    this.#transport = transport;
    this.#headers = headers;
  }

  get clock(): ServerClock {
    return this.#transport.clock;
  }

  as(user: string, extra: Record<string, string> = {}): KubeClient {
    const extras = Object.entries(extra).map(([key, value]) => [`impersonate-extra-${encodeURIComponent(key)}`, value]);
    return new KubeClient(this.#transport, { 'impersonate-user': user, ...Object.fromEntries(extras) });
  }

  /** The headers by which it acts as someone else. Empty if it does not. */
  get impersonation(): Record<string, string> {
    return this.#headers;
  }

  call<T>(call: Call): Promise<T> {
    return this.#transport.json({ ...call, headers: { ...this.#headers, ...call.headers } });
  }

  /** A live read. Undefined only if the server says that this object does not exist. */
  get<T = KubeObject>(resource: Resource, address: Address, signal: AbortSignal): Promise<T | undefined> {
    return this.#get<T>(resource, address, {}, signal);
  }

  async getMetadata(resource: Resource, address: Address, signal: AbortSignal): Promise<ObjectMeta | undefined> {
    const headers = accepting({ metadataOnly: true }, 'PartialObjectMetadata');
    return (await this.#get<KubeObject>(resource, address, headers, signal))?.metadata;
  }

  async #get<T>(resource: Resource, address: Address, headers: Call['headers'], signal: AbortSignal) {
    try {
      return await this.call<T>({ method: 'GET', path: pathOf(resource, address), headers, signal });
    } catch (error) {
      if (isNotFound(error, address.name)) return undefined;
      throw error;
    }
  }

  async create<T = KubeObject>(resource: Resource, draft: ObjectToWrite, signal: AbortSignal): Promise<T> {
    const path = pathOf(resource, { namespace: draft.metadata.namespace });
    return this.call({ method: 'POST', path, body: typed(resource, draft), signal });
  }

  /** Has the API server validate and admit a create, and store nothing. */
  async dryRunCreate<T = KubeObject>(
    resource: Resource,
    namespace: string | undefined,
    body: object,
    signal: AbortSignal,
  ): Promise<T> {
    return this.call({ method: 'POST', path: `${pathOf(resource, { namespace })}?dryRun=All`, body, signal });
  }

  /** With `metadata.resourceVersion` set, this is a compare-and-swap that fails with 409. */
  async replace<T = KubeObject>(resource: Resource, draft: ObjectToWrite, signal: AbortSignal): Promise<T> {
    return this.call({ method: 'PUT', path: pathOf(resource, draft.metadata), body: typed(resource, draft), signal });
  }

  async patch<T = KubeObject>(
    resource: Resource,
    address: Address & { subresource?: 'status' },
    operations: PatchOperation[],
    signal: AbortSignal,
  ): Promise<T> {
    const path = pathOf(resource, address) + (address.subresource === undefined ? '' : `/${address.subresource}`);
    const headers = { 'content-type': 'application/json-patch+json' };
    return this.call({ method: 'PATCH', path, headers, body: operations, signal });
  }

  /** A null in `body` removes that field. A uid or resourceVersion in its metadata is a precondition. */
  async mergePatch<T = KubeObject>(
    resource: Resource,
    address: Address,
    body: object,
    signal: AbortSignal,
  ): Promise<T> {
    return this.call({ method: 'PATCH', path: pathOf(resource, address), headers: MERGE_PATCH, body, signal });
  }

  /** Sets labels and annotations, and removes those that are null. Any uid and resourceVersion are preconditions. */
  async mark(
    resource: Resource,
    { namespace, name, uid, resourceVersion }: ObjectMeta,
    marks: Marks,
    signal: AbortSignal,
  ): Promise<void> {
    const body = { metadata: { uid, resourceVersion, ...marks } };
    const path = `${pathOf(resource, { namespace, name })}?fieldManager=helm-tenancy-marks`;
    await this.call({ method: 'PATCH', path, headers: MERGE_PATCH, body, signal });
  }

  /** A uid or resourceVersion in `address` is a precondition. */
  async delete(
    resource: Resource,
    address: Address & Pick<ObjectMeta, 'uid' | 'resourceVersion'>,
    signal: AbortSignal,
    propagationPolicy: 'Background' | 'Orphan' = 'Background',
  ): Promise<void> {
    const { uid, resourceVersion } = address;
    const body = { preconditions: { uid, resourceVersion }, propagationPolicy };
    await this.call({ method: 'DELETE', path: pathOf(resource, address), body, signal });
  }

  async *pages<T = KubeObject>(
    resource: Resource,
    selection: Selection,
    signal: AbortSignal,
  ): AsyncGenerator<{ items: T[]; resourceVersion: string }> {
    const headers = accepting(selection, 'PartialObjectMetadataList');
    if (selection.cached) {
      const path = selectionPath(resource, selection, { resourceVersion: '0' });
      const call = { method: 'GET', path, headers, maxBytes: MAX_CACHED_BYTES, signal } as const;
      const all = await this.call<Page<T>>(call).catch(ignoring(413));
      if (all) return yield { items: all.items ?? [], resourceVersion: all.metadata.resourceVersion };
    }
    const most = selection.pageSize ?? PAGE_SIZE;
    for (let limit = most, next: string | undefined; ; ) {
      const path = selectionPath(resource, selection, { limit: String(limit), continue: next });
      const maxBytes = limit === 1 ? undefined : MAX_PAGE_BYTES;
      const page = await this.call<Page<T>>({ method: 'GET', path, headers, maxBytes, signal }).catch(
        maxBytes === undefined ? undefined : ignoring(413),
      );
      limit = page === undefined ? Math.ceil(limit / 8) : Math.min(Math.ceil(limit * 1.25), most);
      if (page === undefined) continue;
      yield { items: page.items ?? [], resourceVersion: page.metadata.resourceVersion };
      next = page.metadata.continue;
      if (!next) return;
    }
  }

  async list<T = KubeObject>(resource: Resource, selection: Selection, signal: AbortSignal): Promise<T[]> {
    return (await Array.fromAsync(this.pages<T>(resource, selection, signal))).flatMap((page) => page.items);
  }

  /** For a list whose length a tenant chooses. */
  async firstPage(resource: Resource, selection: Selection, signal: AbortSignal): Promise<KubeObject[]> {
    for await (const { items } of this.pages(resource, selection, signal)) if (items.length > 0) return items;
    return [];
  }

  /** One watch request. It ends by itself, and throws a 410 when `resourceVersion` is too old. */
  watch<T = KubeObject>(
    resource: Resource,
    request: WatchRequest,
    signal: AbortSignal,
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void> {
    return this.#watchLines(resource, request, signal, (line) => onEvent(JSON.parse(line) as WatchEvent<T>));
  }

  /**
   * As `watch`, at a cost that no object's size changes: only the start of each event is kept, where the API server
   * writes the name and the resourceVersion. A bookmark has no name.
   */
  watchNames(
    resource: Resource,
    request: WatchRequest,
    signal: AbortSignal,
    onEvent: (event: Partial<Pick<ObjectMeta, 'name' | 'resourceVersion'>>) => void,
  ): Promise<void> {
    const read = (start: string): void => {
      const field = (name: string) => new RegExp(`"${name}":("(?:[^"\\\\]|\\\\.)*")`).exec(start)?.[1] ?? '""';
      const [name, resourceVersion] = ['name', 'resourceVersion'].map((it) => JSON.parse(field(it)) as string);
      onEvent({ name: name || undefined, resourceVersion: resourceVersion || undefined });
    };
    return this.#watchLines(resource, { ...request, metadataOnly: true }, signal, read, EVENT_START);
  }

  async #watchLines(
    resource: Resource,
    { seconds = WATCH_SECONDS, ...selection }: WatchRequest,
    signal: AbortSignal,
    onLine: (line: string) => void,
    maxLength?: number,
  ): Promise<void> {
    const path = selectionPath(resource, selection, {
      watch: 'true',
      allowWatchBookmarks: 'true',
      timeoutSeconds: String(seconds),
      resourceVersion: selection.resourceVersion,
    });
    const headers = { ...this.#headers, ...accepting(selection, 'PartialObjectMetadata') };
    const read = (line: string): void => {
      if (!line.startsWith('{"type":"ERROR"')) return onLine(line);
      const { object } = JSON.parse(line) as { object: { code: number } };
      throw KubeError.fromAnswer(`watch ${resource.plural}`, object.code, object);
    };
    await this.#transport.lines({ method: 'GET', path, headers, signal }, (seconds + 5) * 1000, read, maxLength);
  }
}

export function groupVersionPath({ group, version }: Pick<Resource, 'group' | 'version'>): string {
  return group === '' ? `/api/${segment(version)}` : `/apis/${segment(group)}/${segment(version)}`;
}

export function pathOf(resource: Resource, { namespace, name }: Partial<Address>): string {
  const scope = resource.namespaced && namespace !== undefined ? `/namespaces/${segment(namespace)}` : '';
  const object = name === undefined ? '' : `/${segment(name)}`;
  return `${groupVersionPath(resource)}${scope}/${segment(resource.plural)}${object}`;
}

/** Names come from tenants. The server decodes %2F before routing, so escaping alone would not keep one a name. */
function segment(text: string): string {
  if (/^\.{0,2}$|[/%]/.test(text)) throw new KubeError(`${JSON.stringify(text)} is not a valid Kubernetes name`, 400);
  return encodeURIComponent(text);
}

function typed(resource: Resource, draft: ObjectToWrite): ObjectToWrite {
  return { ...draft, ...typeMetaOf(resource) };
}

function selectionPath(resource: Resource, selection: Selection, more: Record<string, string | undefined>): string {
  const { namespace, labelSelector, fieldSelector } = selection;
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries({ labelSelector, fieldSelector, ...more })) {
    if (value !== undefined) query.set(name, value);
  }
  return `${pathOf(resource, { namespace })}?${query.toString()}`;
}

function accepting({ metadataOnly }: Selection, kind: string): Record<string, string> {
  return metadataOnly ? { accept: `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json` } : {};
}
