import { BY_HAND, type Change } from './history.ts';

export interface Violation {
  rule:
    | 'shared-name'
    | 'foreign-change'
    | 'two-actors'
    | 'lost-unasked'
    | 'hook-ran-twice'
    | 'false-refusal'
    | 'slow-take-over'
    | 'leak'
    | 'false-ready'
    | 'left-pending'
    | 'left-finalizer'
    | 'left-release'
    | 'left-claim';
  /** In etcd, for the rules that go by its history. */
  revision?: number;
  detail: string;
}

/** What is stored at one point of a history. */
class Store {
  readonly #stored = new Map<string, Change>();
  /** Objects that have had a deployed release since they were created. Helm relabels a record before it uninstalls. */
  readonly everDeployed = new Set<string | undefined>();

  apply(change: Change): void {
    if (change.status === 'deployed') this.everDeployed.add(change.owner);
    if (change.kind === 'object' && change.deleted) this.everDeployed.delete(change.id);
    if (change.deleted) this.#stored.delete(`${change.kind} ${change.id}`);
    else this.#stored.set(`${change.kind} ${change.id}`, change);
  }

  all(...kinds: Change['kind'][]): Change[] {
    return [...this.#stored.values()].filter(({ kind }) => kinds.includes(kind));
  }

  releaseOf({ id, release }: Change): Change[] {
    return this.all('record', 'workload').filter((it) => it.owner === id && it.release === release);
  }
}

function storeAfter(changes: Change[]): Store {
  const store = new Store();
  for (const change of changes) store.apply(change);
  return store;
}

const namespaceOf = ({ id }: Change): string | undefined => id.split('/')[0];
const describe = ({ kind, id, owner, reason }: Change): string =>
  `${kind} ${id}${owner ? ` of ${owner}` : ''}${reason ? ` (${reason})` : ''}`;

/** What must never happen. The first `setUp` changes are the harness's own, which installs releases by hand. */
export function safetyViolations(changes: Change[], setUp: number): Violation[] {
  const store = storeAfter(changes.slice(0, setUp));
  const violations: Violation[] = [];
  for (const change of changes.slice(setUp)) {
    const { kind, revision, release } = change;
    const users = store.all('object').filter((object) => object.release === release);
    if (kind === 'object' && change.deleted) {
      // Not left to the end, by when a later object of the same name may have cleared up the evidence.
      for (const part of store.releaseOf(change)) {
        violations.push({ rule: 'left-release', revision, detail: `${describe(part)} outlasted its object` });
      }
    } else if (kind === 'object') {
      violations.push(...sharedName(change, store), ...falseReady(change, store));
    } else if (kind === 'foreign' && !change.deleted) {
      violations.push(...sharedName(change, store));
    } else if (kind === 'record' || kind === 'workload') {
      const fault = foreignChange(change, users, store);
      if (fault) violations.push({ rule: 'foreign-change', revision, detail: `${describe(change)} ${fault}` });
    }
    store.apply(change);
  }
  return violations;
}

/** Our own kind's names are unique in the cluster, and any kind's in a namespace. */
function sharedName(change: Change, store: Store): Violation[] {
  const { id, revision } = change;
  const namesOf = ({ release, releases = [release] }: Change): string[] => releases;
  const stored = store.all('object', 'foreign');
  // Reported once, when the name arrives.
  const had = stored.filter((it) => it.id === id).flatMap(namesOf);
  const meets = (other: Change): boolean =>
    (other.kind === 'object' && change.kind === 'object') || namespaceOf(other) === namespaceOf(change);
  return namesOf(change)
    .filter((name) => !had.includes(name))
    .flatMap((name) =>
      stored
        .filter((other) => meets(other) && namesOf(other).includes(name))
        .map(
          (other): Violation => ({ rule: 'shared-name', revision, detail: `${other.id} and ${id} both have ${name}` }),
        ),
    );
}

/** Data that goes, or passes to another release. Give it the history up to when the harness clears up. */
export function lostUnasked(changes: Change[]): Violation[] {
  const keptBy = new Map<string, string>();
  return changes
    .filter(({ kind }) => kind === 'data')
    .flatMap(({ id, revision, deleted, terminating, release }): Violation[] => {
      const before = keptBy.get(id) ?? release;
      keptBy.set(id, release);
      const loss =
        deleted || terminating ? 'was deleted' : before !== release && `of ${before} was overwritten by ${release}`;
      return loss ? [{ rule: 'lost-unasked', revision, detail: `${id} ${loss}` }] : [];
    });
}

/** The story's hook never fails, and no two of its upgrades have the same values. */
export function hooksRunTwice(changes: Change[]): Violation[] {
  const runs = changes.filter(({ kind }) => kind === 'hook');
  return [...Map.groupBy(runs, ({ greeting }) => greeting)].flatMap(([greeting, [first, ...later]]): Violation[] => {
    const again = later.find(({ uid }) => uid !== first?.uid);
    return again ? [{ rule: 'hook-ran-twice', revision: again.revision, detail: `${again.id} for ${greeting}` }] : [];
  });
}

function foreignChange(change: Change, users: Change[], store: Store): string | undefined {
  const verb = change.deleted ? 'was deleted' : 'was written';
  const owner = users.find(({ id }) => id === change.owner);
  if (owner === undefined) return `${verb} while no such object had that name`;
  if (namespaceOf(owner) !== namespaceOf(change)) return `${verb} in another namespace`;
  const other = store
    .all('record', 'workload')
    .find(
      (it) => it.release === change.release && namespaceOf(it) === namespaceOf(change) && it.owner !== change.owner,
    );
  if (other !== undefined) return `${verb} over ${describe(other)}`;
  // Only what a first install left before it failed may go while its object stays.
  if (removesRelease(change, store.releaseOf(owner)) && store.everDeployed.has(owner.id) && !owner.terminating)
    return 'was removed though its object was not';
  return undefined;
}

function removesRelease({ kind, id, deleted, status = '' }: Change, parts: Change[]): boolean {
  if (kind === 'workload') return deleted;
  // Helm prunes old records, so only the loss of the last one counts.
  return status.startsWith('uninstall') || (deleted && !parts.some((it) => it.kind === 'record' && it.id !== id));
}

function falseReady(object: Change, store: Store): Violation[] {
  if (object.reason !== 'Deployed' || object.terminating) return [];
  const parts = store.releaseOf(object);
  const lacks = (what: string): Violation[] => [
    { rule: 'false-ready', revision: object.revision, detail: `${describe(object)} has no ${what}` },
  ];
  if (!parts.some(({ status }) => status === 'deployed')) return lacks('deployed record');
  const current = parts.some(({ kind, greeting }) => kind === 'workload' && greeting === object.greeting);
  return current ? [] : lacks('workload with its values');
}

const left = (rule: Violation['rule'], changes: Change[]): Violation[] =>
  changes.map((change) => ({ rule, revision: change.revision, detail: describe(change) }));

/** What must clear by itself once the faults have stopped. */
export function unsettled(changes: Change[]): Violation[] {
  const store = storeAfter(changes);
  const pending = store.all('record').filter(({ status = '' }) => /^(pending|uninstalling)/.test(status));
  const terminating = store.all('object').filter((object) => object.terminating);
  const waiting = store.all('object').filter(({ terminating, release, reason }) => {
    const byHand = store.all('record').some((record) => record.release === release && record.owner === BY_HAND);
    return !terminating && reason !== (byHand ? 'ReleaseNotOwned' : 'Deployed');
  });
  return [
    ...left('left-pending', [...pending, ...waiting]),
    ...left('left-finalizer', terminating),
    ...store.all('object').flatMap((object) => falseReady(object, store)),
  ];
}

/** What must be gone once every object has been deleted. */
export function leftovers(changes: Change[]): Violation[] {
  const store = storeAfter(changes);
  const releases = store.all('record', 'workload').filter(({ owner }) => owner !== BY_HAND);
  return [
    ...left('left-finalizer', store.all('object')),
    ...left('left-release', releases),
    ...left('left-claim', store.all('claim')),
  ];
}
