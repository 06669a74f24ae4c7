import { CRDS } from '../api/built-in.ts';
import type { KubeObject, ObjectMeta, Resource } from '../api/object.ts';
import { pause } from '../async/pause.ts';
import { othersInstalled, type SyncEntry } from '../claims/first-sync.ts';
import { groupOfCrd } from '../claims/locate-kind.ts';
import type { ClaimKeeper } from '../keeper/claim-keeper.ts';
import type { KubeClient } from '../kube/client.ts';
import { messageOf } from '../kube/errors.ts';
import { Reflector } from '../kube/reflector.ts';
import { HELM_CRD } from '../naming/adapters/helm-crd.ts';
import { type GovernedKind, isOurKind, keysToClaim, typeOf } from '../naming/governed-kind.ts';
import { holderId } from '../naming/holder.ts';
import type { Key } from '../naming/key.ts';
import type { Policy } from '../policy/policy.ts';
import type { PolicySource } from '../runtime/policy-source.ts';
import type { Logger } from '../telemetry/log.ts';
import { guardWebhooks } from './guard-webhooks.ts';
import { KindWatch } from './kind-watch.ts';
import { writePolicyStatus } from './policy-status.ts';
import { Registration } from './registration.ts';
import { SyncAnnouncer } from './sync-announcer.ts';
import { webhooksFor } from './webhook-rules.ts';

export interface GovernorOptions {
  kube: KubeClient;
  log: Logger;
  namespace: string;
  policy: PolicySource;
  keeper: ClaimKeeper;
  /** Aborted whenever we may not act. */
  term(): AbortSignal;
  /** Every reconciler follows the policy with its watches. Only the leader writes. */
  leads(): boolean;
}

// A round in which nothing has changed makes no call.
const ROUND_MS = 200;

/** Brings the watches, the webhook rules and the first-sync record in line with the policy and the installed CRDs. */
export class Governor {
  readonly #options: GovernorOptions;
  readonly #announcer: SyncAnnouncer;
  readonly #registration: Registration;
  readonly #crds: Reflector<KubeObject>;
  readonly #watches = new Map<string, KindWatch>();
  readonly #ours = new Map<string, KubeObject>();
  /** What decides the keys of our own kind's objects. It changes only once every kind is listed. */
  #naming: { kind: GovernedKind | undefined; othersInstalled: boolean } = { kind: undefined, othersInstalled: false };
  #keeping = false;

  constructor(options: GovernorOptions) {
    this.#options = options;
    this.#announcer = new SyncAnnouncer(options.kube, options.namespace, options.log);
    this.#registration = new Registration(options.kube, options.log);
    this.#crds = new Reflector<KubeObject>({
      kube: options.kube,
      log: options.log,
      resource: CRDS,
      selection: { metadataOnly: true },
      slim: ({ metadata: { name, uid, resourceVersion }, ...crd }) => ({
        ...crd,
        metadata: { name, uid, resourceVersion },
      }),
      onChange: (current, previous) => {
        const group = groupOfCrd((current ?? previous)?.metadata.name ?? '');
        for (const watch of this.#watches.values()) if (watch.kind.group === group) watch.recheck();
      },
    });
  }

  crdOf({ plural, group }: Resource): ObjectMeta | undefined {
    return this.#crds.get({ name: `${plural}.${group}` })?.metadata;
  }

  keysOfOurs(object: KubeObject): Key[] {
    return keysToClaim(this.#naming.kind ?? HELM_CRD, object, this.#naming.othersInstalled);
  }

  /** Our own kind is watched by its controller. */
  observeOurs(current: KubeObject | undefined, previous: KubeObject | undefined): void {
    const metadata = (current ?? previous)?.metadata;
    if (metadata === undefined) return;
    const holder = holderId(HELM_CRD, metadata);
    if (current === undefined) this.#ours.delete(holder);
    else this.#ours.set(holder, current);
    this.#options.keeper.observe(holder, current && { object: current, keys: this.keysOfOurs(current) });
  }

  /** Resolves once the keeper knows every existing object and has started. Goes on until `stopping` aborts. */
  async start(stopping: AbortSignal, stopped: AbortSignal): Promise<void> {
    const { log, policy, keeper } = this.#options;
    void this.#crds.run(stopped);
    await Promise.all([this.#crds.synced, this.#announcer.start(stopped), this.#registration.start(stopped)]);
    // Claims of a kind that was blocked have no watch to prompt their sweep.
    policy.onChange(() => keeper.sweep());

    const rounds = async (more: () => boolean): Promise<void> => {
      while (!stopping.aborted && more()) {
        await this.#round(stopped).catch((error: unknown) => {
          log.warn({ error: messageOf(error) }, 'could not apply the policy');
          return pause(1000, stopping);
        });
        if (more()) await pause(ROUND_MS, stopping);
      }
    };
    await rounds(() => !this.#keeping);
    void rounds(() => true);
  }

  async #round(stopped: AbortSignal): Promise<void> {
    const { kube, policy: source, keeper, namespace } = this.#options;
    const signal = this.#options.term();
    if (signal.aborted) return;
    const policy = source.current;
    const watches = this.#watchesFor(policy);
    await Promise.all(watches.map((watch) => watch.refresh(signal, stopped)));
    const registrable = watches.flatMap(({ kind, plural }) => (plural === undefined ? [] : { kind, plural }));
    const webhooks = webhooksFor(policy, registrable, namespace);
    const guards = guardWebhooks(policy, registrable, namespace);
    const leads = this.#options.leads();
    const unregistered = leads ? await this.#registration.ensure(webhooks, guards, signal) : undefined;

    const entries = policy.kinds.map((kind): SyncEntry => {
      const status = this.#watches.get(kind.id)?.status ?? { state: 'Governed' };
      const unseen = unregistered !== undefined && !isOurKind(kind) && status.state === 'Governed';
      return { id: kind.id, type: typeOf(kind), ...(unseen ? { state: 'Blocked', message: unregistered } : status) };
    });
    // All in one step, or a claim would go to whichever kind was listed first.
    if (entries.every(({ state }) => state !== 'Syncing')) {
      for (const watch of watches) watch.activate();
      this.#setNaming(policy.kinds.find(isOurKind), othersInstalled(entries));
      if (!this.#keeping) await keeper.start(stopped);
      this.#keeping = true;
    }
    if (!leads) return;
    const kinds = await this.#announcer.announce(entries, () => keeper.complete, signal);
    if (source.current === policy) await writePolicyStatus(kube, source, { kinds, unregistered }, signal);
  }

  #watchesFor({ kinds }: Policy): KindWatch[] {
    for (const [id, watch] of this.#watches) {
      if (kinds.some((kind) => kind.id === id)) continue;
      watch.close();
      this.#watches.delete(id);
    }
    return kinds
      .filter((kind) => !isOurKind(kind))
      .map((kind) => {
        const watch = this.#watches.get(kind.id) ?? new KindWatch(kind, this.#options);
        // The same id means the same keys, but its mode may have changed.
        watch.kind = kind;
        this.#watches.set(kind.id, watch);
        return watch;
      });
  }

  #setNaming(kind: GovernedKind | undefined, othersInstalled: boolean): void {
    if (kind?.id === this.#naming.kind?.id && othersInstalled === this.#naming.othersInstalled) return;
    this.#naming = { kind, othersInstalled };
    for (const object of this.#ours.values()) this.observeOurs(object, object);
  }
}
