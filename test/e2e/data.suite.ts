import { describe, expect, test } from 'vitest';
import {
  CONFIG_MAPS,
  CRDS,
  NAMESPACES,
  PODS,
  SECRETS,
  SERVICE_ACCOUNTS,
  VOLUME_CLAIMS,
} from '../../src/api/built-in.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { withHelmOwnership } from '../../src/manifest/ownership.ts';
import { command } from '../lab/command.ts';
import { condition, soon, type Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { chartVersions, uidOf } from './arrange.ts';
import { grantEverywhere } from './grants.ts';
import {
  configMap,
  crdWithFields,
  endlessHook,
  failingHook,
  hook,
  STATEFUL_SETS,
  secret,
  statefulSet,
  volumeClaim,
  widget,
  widgetCrd,
  widgets,
  yaml,
} from './objects.ts';

const ALLOW = 'helm-tenancy.dev/allow-delete=true';

/** Our own releases never delete data unasked, whichever engine keeps them. */
export function data(lab: TestLab): void {
  const tenantWith = chartVersions(lab);
  const claim = (a: Tenant, name: string) => uidOf(a, VOLUME_CLAIMS, name);

  /** A release whose next version has renamed its claim, and is stopped for that. */
  async function renamed(spec: object = {}) {
    const made = await tenantWith([volumeClaim('old')], [volumeClaim('new'), configMap('added')]);
    await made.a.install('app', { ...made.at(1), ...spec });
    const uid = await claim(made.a, 'old');
    await made.a.patch('app', { spec: made.at(2) });
    return { ...made, uid, message: await made.a.fails('app', 'DataAtRisk') };
  }

  async function withOptionalClaim(condition: string, spec: object) {
    const a = await lab.tenant();
    const files = { 'templates/claim.yaml': `{{ if ${condition} }}\n${yaml(volumeClaim('data'))}{{ end }}` };
    const chart = JSON.stringify({ apiVersion: 'v1', name: a.namespace, version: '1.0.0' });
    await lab.charts.publish(a.namespace, {
      ...files,
      'Chart.yaml': chart,
      'templates/cm.yaml': yaml(configMap('cm')),
    });
    const metadata = { namespace: a.namespace, name: 'values' };
    await a.kube.create(SECRETS, { metadata, stringData: { 'values.yaml': 'persist: true' } }, soon());
    await a.install('app', { chartName: a.namespace, ...spec });
    return { a, uid: await claim(a, 'data') };
  }

  describe.concurrent('data', () => {
    test('a renamed claim stops the upgrade before any write, and keep lets it go ahead', async () => {
      const { a, uid, message } = await renamed();
      expect(message).toMatch(/PersistentVolumeClaim \S+\/old.*resource-policy=keep.*allow-delete=true.*allowDelete/);
      expect([await claim(a, 'new'), await a.read(CONFIG_MAPS, 'added')]).toEqual([undefined, undefined]);
      expect((await command(lab, ['why', 'app'], { as: a })).stdout).toMatch(/kubectl annotate .*\/old .*=keep/);

      await a.kubectl(['annotate', 'pvc/old', 'helm.sh/resource-policy=Keep']);
      expect((await a.reaches('app', 'Deployed')).status?.revision).toBe(2);
      expect(await claim(a, 'old')).toBe(uid);
    });

    test.each([
      ['the annotation', (a: Tenant) => a.kubectl(['annotate', 'pvc/old', ALLOW])],
      ['spec.allowDelete', (a: Tenant) => a.patch('app', { spec: { allowDelete: ['PersistentVolumeClaim/o*'] } })],
    ])('%s lets a claim go, and the Event and the audit log say who allowed it', async (who, allow) => {
      const { a, release } = await renamed();
      await allow(a);
      await a.reaches('app', 'Deployed');
      expect(await claim(a, 'old')).toBeUndefined();
      expect(await a.event('DataDeleted')).toContain(`allowed by ${who}`);
      expect(lab.auditRecords()).toContainEqual(
        expect.objectContaining({ releaseName: release, action: 'delete-data' }),
      );
    });

    test('spec.protect overrides both ways of allowing a delete', async () => {
      const { a, uid, message } = await renamed({ protect: true, allowDelete: ['*'] });
      expect(message).toContain('While spec.protect is set');
      await a.kubectl(['annotate', 'pvc/old', ALLOW]);
      await a.patch('app', { spec: { historyLimit: 5 } });
      await a.reaches('app', 'DataAtRisk');
      expect(await claim(a, 'old')).toBe(uid);
    });

    test('a claim that may go is still there after a failed upgrade, and the one that it made is gone', async () => {
      const { a, at } = await tenantWith([volumeClaim('old')], [volumeClaim('new'), failingHook('bad')]);
      await a.install('app', { ...at(1), allowDelete: ['*'] });
      const uid = await claim(a, 'old');
      await a.patch('app', { spec: at(2) });
      // The retry waits for the new claim to go, which no controller of the lab sees to, so only the Event lasts.
      expect(await a.event('UpgradeFailed')).toContain('Rolled back');
      expect([await claim(a, 'old'), await claim(a, 'new')]).toEqual([uid, undefined]);
    });

    test("existingClaim that names the chart's own claim does not delete it", async () => {
      const { a, uid } = await withOptionalClaim('not .Values.existingClaim', {});
      await a.patch('app', { spec: { values: 'existingClaim: data' } });
      await a.reaches('app', 'DataAtRisk');
      expect(await claim(a, 'data')).toBe(uid);
    });

    test('a values source that goes missing does not delete the claim that it turned on', async () => {
      const valuesFrom = [{ kind: 'Secret', name: 'values', optional: true }];
      const { a, uid } = await withOptionalClaim('.Values.persist', { valuesFrom });
      await a.kubectl(['delete', 'secret/values']);
      await a.reaches('app', 'DataAtRisk');
      expect(await claim(a, 'data')).toBe(uid);
    });

    test('dropping replicas from a StatefulSet whose claims go with its pods is DataAtRisk', async () => {
      const policy = { persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } };
      const { a, at } = await tenantWith([statefulSet('db', { ...policy, replicas: 3 })], [statefulSet('db', policy)]);
      await a.install('app', at(1));
      await a.patch('app', { spec: at(2) });
      expect(await a.fails('app', 'DataAtRisk')).toContain('from 3 replicas to 1');
      expect((await a.read(STATEFUL_SETS, 'db')).spec.replicas).toBe(3);
    });

    test.each([null, { whenDeleted: 'Retain' }])(
      'whenScaled: Delete that was set by hand counts, where the chart has the policy %j',
      async (persistentVolumeClaimRetentionPolicy) => {
        const sized = (replicas: number) => [statefulSet('db', { replicas, persistentVolumeClaimRetentionPolicy })];
        const { a, at } = await tenantWith(sized(3), sized(1));
        await a.install('app', at(1));
        const byHand = { spec: { persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } } };
        await a.kubectl(['patch', 'statefulset/db', '--type=merge', `--patch=${JSON.stringify(byHand)}`]);
        await a.patch('app', { spec: at(2) });
        expect(await a.fails('app', 'DataAtRisk')).toContain('from 3 replicas to 1');
      },
    );

    test('a StatefulSet that may lose claims keeps its size until the revision has succeeded', async () => {
      const sized = (replicas: number) =>
        statefulSet('db', { replicas, persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } });
      const { a, at } = await tenantWith([sized(3)], [sized(1), failingHook('bad')], [sized(1)], [sized(3)]);
      const sizeAt = async (major: number, reason: string) => {
        await a.patch('app', { spec: at(major) }).then(() => a.reaches('app', reason));
        const { metadata, spec } = await a.read(STATEFUL_SETS, 'db');
        return { replicas: spec.replicas, generation: metadata.generation };
      };
      await a.install('app', { ...at(1), allowDelete: ['StatefulSet/db'] });
      expect(await sizeAt(2, 'UpgradeFailed')).toEqual({ replicas: 3, generation: 1 });
      expect(await sizeAt(3, 'Deployed')).toMatchObject({ replicas: 1 });
      expect(await sizeAt(4, 'Deployed')).toMatchObject({ replicas: 3 });
    });

    test("an object that owns a claim holds data, until that claim's consent comes", async () => {
      const { a, at } = await tenantWith([configMap('database'), configMap('other')], [configMap('other')]);
      await a.install('app', at(1));
      const owner = {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        name: 'database',
        uid: await uidOf(a, CONFIG_MAPS, 'database'),
      };
      await a.kube.create(
        VOLUME_CLAIMS,
        volumeClaim('made', { namespace: a.namespace, ownerReferences: [owner] }),
        soon(),
      );
      await a.patch('app', { spec: at(2) });
      expect(await a.fails('app', 'DataAtRisk')).toContain('it owns the volume claim made');
      // From here on, the next attempt is five minutes away.
      await a.reaches('app', 'DataAtRisk', 'Stalled');
      await a.kubectl(['annotate', 'pvc/made', ALLOW]);
      await a.reaches('app', 'Deployed');
    });

    test('a HelmRelease that a chart drops holds data, until it keeps its release', async () => {
      const inner = await tenantWith([volumeClaim('data')]);
      const child = { ...inner.a.manifest('db', inner.at(1)), metadata: { name: 'db' } };
      const { a, at } = await tenantWith([configMap('own'), child], [configMap('own')]);
      await a.install('app', at(1));
      await a.reaches('db', 'Deployed');
      await a.patch('app', { spec: at(2) });
      expect(await a.fails('app', 'DataAtRisk')).toMatch(/HelmRelease \S+\/db \(deleting it uninstalls the release/);
      await a.patch('db', { spec: { deletionPolicy: 'Orphan' } });
      await until('the child to go', async () => !(await a.get('db')));
      expect(await claim(a, 'data')).toBeDefined();
    });

    test('a rollback leaves a StatefulSet the size that its autoscaler has given it', async () => {
      const db = statefulSet('db', { replicas: 1, persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } });
      const { a, at } = await tenantWith(
        [db],
        [{ ...db, spec: { ...db.spec, minReadySeconds: 5 } }, failingHook('bad')],
      );
      await a.install('app', at(1));
      await a.kubectl(['scale', 'statefulset/db', '--replicas=3']);
      await a.kubectl(['autoscale', 'statefulset/db', '--min=1', '--max=5']);
      await a.patch('app', { spec: at(2) });
      expect(condition(await a.reaches('app', 'UpgradeFailed', 'Stalled'))?.message).toContain('Rolled back');
      const { replicas, minReadySeconds } = (await a.read(STATEFUL_SETS, 'db')).spec;
      expect({ replicas, minReadySeconds }).toEqual({ replicas: 3, minReadySeconds: undefined });
    });

    test('a StatefulSet that is made over its old pods is large enough for them all', async () => {
      const db = statefulSet('db', { replicas: 1, persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } });
      const { a, at } = await tenantWith([db]);
      await until('its account', () => a.read(SERVICE_ACCOUNTS, 'default'));
      for (const name of ['db-0', 'db-2', 'db-backup-7'])
        await a.kube.create(PODS, { ...endlessHook(''), metadata: { namespace: a.namespace, name } }, soon());
      await a.install('app', at(1));
      expect((await a.read(STATEFUL_SETS, 'db')).spec.replicas).toBe(3);
    });

    test("a CRD keeps a field that its chart drops, since others' objects have values in it", async () => {
      const group = `fields-${Date.now()}.example.com`;
      const text = { type: 'string' };
      const before = crdWithFields(group, { a: { type: 'object', properties: { x: text } }, b: text });
      const { a, at } = await tenantWith([before], [crdWithFields(group, { a: text, c: text })]);
      await grantEverywhere(lab, a, [CRDS.group]);
      await a.install('app', at(1));
      const [spec, address] = [
        { a: { x: 'precious' }, b: 'precious' },
        { namespace: 'default', name: 'theirs' },
      ];
      await until('the kind', () => lab.cluster.admin.create(widgets(group), { metadata: address, spec }, soon()));
      await a.patch('app', { spec: at(2) });
      await a.reaches('app', 'Deployed');
      const probe = () =>
        lab.cluster.admin.dryRunCreate<any>(widgets(group), 'default', widget(group, 'probe', { c: 'new' }), soon());
      await until('the new schema', async () => (await probe()).spec.c);
      // The API server prunes as it reads.
      expect((await lab.cluster.admin.get(widgets(group), address, soon()))?.['spec']).toEqual(spec);
      expect(await a.event('LeftBehind')).toContain('spec.b');
      await a.reaches('app', 'InSync', 'Drifted');
    });

    test('a CRD that took any field can be given a schema, and prunes nothing', async () => {
      const group = `loose-${Date.now()}.example.com`;
      const { a, at } = await tenantWith(
        [widgetCrd(group)],
        [crdWithFields(group, { size: { type: 'integer', default: 1 } })],
      );
      await grantEverywhere(lab, a, [CRDS.group]);
      await a.install('app', at(1));
      const metadata = { namespace: 'default', name: 'theirs' };
      await until('the kind', () =>
        lab.cluster.admin.create(widgets(group), { metadata, spec: { b: 'precious' } }, soon()),
      );
      await a.patch('app', { spec: at(2) });
      await a.reaches('app', 'Deployed');
      const spec = async () => (await lab.cluster.admin.get<any>(widgets(group), metadata, soon())).spec;
      await until('the new schema', async () => (await spec()).size);
      expect(await spec()).toEqual({ b: 'precious', size: 1 });
    });

    test('a claim that is a hook is not replaced', async () => {
      const hooked = volumeClaim('data', hook('pre-install,pre-upgrade'));
      const { a, at } = await tenantWith([hooked, configMap('one')], [hooked, configMap('two')]);
      await a.install('app', at(1));
      const uid = await claim(a, 'data');
      await a.patch('app', { spec: at(2) });
      await a.reaches('app', 'DataAtRisk');
      expect(await claim(a, 'data')).toBe(uid);
    });

    test('a retried install keeps its claim and the password that it generated', async () => {
      const password = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'password' } };
      const objects = [volumeClaim('data'), { ...password, stringData: { password: '{{ randAlphaNum 16 }}' } }];
      const { a, at } = await tenantWith([...objects, failingHook('bad')], objects);
      await a.create('app', at(1));
      await a.reaches('app', 'InstallFailed');
      const state = async () => [await claim(a, 'data'), (await a.read(SECRETS, 'password')).data];
      const first = await state();
      await a.reaches('app', 'InstallFailed', 'Stalled');
      await a.patch('app', { spec: at(2) });
      await a.reaches('app', 'Deployed');
      expect(await state()).toEqual(first);
    });

    const ofAnotherRelease = (object: KubeObject) => withHelmOwnership(object, { name: 'other', namespace: 'default' });

    test.each([
      ["someone else's claim", VOLUME_CLAIMS, volumeClaim('theirs'), "it holds someone else's release or data"],
      [
        "someone else's Secret",
        SECRETS,
        ofAnotherRelease(secret('theirs', {})),
        "it holds an object of someone else's release",
      ],
    ])('no consent deletes a namespace that holds %s', async (_, resource, theirs, why) => {
      const name = `${resource.plural}-${Date.now()}`;
      const { a, at } = await tenantWith(
        [configMap('own'), { apiVersion: 'v1', kind: 'Namespace', metadata: { name } }],
        [configMap('own')],
      );
      await grantEverywhere(lab, a, ['', 'helm.bitnami.com']);
      await a.install('app', { ...at(1), allowDelete: ['*'] });
      await lab.cluster.admin.create(
        resource,
        { ...theirs, metadata: { ...theirs.metadata, namespace: name } },
        soon(),
      );
      await a.patch('app', { spec: at(2) });
      await a.reaches('app', 'Deployed');
      expect(await a.event('LeftBehind')).toContain(why);
      expect((await lab.cluster.admin.get(NAMESPACES, { name }, soon()))?.metadata.deletionTimestamp).toBeUndefined();
    });

    const keep = { 'helm.sh/resource-policy': 'keep' };

    test.each([volumeClaim('data'), statefulSet('db')])(
      'deleting the HelmRelease leaves a namespace that holds a kept $kind',
      async (object) => {
        const name = `${object.kind.toLowerCase()}-${Date.now()}`;
        const kept = { ...object, metadata: { ...object.metadata, namespace: name, annotations: keep } };
        const { a, at } = await tenantWith(
          [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }],
          [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }, kept],
        );
        await grantEverywhere(lab, a, ['', 'apps', 'helm.bitnami.com']);
        await a.install('app', at(1));
        await lab.cluster.kubectl([
          'create',
          'rolebinding',
          'user',
          '--clusterrole=edit',
          `--user=${a.namespace}`,
          `-n=${name}`,
        ]);
        await until('the binding', () => a.patch('app', { spec: { ...at(2), targetNamespaces: [name] } }));
        await a.reaches('app', 'Deployed');
        await a.remove('app');
        expect((await lab.cluster.admin.get(NAMESPACES, { name }, soon()))?.metadata.deletionTimestamp).toBeUndefined();
      },
    );

    test("spec.protect covers a StatefulSet's claims, those that come later too", async () => {
      const { a, at } = await tenantWith([statefulSet('db', { replicas: 2 })]);
      const make = (name: string) =>
        a.kube.create(VOLUME_CLAIMS, volumeClaim(name, { namespace: a.namespace, labels: { app: 'db' } }), soon());
      const isRefused = async (name: string) =>
        (await a.kubectl(['delete', `pvc/${name}`, '--dry-run=server'])).stderr.includes('[Protected]');
      await make('data-db-0');
      await a.install('app', { ...at(1), protect: true });
      await make('data-db-1');
      // The controller makes a pod next, and counts it.
      await a.setStatus('statefulset/db', { replicas: 2 });
      for (const name of ['data-db-0', 'data-db-1']) await until(`${name} to be protected`, () => isRefused(name));
      await a.patch('app', { spec: { protect: false } });
      await a.reaches('app', 'Deployed');
      expect([await isRefused('data-db-0'), await isRefused('data-db-1')]).toEqual([false, false]);
    });

    test('deleting the HelmRelease is asking', async () => {
      const { a } = await renamed();
      await a.remove('app');
      expect(await claim(a, 'old')).toBeUndefined();
      expect(await a.event('DataDeleted')).toContain('the deletion of the HelmRelease');
    });
  });
}
