import type { Resource } from '../api/object.ts';
import { backoff, pause } from '../async/pause.ts';
import type { KubeClient, Selection } from './client.ts';
import { hasCode } from './errors.ts';

export interface ChangeWatchOptions {
  kube: KubeClient;
  resource: Resource;
  selection: Pick<Selection, 'namespace' | 'labelSelector'>;
  /** How long one request lasts. The right to watch is checked again only at the next. */
  seconds: number;
  onChange: (name: string) => void;
  /** Changes may have been missed, or the right to see them lost. */
  onGap: () => void;
}

/** Tells of changes from now on. Unlike a Reflector it keeps nothing, so its cost does not grow with what it watches. */
export class ChangeWatch {
  readonly #options: ChangeWatchOptions;
  readonly #begun = Promise.withResolvers<void>();
  #failures = 0;

  constructor(options: ChangeWatchOptions) {
    this.#options = options;
  }

  /** Resolves once every later change will be told, as a change or as a gap. */
  get begun(): Promise<void> {
    return this.#begun.promise;
  }

  get isFailing(): boolean {
    return this.#failures > 0;
  }

  /** Never rejects. */
  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.#follow(signal).catch(async (error: unknown) => {
        this.#failures += 1;
        this.#begun.resolve();
        if (this.#failures === 1 && !signal.aborted && !hasCode(error, 410)) this.#options.onGap();
        await pause(backoff(this.#failures, 100, hasCode(error, 403, 404, 405) ? 30_000 : 3000), signal);
      });
    }
    this.#begun.resolve();
  }

  async #follow(signal: AbortSignal): Promise<void> {
    const { kube, resource, selection, seconds, onChange, onGap } = this.#options;
    // No object has this name, so the list is empty and only says from where to watch.
    const none = { namespace: selection.namespace, metadataOnly: true, fieldSelector: 'metadata.name=_' };
    const first = await kube.pages(resource, none, signal).next();
    let resourceVersion = first.done ? '' : first.value.resourceVersion;
    this.#begun.resolve();
    if (this.isFailing) onGap();
    while (!signal.aborted) {
      const started = performance.now();
      // A list can work where a watch is forbidden, so only a watch that lasts ends a run of failures.
      const lasted = setTimeout(() => (this.#failures = 0), 1000);
      try {
        await kube.watchNames(resource, { ...selection, resourceVersion, seconds }, signal, (event) => {
          if (event.name !== undefined) onChange(event.name);
          resourceVersion = event.resourceVersion ?? resourceVersion;
        });
      } finally {
        clearTimeout(lasted);
      }
      // A server that is shutting down ends each watch at once.
      if (performance.now() - started < 1000) await pause(250, signal);
    }
  }
}
