import type { KubeObject } from '../../api/object.ts';
import { RELEASE_SUMMARIES } from '../../api/release-summary.ts';
import { backoff, pause } from '../../async/pause.ts';
import type { KubeClient } from '../../kube/client.ts';
import { messageOf } from '../../kube/errors.ts';
import { Reflector } from '../../kube/reflector.ts';
import { digest } from '../../naming/digest.ts';
import type { StoredRelease } from '../../naming/stored-release.ts';
import { COMMON_KINDS, HELM_OBJECTS, releaseShownBy } from '../../records/live-objects.ts';
import { SECRETS_IN } from '../../records/summaries.ts';
import type { Logger } from '../../telemetry/log.ts';

const SURVEY_EVERY_MS = 600_000;

/** Tenants write the annotations that these come from, so each has a fixed size. */
const idOf = ({ namespace, name }: StoredRelease): string => digest(`${namespace}/${name}`, 12);

/**
 * Which releases may exist, so that the create of a HelmRelease with a new name needs no read. It knows those with a
 * summary from a watch, and those from before, or from an outage, by listing Helm's objects now and then.
 */
export class ReleaseIndex {
  readonly #kube: KubeClient;
  readonly #log: Logger;
  readonly #summaries: Reflector<KubeObject>;
  /** Undefined until the first survey has ended. */
  #surveyed: Set<string> | undefined;

  constructor(kube: KubeClient, log: Logger) {
    this.#kube = kube;
    this.#log = log;
    this.#summaries = new Reflector({
      kube,
      log,
      resource: RELEASE_SUMMARIES,
      selection: { metadataOnly: true },
      slim: ({ apiVersion, kind, metadata: { namespace, name, labels } }) => ({
        apiVersion,
        kind,
        metadata: { namespace, name, labels },
      }),
    });
  }

  mayHave(release: StoredRelease): boolean {
    return (this.#surveyed?.has(idOf(release)) ?? true) || this.#summaries.get(release) !== undefined;
  }

  /** The releases of other namespaces that have Secrets in this one. */
  withSecretsIn(namespace: string): StoredRelease[] {
    const found = this.#summaries.values().filter(({ metadata }) => metadata.labels?.[SECRETS_IN + namespace]);
    return Array.from(found, ({ metadata: { namespace = '', name } }) => ({ namespace, name }));
  }

  /** Never rejects. */
  async run(signal: AbortSignal): Promise<void> {
    void this.#summaries.run(signal);
    await this.#summaries.synced;
    for (let failures = 0; !signal.aborted; ) {
      try {
        this.#surveyed = await this.#survey(signal);
        failures = 0;
      } catch (error) {
        failures += 1;
        this.#log[failures === 1 ? 'warn' : 'debug']({ error: messageOf(error) }, "could not list Helm's objects");
      }
      await pause(failures === 0 ? SURVEY_EVERY_MS : backoff(failures, 500, 60_000), signal);
    }
  }

  async #survey(signal: AbortSignal): Promise<Set<string>> {
    const found = new Set<string>();
    for (const resource of COMMON_KINDS) {
      for await (const { items } of this.#kube.pages(resource, HELM_OBJECTS, signal)) {
        for (const release of items.flatMap(({ metadata }) => releaseShownBy(metadata) ?? [])) found.add(idOf(release));
      }
    }
    return found;
  }
}
