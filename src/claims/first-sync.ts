import { CONFIG_MAPS } from '../api/built-in.ts';
import type { KubeObject } from '../api/object.ts';
import type { KubeClient } from '../kube/client.ts';
import { Reflector } from '../kube/reflector.ts';
import type { GovernedKind } from '../naming/governed-kind.ts';
import type { Logger } from '../telemetry/log.ts';

const RECORD_NAME = 'helm-tenancy-sync';

interface SyncObject extends KubeObject {
  data?: { kinds?: string };
}

/** A ConfigMap in which the reconciler lists the kinds whose existing objects all have their claims. */
export class FirstSyncRecord {
  readonly #kube: KubeClient;
  readonly #address: { namespace: string; name: string };
  readonly #reflector: Reflector<SyncObject>;

  constructor(kube: KubeClient, namespace: string, log: Logger, onChange?: () => void) {
    this.#kube = kube;
    this.#address = { namespace, name: RECORD_NAME };
    const selection = { namespace, fieldSelector: `metadata.name=${RECORD_NAME}` };
    this.#reflector = new Reflector({ kube, log, resource: CONFIG_MAPS, selection, onChange });
  }

  /** Resolves once the record has been read, and follows it until `signal` aborts. */
  start(signal: AbortSignal): Promise<void> {
    void this.#reflector.run(signal);
    return this.#reflector.synced;
  }

  covers(kinds: GovernedKind[]): boolean {
    const synced = this.#reflector.get(this.#address)?.data?.kinds?.split('\n') ?? [];
    return kinds.every(({ id }) => synced.includes(id));
  }

  async write(kinds: GovernedKind[], signal: AbortSignal): Promise<void> {
    const data = { kinds: kinds.map(({ id }) => id).join('\n') };
    const record = await this.#kube.get<SyncObject>(CONFIG_MAPS, this.#address, signal);
    if (record === undefined) await this.#kube.create(CONFIG_MAPS, { metadata: this.#address, data }, signal);
    else if (record.data?.kinds !== data.kinds) await this.#kube.replace(CONFIG_MAPS, { ...record, data }, signal);
  }
}
