import { apiVersionOf, type KubeObject, type ObjectMeta, type Resource } from '../api/object.ts';
import { isNotFound, KubeError } from './errors.ts';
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
}

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

export type PatchOperation =
  { op: 'add' | 'replace' | 'test'; path: string; value: unknown } | { op: 'remove'; path: string };

/** An object to write. Its apiVersion and kind come from the resource. */
export interface Draft {
  metadata: ObjectMeta;
  [field: string]: unknown;
}

const PAGE_SIZE = 500;
// The server ends every watch after this long, so a longer silence means that the connection is dead.
const WATCH_SECONDS = 20;
const WATCH_SILENCE_MS = (WATCH_SECONDS + 5) * 1000;

/** Plain JSON in and out, so no field is dropped on the way. Every failure is a KubeError. */
export class KubeClient {
  readonly #transport: Transport;
  readonly #headers: Record<string, string>;

  constructor(transport: Transport, impersonate?: string) {
    this.#transport = transport;
    this.#headers = impersonate === undefined ? {} : { 'impersonate-user': impersonate };
  }

  get clock(): ServerClock {
    return this.#transport.clock;
  }

  as(user: string): KubeClient {
    return new KubeClient(this.#transport, user);
  }

  call<T>(call: Call): Promise<T> {
    return this.#transport.json({ ...call, headers: { ...this.#headers, ...call.headers } });
  }

  /** A live read. Undefined only if the server says that this object does not exist. */
  async get<T = KubeObject>(resource: Resource, address: Address, signal: AbortSignal): Promise<T | undefined> {
    try {
      return await this.call<T>({ method: 'GET', path: pathOf(resource, address), signal });
    } catch (error) {
      if (isNotFound(error, address.name)) return undefined;
      throw error;
    }
  }

  async create<T = KubeObject>(resource: Resource, draft: Draft, signal: AbortSignal): Promise<T> {
    const path = pathOf(resource, { namespace: draft.metadata.namespace });
    return this.call({ method: 'POST', path, body: typed(resource, draft), signal });
  }

  /** With `metadata.resourceVersion` set, this is a compare-and-swap that fails with 409. */
  async replace<T = KubeObject>(resource: Resource, draft: Draft, signal: AbortSignal): Promise<T> {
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

  /** A uid or resourceVersion in `address` is a precondition. */
  async delete(
    resource: Resource,
    address: Address & Pick<ObjectMeta, 'uid' | 'resourceVersion'>,
    signal: AbortSignal,
  ): Promise<void> {
    const { uid, resourceVersion } = address;
    const body = { preconditions: { uid, resourceVersion }, propagationPolicy: 'Background' };
    await this.call({ method: 'DELETE', path: pathOf(resource, address), body, signal });
  }

  async *pages<T = KubeObject>(
    resource: Resource,
    selection: Selection,
    signal: AbortSignal,
  ): AsyncGenerator<{ items: T[]; resourceVersion: string }> {
    const headers = accepting(selection, 'PartialObjectMetadataList');
    let next: string | undefined;
    do {
      const path = selectionPath(resource, selection, { limit: String(PAGE_SIZE), continue: next });
      const page = await this.call<{ items: T[] | null; metadata: { resourceVersion: string; continue?: string } }>({
        method: 'GET',
        path,
        headers,
        signal,
      });
      yield { items: page.items ?? [], resourceVersion: page.metadata.resourceVersion };
      next = page.metadata.continue;
    } while (next);
  }

  async list<T = KubeObject>(resource: Resource, selection: Selection, signal: AbortSignal): Promise<T[]> {
    return (await Array.fromAsync(this.pages<T>(resource, selection, signal))).flatMap((page) => page.items);
  }

  /** One watch request. It ends by itself, and throws a 410 when `resourceVersion` is too old. */
  async *watch<T = KubeObject>(
    resource: Resource,
    selection: Selection & { resourceVersion: string },
    signal: AbortSignal,
  ): AsyncGenerator<WatchEvent<T>> {
    const path = selectionPath(resource, selection, {
      watch: 'true',
      allowWatchBookmarks: 'true',
      timeoutSeconds: String(WATCH_SECONDS),
      resourceVersion: selection.resourceVersion,
    });
    const headers = { ...this.#headers, ...accepting(selection, 'PartialObjectMetadata') };
    for await (const line of this.#transport.lines({ method: 'GET', path, headers, signal }, WATCH_SILENCE_MS)) {
      const event = JSON.parse(line) as WatchEvent<T> | { type: 'ERROR'; object: { code: number } };
      if (event.type === 'ERROR')
        throw KubeError.fromAnswer(`watch ${resource.plural}`, event.object.code, event.object);
      yield event;
    }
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

function typed(resource: Resource, draft: Draft): Draft {
  return { ...draft, apiVersion: apiVersionOf(resource), kind: resource.kind };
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
  return metadataOnly ? { accept: `application/json;as=${kind};g=meta.k8s.io;v=v1` } : {};
}
