import { EventEmitter, once } from 'node:events';
import type { Resource } from '../../src/api/object.ts';
import { type Address, KubeClient, type ObjectToWrite, pathOf } from '../../src/kube/client.ts';
import { KubeError } from '../../src/kube/errors.ts';
import type { Call, Transport } from '../../src/kube/transport.ts';

const refusal = (code: number, reason: string, name: string) =>
  new KubeError(`${name}: ${reason}`, code, { status: { reason, details: { name } } });

/**
 * Objects under compare-and-swap, behind the real client, for testing what our code decides. It has no selectors,
 * schemas or rights: what the API server itself does is tested in test/e2e.
 */
export class MemoryApi {
  readonly kube = new KubeClient(this as unknown as Transport);
  readonly clock = { now: () => Date.now(), timestamp: (): string => new Date(this.clock.now()).toISOString() };
  /** The method of each call that reached it, watches apart. */
  readonly methods: string[] = [];
  /** Runs before each call. It may wait, throw, or give the answer. */
  intercept: (call: Call) => unknown = () => undefined;
  readonly #objects = new Map<string, ObjectToWrite>();
  readonly #history: { collection: string; type: string; object: ObjectToWrite }[] = [];
  readonly #changes = new EventEmitter();

  /** From now on, every call fails as when nothing listens. */
  goDown(): void {
    this.intercept = () => Promise.reject(new KubeError('connection refused', 0));
  }

  comeBack(): void {
    this.intercept = () => undefined;
  }

  /** Stores an object behind the back of the code under test. */
  put(resource: Resource, draft: ObjectToWrite): void {
    this.#write(pathOf(resource, draft.metadata), 'MODIFIED', draft);
  }

  peek(resource: Resource, address: Address): any {
    return this.#objects.get(pathOf(resource, address));
  }

  async json(call: Call): Promise<unknown> {
    const answer = await this.intercept(call);
    if (answer !== undefined) return answer;
    this.methods.push(call.method);
    const [path = '', query] = call.path.split('?');
    if (query !== undefined) {
      const items = [...this.#objects].flatMap(([at, object]) => (at.startsWith(`${path}/`) ? [object] : []));
      return structuredClone({ items, metadata: { resourceVersion: String(this.#history.length) } });
    }
    const body = JSON.parse(JSON.stringify(call.body ?? {}));
    if (call.method === 'POST') {
      const { name } = body.metadata;
      if (this.#objects.has(`${path}/${name}`)) throw refusal(409, 'AlreadyExists', name);
      return this.#write(`${path}/${name}`, 'ADDED', body);
    }
    const stored = this.#objects.get(path);
    if (stored === undefined) throw refusal(404, 'NotFound', path.split('/').at(-1)!);
    if (call.method === 'GET') return structuredClone(stored);
    if (call.method === 'PATCH') throw new Error('MemoryApi cannot patch');
    const { resourceVersion = stored.metadata.resourceVersion } = body.preconditions ?? body.metadata;
    if (resourceVersion !== stored.metadata.resourceVersion) throw refusal(409, 'Conflict', stored.metadata.name);
    return call.method === 'PUT' ? this.#write(path, 'MODIFIED', body) : this.#write(path, 'DELETED', stored);
  }

  async lines({ path, signal }: Call, _: number, onLine: (line: string) => void): Promise<void> {
    const [watched = '', query] = path.split('?');
    for (let seen = Number(new URLSearchParams(query).get('resourceVersion')); ; seen += 1) {
      if (seen === this.#history.length) await once(this.#changes, 'change', { signal });
      const { collection, ...event } = this.#history[seen]!;
      if ([collection, collection.replace(/\/namespaces\/[^/]+\//, '/')].includes(watched))
        onLine(JSON.stringify(event));
    }
  }

  #write(path: string, type: string, draft: ObjectToWrite): ObjectToWrite {
    const object = { ...draft, metadata: { ...draft.metadata, resourceVersion: String(this.#history.length + 1) } };
    if (type === 'DELETED') this.#objects.delete(path);
    else this.#objects.set(path, object);
    this.#history.push({ collection: path.slice(0, path.lastIndexOf('/')), type, object });
    this.#changes.emit('change');
    return structuredClone(object);
  }
}
