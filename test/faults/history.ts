import { EventEmitter, on } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type { Cluster } from '../lab/cluster.ts';
import { until } from '../lab/wait.ts';

/** The history is read as JSON, which is not how the API server stores built-in kinds by default. */
export const HISTORY_FLAGS = ['--storage-media-type=application/json'];

/** One write, as etcd committed it. A delete carries what was deleted. */
export interface Change {
  revision: number;
  /**
   * A `record` is one of Helm's Secrets. A `workload` is the ConfigMap that a release makes. `foreign` is an object of
   * another governed kind, `data` is what a story must not lose, and a `hook` is what it must not run twice.
   */
  kind: 'object' | 'foreign' | 'claim' | 'record' | 'workload' | 'data' | 'hook';
  /** namespace/name, or namespace/Kind:name for a foreign object. */
  id: string;
  deleted: boolean;
  release: string;
  /** Of a foreign object: every release that it has in its namespace. */
  releases?: string[];
  /** namespace/name of the object that a record or workload was written for, or `by-hand`. */
  owner?: string;
  /** What an object's values ask for, or a workload has. No two edits ask for the same. */
  greeting?: string;
  /** Of a hook. */
  uid?: string;
  /** Of a record. */
  status?: string;
  /** Of an object. */
  terminating?: boolean;
  /** Of an object: the reason of its Ready condition, once that is about its current spec. */
  reason?: string;
}

/** Where names are fought over. Of other namespaces, the history has only the data. */
export const NAMESPACES = ['team', 'team-a', 'team-b'];
export const BY_HAND = 'by-hand';

/** It reads stored objects without the product's code, so that a mistake there cannot hide itself. */
function factsOf(object: any): Omit<Change, 'revision' | 'id' | 'deleted'> | undefined {
  const { apiVersion, kind, metadata, spec, data, status } = object;
  const { namespace, name, labels = {} } = metadata;
  if (kind === 'ReleaseClaim') return { kind: 'claim', release: spec.releaseName };
  if (kind === 'ConfigMap' && data?.keptBy) return { kind: 'data', release: data.keptBy };
  if (kind === 'PersistentVolumeClaim' && labels.keptBy)
    return { kind: 'data', release: labels.keptBy, terminating: metadata.deletionTimestamp !== undefined };
  if (kind === 'Pod' && labels.ranFor) return { kind: 'hook', release: '', greeting: labels.ranFor, uid: metadata.uid };
  if (!NAMESPACES.includes(namespace)) return undefined;
  if (kind === 'Application' || apiVersion.includes('fluxcd')) {
    const releases = spec.sources?.map(({ helm }: any) => helm.releaseName) ?? [spec.releaseName];
    return { kind: 'foreign', release: '', releases };
  }
  if (kind === 'HelmRelease') {
    const terminating = metadata.deletionTimestamp !== undefined;
    const ready = status?.conditions?.find(({ type }: any) => type === 'Ready');
    const reason = ready?.observedGeneration === metadata.generation ? ready.reason : undefined;
    const greeting = spec.values.replace('greeting: ', '');
    return { kind: 'object', release: spec.releaseName ?? `${namespace}-${name}`, terminating, reason, greeting };
  }
  if (kind === 'Secret' && labels.owner === 'helm') {
    const marked = labels['helm-tenancy.dev/owner-name'];
    const owner = marked ? `${labels['helm-tenancy.dev/owner-namespace']}/${marked}` : BY_HAND;
    return { kind: 'record', release: labels.name, owner, status: labels.status };
  }
  // Tenants put their object's name in their values, so a workload says whose values it was made from.
  if (kind === 'ConfigMap' && data?.greeting)
    return { kind: 'workload', release: name, owner: data.greeting.split(' ')[0], greeting: data.greeting };
  return undefined;
}

const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** Watches etcd itself, which gives every write in one order and stays up while the API server restarts. */
export class History extends EventEmitter<{ change: [Change] }> {
  readonly changes: Change[] = [];
  readonly #cluster: Cluster;
  readonly #stop = new AbortController();
  #revision = 0;
  #failure: unknown;

  constructor(cluster: Cluster) {
    super();
    this.setMaxListeners(0);
    this.#cluster = cluster;
  }

  async start(): Promise<void> {
    const watch = { key: base64('/registry/'), range_end: base64('/registry0'), prev_kv: true };
    const body = await this.#post('watch', { create_request: watch });
    this.#record(body).catch((error: unknown) => {
      this.#failure = error;
    });
    await this.caughtUp();
  }

  /** Resolves to every change up to now, and rejects if any may be missing. */
  async caughtUp(): Promise<Change[]> {
    await until('the history', async () => {
      if (this.#failure !== undefined) return true;
      const put = await this.#post('kv/put', { key: base64('/registry/fault-run-marker'), value: base64('-') });
      const revision = Number(((await put.json()) as any).header.revision);
      return until('the marker', () => this.#revision >= revision, 2000);
    });
    if (this.#failure !== undefined) throw new Error('the history has a gap', { cause: this.#failure });
    return this.changes;
  }

  /** The object as it was last stored, unless it is gone. */
  object(id: string): Change | undefined {
    const last = this.changes.findLast((change) => ['object', 'foreign'].includes(change.kind) && change.id === id);
    return last?.deleted ? undefined : last;
  }

  /** The next change that matches, or undefined once `signal` aborts. */
  async next(matches: (change: Change) => boolean, signal: AbortSignal): Promise<Change | undefined> {
    try {
      for await (const [change] of on(this, 'change', { signal })) if (matches(change)) return change;
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    return undefined;
  }

  /** Makes etcd forget every older revision, so that a watch which is behind has to list again. */
  async compact(): Promise<void> {
    await this.caughtUp();
    await (await this.#post('kv/compaction', { revision: this.#revision, physical: true })).dump();
  }

  stop(): void {
    this.#stop.abort();
  }

  #post(path: string, body: object) {
    return this.#cluster.etcd(path, body, this.#stop.signal);
  }

  async #record(stream: Readable): Promise<void> {
    for await (const line of createInterface(stream)) {
      const { result } = JSON.parse(line);
      if (result === undefined || result.canceled) break;
      for (const { type, kv, prev_kv } of result.events ?? []) {
        const deleted = type === 'DELETE';
        const stored = Buffer.from((deleted ? prev_kv : kv).value, 'base64').toString();
        const object = stored.startsWith('{') ? JSON.parse(stored) : undefined;
        const facts = object && factsOf(object);
        this.#revision = Number(kv.mod_revision);
        if (facts === undefined) continue;
        const id = `${object.metadata.namespace ?? ''}/${facts.kind === 'foreign' ? `${object.kind}:` : ''}${object.metadata.name}`;
        const change = { revision: this.#revision, id, deleted, ...facts };
        this.changes.push(change);
        this.emit('change', change);
      }
    }
    throw new Error('etcd ended the watch');
  }
}
