import type { KubeObject, Resource } from '../api/object.ts';
import { backoff, pause } from '../async/pause.ts';
import type { Logger } from '../telemetry/log.ts';
import type { Address, KubeClient, Selection } from './client.ts';
import { hasCode, messageOf } from './errors.ts';

export interface ReflectorOptions<T> {
  kube: KubeClient;
  log: Logger;
  resource: Resource;
  selection?: Selection;
  /** The resource's CRD need not be installed. Until it is, there are no objects. */
  optional?: boolean;
  /** Drops what the cache need not hold. */
  slim?(object: T): T;
  /** `current` is undefined for a delete. An object that was recreated unseen arrives as a change of uid. */
  onChange?(current: T | undefined, previous: T | undefined): void;
  /** Called after every complete list, and when a list or watch fails. */
  onFreshness?(fresh: boolean): void;
}

/** A cache that lists and watches until told to stop. It prompts work; ownership is never decided from it. */
export class Reflector<T extends KubeObject> {
  readonly #options: ReflectorOptions<T>;
  readonly #objects = new Map<string, T>();
  readonly #listed = Promise.withResolvers<void>();
  #resourceVersion: string | undefined;

  constructor(options: ReflectorOptions<T>) {
    this.#options = options;
  }

  /** Resolves after the first complete list. */
  get synced(): Promise<void> {
    return this.#listed.promise;
  }

  get(address: Address): T | undefined {
    return this.#objects.get(idOf(address));
  }

  values(): MapIterator<T> {
    return this.#objects.values();
  }

  /** Never rejects. */
  async run(signal: AbortSignal): Promise<void> {
    const { log, resource } = this.#options;
    let failures = 0;
    while (!signal.aborted) {
      const started = performance.now();
      try {
        await this.#watch(this.#resourceVersion ?? (await this.#list(signal)), signal);
        failures = 0;
        // A server that is shutting down ends each watch at once.
        if (performance.now() - started < 1000) await pause(250, signal);
      } catch (error) {
        if (signal.aborted) return;
        // After any fault, not only a 410: a server restored from a backup may never reach our resourceVersion.
        this.#resourceVersion = undefined;
        failures += 1;
        if (this.#options.optional && hasCode(error, 404)) {
          this.#listed.resolve();
        } else if (!hasCode(error, 410)) {
          log[failures === 1 ? 'warn' : 'debug'](
            { resource: resource.plural, error: messageOf(error) },
            'watch failed',
          );
          if (failures === 1) this.#options.onFreshness?.(false);
        }
        await pause(backoff(failures, 100, hasCode(error, 403) ? 30_000 : 3000), signal);
      }
    }
  }

  async #list(signal: AbortSignal): Promise<string> {
    const { kube, resource, selection = {} } = this.#options;
    const unseen = new Set(this.#objects.keys());
    let resourceVersion = '';
    for await (const page of kube.pages<T>(resource, selection, signal)) {
      resourceVersion = page.resourceVersion;
      for (const object of page.items) {
        unseen.delete(idOf(object.metadata));
        this.#store(object);
      }
    }
    for (const id of unseen) this.#forget(id);
    this.#resourceVersion = resourceVersion;
    this.#listed.resolve();
    this.#options.onFreshness?.(true);
    return resourceVersion;
  }

  async #watch(resourceVersion: string, signal: AbortSignal): Promise<void> {
    const { kube, resource, selection } = this.#options;
    await kube.watch<T>(resource, { ...selection, resourceVersion }, signal, ({ type, object }) => {
      if (type === 'DELETED') this.#forget(idOf(object.metadata));
      else if (type !== 'BOOKMARK') this.#store(object);
      this.#resourceVersion = object.metadata.resourceVersion;
    });
  }

  #store(object: T): void {
    const id = idOf(object.metadata);
    const previous = this.#objects.get(id);
    if (previous !== undefined && previous.metadata.resourceVersion === object.metadata.resourceVersion) return;
    Reflect.deleteProperty(object.metadata, 'managedFields');
    const current = this.#options.slim?.(object) ?? object;
    this.#objects.set(id, current);
    this.#options.onChange?.(current, previous);
  }

  #forget(id: string): void {
    const previous = this.#objects.get(id);
    if (this.#objects.delete(id)) this.#options.onChange?.(undefined, previous);
  }
}

function idOf({ namespace, name }: Address): string {
  return `${namespace ?? ''}/${name}`;
}
