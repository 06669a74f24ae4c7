import { deployerUser } from '../api/deployer.ts';
import { MultiMap } from '../api/multi-map.ts';
import { typeMetaOf } from '../api/object.ts';
import { TOPICS, type Topic } from '../deployer/context.ts';
import { ChangeWatch } from '../kube/change-watch.ts';
import type { KubeClient } from '../kube/client.ts';
import { objectKey } from '../manifest/refs.ts';
import type { Interest } from './protocol.ts';

export interface SubscriptionOptions {
  kube: KubeClient;
  maxWatches: number;
  wake: (uid: string, topic: Topic) => void;
  stopped: AbortSignal;
}

interface Subscriber {
  uid: string;
  /** Of the HelmRelease, whose deployer the watch runs as. */
  namespace: string;
  topic: Topic;
}

interface Watch {
  id: string;
  namespace: string;
  changes: ChangeWatch;
  stop: AbortController;
  subscriptions: Set<Subscription>;
  /** By `objectKey`, so that an event costs the same however many objects are watched. */
  byKey: MultiMap<Subscription>;
}

interface Subscription extends Subscriber {
  watches: Map<Watch, string[]>;
  /** The keys that have not changed since the subscriber last asked. */
  unchanged: Set<string>;
  /** The poll for what it has no watch on, or the end of a gathering. */
  timer?: NodeJS.Timeout;
  isGathering?: boolean;
}

const MAX_WATCHES_PER_NAMESPACE = 32;
/** How often a release is looked at, for what it has no watch on. Someone is waiting for a hook or a workload. */
const POLL_MS = { progress: 5000, other: 25_000 };
const GATHER_MS = 1500;
/** A watch is renewed after one to two times this, which keeps thousands of them to a few requests a second. */
const WATCH_SECONDS = 1800;

/**
 * Watches the objects that releases depend on. Each watch runs as a deployer and yields names only, so the reconciler
 * needs no right of its own to read Secrets. Releases of one namespace share their watches.
 */
export class Subscriptions {
  readonly #options: SubscriptionOptions;
  readonly #watches = new Map<string, Watch>();
  readonly #watchesIn = new MultiMap<Watch>();
  readonly #subscriptions = new Map<string, Subscription>();

  constructor(options: SubscriptionOptions) {
    this.#options = options;
  }

  get size(): number {
    return this.#watches.size;
  }

  /** Replaces what a release watches under a topic. Resolves to the keys that may have changed since it last did. */
  async set(subscriber: Subscriber, interests: Interest[]): Promise<string[]> {
    const before = this.#subscriptions.get(idOf(subscriber));
    const subscription: Subscription = { ...subscriber, watches: new Map(), unchanged: new Set() };
    const changed: string[] = [];
    let isComplete = true;
    for (const interest of interests) {
      const watch = this.#watchFor(subscriber.namespace, interest);
      const isKnown = watch !== undefined && !watch.changes.isFailing && before?.watches.has(watch);
      changed.push(...interest.keys.filter((key) => !(isKnown && before?.unchanged.has(key))));
      if (watch === undefined) isComplete = false;
      else join(subscription, watch, interest.keys);
    }
    this.drop(subscriber.uid, [subscriber.topic]);
    if (interests.length > 0) this.#subscriptions.set(idOf(subscriber), subscription);

    const watches = [...subscription.watches.keys()];
    await Promise.all(watches.map(({ changes }) => changes.begun));
    if (!isComplete || watches.some(({ changes }) => changes.isFailing))
      subscription.timer ??= this.#wakeIn(
        subscription,
        POLL_MS[subscriber.topic === 'progress' ? 'progress' : 'other'],
      );
    return changed;
  }

  drop(uid: string, topics: readonly Topic[] = TOPICS): void {
    for (const topic of topics) {
      const subscription = this.#subscriptions.get(idOf({ uid, topic }));
      this.#subscriptions.delete(idOf({ uid, topic }));
      clearTimeout(subscription?.timer);
      for (const [watch, keys] of subscription?.watches ?? []) {
        if (subscription !== undefined) leave(subscription, watch, keys);
        if (watch.subscriptions.size === 0) this.#stop(watch);
      }
    }
  }

  /** Objects can change all the time, so those changes are gathered. The others come from people, who are waiting. */
  #notify(subscription: Subscription): void {
    const { uid, topic } = subscription;
    if (topic !== 'objects' && topic !== 'placed') return this.#options.wake(uid, topic);
    if (subscription.isGathering) return;
    subscription.isGathering = true;
    clearTimeout(subscription.timer);
    subscription.timer = this.#wakeIn(subscription, GATHER_MS);
  }

  #wakeIn(subscription: Subscription, milliseconds: number): NodeJS.Timeout {
    const wake = (): void => {
      subscription.isGathering = false;
      if (this.#subscriptions.get(idOf(subscription)) === subscription)
        this.#options.wake(subscription.uid, subscription.topic);
    };
    return setTimeout(wake, milliseconds).unref();
  }

  /** Undefined if there are too many. */
  #watchFor(home: string, { resource, namespace, labelSelector }: Interest): Watch | undefined {
    const { kube, maxWatches, stopped } = this.#options;
    const id = JSON.stringify([home, resource.group, resource.version, resource.plural, namespace, labelSelector]);
    const [known, count] = [this.#watches.get(id), this.#watchesIn.get(home).length];
    if (known !== undefined || this.#watches.size >= maxWatches || count >= MAX_WATCHES_PER_NAMESPACE) return known;
    const changes = new ChangeWatch({
      kube: kube.as(deployerUser(home)),
      resource,
      selection: { namespace, labelSelector },
      // A grant elsewhere can be taken back, and that shows only when the watch is renewed.
      seconds: namespace === home ? Math.floor(WATCH_SECONDS * (1 + Math.random())) : 20,
      onChange: (name) => {
        const key = objectKey({ ...typeMetaOf(resource), namespace, name });
        for (const subscription of watch.byKey.get(key)) {
          subscription.unchanged.delete(key);
          this.#notify(subscription);
        }
      },
      onGap: () => {
        for (const subscription of watch.subscriptions) {
          subscription.unchanged.clear();
          this.#notify(subscription);
        }
      },
    });
    const watch: Watch = {
      id,
      namespace: home,
      changes,
      stop: new AbortController(),
      subscriptions: new Set(),
      byKey: new MultiMap(),
    };
    void changes.run(AbortSignal.any([watch.stop.signal, stopped]));
    this.#watches.set(id, watch);
    this.#watchesIn.add(home, watch);
    return watch;
  }

  #stop(watch: Watch): void {
    watch.stop.abort();
    this.#watches.delete(watch.id);
    this.#watchesIn.delete(watch.namespace, watch);
  }
}

function idOf({ uid, topic }: Pick<Subscriber, 'uid' | 'topic'>): string {
  return `${uid}/${topic}`;
}

function join(subscription: Subscription, watch: Watch, keys: string[]): void {
  subscription.watches.set(watch, keys);
  watch.subscriptions.add(subscription);
  for (const key of keys) {
    subscription.unchanged.add(key);
    watch.byKey.add(key, subscription);
  }
}

function leave(subscription: Subscription, watch: Watch, keys: string[]): void {
  watch.subscriptions.delete(subscription);
  for (const key of keys) watch.byKey.delete(key, subscription);
}
