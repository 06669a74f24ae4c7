import { z } from 'zod';
import { CONFIG_MAPS } from '../api/built-in.ts';
import { HELM_RELEASES } from '../api/helm-release.ts';
import { SYNC_RECORD_NAME } from '../api/installation.ts';
import type { KubeObject } from '../api/object.ts';
import { kindStatus } from '../api/tenancy-policy.ts';
import type { KubeClient } from '../kube/client.ts';
import { Reflector } from '../kube/reflector.ts';
import { type GovernedKind, typeOf } from '../naming/governed-kind.ts';
import type { Logger } from '../telemetry/log.ts';

const syncEntry = kindStatus.extend({ id: z.string() });
export type SyncEntry = z.infer<typeof syncEntry>;

interface SyncObject extends KubeObject {
  data?: { kinds?: string };
}

export type Coverage =
  | { state: 'pending' }
  | { state: 'blocked'; message: string }
  /** `blocked` lists the other kinds, whose existing objects may hold names that we do not know of. */
  | { state: 'covered'; othersInstalled: boolean; blocked: string[] };

export function othersInstalled(entries: SyncEntry[]): boolean {
  return entries.some(({ type, state }) => type !== typeOf(HELM_RELEASES) && state !== 'NotInstalled');
}

/** Whether an object of `kind` may take a new name, under a policy that governs `kinds`. */
export function coverageOf(entries: SyncEntry[], kinds: GovernedKind[], kind: GovernedKind): Coverage {
  const entryOf = ({ id }: GovernedKind): SyncEntry | undefined => entries.find((entry) => entry.id === id);
  const own = entryOf(kind);
  if (own?.state === 'Blocked') return { state: 'blocked', message: own.message ?? '' };
  const isSyncing = (other: GovernedKind): boolean => (entryOf(other)?.state ?? 'Syncing') === 'Syncing';
  // An object of a kind that is NotInstalled means that its CRD has only just arrived.
  if (own?.state !== 'Governed' || kinds.some(isSyncing)) return { state: 'pending' };
  const blocked = entries.filter(({ state }) => state === 'Blocked').map(({ type }) => type);
  return { state: 'covered', othersInstalled: othersInstalled(entries), blocked };
}

/** A ConfigMap in which the reconciler says, for each kind, whether its existing objects all have their claims. */
export class FirstSyncRecord {
  readonly #kube: KubeClient;
  readonly #address: { namespace: string; name: string };
  readonly #reflector: Reflector<SyncObject>;
  #entries: SyncEntry[] = [];

  constructor(kube: KubeClient, namespace: string, log: Logger) {
    this.#kube = kube;
    this.#address = { namespace, name: SYNC_RECORD_NAME };
    this.#reflector = new Reflector({
      kube,
      log,
      resource: CONFIG_MAPS,
      selection: { namespace, fieldSelector: `metadata.name=${SYNC_RECORD_NAME}` },
      onChange: (record) => {
        this.#entries = parseEntries(record?.data?.kinds);
      },
    });
  }

  /** Resolves once the record has been read, and follows it until `signal` aborts. */
  start(signal: AbortSignal): Promise<void> {
    void this.#reflector.run(signal);
    return this.#reflector.synced;
  }

  get entries(): SyncEntry[] {
    return this.#entries;
  }

  says(entries: SyncEntry[]): boolean {
    return this.#reflector.get(this.#address)?.data?.kinds === JSON.stringify(entries);
  }

  async write(entries: SyncEntry[], signal: AbortSignal): Promise<void> {
    const data = { kinds: JSON.stringify(entries) };
    const record = await this.#kube.get<SyncObject>(CONFIG_MAPS, this.#address, signal);
    if (record === undefined) await this.#kube.create(CONFIG_MAPS, { metadata: this.#address, data }, signal);
    else if (record.data?.kinds !== data.kinds) await this.#kube.replace(CONFIG_MAPS, { ...record, data }, signal);
  }
}

/** A damaged record covers nothing, until the reconciler has written it again. */
function parseEntries(json = '[]'): SyncEntry[] {
  try {
    return z.array(syncEntry).parse(JSON.parse(json));
  } catch {
    return [];
  }
}
