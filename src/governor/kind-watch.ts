import { isDeepStrictEqual } from 'node:util';
import { type KubeObject, type Resource, typeMetaOf } from '../api/object.ts';
import type { KindStatus } from '../api/tenancy-policy.ts';
import { type Location, locateKind } from '../claims/locate-kind.ts';
import type { ClaimKeeper } from '../keeper/claim-keeper.ts';
import { selfMay } from '../kube/access-review.ts';
import type { KubeClient } from '../kube/client.ts';
import { Reflector } from '../kube/reflector.ts';
import { type GovernedKind, keysOfRelease, typeOf } from '../naming/governed-kind.ts';
import { holderId } from '../naming/holder.ts';
import { distinctKeys, type Key } from '../naming/key.ts';
import { MAX_RELEASES } from '../policy/name-rules.ts';
import type { Logger } from '../telemetry/log.ts';

interface KeyedObject extends KubeObject {
  keys?: Key[];
  /** Those beyond MAX_RELEASES have no keys here. */
  releases?: number;
}

interface Watch {
  resource: Resource;
  reflector: Reflector<KeyedObject>;
  stop: AbortController;
  listed: boolean;
  failingSince: number | undefined;
  /** Whether the keeper has been told of its objects. */
  active: boolean;
}

const VERBS = ['get', 'list', 'watch'];
const RECHECK_MS = 2000;
// A CRD that has just been established can still answer 404.
const PATIENCE_MS = 5000;

/** Follows one governed kind that is not ours: its CRD, our rights to it, and the keys of its objects. */
export class KindWatch {
  kind: GovernedKind;
  readonly #kube: KubeClient;
  readonly #log: Logger;
  readonly #keeper: ClaimKeeper;
  #location: Location = 'absent';
  #forbidden = false;
  #checkAt = 0;
  #watch: Watch | undefined;

  constructor(kind: GovernedKind, { kube, log, keeper }: { kube: KubeClient; log: Logger; keeper: ClaimKeeper }) {
    this.kind = kind;
    this.#kube = kube;
    this.#log = log;
    this.#keeper = keeper;
  }

  get plural(): string | undefined {
    return typeof this.#location === 'object' ? this.#location.plural : this.kind.plural;
  }

  /** `Governed` here means only that its objects have been listed. */
  get status(): Omit<KindStatus, 'type'> {
    const location = this.#location;
    if (location === 'absent') return { state: 'NotInstalled' };
    if (location === 'unserved')
      return { state: 'Blocked', message: `its CRD does not serve ${this.kind.version ?? 'any version'}.` };
    if (this.#forbidden) return { state: 'Blocked', message: neededRule(location) };
    const { listed, failingSince = Number.POSITIVE_INFINITY } = this.#watch ?? {};
    if (listed) return { state: 'Governed' };
    if (performance.now() - failingSince < PATIENCE_MS) return { state: 'Syncing' };
    return { state: 'Blocked', message: "its objects cannot be listed; the reconciler's log says why." };
  }

  recheck(): void {
    this.#checkAt = 0;
  }

  /** Makes no call unless something has changed, or we are waiting for a grant. */
  async refresh(signal: AbortSignal, stopped: AbortSignal): Promise<void> {
    if (performance.now() < this.#checkAt) return;
    // First, so that a change during the reads below is not lost.
    this.#checkAt = Number.POSITIVE_INFINITY;
    try {
      const location = await locateKind(this.#kube, this.kind, signal);
      this.#forbidden = typeof location === 'object' && !(await this.#mayRead(location, signal));
      this.#location = location;
    } catch (error) {
      this.recheck();
      throw error;
    }
    if (this.#forbidden) this.#checkAt = Math.min(this.#checkAt, performance.now() + RECHECK_MS);
    const resource = typeof this.#location === 'object' && !this.#forbidden ? this.#location : undefined;
    if (isDeepStrictEqual(resource, this.#watch?.resource)) return;
    this.close();
    if (resource !== undefined) this.#open(resource, stopped);
  }

  /** Tells the keeper of every listed object, and of each change from then on. */
  activate(): void {
    const watch = this.#watch;
    if (!watch?.listed || watch.active) return;
    watch.active = true;
    for (const object of watch.reflector.values()) this.#tell(object, true);
  }

  close(): void {
    const watch = this.#watch;
    this.#watch = undefined;
    watch?.stop.abort();
    if (!watch?.active) return;
    watch.active = false;
    for (const object of watch.reflector.values()) this.#tell(object, false);
  }

  async #mayRead({ group, plural }: Resource, signal: AbortSignal): Promise<boolean> {
    const answers = await Promise.all(
      VERBS.map((verb) => selfMay(this.#kube, { verb, group, resource: plural }, signal)),
    );
    return !answers.includes(false);
  }

  #open(resource: Resource, stopped: AbortSignal): void {
    const reflector = new Reflector<KeyedObject>({
      kube: this.#kube,
      log: this.#log,
      resource,
      slim: (object) => {
        const { namespace, name, uid, resourceVersion, creationTimestamp } = object.metadata;
        const metadata = { namespace, name, uid, resourceVersion, creationTimestamp };
        const releases = this.kind.releasesOf(object);
        const keys = distinctKeys(releases.slice(0, MAX_RELEASES).flatMap(keysOfRelease));
        return { ...typeMetaOf(resource), metadata, keys, releases: releases.length };
      },
      onChange: (current, previous) => {
        const object = current ?? previous;
        if (watch.active && object !== undefined) this.#tell(object, current !== undefined, previous);
      },
      onFreshness: (fresh) => {
        watch.listed ||= fresh;
        watch.failingSince = fresh ? undefined : performance.now();
        if (!fresh) this.recheck();
      },
    });
    const stop = new AbortController();
    const watch: Watch = { resource, reflector, stop, listed: false, failingSince: undefined, active: false };
    this.#watch = watch;
    this.#log.info({ type: typeOf(resource), version: resource.version }, 'watching a governed kind');
    void reflector.run(AbortSignal.any([stop.signal, stopped]));
  }

  #tell(object: KeyedObject, exists: boolean, previous?: KeyedObject): void {
    const { releases = 0 } = object;
    if (exists && releases > MAX_RELEASES && releases !== previous?.releases)
      void this.#keeper.reportExcess(object, releases);
    this.#keeper.observe(
      holderId(this.kind, object.metadata),
      exists ? { object, keys: object.keys ?? [] } : undefined,
    );
  }
}

function neededRule({ group, plural }: Resource): string {
  return (
    'helm-tenancy may not read its objects. Create a ClusterRole with the label ' +
    `helm-tenancy.dev/aggregate-to-governed: "true" and the rule ` +
    `{apiGroups: ["${group}"], resources: [${plural}], verbs: [${VERBS.join(', ')}]}.`
  );
}
