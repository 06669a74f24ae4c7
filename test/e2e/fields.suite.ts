import { describe, expect, test } from 'vitest';
import { CONFIG_MAPS, PODS, SECRETS, SERVICES, VOLUME_CLAIMS } from '../../src/api/built-in.ts';
import { exampleOf } from '../docs/pages.ts';
import { command } from '../lab/command.ts';
import { condition, soon, type Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { chartVersions, retiringCrd, uidOf } from './arrange.ts';
import { grantEverywhere } from './grants.ts';
import {
  configMap,
  DEPLOYMENTS,
  deployment,
  endlessHook,
  failingHook,
  hook,
  invalidService,
  rbac,
  STATEFUL_SETS,
  secret,
  statefulSet,
  templates,
  volumeClaim,
  widget,
  widgetCrd,
} from './objects.ts';

/** The fields of a spec that are off unless they are set. Each is tried as the tenant's guide shows it. */
export function fields(lab: TestLab): void {
  const tenantWith = chartVersions(lab);
  const valueOf = async (a: Tenant) => (await a.read(CONFIG_MAPS, 'cm')).data.v;
  const cm = (v: string) => configMap('cm', {}, { v });
  const run = async (verb: string, a: Tenant, spec: object) =>
    (await command(lab, [verb, '-f', '-'], { input: a.manifest('app', spec) })).stdout;
  const diff = (a: Tenant, spec: object) => run('diff', a, spec);
  const restart = async () => {
    await lab.cluster.processes.stop('reconciler');
    await lab.repair();
  };

  describe.concurrent('optional fields', () => {
    test('recreate makes a StatefulSet again, and its claims stay', async () => {
      const policy = { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } };
      const { a, at } = await tenantWith(
        [statefulSet('db', policy)],
        [statefulSet('db', { ...policy, serviceName: 'new' })],
      );
      await a.install('app', { ...at(1), ...exampleOf('recreate') });
      const owner = {
        apiVersion: 'apps/v1',
        kind: 'StatefulSet',
        name: 'db',
        uid: await uidOf(a, STATEFUL_SETS, 'db'),
      };
      const claim = volumeClaim('data-db-0', { namespace: a.namespace, ownerReferences: [owner] });
      const { uid } = (await a.kube.create(VOLUME_CLAIMS, claim, soon())).metadata;
      expect(await diff(a, { ...at(2), ...exampleOf('recreate') })).toMatch(
        /StatefulSet \S+ would be deleted and created/,
      );
      await a.patch('app', { spec: at(2) });
      await a.reaches('app', 'Deployed');
      expect((await a.read(STATEFUL_SETS, 'db')).spec.serviceName).toBe('new');
      expect(await uidOf(a, VOLUME_CLAIMS, 'data-db-0')).toBe(uid);
    });

    test('recreate does not replace a claim unasked', async () => {
      const claim = volumeClaim('data');
      const { a, at } = await tenantWith(
        [claim],
        [{ ...claim, spec: { ...claim.spec, accessModes: ['ReadWriteMany'] } }],
      );
      await a.install('app', { ...at(1), recreate: ['*'] });
      await a.patch('app', { spec: at(2) });
      expect(await a.fails('app', 'DataAtRisk')).toContain('/data');
    });

    test('an upgrade that has made a claim anew is not called rolled back, and its retries keep the new one', async () => {
      const claim = volumeClaim('data');
      const shared = { ...claim, spec: { ...claim.spec, accessModes: ['ReadWriteMany'] } };
      const { a, at } = await tenantWith([claim], [shared, failingHook('bad')]);
      await a.install('app', { ...at(1), recreate: ['*'], allowDelete: ['*'] });
      // The lab has no controller to take it off.
      await a.kubectl(['patch', 'pvc/data', '--type=merge', '-p={"metadata":{"finalizers":null}}']);
      await a.patch('app', { spec: at(2) });
      expect(await a.fails('app', 'RollbackFailed')).toContain('would not bring its data back');
      const uid = await uidOf(a, VOLUME_CLAIMS, 'data');
      await a.reaches('app', 'RollbackFailed', 'Stalled');
      expect(await uidOf(a, VOLUME_CLAIMS, 'data')).toBe(uid ?? 'a claim');
    });

    test('patches change the objects, pass the same checks, and must match something', async () => {
      const service = { ...invalidService('web'), spec: { ports: [{ port: 80 }] } };
      const { a, at } = await tenantWith([cm('chart'), deployment('web'), service]);
      const patching = (patch: object, name = 'cm') => ({ patches: [{ type: 'ConfigMap', name, patch }] });
      await a.install('app', at(1));
      expect(await diff(a, { ...at(1), ...exampleOf('patches') })).toMatch(/^\+ +minReadySeconds: 10/m);
      await a.patch('app', { spec: exampleOf('patches') });
      await a.reaches('app', 'Deployed');
      expect((await a.read(DEPLOYMENTS, 'web')).spec.minReadySeconds).toBe(10);
      expect((await a.read(SERVICES, 'web')).spec.sessionAffinity).toBe('ClientIP');

      await a.patch('app', { spec: patching({ metadata: { namespace: 'kube-system' } }) });
      expect(await a.fails('app', 'Forbidden')).toContain('kube-system');
      await a.patch('app', { spec: patching({}, 'absent') });
      expect(await a.fails('app', 'RenderFailed')).toContain('spec.patches[0]');
    });

    test('targetPath takes one key literally', async () => {
      const { a, at } = await tenantWith([cm('{{ .Values.db.password | b64enc }}')]);
      const password = '007: {a,b}\\ #\n';
      await a.kube.create(SECRETS, secret('db-login', { password }, { namespace: a.namespace }), soon());
      await a.install('app', { ...at(1), ...exampleOf('targetPath') });
      expect(atob(await valueOf(a))).toBe(password);
    });

    test('spec.test shows in diff and counts in grant, as does what a patch makes of an object', async () => {
      const check = { ...rbac('ClusterRole', ''), metadata: { name: 'check', ...hook('test') } };
      const { a, at } = await tenantWith([cm('1'), rbac('ClusterRole', 'plain'), check]);
      const patches = [{ type: 'ClusterRole', name: 'plain', patch: { metadata: { name: 'patched' } } }];
      const spec = { ...at(1), ...exampleOf('test'), patches };
      expect(await run('grant', a, at(1))).not.toMatch(/- check|- patched/);
      expect(await run('grant', a, spec)).toMatch(/- check.*- patched|- patched.*- check/s);
      expect(await diff(a, spec)).toContain('ClusterRole check would run as a hook');
    });

    test('a waitFor type that neither the chart nor the cluster has is refused', async () => {
      const { a, at } = await tenantWith([cm('1')]);
      await a.create('app', { ...at(1), wait: true, waitFor: [{ type: 'batch/Job' }, { type: 'batch/Jbo' }] });
      expect(await a.fails('app', 'RenderFailed')).toContain('spec.waitFor[1].type');
    });

    test('waitFor may name the type of a CRD in the chart, though the chart makes no object of it', async () => {
      const { a, at } = await tenantWith([widgetCrd('unused.example.com')]);
      await grantEverywhere(lab, a, ['apiextensions.k8s.io']);
      await a.create('app', { ...at(1), wait: true, waitFor: [{ type: 'unused.example.com/Widget' }] });
      expect((await a.reaches('app', 'Deployed')).status?.revision).toBe(1);
    });

    test('waitFor waits for a custom resource', async () => {
      const group = 'example.com';
      const object = { ...widget(group, 'w'), status: { conditions: [{ type: 'Ready', status: 'False' }] } };
      const { a, at } = await tenantWith([object]);
      await retiringCrd(lab, a, group);
      await a.create('app', { ...at(1), ...exampleOf('waitFor') });
      await until('the wait', async () => condition(await a.get('app'))?.message.includes('Widget'));
      const ready = '-p={"status":{"conditions":[{"type":"Ready","status":"True"}]}}';
      await lab.cluster.kubectl(['patch', `widgets.${group}/w`, `-n=${a.namespace}`, '--type=merge', ready]);
      expect((await a.reaches('app', 'Deployed')).status?.revision).toBe(1);
    });
  });

  describe('optional fields, through a restart', () => {
    test('onFailure: Retry leaves a failed upgrade in place, and goes on after maxAttempts', async () => {
      const { a, at, release } = await tenantWith([cm('1')], [cm('2'), failingHook('bad')]);
      await a.install('app', { ...at(1), ...exampleOf('onFailure') });
      await a.patch('app', { spec: at(2) });
      await a.reaches('app', 'UpgradeFailed');
      await restart();
      await until('a third attempt', async () => ((await a.get('app'))?.status?.failures?.count ?? 0) >= 3);
      expect([await valueOf(a), condition(await a.get('app'), 'Stalled')]).toEqual(['2', undefined]);
      expect(await a.history(release)).toEqual(['deployed', 'failed']);
    });

    test('a corrected spec goes on from the upgrade that Retry left in place, also without Retry', async () => {
      const { a, at, release } = await tenantWith([cm('1')], [cm('2'), failingHook('bad')], [cm('3')]);
      await a.install('app', { ...at(1), ...exampleOf('onFailure') });
      await a.patch('app', { spec: at(2) });
      await a.reaches('app', 'UpgradeFailed');
      await a.patch('app', { spec: { ...at(3), onFailure: null } });
      await a.reaches('app', 'Deployed');
      expect(await a.history(release)).toEqual(['superseded', 'failed', 'deployed']);
    });

    test('spec.test runs once for each revision, and a failure names the test and rolls back', async () => {
      const { a, at } = await tenantWith([cm('1'), endlessHook('test')], [cm('2'), endlessHook('test')]);
      await a.create('app', { ...at(1), ...exampleOf('test') });
      const first = await until('the test', () => uidOf(a, PODS, 'endless'));
      await restart();
      await a.setStatus('pod/endless', { phase: 'Succeeded' });
      await a.reaches('app', 'Deployed');
      expect(await uidOf(a, PODS, 'endless')).toBe(first);

      await a.patch('app', { spec: at(2) });
      await until('the next test', async () => ![first, undefined].includes(await uidOf(a, PODS, 'endless')));
      await a.setStatus('pod/endless', { phase: 'Failed' });
      expect(await a.fails('app', 'UpgradeFailed')).toMatch(/Rolled back.*test hook Pod \S+\/endless failed/);
      await a.remove('app');
    });

    test('interval upgrades to a newer match, and does not try a version that failed again', async () => {
      const spec = (a: Tenant) => ({ chartName: a.namespace, ...exampleOf('interval') });
      const [good, bad] = [(await tenantWith([cm('1')])).a, (await tenantWith([cm('1')])).a];
      for (const a of [good, bad]) await a.install('app', spec(a));
      await lab.charts.publish(good.namespace, templates(cm('2')), '2.0.0');
      await lab.charts.publish(bad.namespace, templates(cm('2'), failingHook('bad')), '2.0.0');
      expect(await diff(good, spec(good))).toContain('would be upgraded');
      await restart();
      await until('the upgrade', async () => (await valueOf(good)) === '2');
      await bad.event('UpgradeFailed');
      await bad.reaches('app', 'Deployed');
      await restart();
      await bad.patch('app', { spec: { historyLimit: 9 } });
      expect((await bad.reaches('app', 'Deployed')).status).toMatchObject({ revision: 3, chartVersion: '1.0.0' });
      await bad.patch('app', { spec: { values: 'a: b' } });
      expect((await bad.reaches('app', 'Deployed')).status).toMatchObject({ revision: 4, chartVersion: '1.0.0' });
    });
  });
}
