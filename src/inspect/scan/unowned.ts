import { ADOPT_ANNOTATION } from '../../api/helm-release.ts';
import type { ObjectMeta, Resource } from '../../api/object.ts';
import { isOurKind } from '../../naming/governed-kind.ts';
import { LOCAL_CLUSTER } from '../../naming/key.ts';
import { quote } from '../../naming/quote.ts';
import type { Policy } from '../../policy/policy.ts';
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

  unowned(ownerOf: (release: LatestRecord) => Subject | undefined, policy: Policy): Finding[] {
    const namesakes = Map.groupBy(this.ofHelm, ({ name }) => name);
    const clusterWide = policy.kinds.some((kind) => isOurKind(kind) && kind.clusterWideNames !== false);
    const unowned = [...this.#latest.values()].filter((release) => !release.removed && !ownerOf(release));
    return unowned.map(({ store, namespace, name }) => {
      const held = store === 'Helm' && policy.guards.unowned;
      const twice = store === 'Helm' && clusterWide && (namesakes.get(name)?.length ?? 0) > 1;
      const message =
        `no object owns the ${store} release ${quote(name)}, whose records are in ${namespace}.` +
        (held ? ` An object that names it is refused, unless it has the annotation ${ADOPT_ANNOTATION}.` : '') +
        (twice
          ? ' Another namespace has one of this name, so to adopt both, set clusterWideNames: false for our kind.'
          : '');
      return { reason: 'Unowned', level: 'note', releaseName: name, namespace, message };
    });
  }
}

/** Gives the oldest of these objects that names a stored release. */
export function ownersAmong(subjects: Subject[]): (release: LatestRecord) => Subject | undefined {
  const owners = new Map<string, Subject>();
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
