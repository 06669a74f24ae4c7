import { BY_HAND, type Change } from './history.ts';

export interface Violation {
  rule: 'shared-name' | 'foreign-change' | 'left-pending' | 'left-finalizer' | 'left-release' | 'left-claim';
  revision: number;
  detail: string;
}

/** What is stored at one point of a history. */
class Store {
  readonly #stored = new Map<string, Change>();

  apply(change: Change): void {
    if (change.deleted) this.#stored.delete(`${change.kind} ${change.id}`);
    else this.#stored.set(`${change.kind} ${change.id}`, change);
  }

  all(...kinds: Change['kind'][]): Change[] {
    return [...this.#stored.values()].filter(({ kind }) => kinds.includes(kind));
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
    if (kind === 'object' && !users.some(({ id }) => id === change.id)) {
      for (const { id } of users) {
        violations.push({ rule: 'shared-name', revision, detail: `${id} and ${change.id} both have ${release}` });
      }
    } else if (kind === 'record' || kind === 'workload') {
      const fault = foreignChange(change, users, store);
      if (fault) violations.push({ rule: 'foreign-change', revision, detail: `${describe(change)} ${fault}` });
    }
    store.apply(change);
  }
  return violations;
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
  const everDeployed = store
    .all('record')
    .some((it) => it.owner === change.owner && it.release === change.release && it.status === 'deployed');
  if (change.kind === 'workload' && change.deleted && everDeployed && !owner.terminating)
    return 'was deleted though its object was not';
  return undefined;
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
  return [...left('left-pending', [...pending, ...waiting]), ...left('left-finalizer', terminating)];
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
