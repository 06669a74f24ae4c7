import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { CONFIG_MAPS, LEASES, PODS } from '../../src/api/built-in.ts';
import { ADOPT_ANNOTATION, RETRY_ANNOTATION } from '../../src/api/helm-release.ts';
import { condition, soon, type Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { chartVersions, webhookThatIsDown } from './arrange.ts';
import { configMap, endlessHook, failingHook, hook, templates, yaml } from './objects.ts';

export function recovery(lab: TestLab): void {
  const tenantWith = chartVersions(lab);
  const hookIsRunning = (a: Tenant) => until('the hook', async () => !(await a.kubectl(['get', 'pod/endless'])).failed);
  const finishHook = (a: Tenant, phase = 'Succeeded') => a.setStatus('pod/endless', { phase });

  describe.concurrent('recovery', () => {
    test('a failed install stalls, can be retried by hand, and succeeds once fixed; its clean-up spares what was there', async () => {
      const { a, release, at } = await tenantWith(
        [configMap('before'), configMap('fresh'), failingHook('bad')],
        [configMap('good')],
      );
      // Marked as Helm marks them, so that the install takes it over before it fails.
      const annotations = { 'meta.helm.sh/release-name': release, 'meta.helm.sh/release-namespace': a.namespace };
      const labels = { 'app.kubernetes.io/managed-by': 'Helm' };
      const before = await a.kube.create(
        CONFIG_MAPS,
        configMap('before', { namespace: a.namespace, annotations, labels }),
        soon(),
      );
      await a.create('app', at(1));
      const stalled = await a.reaches('app', 'InstallFailed', 'Stalled');
      expect(stalled.status?.failures).toMatchObject({ count: 2 });
      expect(stalled.status?.failures?.retryAt).toBeUndefined();
      const runs = lab.helmRuns(a).length;
      await setTimeout(4500);
      expect(lab.helmRuns(a)).toHaveLength(runs);

      await a.patch('app', { metadata: { annotations: { [RETRY_ANNOTATION]: '1' } } });
      await until('another attempt', () => lab.helmRuns(a).length > runs);
      await a.patch('app', { spec: at(2) });
      expect(condition(await a.reaches('app', 'Deployed'), 'Stalled')).toBeUndefined();
      expect(await a.history(release)).toEqual(['deployed']);
      expect(await a.read(CONFIG_MAPS, 'fresh')).toBeUndefined();
      expect((await a.read(CONFIG_MAPS, 'before')).metadata.uid).toBe(before.metadata.uid);
      expect(await a.events()).toContainEqual(expect.objectContaining({ type: 'Warning', reason: 'InstallFailed' }));
    });

    test('an object that appears during an install and fails it is never deleted', async () => {
      const { a, at } = await tenantWith([configMap('raced'), endlessHook('pre-install')]);
      await a.create('app', at(1));
      await hookIsRunning(a);
      await a.kube.create(CONFIG_MAPS, configMap('raced', { namespace: a.namespace }, { by: 'hand' }), soon());
      await finishHook(a);
      await a.reaches('app', 'ObjectConflict');
      await a.remove('app');
      expect((await a.read(CONFIG_MAPS, 'raced')).data).toEqual({ by: 'hand' });
    });

    test("neither the rollback nor the uninstall of a failed upgrade deletes someone else's object", async () => {
      const { a, at } = await tenantWith([configMap('first')], [configMap('raced'), endlessHook('pre-upgrade')]);
      await a.install('app', at(1));
      await a.patch('app', { spec: at(2) });
      await hookIsRunning(a);
      await a.kube.create(CONFIG_MAPS, configMap('raced', { namespace: a.namespace }, { by: 'hand' }), soon());
      await finishHook(a, 'Failed');
      await a.reaches('app', 'ObjectConflict');
      await a.remove('app');
      expect((await a.read(CONFIG_MAPS, 'raced')).data).toEqual({ by: 'hand' });
      expect(await a.read(CONFIG_MAPS, 'first')).toBeUndefined();
    });

    test('a failed upgrade is rolled back, and history stays within its limit', async () => {
      const { a, release, at } = await tenantWith(
        [configMap('cm', {}, { v: '1' })],
        [configMap('cm', {}, { v: '2' }), configMap('extra'), failingHook('bad')],
      );
      await a.install('app', { ...at(1), historyLimit: 3 });
      await a.patch('app', { spec: at(2) });
      expect(condition(await a.reaches('app', 'UpgradeFailed', 'Stalled'))?.message).toMatch(
        /^Rolled back to revision 3.*must be between 1 and 65535/,
      );
      expect((await a.read(CONFIG_MAPS, 'cm')).data).toEqual({ v: '1' });
      expect(await a.read(CONFIG_MAPS, 'extra')).toBeUndefined();
      expect(await a.history(release)).toEqual(['superseded', 'failed', 'deployed']);
      expect((await a.get('app'))?.status).toMatchObject({ revision: 5, chartVersion: '1.0.0' });

      await a.patch('app', { spec: at(1) });
      expect((await a.reaches('app', 'Deployed')).status?.revision).toBe(5);
    });

    test('wait and timeout: a workload that never comes up fails the install', async () => {
      const a = await lab.tenant();
      await a.create('app', { chartName: 'web', wait: true, timeout: '2s' });
      expect(await a.fails('app', 'InstallFailed')).toMatch(
        /not ready after 2 s. Deployment \S+ has 0 of 1 pods ready/,
      );
      await a.remove('app');
    });

    test('a slow release holds up neither its neighbour nor its own deletion', async () => {
      const a = await lab.tenant();
      await a.create('slow', { chartName: 'web', wait: true });
      await a.install('quick');
      await a.reaches('slow', 'Progressing');
      await a.remove('slow');
      expect((await a.kubectl(['get', 'deployments', '-o=name'])).stdout).toBe('');
    });

    test('nor does a slow upgrade hold up its deletion, which spares what was marked keep by hand', async () => {
      const { a, release, at } = await tenantWith(
        [configMap('cm'), configMap('data')],
        [configMap('cm'), configMap('data'), endlessHook('pre-upgrade')],
      );
      await a.install('app', at(1));
      await a.kubectl(['annotate', 'configmap/data', 'helm.sh/resource-policy=keep']);
      await a.patch('app', { spec: at(2) });
      await hookIsRunning(a);
      await a.remove('app');
      expect(await a.history(release)).toEqual([]);
      expect(await a.read(CONFIG_MAPS, 'cm')).toBeUndefined();
      expect(await a.read(CONFIG_MAPS, 'data')).toBeDefined();
    });

    test('an install waits for what its predecessor is still deleting, as a volume claim in use would be', async () => {
      const { a, at } = await tenantWith([configMap('volume', { finalizers: ['example.com/in-use'] })]);
      await a.install('app', at(1));
      await a.remove('app');
      await a.create('app', at(1));
      expect(await a.fails('app', 'Progressing')).toContain(`Waiting for ConfigMap ${a.namespace}/volume`);
      await a.kubectl(['patch', 'configmap/volume', '--type=merge', '-p={"metadata":{"finalizers":null}}']);
      await a.reaches('app', 'Deployed');
      expect((await a.read(CONFIG_MAPS, 'volume')).metadata.deletionTimestamp).toBeUndefined();
    });

    test('a delete whose hook never ends is given up, and says what is left and how to remove it', async () => {
      const { a, at } = await tenantWith([configMap('cm'), endlessHook('pre-delete')]);
      await a.install('app', { ...at(1), timeout: '4s' });
      await a.remove('app');
      const report = (await a.events()).find(({ reason }) => reason === 'CleanupAbandoned');
      expect(report?.message).toMatch(/ConfigMap \S+\/cm.*Pod \S+\/endless.*--no-hooks/);
    });

    test.each([
      ['by Helm', [configMap('cm')]],
      ['after a hook', [configMap('cm'), { ...configMap('bye', hook('pre-delete')), kind: 'Secret' }]],
    ])('a delete %s that meets a 500 is not given up at the deadline', async (_, objects) => {
      const { a, at } = await tenantWith(objects);
      await a.install('app', at(1));
      const repair = await webhookThatIsDown(lab, a, 'DELETE');
      await until('the webhook', async () => (await a.kubectl(['delete', 'cm/cm', '--dry-run=server'])).failed);
      await a.kubectl(['delete', 'helmrelease/app', '--wait=false']);
      expect(await a.fails('app', 'UninstallFailed')).toContain('failed calling webhook');
      await setTimeout(12_000);
      expect(await a.get('app')).toBeDefined();
      await repair();
      await until('the delete', async () => (await a.get('app')) === undefined);
      expect(await a.read(CONFIG_MAPS, 'cm')).toBeUndefined();
    });

    test('a delete whose record was removed by hand says which objects it leaves', async () => {
      const { a, at } = await tenantWith([configMap('left')]);
      await a.install('app', at(1));
      await a.patch('app', { spec: { chartName: 'absent' } });
      await a.reaches('app', 'ChartUnavailable');
      await a.kubectl(['delete', 'secret', '--selector=owner=helm']);
      await a.remove('app');
      const report = (await a.events()).find(({ reason }) => reason === 'CleanupAbandoned');
      expect(report?.message).toContain(`its record is gone, so these were left: ConfigMap ${a.namespace}/left.`);
      expect(await a.read(CONFIG_MAPS, 'left')).toBeDefined();
    });

    test("someone else's webhook that is down shows in the status", async () => {
      const { a, at } = await tenantWith([]);
      await lab.charts.publish(a.namespace, { 'crds/cm.yaml': yaml(configMap('cm')), ...templates(configMap('own')) });
      await webhookThatIsDown(lab, a, 'CREATE');
      await until('the webhook', async () => (await a.kubectl(['create', 'cm', 'x', '--dry-run=server'])).failed);
      await a.create('app', at(1));
      expect(await a.fails('app', 'ApplyFailed')).toContain('failed calling webhook "down.example.test"');
      await a.remove('app');
    });

    test('Orphan leaves the release, which only an object of the same name gets back', async () => {
      const a = await lab.tenant();
      await a.install('app', { releaseName: 'orphan', deletionPolicy: 'Orphan' });
      await a.remove('app');
      await a.create('other', { releaseName: 'orphan' }, { annotations: { [ADOPT_ANNOTATION]: 'true' } });
      expect(await a.fails('other', 'ReleaseNotOwned')).toContain(`belongs to HelmRelease ${a.namespace}/app`);
      await a.remove('other');
      expect((await a.install('app', { releaseName: 'orphan' })).status).toMatchObject({
        revision: 1,
        chartVersion: '1.0.0',
      });
    });
  });

  describe('restarts', () => {
    test.each(['SIGTERM', 'SIGKILL'] as const)(
      'after %s, the next start carries on behind a hook, and renders nothing',
      async (signal) => {
        const { a, release, at } = await tenantWith([configMap('cm'), endlessHook('pre-install')]);
        await a.create('app', at(1));
        await hookIsRunning(a);
        const { uid } = (await a.read(PODS, 'endless')).metadata;
        await lab.cluster.processes.stop('reconciler', signal);
        expect(await a.history(release)).toEqual(['pending-install']);

        const runs = lab.helmRuns(a).length;
        await lab.repair();
        await finishHook(a);
        await a.reaches('app', 'Deployed');
        expect(await a.history(release)).toEqual(['deployed']);
        expect((await a.read(PODS, 'endless')).metadata.uid).toBe(uid);
        expect(lab.helmRuns(a)).toHaveLength(runs);
      },
    );

    test('an install and an upgrade that a kill left pending are recovered', async () => {
      const versions = [
        [configMap('cm', {}, { v: '1' })],
        [configMap('cm'), endlessHook('post-install,post-upgrade')],
        [configMap('cm', {}, { v: '3' })],
      ];
      const [installing, upgrading] = [await tenantWith(...versions), await tenantWith(...versions)];
      await upgrading.a.install('app', upgrading.at(1));
      await upgrading.a.patch('app', { spec: upgrading.at(2) });
      await installing.a.create('app', installing.at(2));
      await Promise.all([hookIsRunning(installing.a), hookIsRunning(upgrading.a)]);
      await lab.cluster.processes.stop('reconciler');
      expect(await installing.a.history(installing.release)).toEqual(['pending-install']);
      expect(await upgrading.a.history(upgrading.release)).toEqual(['deployed', 'pending-upgrade']);

      // In place of waiting for it to expire.
      await lab.cluster.admin.delete(LEASES, { namespace: 'helm-tenancy', name: 'helm-tenancy-reconciler' }, soon());
      for (const { a, at } of [installing, upgrading]) await a.patch('app', { spec: at(3) });
      await lab.product.startReconciler();
      for (const { a, release } of [installing, upgrading]) {
        await a.reaches('app', 'Deployed');
        expect((await a.read(CONFIG_MAPS, 'cm')).data).toEqual({ v: '3' });
        expect((await a.history(release)).join()).not.toContain('pending');
      }
    });
  });
}
