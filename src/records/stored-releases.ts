import { CONFIG_MAPS, SECRETS } from '../api/built-in.ts';
import type { ObjectMeta, Resource } from '../api/object.ts';
import type { Release } from '../naming/adapter.ts';
import { type GovernedKind, isOurKind } from '../naming/governed-kind.ts';
import { LOCAL_CLUSTER } from '../naming/key.ts';

const STORES = {
  Helm: { selector: 'owner=helm', name: 'name', version: 'version', status: 'status' },
  Tiller: { selector: 'OWNER=TILLER', name: 'NAME', version: 'VERSION', status: 'STATUS' },
};

type Store = keyof typeof STORES;

/** One place that records may be in. */
export interface RecordSource {
  store: Store;
  resource: Resource;
  labelSelector: string;
}

export const RECORD_SOURCES: RecordSource[] = (['Helm', 'Tiller'] as const).flatMap((store) =>
  [SECRETS, CONFIG_MAPS].map((resource) => ({ store, resource, labelSelector: STORES[store].selector })),
);

export interface LatestRecord {
  store: Store;
  namespace: string;
  name: string;
  version: number;
  /** As the record's label spells it. */
  status: string;
  record: { resource: Resource; name: string };
}

/** The releases in a cluster, from the labels of their records alone: the records themselves hold values. */
export class StoredReleases {
  readonly #latest = new Map<string, LatestRecord>();

  add({ store, resource }: RecordSource, { namespace = '', name: recordName, labels = {} }: ObjectMeta): void {
    const keys = STORES[store];
    const [name, status = ''] = [labels[keys.name], labels[keys.status]];
    const version = Number(labels[keys.version]);
    const id = `${store}/${namespace}/${name}`;
    if (name === undefined || !(version > (this.#latest.get(id)?.version ?? 0))) return;
    this.#latest.set(id, { store, namespace, name, version, status, record: { resource, name: recordName } });
  }

  /** Of each release that is installed, the record that an uninstall would go by. */
  get installed(): LatestRecord[] {
    return [...this.#latest.values().filter(({ status }) => !/^(uninstalled|DELETED)$/.test(status))];
  }
}

/** Gives the first of these objects that names a stored release. */
export function ownersAmong<T extends { kind: GovernedKind; releases: Release[] }>(
  subjects: T[],
): (release: LatestRecord) => T | undefined {
  const owners = new Map<string, T>();
  for (const subject of subjects.toReversed()) {
    for (const { cluster, name, storage, target, tiller } of subject.releases) {
      if (cluster !== LOCAL_CLUSTER) continue;
      if (storage !== undefined) owners.set(`Helm/${storage}/${name}`, subject);
      // Our own kind, whose engine may be either, and helm-operator under Tiller.
      else if (tiller || isOurKind(subject.kind))
        owners.set(`Helm/${target}/${name}`, subject).set(`Tiller/${name}`, subject);
    }
  }
  return ({ store, namespace, name }) => owners.get(store === 'Helm' ? `Helm/${namespace}/${name}` : `Tiller/${name}`);
}
