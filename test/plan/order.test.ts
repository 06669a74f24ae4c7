import { describe, expect, test } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import { HOOK_RUN_ANNOTATION } from '../../src/plan/hook-steps.ts';
import { nextAttempt, progressOfHelmRun } from '../../src/plan/progress.ts';
import { stepsOf } from '../../src/plan/step.ts';
import { stepsToTry } from '../../src/plan/trials.ts';
import {
  AFTER,
  annotated,
  claim,
  configMap,
  crd,
  deployment,
  describeStep,
  hook,
  job,
  located,
  manifestOf,
  object,
  ours,
  outcomeOf,
  plan,
  type Situation,
  secret,
  snapshotOf,
  stored,
  withMeta,
} from './snapshots.ts';

const [a, b, web] = [configMap('a'), configMap('b'), deployment('web')];
const [migrate, notify] = [hook(job('migrate'), 'pre-upgrade'), hook(job('notify'), 'post-upgrade')];
const going = (it: KubeObject) => withMeta(ours(it), { deletionTimestamp: AFTER });

test("an upgrade's steps are in Helm's order", () => {
  const { steps } = plan({
    from: [a, b],
    to: [notify, a, web, migrate],
    rules: { isAwaited: ({ kind }) => kind === 'Deployment' },
  });
  expect(steps.map(describeStep)).toEqual([
    ...['create migrate', 'await migrate', 'clean migrate (hook-succeeded)', 'done pre-upgrade'],
    ...['dry-run', 'done dry-run', 'update a', 'create web', 'delete b', 'done objects'],
    ...['await-workloads', 'done workloads'],
    ...['create notify', 'await notify', 'clean notify (hook-succeeded)', 'done post-upgrade'],
  ]);
});

test('without hooks, nothing is tried twice or waited for', () => {
  expect(plan({ to: [web], rules: { isAwaited: () => true } }).steps.map(describeStep)).toEqual([
    'create web',
    'done objects',
  ]);
});

test("an uninstall goes by Helm's order of kinds, and then by the names of the others", () => {
  const from = [object('x.io/v1/Zebra', 'zebra'), a, object('x.io/v1/Ant', 'ant'), web, object('v1/Service', 'svc')];
  expect(outcomeOf({ action: 'uninstall', from })).toBe('delete svc, delete web, delete a, delete ant, delete zebra');
});

describe('hooks', () => {
  const awaited = (situation: Situation) => stepsOf(plan(situation), 'await-hook');

  test.each<[Situation, string[]]>([
    [{ action: 'install' }, ['pre-install', 'post-install']],
    [{ action: 'rollback' }, ['pre-rollback', 'post-rollback']],
    [{ action: 'uninstall' }, ['pre-delete', 'post-delete']],
    [{ action: 'finish', rules: { test: true } }, ['test']],
    [{ action: 'finish' }, []],
    [{ action: 'repair' }, []],
  ])('%j runs %j', (situation, expected) => {
    const events = ['install', 'upgrade', 'rollback', 'delete'].flatMap((it) => [`post-${it}`, `pre-${it}`]);
    const to = [...events, 'test'].map((event) => hook(job(event), event));
    expect(awaited({ ...situation, to }).map((it) => it.hook.name)).toEqual(expected);
  });

  test('run by weight and then by name, and a failure tidies up those before it', () => {
    const weights = { ten: 10, b: 2, a: 2, none: undefined, minus: -1 };
    const steps = awaited({
      to: Object.entries(weights).map(([name, weight]) => hook(job(name), 'pre-install', { weight })),
    });
    expect(steps.map((it) => it.hook.name)).toEqual(['minus', 'none', 'a', 'b', 'ten']);
    expect(steps[2]?.onFailure.map(describeStep)).toEqual([
      'clean a (hook-failed)',
      'clean minus (hook-succeeded)',
      'clean none (hook-succeeded)',
    ]);
  });

  test('are tidied up only once all of their event have run, last first', () => {
    const { steps } = plan({ to: [hook(a, 'pre-install'), hook(b, 'pre-install')] });
    expect(steps.slice(3, 6).map(describeStep)).toEqual([
      'await b',
      'clean b (hook-succeeded)',
      'clean a (hook-succeeded)',
    ]);
  });

  test.each([
    ['no policy', a, undefined, 'delete a, await-gone a, create a, await a'],
    ['before-hook-creation', a, 'before-hook-creation', 'delete a, await-gone a, create a, await a'],
    ['hook-succeeded', a, 'hook-failed, Hook-Succeeded', 'delete a, await-gone a, create a, await a'],
    ['only hook-failed', a, 'hook-failed', 'update a, await a'],
    ['only hook-failed, on a Job', job('a'), 'hook-failed', 'delete a, await-gone a, create a, await a'],
  ])('with %s meet their last run', (_, it, policy, expected) => {
    const objects = [hook(it, 'pre-upgrade', { policy })];
    expect(outcomeOf({ from: objects, to: objects })).toBe(expected);
  });

  test("carry their run's id, and a Job has no time to live yet", () => {
    const [step] = stepsOf(plan({ to: [hook(job('j', { ttlSecondsAfterFinished: 0 }), 'pre-install')] }), 'apply');
    expect(step?.body.metadata.annotations?.[HOOK_RUN_ANNOTATION]).toBe('r/0/pre-install/0');
    expect(step?.body['spec']).toEqual({});
  });
});

test.each<[string, Situation, string]>([
  ['a hook', { from: [], to: [migrate], live: [going(migrate)] }, 'await-gone migrate, create migrate, await migrate'],
  ['an object', { from: [a], to: [a], live: [going(a)] }, 'await-gone a, create a'],
])('%s that is being deleted is waited for', (_, situation, expected) => {
  expect(outcomeOf(situation)).toBe(expected);
});

describe('an upgrade that is resumed', () => {
  const upgrade = { from: [configMap('old')], to: [migrate, a, b, notify] };
  const ran = (it: KubeObject, run: string) => ours(annotated(it, { [HOOK_RUN_ANNOTATION]: run }));
  const live = [ours(configMap('old')), ran(migrate, 'r/0/pre-upgrade/0')];
  const rest = 'create a, create b, delete old, create notify, await notify';
  const started = { id: 'pre-upgrade/0', at: 0 };

  test.each<[string, Situation, string]>([
    ['before the start of its hook was noted', { live }, `await migrate, ${rest}`],
    ['while its hook runs', { live, progress: { started } }, `await migrate, ${rest}`],
    ['after its running hook was deleted', { progress: { started } }, `await migrate, ${rest}`],
    ['after its hook', { progress: { done: ['pre-upgrade/0'] } }, rest],
    ['among its objects', { progress: { done: ['pre-upgrade'], applied: 1 } }, rest.replace('create a, ', '')],
    ['after them', { progress: { done: ['pre-upgrade', 'objects'], applied: 2 } }, 'create notify, await notify'],
  ])('%s runs no hook twice', (_, situation, expected) => {
    expect(outcomeOf({ ...upgrade, ...situation })).toBe(expected);
  });

  test('keeps the place of each object', () => {
    expect(stepsOf(plan({ to: [a, b], progress: { applied: 1 } }), 'apply')).toMatchObject([{ index: 1 }]);
  });

  test('as a retry applies every object again, and repeats only the event that failed', () => {
    const failed = {
      done: ['pre-upgrade/0', 'pre-upgrade', 'dry-run', 'objects'],
      applied: 2,
      started: { id: 'post-upgrade/1', at: 0 },
    };
    const progress = nextAttempt(snapshotOf({ progress: failed }).progress);
    expect(outcomeOf({ ...upgrade, progress, live: [ours(a), ours(b), ran(notify, 'r/0/post-upgrade/1')] })).toBe(
      'update a, update b, delete notify, await-gone notify, create notify, await notify',
    );
  });

  test.each([
    ['Running', 'await migrate, create a'],
    ['Succeeded', 'create a'],
    ['', 'delete migrate, await-gone migrate, create migrate, await migrate, create a'],
  ])("from Helm's own record, whose hook is %j", (phase, expected) => {
    const { objects, hooks } = manifestOf([migrate, a]);
    const target = { objects, hooks: hooks.map((it) => ({ ...it, lastRun: { phase } })) };
    expect(outcomeOf({ from: [migrate], target, progress: progressOfHelmRun('upgrade', target) })).toBe(expected);
  });
});

describe('an object is known to be unchanged', () => {
  const it = configMap('a', { k: 'v' });
  const managed = (live: KubeObject, ...managers: string[]) => [
    withMeta(ours(live), { managedFields: managers.map((manager) => ({ manager })) } as object),
  ];

  test.each<[string, Situation, boolean]>([
    ['if only Helm has written it', { from: [it], live: managed(it, 'helm') }, true],
    ['but not if another has', { from: [it], live: managed(it, 'helm', 'kubectl') }, false],
    ['nor if it differs', { from: [it], live: managed(configMap('a', { k: 'x' }), 'helm') }, false],
    [
      'nor if the chart has dropped a field',
      { from: [configMap('a', { k: 'v', old: '' })], live: managed(it, 'helm') },
      false,
    ],
    ['nor after a failed revision', { earlier: [stored([it], 'failed')], live: managed(it, 'helm') }, false],
  ])('%s', (_, situation, unchanged) => {
    expect(plan({ ...situation, to: [it] }).steps[0]).toMatchObject({ unchanged });
  });
});

test.each<[string, Situation, string | undefined]>([
  ['has its value over two lines', { to: [secret('s', { p: 'MQ\n==\n' })] }, undefined],
  ['gets another value', { to: [secret('s', { p: 'Mg==' })] }, 'SecretChanged'],
  ['gets the same one as stringData', { to: [object('v1/Secret', 's', { stringData: { p: '1' } })] }, undefined],
  ['gets another key', { to: [secret('s', { p: 'MQ==', q: 'Mg==' })] }, undefined],
  ['is no longer rendered', {}, 'SecretDeleted'],
  ['is uninstalled', { action: 'uninstall' }, undefined],
])('what is told of a Secret that %s', (_, situation, reason) => {
  expect(plan({ from: [secret('s', { p: 'MQ==' })], ...situation }).steps[0]?.notice?.reason).toBe(reason);
});

describe('a plan is refused for', () => {
  const abroad = withMeta(a, { namespace: 'else' });

  test.each<[string, Situation, string]>([
    [
      'a kind that is not served',
      { target: { objects: [{ ...located(a), resource: undefined }], hooks: [] } },
      'RenderFailed',
    ],
    ['an object in another namespace', { to: [abroad] }, 'Forbidden'],
    ['a hook there, even one that runs only later', { to: [hook(abroad, 'pre-delete')] }, 'Forbidden'],
    ['a test there that is to run', { to: [hook(abroad, 'test')], rules: { test: true } }, 'Forbidden'],
    ['no test that never runs', { to: [hook(abroad, 'test')] }, ''],
    ['no namespace that the spec lists', { to: [abroad], rules: { namespaces: ['team', 'else'] } }, 'create a'],
  ])('%s', (_, situation, expected) => {
    expect(outcomeOf(situation)).toBe(expected);
  });
});

describe('the dry run leaves out', () => {
  const rbac = 'rbac.authorization.k8s.io';
  const binding = object(`${rbac}/v1/RoleBinding`, 'binding', {
    roleRef: { apiGroup: rbac, kind: 'Role', name: 'role' },
  });
  const rules = { namespaces: ['team', 'new'] };

  test.each<[string, Situation, string[]]>([
    ['hooks', { to: [hook(b, 'pre-install'), a] }, ['a']],
    [
      "an object of the revision's own CRD",
      { to: [crd(), object('example.com/v1/Widget', 'w')] },
      ['widgets.example.com'],
    ],
    [
      'one in its new Namespace',
      { to: [object('v1/Namespace', 'new'), withMeta(a, { namespace: 'new' }), b], rules },
      ['new', 'b'],
    ],
    ['a binding to its own role', { to: [object(`${rbac}/v1/Role`, 'role'), binding] }, ['role']],
    ['no binding to another role', { to: [binding] }, ['binding']],
    [
      'a Pod that may need its account',
      { to: [object('v1/ServiceAccount', 'sa'), object('v1/Pod', 'p'), web] },
      ['sa', 'web'],
    ],
    [
      'what a changing quota counts',
      { from: [a, claim('c')], to: [object('v1/ResourceQuota', 'q'), a, b, claim('c', '2Gi')] },
      ['q', 'a'],
    ],
    ['an object whose name is not free yet', { to: [a, b], live: [going(a)] }, ['b']],
  ])('%s', (_, situation, expected) => {
    expect(stepsToTry(plan(situation)).map(({ ref }) => ref.name)).toEqual(expected);
  });
});
