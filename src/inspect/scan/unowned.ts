import type { ObjectMeta, Resource } from '../../api/object.ts';
import { LOCAL_CLUSTER } from '../../naming/key.ts';
import { quote } from '../../naming/quote.ts';
import type { Subject } from '../check/findings.ts';
import type { Finding } from '../report.ts';

export const STORES = {
  Helm: { selector: 'owner=helm', name: 'name', version: 'version', status: 'status' },
  Tiller: { selector: 'OWNER=TILLER', name: 'NAME', version: 'VERSION', status: 'STATUS' },
};

export type Store = keyof typeof STORES;

export interface LatestRecord {
  store: Store;
  namespace: string;
  name: string;
  version: number;
  removed: boolean;
  record: { resource: Resource; name: string };
}

/** The releases in a cluster, from the labels of their records alone: the records themselves hold values. */
export class StoredReleases {
  readonly #latest = new Map<string, LatestRecord>();

  add(store: Store, resource: Resource, { namespace = '', name: recordName, labels = {} }: ObjectMeta): void {
    const keys = STORES[store];
    const name = labels[keys.name];
    const version = Number(labels[keys.version]);
    const id = `${store}/${namespace}/${name}`;
    if (name === undefined || !(version > (this.#latest.get(id)?.version ?? 0))) return;
    this.#latest.set(id, {
      store,
      namespace,
      name,
      version,
      record: { resource, name: recordName },
      removed: /^(uninstalled|DELETED)$/.test(labels[keys.status] ?? ''),
    });
  }

  /** Of each release that Helm has installed, the record that an uninstall would go by. */
  get ofHelm(): LatestRecord[] {
    return [...this.#latest.values()].filter(({ store, removed }) => store === 'Helm' && !removed);
  }

  unowned(subjects: Subject[]): Finding[] {
    const owned = new Set<string>();
    for (const { cluster, name, storage, target, clusterWide } of subjects.flatMap(({ releases }) => releases)) {
      if (cluster !== LOCAL_CLUSTER) continue;
      if (storage !== undefined) owned.add(`Helm/${storage}/${name}`);
      // Our own kind, whose engine may be either, and helm-operator under Tiller.
      else if (clusterWide) owned.add(`Helm/${target}/${name}`).add(`Tiller/${name}`);
    }
    return [...this.#latest]
      .filter(([id, { store, name, removed }]) => !removed && !owned.has(store === 'Helm' ? id : `Tiller/${name}`))
      .map(([, { store, namespace, name }]) => ({
        reason: 'Unowned',
        level: 'note',
        releaseName: name,
        namespace,
        message: `no object owns the ${store} release ${quote(name)}, whose records are in ${namespace}.`,
      }));
  }
}
