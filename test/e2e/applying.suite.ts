import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { CONFIG_MAPS, NAMESPACES, PODS, SECRETS, SERVICES, VOLUME_CLAIMS } from '../../src/api/built-in.ts';
import { condition, soon, type Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { chartVersions, retiringCrd, uidOf, webhookThatIsDown } from './arrange.ts';
import { grantEverywhere } from './grants.ts';
import {
  configMap,
  DEPLOYMENTS,
  deployment,
  endlessHook,
  failingHook,
  hook,
  invalidService,
  JOBS,
  job,
  STATEFUL_SETS,
  secret,
  statefulSet,
  volumeClaim,
  widget,
  widgets,
  withContainer,
} from './objects.ts';

const env = (...pairs: string[]) => ({
  env: pairs.map((pair) => ({ name: pair.split('=')[0], value: pair.split('=')[1] })),
});
const service = (...protocols: string[]) => ({
  ...invalidService('dns'),
  spec: { ports: protocols.map((protocol) => ({ name: protocol.toLowerCase(), port: 53, protocol })) },
});

const autoscaler = (name: string) => ({
  apiVersion: 'autoscaling/v2',
  kind: 'HorizontalPodAutoscaler',
  metadata: { name: 'size' },
  spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name }, minReplicas: 4, maxReplicas: 9 },
});

/** What an upgrade does to objects and hooks. */
export function applying(lab: TestLab): void {
  const tenantWith = chartVersions(lab);

  /** Installs the first list of objects, and upgrades to the second. */
  async function upgraded(
    first: object[],
    second: object[],
    between?: (a: Tenant) => Promise<unknown>,
    reason = 'Deployed',
  ) {
    const made = await tenantWith(first, second);
    await made.a.install('app', made.at(1));
    await between?.(made.a);
    await made.a.patch('app', { spec: made.at(2) });
    return { ...made, message: await made.a.fails('app', reason) };
  }
  const containerOf = async (a: Tenant) => (await a.read(DEPLOYMENTS, 'web')).spec.template.spec.containers[0];

  describe.concurrent('an upgrade gives what the chart says', () => {
    test('a second protocol on one port', async () => {
      const { a } = await upgraded([service('TCP')], [service('TCP', 'UDP')]);
      expect((await a.read(SERVICES, 'dns')).spec.ports).toMatchObject([{ protocol: 'TCP' }, { protocol: 'UDP' }]);
    });

    test('of two equal variables the last wins, with a Warning, and it stays when the other goes', async () => {
      const { a } = await upgraded(
        [withContainer(env('MODE=test', 'ZONE=a', 'MODE=live'))],
        [withContainer(env('MODE=live', 'ZONE=a'))],
        async (it) => expect((await containerOf(it)).env).toContainEqual({ name: 'MODE', value: 'live' }),
      );
      expect(await containerOf(a)).toMatchObject(env('MODE=live', 'ZONE=a'));
      expect(await a.event('FieldIgnored')).toContain('Deployment');
    });

    test('an unknown field is dropped, with a Warning', async () => {
      const { a, at } = await tenantWith([deployment('web', 'web:1', { noSuchField: 1 })]);
      await a.install('app', at(1));
      expect(await a.event('FieldIgnored')).toContain('noSuchField');
      await a.reaches('app', 'InSync', 'Drifted');
    });

    test('an edit to a custom resource does not outlive it', async () => {
      const group = 'edited.test';
      const object = widget(group, 'w', { size: 1 });
      const { a, at } = await tenantWith([object], [object, configMap('more')]);
      await retiringCrd(lab, a, group);
      await a.install('app', at(1));
      await lab.cluster.kubectl([
        'patch',
        `widgets.${group}/w`,
        `-n=${a.namespace}`,
        '--type=merge',
        '-p={"spec":{"size":9}}',
      ]);
      await a.patch('app', { spec: at(2) });
      await a.reaches('app', 'Deployed');
      expect((await a.read(widgets(group), 'w')).spec.size).toBe(1);
    });

    test('a key that is dropped from stringData goes', async () => {
      const { a } = await upgraded([secret('s', { old: 'a', kept: 'b' })], [secret('s', { kept: 'b' })]);
      expect(Object.keys((await a.read(SECRETS, 's')).data)).toEqual(['kept']);
    });

    test('a shorter index installs no older version', async () => {
      const { a } = await tenantWith([configMap('one')], [configMap('two')]);
      await a.install('app', { chartName: a.namespace, version: '>=1.0.0' });
      const shorter = await lab.repository();
      await shorter.publish(a.namespace, {}, '1.0.0');
      await a.patch('app', { spec: { repoUrl: shorter.url, values: 'a: b' } });
      expect(await a.fails('app', 'ChartUnavailable')).toContain('2.0.0');
      expect((await a.get('app'))?.status?.chartVersion).toBe('2.0.0');
    });

    test('a workload keeps its size when an autoscaler is turned on', async () => {
      const { a } = await upgraded(
        [deployment('web', 'web:1', { replicas: 8 })],
        [deployment('web'), autoscaler('web')],
      );
      expect((await a.read(DEPLOYMENTS, 'web')).spec.replicas).toBe(8);
    });

    test.each([
      ['is turned off', []],
      ['gets another target', [autoscaler('other')]],
    ])("a workload gets the chart's size when its autoscaler %s", async (_, rest) => {
      const sized = deployment('web', 'web:1', { replicas: 3 });
      const { a } = await upgraded([deployment('web'), autoscaler('web')], [sized, ...rest]);
      expect((await a.read(DEPLOYMENTS, 'web')).spec.replicas).toBe(3);
    });

    test('an object that a hook of its name has replaced or removed is put back', async () => {
      const tidy = {
        annotations: { ...hook('pre-upgrade').annotations, 'helm.sh/hook-delete-policy': 'hook-succeeded' },
      };
      const objects = ['replaced', 'removed'].map((name) => configMap(name, {}, { by: 'chart' }));
      const hooks = [configMap('replaced', hook('pre-upgrade'), { by: 'hook' }), configMap('removed', tidy)];
      const { a } = await upgraded([...objects, ...hooks], [...objects, ...hooks, configMap('more')]);
      for (const name of ['replaced', 'removed'])
        expect((await a.read(CONFIG_MAPS, name))?.data).toEqual({ by: 'chart' });
    });

    test('an object that becomes a hook of another event is removed', async () => {
      const { a } = await upgraded([configMap('cm')], [configMap('cm', hook('post-install'))]);
      expect(await a.read(CONFIG_MAPS, 'cm')).toBeUndefined();
    });

    test('two names for one port both stay, with one rollout for each change', async () => {
      const version = (image: string, ...names: string[]) => [
        withContainer({ image, ports: names.map((name) => ({ name, containerPort: 80 })), ...env('A=1', 'A=2') }),
      ];
      const ports = [['http', 'metrics'], ['http', 'admin'], ['admin'], ['http', 'metrics']];
      const { a, at } = await tenantWith(...ports.map((names, index) => version(`web:${index}`, ...names)));
      for (const [index, names] of ports.entries()) {
        await (index === 0 ? a.create('app', at(1)) : a.patch('app', { spec: at(index + 1) }));
        await a.reaches('app', 'Deployed');
        await a.reaches('app', 'InSync', 'Drifted');
        const container = { image: `web:${index}`, ports: names.map((name) => ({ name })), ...env('A=2') };
        expect(await containerOf(a)).toMatchObject(container);
        expect((await a.read(DEPLOYMENTS, 'web')).metadata.generation).toBe(index + 1);
      }
    });

    test('a Job with two names for one port takes a new label, and does not run again', async () => {
      const ports = ['http', 'metrics'].map((name) => ({ name, containerPort: 80 }));
      const labelled = (v: string) => [job('once', { labels: { v } }, { ports })];
      let uid: string | undefined;
      const { a } = await upgraded(labelled('1'), labelled('2'), async (it) => (uid = await uidOf(it, JOBS, 'once')));
      expect((await a.read(JOBS, 'once')).metadata).toMatchObject({ uid, labels: { v: '2' } });
      await a.reaches('app', 'InSync', 'Drifted');
    });

    test('the first of two equal variables stays if another refers to it', async () => {
      const { a, at } = await tenantWith([withContainer(env('A=1', 'B=$(A)', 'A=2'))]);
      await a.install('app', at(1));
      expect(await containerOf(a)).toMatchObject(env('A=1', 'B=$(A)', 'A=2'));
    });

    test('a pull secret with a blank name is one item, however often it is applied', async () => {
      const pulling = (image: string) => {
        const web = deployment('web', image);
        Object.assign(web.spec.template.spec, { imagePullSecrets: [{ name: null }] });
        return [web];
      };
      const { a } = await upgraded(pulling('web:1'), pulling('web:2'));
      expect((await a.read(DEPLOYMENTS, 'web')).spec.template.spec.imagePullSecrets).toHaveLength(1);
      await a.reaches('app', 'InSync', 'Drifted');
    });

    test('a claim keeps the volume and the class that were filled in for its blanks', async () => {
      const blank = volumeClaim('data');
      Object.assign(blank.spec, { volumeName: '', storageClassName: null });
      const spec = { volumeName: 'bound', storageClassName: 'default' };
      const { a } = await upgraded([blank], [blank, configMap('more')], (it) =>
        it.kubectl(['patch', 'pvc/data', '--type=merge', `--patch=${JSON.stringify({ spec })}`]),
      );
      expect((await a.read(VOLUME_CLAIMS, 'data')).spec).toMatchObject(spec);
    });

    test('keep on a List holds for its items', async () => {
      const metadata = { annotations: { 'helm.sh/resource-policy': 'keep' } };
      const { a, at } = await tenantWith([{ apiVersion: 'v1', kind: 'List', metadata, items: [configMap('cm')] }]);
      await a.install('app', at(1));
      await a.remove('app');
      expect(await a.read(CONFIG_MAPS, 'cm')).toBeDefined();
    });

    test('a HelmRelease named null keeps its release', async () => {
      const { a, at } = await tenantWith([configMap('one')], [configMap('two')]);
      await a.install('null', at(1));
      await a.patch('null', { spec: at(2) });
      expect((await a.reaches('null', 'Deployed')).status?.revision).toBe(2);
    });

    test('a Warning names a Secret that it changes, and one that it deletes', async () => {
      const random = secret('random', { password: '{{ randAlphaNum 16 }}' });
      const { a } = await upgraded([random, secret('once', { a: 'b' })], [random]);
      expect(await a.event('SecretChanged')).toContain('/random');
      expect(await a.event('SecretDeleted')).toContain('/once');
    });
  });

  describe.concurrent('an upgrade that cannot succeed', () => {
    test('is refused by its dry run, with no revision and no object changed', async () => {
      const other = { selector: { matchLabels: { app: 'web', more: 'x' } } };
      const changed = deployment('web', 'web:2', other);
      Object.assign(changed.spec.template.metadata, { labels: other.selector.matchLabels });
      const { a, release, message } = await upgraded(
        [configMap('cm', {}, { v: '1' }), deployment('web')],
        [configMap('cm', {}, { v: '2' }), changed],
        undefined,
        'UpgradeFailed',
      );
      expect(message).toMatch(/spec.recreate.*immutable|immutable.*spec.recreate/s);
      await a.reaches('app', 'UpgradeFailed', 'Stalled');
      expect([await a.history(release), (await a.read(CONFIG_MAPS, 'cm')).data.v]).toEqual([['deployed'], '1']);
    });

    test("for now, while someone's webhook is down, uses no attempt and carries on by itself", async () => {
      let repair: (() => Promise<void>) | undefined;
      const { a } = await upgraded(
        [configMap('cm', {}, { v: '1' })],
        [configMap('cm', {}, { v: '2' })],
        async (it) => {
          repair = await webhookThatIsDown(lab, it, 'UPDATE');
          await until(
            'the outage',
            async () => (await it.kubectl(['label', 'cm/cm', 'a=b', '--dry-run=server'])).failed,
          );
        },
        'UpgradeFailed',
      );
      expect((await a.get('app'))?.status?.failures?.count).toBe(0);
      await repair?.();
      expect((await a.reaches('app', 'Deployed')).status?.revision).toBe(2);
    });

    test('with values that are nested without end is InvalidSpec', async () => {
      const a = await lab.tenant();
      await a.install('app');
      // The API server itself takes a quarter of a minute over 9,000 levels.
      await a.patch('app', { spec: { valuesObject: JSON.parse(`${'{"a":'.repeat(1000)}1${'}'.repeat(1000)}`) } });
      expect(await a.fails('app', 'InvalidSpec')).toContain('spec.valuesObject is nested');
      await a.remove('app');
    });

    test('never pushes a good revision out of the history', async () => {
      const { a, at, release } = await tenantWith([configMap('one')], [configMap('two')], [failingHook('bad')]);
      await a.install('app', { ...at(1), historyLimit: 4 });
      await a.patch('app', { spec: at(2) });
      await a.reaches('app', 'Deployed');
      await a.patch('app', { spec: at(3) });
      await a.reaches('app', 'UpgradeFailed', 'Stalled');
      expect(await a.helm('get', 'manifest', release, '--revision=1')).toContain('name: one');
    });
  });

  describe.concurrent('a claim never shrinks', () => {
    const sized = (storage: string) => {
      const claim = volumeClaim('data');
      return { ...claim, spec: { ...claim.spec, storageClassName: 'growing', resources: { requests: { storage } } } };
    };
    const bind = async (a: Tenant) => {
      const growing = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name: 'growing' } };
      await lab.cluster.kubectl(['apply', '--server-side', '-f=-'], {
        ...growing,
        provisioner: 'example.test/none',
        allowVolumeExpansion: true,
      });
      await a.setStatus('pvc/data', { phase: 'Bound', capacity: { storage: '1Gi' } });
    };
    const sizeOf = async (a: Tenant) => (await a.read(VOLUME_CLAIMS, 'data')).spec.resources.requests.storage;

    test('in the rollback of the upgrade that grew it', async () => {
      const { a, message } = await upgraded([sized('1Gi')], [sized('2Gi'), failingHook('bad')], bind, 'UpgradeFailed');
      expect([message, await sizeOf(a)]).toEqual([expect.stringContaining('Rolled back'), '2Gi']);
    });

    test('in an upgrade after it was grown by hand', async () => {
      const { a } = await upgraded([sized('1Gi')], [sized('1Gi'), configMap('more')], async (it) => {
        await bind(it);
        const grow = '-p={"spec":{"resources":{"requests":{"storage":"5Gi"}}}}';
        await until('the class', async () => !(await it.kubectl(['patch', 'pvc/data', grow])).failed);
      });
      expect(await sizeOf(a)).toBe('5Gi');
    });
  });

  describe.concurrent('hooks', () => {
    const hooked = (metadata: object = {}) =>
      secret('s', { a: 'b' }, { ...hook('pre-install,pre-upgrade'), ...metadata });

    test.each([
      ['an object that becomes a hook', [secret('s', { a: 'b' })], [hooked()]],
      ['a hook that becomes an object', [hooked(), configMap('cm')], [secret('s', { a: 'b' })]],
    ])('%s exists after the upgrade', async (_, first, second) => {
      const { a } = await upgraded(first, second);
      expect(await uidOf(a, SECRETS, 's')).toBeDefined();
    });

    test("a hook's clean-up leaves a Namespace in which someone else has put a claim meanwhile", async () => {
      const name = `scratch-${Date.now()}`;
      const annotations = {
        ...hook('pre-install').annotations,
        'helm.sh/hook-delete-policy': 'hook-succeeded',
        'helm.sh/hook-weight': '-1',
      };
      const { a, at } = await chartVersions(lab)([
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name, annotations } },
        endlessHook('pre-install'),
      ]);
      await grantEverywhere(lab, a, ['', 'helm.bitnami.com']);
      await a.create('app', at(1));
      await until('the hook', () => uidOf(a, PODS, 'endless'));
      await lab.cluster.admin.create(VOLUME_CLAIMS, volumeClaim('theirs', { namespace: name }), soon());
      await a.setStatus('pod/endless', { phase: 'Succeeded' });
      await a.reaches('app', 'Deployed');
      expect((await lab.cluster.admin.get(NAMESPACES, { name }, soon()))?.metadata.deletionTimestamp).toBeUndefined();
    });

    test("a hook's clean-up leaves a StatefulSet that has found an older claim", async () => {
      const annotations = { ...hook('pre-install').annotations, 'helm.sh/hook-delete-policy': 'hook-succeeded' };
      const sets = ['old', 'new'].map((name) => ({
        ...statefulSet(name, { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } }),
        metadata: { name, annotations },
      }));
      const { a, at } = await chartVersions(lab)(sets);
      await a.kube.create(VOLUME_CLAIMS, volumeClaim('data-old-0', { namespace: a.namespace }), soon());
      // Creation times are cut to the second.
      await setTimeout(2000);
      await a.install('app', at(1));
      expect([await uidOf(a, STATEFUL_SETS, 'old'), await uidOf(a, STATEFUL_SETS, 'new')]).toEqual([
        expect.any(String),
        undefined,
      ]);
    });

    test("a hook's object has an owner like any other", async () => {
      const { a, at } = await tenantWith([hooked()]);
      await a.install('first', at(1));
      const uid = await uidOf(a, SECRETS, 's');
      await a.create('second', at(1));
      await a.reaches('second', 'ObjectConflict');
      expect(await uidOf(a, SECRETS, 's')).toBe(uid);
    });

    test('a new hook waits for the old one to be gone', async () => {
      const slow = hooked({ finalizers: ['example.test/slow'] });
      const { a, message } = await upgraded([slow], [slow, configMap('cm')], undefined, 'Progressing');
      await until('the delete', async () => (await a.read(SECRETS, 's')).metadata.deletionTimestamp);
      await a.kubectl(['patch', 'secret/s', '--type=merge', '-p={"metadata":{"finalizers":null}}']);
      await a.reaches('app', 'Deployed');
      expect([message, await uidOf(a, SECRETS, 's')]).toEqual([expect.any(String), expect.any(String)]);
    });

    test.each([
      ['Orphan', (a: Tenant) => a.patch('app', { spec: { deletionPolicy: 'Orphan' } })],
      ['deleting the namespace', (a: Tenant) => a.tearDown()],
    ])('the status names a pre-delete hook that never ends, and %s ends the wait', async (_, end) => {
      const { a, at } = await tenantWith([configMap('cm'), endlessHook('pre-delete')]);
      await a.install('app', { ...at(1), timeout: '1h' });
      await a.kubectl(['delete', 'helmrelease/app', '--wait=false']);
      await until('the hook', () => a.read(PODS, 'endless'));
      await until('the status', async () => condition(await a.get('app'))?.message.includes('/endless'));
      await end(a);
      expect(await until('the delete', async () => (await a.get('app')) === undefined)).toBe(true);
    });

    test('a resource policy other than keep keeps nothing', async () => {
      const { a, at } = await tenantWith([configMap('cm', { annotations: { 'helm.sh/resource-policy': 'delete' } })]);
      await a.install('app', at(1));
      await a.remove('app');
      expect(await a.read(CONFIG_MAPS, 'cm')).toBeUndefined();
    });
  });
}
