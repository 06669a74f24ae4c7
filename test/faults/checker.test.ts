import { expect, test } from 'vitest';
import { leftovers, lostUnasked, safetyViolations, unsettled } from './checker.ts';
import { BY_HAND, type Change } from './history.ts';
import { leaks } from './leaks.ts';
import { twoActors } from './two-actors.ts';

const change = (kind: Change['kind'], id: string, more: Partial<Change> = {}): Change => ({
  revision: 0,
  kind,
  id,
  deleted: false,
  release: 'red',
  ...more,
});
const gone = (it: Change): Change => ({ ...it, deleted: true });
const [mine, sibling, theirs] = [change('object', 'a/db'), change('object', 'a/api'), change('object', 'b/db')];
const terminating = { ...mine, terminating: true };
const record = change('record', 'a/red.v1', { owner: 'a/db', status: 'deployed' });
const workload = change('workload', 'a/red', { owner: 'a/db' });
const installed = [mine, record, workload];
const uninstalling = { ...record, status: 'uninstalling' };
const application = (namespace: string, ...releases: string[]) =>
  change('foreign', `${namespace}/Application:x`, { release: '', releases });
const ready = { ...mine, reason: 'Deployed' };

test('a name that passes from one object to the next is no violation', () => {
  const history = [...installed, ready, terminating, uninstalling, gone(workload), gone(record), gone(mine)];
  history.push(theirs, gone(theirs));
  expect([...safetyViolations(history, 0), ...unsettled(history), ...leftovers(history)]).toEqual([]);
});

test('a failed first install may be discarded, even if an earlier object of that name was deployed', () => {
  const failed = { ...record, status: 'failed' };
  const earlier = [...installed, terminating, gone(workload), gone(record), gone(mine)];
  expect(safetyViolations([...earlier, mine, failed, workload, gone(workload), gone(failed)], 0)).toEqual([]);
});

test('old records may be pruned', () => {
  const superseded = { ...record, status: 'superseded' };
  expect(safetyViolations([...installed, superseded, { ...record, id: 'a/red.v2' }, gone(superseded)], 0)).toEqual([]);
});

const UNASKED = 'of a/db was removed though its object was not';
const OUTLASTED = ['record a/red.v1 of a/db outlasted its object', 'workload a/red of a/db outlasted its object'];

test.each<[string, Change[], string[]]>([
  ['two objects with one name', [mine, theirs], ['a/db and b/db both have red']],
  ['a name of ours in one of several keys', [mine, application('a', 'oak', 'red')], ['both have red']],
  ['a rename onto a name', [mine, application('a', 'oak'), application('a', 'red')], ['both have red']],
  ['a name taken from an object that is still terminating', [terminating, theirs], ['both have']],
  ['a write after its object has gone', [...installed, gone(mine), workload], [...OUTLASTED, 'no such object']],
  [
    "an upgrade of a predecessor's release",
    [...installed, gone(mine), sibling, { ...workload, owner: 'a/api' }],
    [...OUTLASTED, 'over'],
  ],
  [
    "an uninstall of a predecessor's release",
    [...installed, gone(mine), sibling, gone(workload)],
    [...OUTLASTED, 'no such object'],
  ],
  ["a write in another's namespace", [mine, { ...workload, id: 'b/red' }], ['another namespace']],
  ['a workload deleted unasked', [...installed, gone(workload)], [`workload a/red ${UNASKED}`]],
  [
    'an uninstall that nobody asked for',
    [...installed, uninstalling, gone(workload)],
    [`record a/red.v1 ${UNASKED}`, `workload a/red ${UNASKED}`],
  ],
  ['an uninstall begun unasked', [...installed, uninstalling], [`record a/red.v1 ${UNASKED}`]],
  ['the last record deleted unasked', [...installed, gone(record)], [`record a/red.v1 ${UNASKED}`]],
  [
    'a release that outlasts its object',
    [...installed, terminating, gone(record), gone(mine)],
    ['workload a/red of a/db outlasted'],
  ],
  ['Ready without a workload', [mine, record, ready], ['has no workload']],
  ['Ready with old values', [...installed, { ...ready, greeting: 'a/db 2' }], ['has no workload']],
  ['Ready with a failed record', [mine, { ...record, status: 'failed' }, workload, ready], ['has no deployed record']],
])('%s is caught', (_, history, details) => {
  expect(safetyViolations(history, 0)).toMatchObject(details.map((it) => ({ detail: expect.stringContaining(it) })));
});

test('a release installed by hand may stay, and may not change', () => {
  const byHand = { ...workload, owner: BY_HAND };
  expect([...safetyViolations([byHand], 1), ...leftovers([byHand])]).toEqual([]);
  expect(safetyViolations([byHand, mine, gone(byHand)], 1)).toMatchObject([{ rule: 'foreign-change' }]);
});

test('whatever has not cleared is reported', () => {
  const history = [terminating, change('claim', '/red'), { ...record, status: 'pending-upgrade' }];
  expect(unsettled(history).map(({ rule }) => rule)).toEqual(['left-pending', 'left-finalizer']);
  expect(unsettled([{ ...mine, reason: 'InstallFailed' }])).toMatchObject([{ rule: 'left-pending' }]);
  expect(unsettled([...installed, ready, { ...workload, greeting: 'a/db 0' }])).toMatchObject([
    { rule: 'false-ready' },
  ]);
  expect(leftovers(history).map(({ rule }) => rule)).toEqual(['left-finalizer', 'left-release', 'left-claim']);
});

test('another kind may have our name in another namespace, and keep its own through an edit', () => {
  expect(safetyViolations([mine, application('b', 'red'), application('b', 'red', 'oak')], 0)).toEqual([]);
});

test('data may be written again by its own release, and may neither go nor pass to another', () => {
  const data = change('data', 'a/data');
  expect(lostUnasked([data, data])).toEqual([]);
  expect(lostUnasked([data, { ...data, release: 'blue' }, gone(data)]).map(({ detail }) => detail)).toEqual([
    'a/data of red was overwritten by blue',
    'a/data was deleted',
  ]);
});

test.each([
  ['its holder', 'a', 201, 0],
  ['another reconciler', 'b', 201, 1],
  ['another, which is refused', 'b', 401, 0],
])('a write for a release by %s', (_, writer, code, violations) => {
  const members = [{ identity: 'a', fence: { uid: 'a' }, slots: Array.from({ length: 256 }, (_, slot) => slot) }];
  const audit = [
    ...['a', 'b'].map((uid) => ({
      objectRef: { subresource: 'token' },
      annotations: { 'authentication.kubernetes.io/issued-credential-id': `JTI=${uid}` },
      requestObject: { spec: { boundObjectRef: { uid } } },
    })),
    {
      objectRef: { resource: 'leases' },
      requestObject: { metadata: { annotations: { 'helm-tenancy.dev/replicas': JSON.stringify(members) } } },
    },
    {
      objectRef: { resource: 'secrets', namespace: 'team' },
      impersonatedUser: {},
      user: { extra: { 'authentication.kubernetes.io/credential-id': [`JTI=${writer}`] } },
      responseStatus: { code },
    },
  ].map((it, at) => ({ requestURI: '', responseStatus: { code: 200 }, requestReceivedTimestamp: `${at}`, ...it }));
  expect(twoActors(audit).violations).toHaveLength(violations);
});

test('growth after the first quarter is a leak', () => {
  expect(leaks({ warming: [50, 100, 104, 102], growing: [100, 110, 120, 130] })).toEqual([
    { rule: 'leak', detail: 'growing went 100, 110, 120, 130' },
  ]);
});
