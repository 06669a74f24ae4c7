import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { CONFIG_MAPS, PODS, SECRETS, STATEFUL_SETS, VOLUME_CLAIMS } from '../../src/api/built-in.ts';
import { RELEASE_SUMMARIES } from '../../src/api/release-summary.ts';
import { crossplane, flux, k3s, ours } from '../lab/governed.ts';
import type { Governing } from '../lab/governing.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { uidOf } from './arrange.ts';
import { byFlux, FLUX_ACCOUNT, helmUser, QUIETLY, refused, SETTINGS, summaryOf } from './by-hand.ts';
import {
  configMap,
  deployment,
  failingHook,
  hook,
  invalidService,
  job,
  volumeClaim,
  widget,
  widgets,
} from './objects.ts';

export const DATABASES = 'db.example.com';
const DATA = volumeClaim('data');
const KEEP = { annotations: { 'helm.sh/resource-policy': 'keep' } };
const PASSES = { failed: false };

/** The lab has no controller to take the finalizer off a claim, so one that is terminating counts as deleted. */
async function hasClaim(a: Tenant, name = 'data'): Promise<boolean> {
  const claim = await a.read(VOLUME_CLAIMS, name);
  return claim !== undefined && claim.metadata.deletionTimestamp === undefined;
}

/** A claim that is older than whatever follows, even by timestamps that are cut to the second. */
async function oldClaim(a: Tenant, name: string): Promise<void> {
  await a.kube.create(VOLUME_CLAIMS, volumeClaim(name, { namespace: a.namespace }), soon());
  await setTimeout(2000);
}

function statefulSet(replicas: number | undefined, whenScaled: string | null = 'Delete') {
  const { metadata, spec } = volumeClaim('data');
  const persistentVolumeClaimRetentionPolicy = whenScaled ? { whenScaled } : undefined;
  const more = {
    replicas,
    serviceName: 'db',
    volumeClaimTemplates: [{ metadata, spec }],
    persistentVolumeClaimRetentionPolicy,
  };
  return { ...deployment('db', 'db:1', more), kind: 'StatefulSet' };
}

/** What everyone's Helm meets with no TenancyPolicy. */
export function guardsSuite(lab: TestLab, peers: Governing, major: 3 | 4): void {
  const someone = () => helmUser(lab, major);
  const atomic = major === 3 ? '--atomic' : '--rollback-on-failure';

  describe('refused', () => {
    test("a second pipeline's chart, until it is asked for and the first one's data is dealt with", async () => {
      const { a, chart, helm, state, paste } = await someone();
      const ledger = await chart('ledger', DATA, SETTINGS);
      const wiki = await chart('wiki', SETTINGS, configMap('migrate', hook('pre-upgrade')));
      const blog = await chart('blog', SETTINGS);
      expect(await helm(`upgrade --install app ${ledger}`)).toMatchObject(QUIETLY);
      const before = await state();
      expect(await helm(`upgrade --install app ${wiki}`)).toMatchObject(refused('ChartChanged'));
      const asked = `upgrade app ${wiki} --labels helm-tenancy.dev/replace-chart=wiki`;
      const atRisk = await helm(asked);
      expect(atRisk).toMatchObject(refused('DataAtRisk'));
      expect(await state()).toBe(before);

      await paste(atRisk.stderr);
      expect(await helm(asked)).toMatchObject(QUIETLY);
      expect(await hasClaim(a)).toBe(true);
      await paste((await helm(`upgrade app ${blog}`)).stderr);
      expect(await helm(`upgrade app ${blog}`), 'asked for by an annotation').toMatchObject(QUIETLY);
      expect(await helm('rollback app 2'), 'a rollback to the other chart').toMatchObject(QUIETLY);
      expect(await helm('uninstall app')).toMatchObject(QUIETLY);

      const commands = lab.auditRecords().filter(({ user, action }) => user === a.namespace && action);
      expect(commands.map((it) => `${it.action} ${it.chartName} ${it.verdict}`)).toEqual([
        'install ledger allowed',
        'upgrade wiki denied',
        'upgrade wiki denied',
        'upgrade wiki allowed',
        'upgrade blog denied',
        'upgrade blog allowed',
        'rollback wiki allowed',
        'uninstall wiki allowed',
      ]);
      expect(commands[0]).toMatchObject({
        chartVersion: /-([\d.]+)\.tgz/.exec(ledger)![1],
        callerAddress: '127.0.0.1',
      });
      expect(await summaryOf(a, 'app')).toBeUndefined();
    });

    test('a chart that an earlier label asked for, which Helm has passed on', async () => {
      const { chart, helm, paste } = await someone();
      const [ledger, wiki] = [await chart('ledger', SETTINGS), await chart('wiki', SETTINGS)];
      await helm(`install app ${ledger}`);
      await helm(`upgrade app ${wiki} --labels helm-tenancy.dev/replace-chart=wiki`);
      await paste((await helm(`upgrade app ${ledger}`)).stderr);
      expect(await helm(`upgrade app ${ledger}`)).toMatchObject(QUIETLY);
      expect(await helm(`upgrade app ${wiki}`)).toMatchObject(refused('ChartChanged'));
    });

    test('a hook that would replace a claim, kept or not, unless that is scratch space', async () => {
      const { a, chart, helm } = await someone();
      const annotations = { 'helm.sh/hook': 'pre-install,pre-upgrade', 'helm.sh/hook-delete-policy': 'hook-succeeded' };
      await helm(`install app ${await chart('app', SETTINGS, volumeClaim('data', KEEP))}`);
      const hooked = await chart('app', SETTINGS, volumeClaim('data', hook('pre-upgrade')));
      expect((await helm(`upgrade app ${hooked}`)).stderr).toMatch(/a hook of this upgrade.*\[DataAtRisk\]/);
      expect(await hasClaim(a)).toBe(true);

      await a.kube.create(VOLUME_CLAIMS, volumeClaim('scratch', { namespace: a.namespace, annotations }), soon());
      const scratch = await chart('app', SETTINGS, volumeClaim('scratch', { annotations }));
      expect(await helm(`upgrade app ${scratch} --no-hooks`)).toMatchObject(QUIETLY);
    });

    test.each(['test', 'pre-delete'])(
      "a %s hook with a claim's name, which Helm would clear unannounced",
      async (event) => {
        const { a, chart, helm } = await someone();
        await a.kube.create(VOLUME_CLAIMS, volumeClaim('data', { namespace: a.namespace }), soon());
        const hooked = (name: string) => chart('app', SETTINGS, volumeClaim(name, hook(event)));
        expect((await helm(`install app ${await hooked('data')}`)).stderr).toMatch(
          /a hook of .*\/data.*\[DataAtRisk\]/,
        );

        await a.kube.create(VOLUME_CLAIMS, volumeClaim('leftover', { namespace: a.namespace, ...hook(event) }), soon());
        expect(await helm(`install app ${await hooked('leftover')}`)).toMatchObject(QUIETLY);
      },
    );

    test("a test hook with the name of a claim that another release's install hook has made", async () => {
      const { chart, helm } = await someone();
      await helm(`install own ${await chart('app', volumeClaim('shared', hook('pre-install')))}`);
      const tested = await chart('app', SETTINGS, volumeClaim('shared', hook('test')));
      expect(await helm(`install other ${tested}`)).toMatchObject(refused('DataAtRisk'));
    });

    test('a chart that stops setting replicas, in a release that the webhook has never seen', async () => {
      const { a, chart, helm } = await someone();
      await helm(`install app ${await chart('app', statefulSet(3))}`);
      await lab.cluster.kubectl(['delete', 'releasesummaries', '--all', `-n=${a.namespace}`]);
      const unsized = await chart('app', statefulSet(undefined));
      expect(await helm(`upgrade app ${unsized}`)).toMatchObject(refused('DataAtRisk'));
    });

    test('a rollback that scales away a claim from before its failed upgrade', async () => {
      const { a, chart, helm } = await someone();
      await helm(`install app ${await chart('app', statefulSet(1))}`);
      await a.kubectl(['scale', 'statefulset/db', '--replicas=3']);
      await oldClaim(a, 'data-db-2');
      const failing = await chart('app', statefulSet(5), failingHook('bad'));
      await helm(`upgrade app ${failing}${major === 4 ? ' --force-conflicts' : ''}`);
      expect(await helm('rollback app')).toMatchObject(refused('DataAtRisk'));
      expect((await a.read(STATEFUL_SETS, 'db')).spec.replicas).toBe(5);
    });

    test('each way of undoing a failure, if its new StatefulSet has found an old claim', async () => {
      const { a, chart, helm } = await someone();
      const set = statefulSet(1);
      const deleting = {
        ...set,
        spec: { ...set.spec, persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } },
      };
      const [empty, broken] = [
        await chart('app', SETTINGS),
        await chart('app', SETTINGS, deleting, failingHook('bad')),
      ];
      await oldClaim(a, 'data-db-0');
      await helm(`install app ${empty}`);
      expect((await helm(`upgrade app ${broken} --cleanup-on-fail`)).stderr).toContain('[DataAtRisk]');
      expect(await helm('rollback app')).toMatchObject(refused('DataAtRisk'));
      expect(await uidOf(a, STATEFUL_SETS, 'db')).toBeDefined();
      const orphaning = ['delete', 'statefulset/db', '--cascade=orphan', '--dry-run=server', '--wait=false'];
      expect(await a.kubectl(orphaning)).toMatchObject(QUIETLY);
      expect(await helm('uninstall app')).toMatchObject(QUIETLY);

      const { stderr } = await helm(`install app ${broken} ${atomic} --timeout=2s`);
      expect(stderr).toMatch(/StatefulSet \S+\/db .* was there before its failed install.*\[DataAtRisk\]/);
      // Someone else need not wait out the minute.
      const [, record] = /delete Secret \S+\/(\S+),/.exec(stderr) ?? [];
      if (record) await lab.cluster.kubectl(['delete', `secret/${record}`, `-n=${a.namespace}`]);
      expect(await helm(`upgrade --install app ${await chart('app', SETTINGS, deleting)}`)).toMatchObject(PASSES);
    });

    test.each([
      ['a failed upgrade never came to it', (failing: string) => [`upgrade app ${failing}`]],
      [
        'an uninstall deleted it',
        (failing: string) => [`upgrade app ${failing} --no-hooks`, 'uninstall app --keep-history'],
      ],
    ])("a rollback that would delete someone else's claim by its name, after %s", async (_, commands) => {
      const { a, chart, helm } = await someone();
      const early = { ...invalidService('bad'), metadata: { name: 'bad', ...hook('pre-upgrade') } };
      await helm(`install app ${await chart('app', SETTINGS)}`);
      for (const command of commands(await chart('app', SETTINGS, DATA, early))) await helm(command);
      await a.kubectl(['patch', 'pvc/data', '--type=merge', '-p={"metadata":{"finalizers":null}}']);
      expect(await helm(`install other ${await chart('app', DATA)}`)).toMatchObject(PASSES);
      expect(await helm('rollback app 1')).toMatchObject(refused('DataAtRisk'));
      expect(await hasClaim(a)).toBe(true);
    });

    test("a rollback that would delete its failed upgrade's Namespace, with someone else's claim in it", async () => {
      const { a, chart, helmAs } = await someone();
      const made = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: `${a.namespace}-made` } };
      await helmAs('someone', `install app ${await chart('app', SETTINGS)}`);
      await helmAs('someone', `upgrade app ${await chart('app', SETTINGS, made, failingHook('bad'))}`);
      await lab.cluster.admin.create(VOLUME_CLAIMS, volumeClaim('data', { namespace: made.metadata.name }), soon());
      expect(await helmAs('someone', 'rollback app')).toMatchObject(refused('DataAtRisk'));
    });

    test('a rollback long after the failure, when the claim that it made may be in use', async () => {
      const { a, chart, helm } = await someone();
      await helm(`install app ${await chart('app', SETTINGS)}`);
      await helm(`upgrade app ${await chart('app', SETTINGS, DATA, failingHook('bad'))}`);
      const patch = { spec: { attempt: { failedAt: new Date(Date.now() - 3_600_000).toISOString() } } };
      await lab.cluster.admin.mergePatch(RELEASE_SUMMARIES, { namespace: a.namespace, name: 'app' }, patch, soon());
      expect(await helm('rollback app')).toMatchObject(refused('DataAtRisk'));
    });

    test('--force, which would reset the size that someone else has given a StatefulSet', async () => {
      const { a, chart, helm, paste } = await someone();
      const app = await chart('app', statefulSet(undefined));
      const [install, force] = major === 3 ? ['', '--force'] : [' --server-side=false', '--force-replace'];
      const replicas = async () => (await a.read(STATEFUL_SETS, 'db')).spec.replicas;
      await helm(`install app ${app}${install}`);
      await a.kubectl(['scale', 'statefulset/db', '--replicas=4']);
      expect(await a.kubectl(['patch', 'statefulset/db', '-p={"spec":{"replicas":3}}'])).toMatchObject(QUIETLY);
      const forced = await helm(`upgrade app ${app} ${force}`);
      expect(forced.stderr).toMatch(/from 3 replicas to 1.*\[DataAtRisk\]/);
      expect(await replicas()).toBe(3);
      const object = `apps/StatefulSet/${a.namespace}/db`;
      expect(lab.auditRecords()).toContainEqual(
        expect.objectContaining({ object, releaseName: 'app', verdict: 'denied' }),
      );
      await paste(forced.stderr);
      expect(await helm(`upgrade app ${app} ${force}`)).toMatchObject(PASSES);
      expect(await replicas()).toBe(1);
    });

    test("dropping an operator's database from a release that the webhook has never seen", async () => {
      const { a, chart, helmAs } = await someone();
      const helm = (command: string) => helmAs('someone', command);
      await helm(`install app ${await chart('app', SETTINGS, widget(DATABASES, 'pg'), widget(DATABASES, 'empty'))}`);
      await lab.cluster.kubectl(['delete', 'releasesummaries', '--all', `-n=${a.namespace}`]);
      const uid = await uidOf(a, widgets(DATABASES), 'pg');
      const ownerReferences = [{ apiVersion: `${DATABASES}/v1`, kind: 'Widget', name: 'pg', uid }];
      await a.kube.create(VOLUME_CLAIMS, volumeClaim('pg-1', { namespace: a.namespace, ownerReferences }), soon());
      const { stderr } = await helm(`upgrade app ${await chart('app', SETTINGS)}`);
      expect(await uidOf(a, widgets(DATABASES), 'pg')).toBe(uid);
      expect(stderr).toMatch(/pg \(it owns the volume claim pg-1\).*\[DataAtRisk\]/);
      expect(await uidOf(a, widgets(DATABASES), 'empty')).toBeUndefined();
      // Once Helm has ended, a delete is somebody's wish.
      await lab.cluster.kubectl(['delete', `widgets.${DATABASES}/pg`, `-n=${a.namespace}`]);
    });

    test('a scale-down under a retention policy that only the live StatefulSet has', async () => {
      const { a, chart, helm } = await someone();
      await helm(`install app ${await chart('app', statefulSet(4))}`);
      expect(await helm(`upgrade app ${await chart('app', statefulSet(3, null))}`)).toMatchObject(QUIETLY);
      const patch = '-p={"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Delete"}}}';
      await a.kubectl(['patch', 'statefulset/db', patch]);
      expect(await helm(`upgrade app ${await chart('app', statefulSet(1, null))}`)).toMatchObject(
        refused('DataAtRisk'),
      );
    });

    test('a new StatefulSet that is too small for the pods that an earlier one has left', async () => {
      const { a, chart, helm } = await someone();
      const { spec } = statefulSet(1).spec.template;
      for (const name of ['db-0', 'db-1', 'db-2']) {
        // The last only happens to have such a name.
        const labels = name === 'db-2' ? undefined : { 'statefulset.kubernetes.io/pod-name': name };
        const pod = { metadata: { namespace: a.namespace, name, labels }, spec };
        await until('the default account', () => a.kube.create(PODS, pod, soon()));
      }
      const small = await helm(`install app ${await chart('app', statefulSet(undefined))}`);
      expect(small).toMatchObject(refused('DataAtRisk'));
      expect(small.stderr).toContain(`Pod ${a.namespace}/db-1`);
      expect(await helm(`install app ${await chart('app', statefulSet(2))}`)).toMatchObject(QUIETLY);
    });

    test("a chart that would take Retain off a volume, until that volume's data may go", async () => {
      const { a, chart, helmAs } = await someone();
      const spec = {
        accessModes: ['ReadWriteOnce'],
        capacity: { storage: '1Gi' },
        csi: { driver: 'lab', volumeHandle: 'a' },
      };
      const volume = (persistentVolumeReclaimPolicy: string) =>
        chart('app', {
          apiVersion: 'v1',
          kind: 'PersistentVolume',
          metadata: { name: a.namespace },
          spec: { ...spec, persistentVolumeReclaimPolicy },
        });
      const deleting = await volume('Delete');
      for (const version of [deleting, deleting, await volume('Retain')])
        expect(await helmAs('ops', `upgrade --install app ${version}`)).toMatchObject(QUIETLY);
      expect(await helmAs('ops', 'rollback app 1')).toMatchObject(refused('DataAtRisk'));
      await lab.cluster.kubectl(['annotate', `pv/${a.namespace}`, 'helm-tenancy.dev/allow-delete=true']);
      expect(await helmAs('ops', `upgrade app ${deleting}`)).toMatchObject(QUIETLY);
    });

    test('a chart that gives a claim a new owner, unless that is seen to exist and stays', async () => {
      const { a, chart, helm } = await someone();
      await helm(`install app ${await chart('app', DATA, SETTINGS, configMap('other'))}`);
      const upgrade = async (owner: object, ...more: object[]) => {
        const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'settings', ...owner }];
        return helm(`upgrade app ${await chart('app', volumeClaim('data', { ownerReferences }), SETTINGS, ...more)}`);
      };
      const other = { name: 'other', uid: await uidOf(a, CONFIG_MAPS, 'other') };
      expect(await upgrade(other), 'dropped').toMatchObject(refused('DataAtRisk'));
      expect(await upgrade({ kind: 'Secret', uid: 'unreadable' })).toMatchObject(refused('DataAtRisk'));
      expect(await upgrade(other, configMap('other'))).toMatchObject(QUIETLY);
      expect(await upgrade({ uid: 'of-another-cluster' }, configMap('other'))).toMatchObject(refused('DataAtRisk'));
    });

    test('the clean-up of a hook that has taken over an old claim, but not that of one with none', async () => {
      const { a, chart, helm } = await someone();
      const { spec, ...set } = statefulSet(1);
      const annotations = { 'helm.sh/hook': 'post-install', 'helm.sh/hook-delete-policy': 'hook-succeeded' };
      const scratch = await chart('app', {
        ...set,
        metadata: { name: 'db', annotations },
        spec: { ...spec, persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } },
      });
      expect(await helm(`install first ${scratch}`)).toMatchObject(PASSES);
      await oldClaim(a, 'data-db-0');
      expect(await helm(`install second ${scratch}`)).toMatchObject(refused('DataAtRisk'));
      expect(await uidOf(a, STATEFUL_SETS, 'db')).toBeDefined();
    });

    test('a move of the first ordinal, which takes the first pod and its claim', async () => {
      const { chart, helm } = await someone();
      const set = statefulSet(undefined);
      await helm(`install app ${await chart('app', set)}`);
      const moved = await chart('app', { ...set, spec: { ...set.spec, ordinals: { start: 1 } } });
      expect(await helm(`upgrade app ${moved}`)).toMatchObject(refused('DataAtRisk'));
    });

    test('an uninstall that would ignore keep on the item of a List, but not one that honours it on the List', async () => {
      const { a, chart, helm } = await someone();
      const list = { apiVersion: 'v1', kind: 'List', items: [volumeClaim('data', KEEP)] };
      await helm(`install app ${await chart('app', list)}`);
      expect(await helm('uninstall app')).toMatchObject(refused('DataAtRisk'));
      await helm(`upgrade app ${await chart('app', { ...list, metadata: KEEP })}`);
      expect(await helm('uninstall app')).toMatchObject(PASSES);
      expect(await hasClaim(a)).toBe(true);
    });

    test.runIf(major === 3)('an upgrade that drops a claim which only a failed rollback lists', async () => {
      const { a, chart, helm } = await someone();
      const without = await chart('app', SETTINGS);
      await helm(`install app ${await chart('app', SETTINGS, volumeClaim('data', KEEP))}`);
      await helm(`upgrade app ${without}`);
      await a.kubectl(['annotate', 'pvc/data', 'helm.sh/resource-policy-']);
      expect((await helm('rollback app 1')).stderr).toContain('no PersistentVolumeClaim');
      expect(await helm(`upgrade app ${without}`)).toMatchObject(refused('DataAtRisk'));
    });

    test(`the rollback of ${atomic}, if it would delete a claim that an earlier failed upgrade left running`, async () => {
      const { a, chart, helm } = await someone();
      const broken = await chart('app', SETTINGS, DATA, failingHook('bad'));
      await helm(`install app ${await chart('app', SETTINGS)}`);
      await helm(`upgrade app ${broken}`);
      expect(await helm(`upgrade app ${broken} ${atomic} --timeout=2s`)).toMatchObject(refused('DataAtRisk'));
      expect(await hasClaim(a)).toBe(true);
    });

    test(`the clean-up of a failed install with ${atomic}, if it would delete a claim that was there`, async () => {
      const { a, chart, helm } = await someone();
      await a.kube.create(VOLUME_CLAIMS, volumeClaim('data', { namespace: a.namespace }), soon());
      const broken = await chart('app', DATA, invalidService('broken'));
      expect(await helm(`install app ${broken} ${atomic} --take-ownership --timeout=2s`)).toMatchObject(
        refused('DataAtRisk'),
      );
      expect(await hasClaim(a)).toBe(true);
    });

    test('a rollback that drops a claim, even one marked Keep, which Helm would delete', async () => {
      const { a, chart, helm } = await someone();
      await helm(`install app ${await chart('app', SETTINGS)}`);
      await helm(`upgrade app ${await chart('app', SETTINGS, DATA)}`);
      await a.kubectl(['annotate', 'pvc/data', 'helm.sh/resource-policy=Keep']);
      expect(await helm('rollback app 1')).toMatchObject(refused('DataAtRisk'));
      await a.kubectl(['annotate', 'pvc/data', 'helm-tenancy.dev/allow-delete=true']);
      expect(await helm('rollback app 1')).toMatchObject(QUIETLY);
      expect(await hasClaim(a)).toBe(false);
    });

    test("dropping an operator's database, which the webhook may not read, and scaling claims away", async () => {
      const { a, chart, helmAs, paste } = await someone();
      const helm = (command: string) => helmAs('someone', command);
      await helm(`install app ${await chart('app', widget(DATABASES, 'pg'), statefulSet(3))}`);
      const get = ['get', `widgets.${DATABASES}/pg`, `-n=${a.namespace}`, '-o=jsonpath={.metadata.uid}'];
      const owner = { apiVersion: `${DATABASES}/v1`, kind: 'Widget', name: 'pg', uid: await lab.cluster.kubectl(get) };
      await a.kube.create(
        VOLUME_CLAIMS,
        volumeClaim('pg-1', { namespace: a.namespace, ownerReferences: [owner] }),
        soon(),
      );

      const smaller = await chart('app', statefulSet(undefined));
      const dropped = await helm(`upgrade app ${smaller}`);
      expect(dropped.stderr).toMatch(/Widget \S+\/pg \(it owns the volume claim pg-1\).*\[DataAtRisk\]/);
      await paste(dropped.stderr);
      const scaled = await helm(`upgrade app ${smaller}`);
      expect(scaled.stderr).toMatch(/scale down StatefulSet .* from 3 replicas to 1.*\[DataAtRisk\]/);
      await paste(scaled.stderr);
      expect(await helm(`upgrade app ${smaller}`)).toMatchObject(PASSES);
      expect(await lab.cluster.kubectl(get)).toBe(owner.uid);
    });

    test("an uninstall that would ignore keep, before its hook runs, also on a claim that has lost Helm's label", async () => {
      const { a, chart, helm, state, paste } = await someone();
      await helm(`install app ${await chart('app', DATA, SETTINGS, job('wipe', hook('pre-delete')))}`);
      await a.kubectl(['annotate', 'pvc/data', 'helm.sh/resource-policy=keep']);
      await a.kubectl(['label', 'pvc/data', 'app.kubernetes.io/managed-by-']);
      const before = await state();
      const refusal = await helm('uninstall app --timeout=5s');
      expect(refusal).toMatchObject(refused('DataAtRisk'));
      expect(await helm('uninstall app --no-hooks')).toMatchObject(refused('DataAtRisk'));
      expect(await state()).toBe(before);

      await lab.cluster.kubectl(['delete', 'configmap/settings', `-n=${a.namespace}`]);
      await paste(refusal.stderr);
      expect(await helm('uninstall app --no-hooks')).toMatchObject(QUIETLY);
      expect([await hasClaim(a), await a.history('app')]).toEqual([false, []]);
    });

    test("a person's upgrade, rollback and uninstall of a release that an object owns, until it is suspended", async () => {
      const { a, chart, helm, helmAs, state, paste } = await someone();
      const web = await chart('web', ...byFlux(a, 'web', SETTINGS));
      const plain = await chart('web', SETTINGS);
      await peers.apply(flux.object(`${a.namespace}/web`));
      for (const verb of ['install', 'upgrade']) await helmAs(FLUX_ACCOUNT, `${verb} web ${web}`);
      const before = await state();
      const refusals = [await helm(`upgrade web ${plain}`), await helm('rollback web'), await helm('uninstall web')];
      for (const command of [`upgrade web ${plain}`, 'uninstall web'])
        refusals.push(await helmAs(`system:serviceaccount:${a.namespace}:ci`, command));
      expect(refusals).toMatchObject(Array(5).fill(refused('ReleaseOwned')));
      expect(await state()).toBe(before);

      await paste(refusals[2]!.stderr);
      for (const command of ['rollback web', 'uninstall web']) expect(await helm(command)).toMatchObject(QUIETLY);
    });

    test('the uninstall of a release that has no object to delete, which goes straight for its records', async () => {
      const { a, chart, helm, helmAs } = await someone();
      const kept = await chart('web', configMap('settings', KEEP));
      await peers.apply(k3s.object(`${a.namespace}/web`));
      for (const verb of ['install', 'upgrade'])
        await helmAs(`system:serviceaccount:${a.namespace}:helm-web`, `${verb} web ${kept}`);
      expect(await helm('uninstall web')).toMatchObject(refused('ReleaseOwned'));
      expect(await a.history('web')).toEqual(['superseded', 'deployed']);
    });

    test("taking another release's Secret, until it is handed over", async () => {
      const { a, chart, helm, state, paste } = await someone();
      const shared = await chart('app', { ...configMap('password'), kind: 'Secret' });
      await helm(`install owner ${shared}`);
      const before = await state();
      const refusal = await helm(`install taker ${shared} --take-ownership`);
      expect(refusal.stderr).toMatch(/Secret \S+\/password belongs to release "\S+\/owner".*\[ObjectHeld\]/);
      expect(await state()).toBe(before);

      await paste(refusal.stderr);
      expect(await helm(`install taker ${shared} --take-ownership`)).toMatchObject(QUIETLY);
      expect(await helm(`upgrade owner ${shared}`)).toMatchObject(refused('ObjectHeld'));
      expect(await helm(`upgrade owner ${await chart('app', SETTINGS)}`)).toMatchObject(QUIETLY);
      expect(await a.read(SECRETS, 'password')).toBeDefined();
    });

    test("taking another release's object, which it holds only while it lists it", async () => {
      const { a, chart, helm, paste } = await someone();
      const shared = await chart('app', SETTINGS, volumeClaim('data', KEEP));
      await helm(`install old ${shared}`);
      // Flux takes ownership by default, and remedies a failed install with an uninstall.
      const refusal = await helm(`install new ${shared} --take-ownership`);
      expect(refusal).toMatchObject(refused('ObjectHeld'));
      expect((await helm('uninstall new')).stderr).toContain('not found');

      await a.kubectl(['annotate', 'configmap/settings', 'helm.sh/resource-policy=keep']);
      await helm(`upgrade old ${await chart('app', volumeClaim('data', KEEP))}`);
      expect(await helm(`install new ${await chart('app', SETTINGS)} --take-ownership`)).toMatchObject(QUIETLY);
      const back = await helm('rollback old 1');
      expect(back).toMatchObject(refused('ObjectHeld'));
      await paste(back.stderr);
      await helm('uninstall old');
      expect(await helm(`upgrade new ${shared} --take-ownership`), 'the claim of an uninstalled release').toMatchObject(
        QUIETLY,
      );
    });

    test('the uninstall of either of two releases that share a claim', async () => {
      const { a, chart, helm, paste } = await someone();
      const shared = await chart('app', DATA);
      await helm(`install old ${await chart('app', DATA, SETTINGS)}`);
      await a.kubectl(['annotate', 'pvc/data', `helm-tenancy.dev/hand-over-to=${a.namespace}/new`]);
      await helm(`install new ${shared} --take-ownership`);
      await a.kubectl(['annotate', 'pvc/data', 'helm-tenancy.dev/hand-over-to-']);
      expect((await helm('uninstall new')).stderr).toMatch(/release \S+\/old\S+ has too.*\[DataAtRisk\]/);
      const refusal = await helm('uninstall old');
      expect(refusal.stderr).toMatch(/release \S+\/new\S+ has too.*\[DataAtRisk\]/);

      await paste(refusal.stderr);
      for (const command of [`upgrade old ${await chart('app', SETTINGS)}`, 'uninstall old'])
        expect(await helm(command)).toMatchObject(QUIETLY);
      expect(await hasClaim(a)).toBe(true);
    });

    test('an object of any kind over a release made by hand, until that is adopted or uninstalled', async () => {
      const { a, chart, helm } = await someone();
      const name = `${a.namespace}-db`;
      await helm(`install ${name} ${await chart('db', SETTINGS)}`);
      const takers = (metadata = {}) =>
        Promise.all(
          [
            flux.object(`${a.namespace}/${name}`, {}, metadata),
            k3s.object(`${a.namespace}/${name}`, {}, metadata),
            crossplane.object(name, { forProvider: { namespace: a.namespace } }, metadata),
            ours.object(`${a.namespace}/db`, {}, metadata),
          ].map((object) => peers.apply(object, '--dry-run=server')),
        );
      for (const refusal of await takers())
        expect(refusal).toMatch(/a Helm release that no object owns.*adopt.*\[NameHeld\]/);
      expect(await takers({ annotations: { 'helm-tenancy.dev/adopt': 'true' } })).toEqual(['', '', '', '']);
      await helm(`uninstall ${name}${major === 3 ? ' --keep-history' : ''}`);
      expect(await takers()).toEqual(['', '', '', '']);
    });

    test("an edit that makes Flux uninstall a release with data, and Flux's uninstall while its object stays", async () => {
      const { a, chart, helmAs, state, paste } = await someone();
      const web = (spec = {}, name = 'web') =>
        flux.object(`${a.namespace}/web`, { chart: { spec: { chart: name } }, ...spec });
      await peers.apply(web());
      await helmAs(FLUX_ACCOUNT, `install web ${await chart('web', ...byFlux(a, 'web', DATA))}`);
      const before = await state();
      expect(await helmAs(FLUX_ACCOUNT, 'uninstall web'), 'as behind a chartRef').toMatchObject(refused('DataAtRisk'));
      expect(await state()).toBe(before);

      await a.kubectl(['annotate', 'pvc/data', 'helm.sh/resource-policy=keep']);
      const edits = [web({ releaseName: 'other' }), web({ storageNamespace: 'default' }), web({}, 'wiki')];
      const asAdmin = async (edit: object) =>
        (await lab.cluster.tryKubectl(['apply', '--filename=-', '--dry-run=server'], edit)).stderr;
      const refusals = await Promise.all(edits.map(asAdmin));
      for (const refusal of refusals) expect(refusal).toMatch(/denied.*would uninstall release "web".*\[DataAtRisk\]/);
      expect(await asAdmin(web({ upgrade: { chartNameChangeStrategy: 'InPlaceUpdate' } }, 'wiki'))).toBe('');

      await paste(refusals[0]!);
      expect(await peers.apply(edits[0]!)).not.toContain('denied');
      expect(await helmAs(FLUX_ACCOUNT, 'uninstall web')).toMatchObject(QUIETLY);
    });
  });

  describe('passes untouched', () => {
    test(`${atomic}, which drops the claim that the failed revision made, but not one that it found`, async () => {
      const { a, chart, helm } = await someone();
      const broken = (...more: object[]) => chart('app', SETTINGS, ...more, invalidService('broken'));
      expect(
        (await helm(`install app ${await broken(volumeClaim('first'))} ${atomic} --no-hooks --timeout=2s`)).stderr,
      ).not.toContain('helm-tenancy');
      expect(await hasClaim(a, 'first')).toBe(false);
      await helm('uninstall app');

      await helm(`install app ${await chart('app', SETTINGS)}`);
      expect((await helm(`upgrade app ${await broken(DATA)} ${atomic} --timeout=5s`)).stderr).toContain(
        'has been rolled back',
      );
      expect(await hasClaim(a)).toBe(false);

      await a.kube.create(VOLUME_CLAIMS, volumeClaim('found', { namespace: a.namespace }), soon());
      const taking = `upgrade app ${await broken(volumeClaim('found'))} ${atomic} --take-ownership --timeout=5s`;
      expect(await helm(taking)).toMatchObject(refused('DataAtRisk'));
      expect(await hasClaim(a, 'found')).toBe(true);
    });

    test('a rollback that scales away only claims that its failed upgrade added, or that are going anyway', async () => {
      const { a, chart, helm } = await someone();
      await helm(`install app ${await chart('app', statefulSet(1))}`);
      await a.kube.create(VOLUME_CLAIMS, volumeClaim('data-db-2', { namespace: a.namespace }), soon());
      await a.kubectl(['delete', 'pvc/data-db-2', '--wait=false']);
      await oldClaim(a, 'data-db-0');
      await helm(`upgrade app ${await chart('app', statefulSet(3), failingHook('bad'))}`);
      await a.kube.create(VOLUME_CLAIMS, volumeClaim('data-db-1', { namespace: a.namespace }), soon());
      expect(await helm('rollback app')).toMatchObject(QUIETLY);
    });

    test("Flux's writes under an account that nobody listed, with its remedies and its own uninstall", async () => {
      const { a, chart, helmAs } = await someone();
      const asFlux = (command: string) => helmAs(`system:serviceaccount:${a.namespace}:default`, command);
      const rendered = (name: string, ...objects: { metadata: object }[]) =>
        chart(name, ...byFlux(a, 'web', ...objects));
      const upgrade = { chartNameChangeStrategy: 'InPlaceUpdate' };
      await peers.apply(flux.object(`${a.namespace}/web`, { upgrade }, { finalizers: ['example.com/flux'] }));

      await asFlux(`install web ${await rendered('web', volumeClaim('first'), invalidService('broken'))}`);
      expect(await asFlux('uninstall web'), 'the remedy of a first install').toMatchObject(QUIETLY);
      expect(await asFlux(`install web ${await rendered('web', DATA)}`)).toMatchObject(QUIETLY);
      await asFlux(`upgrade web ${await rendered('web', DATA, volumeClaim('more'), invalidService('broken'))}`);
      expect(await asFlux('rollback web 1')).toMatchObject(QUIETLY);
      expect(await asFlux(`upgrade web ${await rendered('renamed', DATA)}`)).toMatchObject(QUIETLY);
      await peers.delete(flux, `${a.namespace}/web`);
      expect(await asFlux('uninstall web')).toMatchObject(QUIETLY);
      expect(await hasClaim(a)).toBe(false);
    });

    test('kubectl delete of one object, a restore, and the deletion of a namespace', async () => {
      const { a, chart, helm, helmAs } = await someone();
      await peers.apply(flux.object(`${a.namespace}/web`));
      await helmAs(FLUX_ACCOUNT, `install web ${await chart('web', SETTINGS, configMap('other'))}`);
      expect(await a.kubectl(['delete', 'configmap/other'])).toMatchObject(QUIETLY);

      const { metadata, ...record } = await a.read(SECRETS, 'sh.helm.release.v1.web.v1');
      expect(await a.kubectl(['delete', `secret/${metadata.name}`])).toMatchObject(QUIETLY);
      const { name, labels } = metadata;
      expect(await a.kubectl(['create', '--filename=-'], { ...record, metadata: { name, labels } })).toMatchObject(
        QUIETLY,
      );
      expect(await summaryOf(a, 'web')).toMatchObject({ deployed: { chart: 'web' } });

      // The lab's namespace controller runs as the admin, so the note of this refusal is about it.
      expect(await helmAs('admin', 'uninstall web')).toMatchObject(refused('ReleaseOwned'));
      expect(await helm('uninstall web')).toMatchObject(refused('ReleaseOwned'));
      await lab.cluster.kubectl(['delete', 'namespace', a.namespace, '--wait=false']);
      await until('its objects to go', async () => (await a.read(CONFIG_MAPS, 'settings')) === undefined);
      await until('its records to go', async () => (await a.read(SECRETS, name)) === undefined);
    });
  });
}
