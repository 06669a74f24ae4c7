import { NAMESPACES } from '../api/built-in.ts';
import { HELM_RELEASES, type HelmRelease, specField } from '../api/helm-release.ts';
import { MultiMap } from '../api/multi-map.ts';
import type { KubeObject } from '../api/object.ts';
import { KeyedQueue } from '../async/keyed-queue.ts';
import type { Claim } from '../claims/claim.ts';
import type { Topic } from '../deployer/context.ts';
import type { KubeClient } from '../kube/client.ts';
import { messageOf } from '../kube/errors.ts';
import { Reflector } from '../kube/reflector.ts';
import { isOurKind } from '../naming/governed-kind.ts';
import { parseHolder } from '../naming/holder.ts';
import { slimNamespace, tenantOf } from '../policy/tenant.ts';
import type { Replica } from '../replicas/replica.ts';
import type { PolicySource } from '../runtime/policy-source.ts';
import type { Logger } from '../telemetry/log.ts';
import { isSettled, needsOnlyMonitor, slim, triggersOf } from './cached-release.ts';
import type { WorkerSettings } from './protocol.ts';
import type { Subscriptions } from './subscriptions.ts';
import { newJob, type Task, TrackedRelease } from './tracked-release.ts';
import type { WorkerPool } from './worker-pool.ts';

export interface ControllerOptions {
  kube: KubeClient;
  log: Logger;
  pool: WorkerPool;
  subscriptions: Subscriptions;
  policy: PolicySource;
  engine: WorkerSettings['engine']['name'];
  stopping: AbortSignal;
  replica: Pick<Replica, 'term' | 'holds' | 'within'>;
  /** Creates and settles an object's claims, and resolves to them as they now are. */
  keepClaims(object: HelmRelease, signal: AbortSignal): Promise<(Claim | undefined)[]>;
  /** Whether another object uses its name, as far as the caches know. */
  isContested: (object: HelmRelease) => boolean;
  onChange(current: HelmRelease | undefined, previous: HelmRelease | undefined): void;
}

/** No watch shows a change to Tiller's records alone. */
const TILLER_RESYNC_MS = 1_800_000;

/** Decides when each HelmRelease is looked at, by a pass or by the monitor. */
export class ReleaseController {
  readonly #options: ControllerOptions;
  readonly #releases = new Map<string, TrackedRelease>();
  readonly #byName = new MultiMap<TrackedRelease>();
  readonly #byKey = new MultiMap<TrackedRelease>();
  /** By their own namespace and by each of their targets. */
  readonly #byNamespace = new MultiMap<TrackedRelease>();
  readonly #namespaces: Reflector<KubeObject>;
  /** One job runs for a Helm release at a time, whichever object names it. The pool says whose turn it is. */
  readonly #queue: KeyedQueue;
  #namespacesListed = false;

  constructor(options: ControllerOptions) {
    const { kube, log } = options;
    this.#options = options;
    this.#queue = new KeyedQueue({
      concurrency: Infinity,
      work: (key) => this.#work(key),
      onError: (release, error) => log.warn({ release, error: messageOf(error) }, 'will retry'),
    });
    this.#namespaces = new Reflector({
      kube,
      log,
      resource: NAMESPACES,
      selection: { metadataOnly: true },
      slim: (it) => slimNamespace(it, options.policy.current),
      onChange: (current, previous) => this.#onNamespace(current, previous),
    });
  }

  /** Resolves once every existing object has been seen. */
  async watch(signal: AbortSignal): Promise<void> {
    const { kube, log, engine } = this.#options;
    const onChange = (current: HelmRelease | undefined, previous: HelmRelease | undefined): void =>
      this.#onRelease(current, previous);
    const releases = new Reflector({ kube, log, resource: HELM_RELEASES, optional: engine === 'none', slim, onChange });
    for (const reflector of [releases, this.#namespaces]) void reflector.run(signal);
    await Promise.all([releases.synced, this.#namespaces.synced]);
    this.#namespacesListed = true;
  }

  stop(): Promise<void> {
    return this.#queue.stop();
  }

  /** Calls for a pass over each object of this release name. */
  wake(releaseName: string): void {
    for (const release of this.#byName.get(releaseName)) this.#want(release, 'reconcile');
  }

  /** Something that a release watches has changed. */
  notify(uid: string, topic: Topic): void {
    const release = this.#releases.get(uid);
    if (release !== undefined) this.#want(release, topic === 'objects' ? 'monitor' : 'reconcile');
  }

  /**
   * Looks at every release of ours in these namespaces, and stops following those that are no longer ours. `thorough`
   * asks for a pass even over one that is settled.
   */
  review(includes: (namespace: string) => boolean = () => true, { thorough = false } = {}): void {
    const { engine, isContested } = this.#options;
    const releases = [...this.#releases.values().filter(({ object }) => includes(object.metadata.namespace))];
    for (const release of releases.sort((a, b) => Number(isSettled(a.object)) - Number(isSettled(b.object)))) {
      const isEnough =
        !thorough && engine === 'helm' && needsOnlyMonitor(release.object) && !isContested(release.object);
      if (this.#isHeld(release)) this.#want(release, isEnough ? 'monitor' : 'reconcile', { isRoutine: true });
      else release.forget();
    }
  }

  /** For the keeper, when several objects want one claim: whether this one already has the release. */
  async ownsRelease(holder: string, signal: AbortSignal): Promise<boolean> {
    const { pool, engine, policy } = this.#options;
    const { group, kind, ...object } = parseHolder(holder);
    if (engine === 'none' || !isOurKind({ group, kind })) return false;
    const job = { ...newJob('owns', object, policy), claims: [] };
    const host = { watch: async () => [], remember: () => undefined, waiting: () => undefined };
    const result = await pool.use(
      { tenant: this.tenantOf(object.namespace), queue: 'claims', isLarge: false },
      signal,
      (worker) => worker.run(job, host, { aborted: signal, deleted: signal, stopping: signal }),
    );
    if (result === undefined || result.interrupted || result.fault)
      throw new Error(result?.fault ?? 'the Lease is not held');
    return result.owns ?? false;
  }

  /** The namespaces that share a value of the policy's tenantLabel are one tenant. Any other is a tenant by itself. */
  tenantOf(namespace: string): string {
    const { tenantLabel } = this.#options.policy.current;
    const value = tenantLabel && this.#namespaces.get({ name: namespace })?.metadata.labels?.[tenantLabel];
    return value ? `tenant/${value}` : namespace;
  }

  /** As people know the tenant. Unlike `tenantOf`, it may be the same for a label's value and a namespace. */
  tenantNameOf(name: string): string {
    return tenantOf(this.#namespaces.get({ name })?.metadata ?? { name }, this.#options.policy.current);
  }

  /** The cached objects of the namespaces that are ours. */
  held(): IteratorObject<HelmRelease> {
    return this.#releases
      .values()
      .filter((it) => this.#isHeld(it))
      .map(({ object }) => object);
  }

  /** Tiller's names are global. Under Helm, tenants that each have a `db` must not wait for one another. */
  #keyOf({ name, object }: TrackedRelease): string {
    return this.#options.engine === 'tiller' ? name : `${object.metadata.namespace}/${name}`;
  }

  #isHeld({ object }: TrackedRelease): boolean {
    return this.#options.replica.holds(object.metadata.namespace);
  }

  #want(release: TrackedRelease, task: Task, { isRoutine = false } = {}): void {
    if (!this.#isHeld(release)) return;
    release.want(task, isRoutine);
    this.#queue.add(this.#keyOf(release));
  }

  #onRelease(current: HelmRelease | undefined, previous: HelmRelease | undefined): void {
    const known = previous && this.#releases.get(previous.metadata.uid);
    if (known !== undefined) this.#index(known, 'delete');
    const isSame = known !== undefined && known.object.metadata.uid === current?.metadata.uid;
    if (!isSame) known?.forget();
    this.#options.onChange(current, previous);
    if (current === undefined) return;
    const release = isSame
      ? known
      : new TrackedRelease(current, { ...this.#options, tenantOf: (it) => this.tenantOf(it) });
    release.update(current);
    this.#index(release, 'add');
    if (previous === undefined || triggersOf(previous) !== triggersOf(current)) this.#want(release, 'reconcile');
  }

  #index(release: TrackedRelease, change: 'add' | 'delete'): void {
    const { metadata } = release.object;
    if (change === 'add') this.#releases.set(metadata.uid, release);
    else this.#releases.delete(metadata.uid);
    this.#byName[change](release.name, release);
    this.#byKey[change](this.#keyOf(release), release);
    for (const namespace of [metadata.namespace, ...(specField(release.object, 'targetNamespaces') ?? [])])
      this.#byNamespace[change](namespace, release);
  }

  /** A target that comes or goes changes what can be installed, and a home that goes ends the wait for a delete hook. */
  #onNamespace(current: KubeObject | undefined, previous: KubeObject | undefined): void {
    const stateOf = (it: KubeObject | undefined): string => `${it?.metadata.uid} ${it?.metadata.deletionTimestamp}`;
    if (!this.#namespacesListed || stateOf(current) === stateOf(previous)) return;
    const name = (current ?? previous)?.metadata.name ?? '';
    for (const release of this.#byNamespace.get(name)) {
      const { namespace, deletionTimestamp } = release.object.metadata;
      if (namespace !== name || deletionTimestamp !== undefined) this.#want(release, 'reconcile');
    }
  }

  async #work(key: string): Promise<number | undefined> {
    const held = () => this.#byKey.get(key).filter((it) => this.#isHeld(it));
    const faults: unknown[] = [];
    for (const release of held()) {
      if (this.#options.replica.term.signal.aborted) return 1000;
      // One object's fault must not keep another of the same name from being deleted.
      await release.runDueJob().catch((error: unknown) => void faults.push(error));
      if (this.#options.engine === 'tiller') release.wantIn('reconcile', TILLER_RESYNC_MS * (1 + Math.random()));
    }
    if (faults.length > 0) throw faults[0];
    const dueInMs = Math.min(...held().map((it) => it.dueInMs));
    return Number.isFinite(dueInMs) ? dueInMs : undefined;
  }
}
