import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/built-in.ts';
import type { Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { chartVersions } from './arrange.ts';
import { configMap, DEPLOYMENTS, deployment, endlessHook, hook } from './objects.ts';

/** What spec.wait does on every engine. */
export function waiting(lab: TestLab, engine: 'helm' | 'tiller'): void {
  const tenantWith = chartVersions(lab);
  const isWaiting = (a: Tenant) =>
    until('the wait', async () => (await a.fails('app', 'Progressing')).startsWith('Waiting for Deployment'));
  const imageOf = async (a: Tenant) => (await a.read(DEPLOYMENTS, 'web'))?.spec.template.spec.containers[0].image;
  async function comeUp(a: Tenant): Promise<void> {
    const { metadata } = await a.read(DEPLOYMENTS, 'web');
    await a.setStatus('deployment/web', {
      observedGeneration: metadata.generation,
      replicas: 1,
      updatedReplicas: 1,
      readyReplicas: 1,
      availableReplicas: 1,
    });
  }

  describe.concurrent('spec.wait', () => {
    test('is Ready once the workloads are; a timeout says why, and goes back to the last that came up', async () => {
      const { a, at } = await tenantWith(...['good', 'bad', 'worse'].map((image) => [deployment('web', image)]));
      await a.create('app', { ...at(1), wait: true, timeout: '10m', historyLimit: 2 });
      await isWaiting(a);
      await comeUp(a);
      expect((await a.reaches('app', 'Deployed')).status?.wait).toBeUndefined();

      const pod = (name: string) => ({ ...endlessHook(''), metadata: { name, labels: { app: 'web' } } });
      await until(
        'the pods',
        async () =>
          !(
            await a.kubectl(['apply', '--filename=-'], {
              apiVersion: 'v1',
              kind: 'List',
              items: ['p1', 'p2', 'p3'].map(pod),
            })
          ).failed,
      );
      const stuck = (reason: string) => ({
        containerStatuses: [
          { name: 'main', image: '', imageID: '', ready: false, restartCount: 0, state: { waiting: { reason } } },
        ],
      });
      await a.setStatus('pod/p1', stuck('ImagePullBackOff'));
      await a.setStatus('pod/p2', stuck('CrashLoopBackOff'));
      await a.setStatus('pod/p3', { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }] });

      await a.patch('app', { spec: at(2) });
      await isWaiting(a);
      await a.patch('app', { spec: { ...at(3), timeout: '2s' } });
      expect(await a.fails('app', 'UpgradeFailed')).toMatch(
        /^Rolled back to revision 1.*Deployment \S+web .*cannot pull its image.*crash loop.*unschedulable/,
      );
      await a.patch('app', { spec: at(1) });
      await a.reaches('app', 'Deployed');
      expect(await imageOf(a)).toMatch(/good$/);
    });

    test('a corrected spec ends the wait at once', async () => {
      const { a, at } = await tenantWith([deployment('web', 'bad')], [configMap('good')]);
      await a.create('app', { ...at(1), wait: true, timeout: '10m' });
      await isWaiting(a);
      await a.patch('app', { spec: at(2) });
      await a.reaches('app', 'Deployed');
      expect(await imageOf(a)).toBeUndefined();
    });

    test('a post-install hook does not run before the workloads are ready, and a timeout names them', async () => {
      const slow = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'slow' }, spec: endlessHook('').spec };
      const { a, at } = await tenantWith([slow, configMap('after', hook('post-install'))]);
      await until('the account', async () => !(await a.kubectl(['get', 'serviceaccount/default'])).failed);
      await a.create('app', { ...at(1), wait: true, timeout: '3s' });
      expect(await a.fails('app', 'InstallFailed')).toContain(`Pod ${a.namespace}/slow is not ready`);
      expect(await a.read(CONFIG_MAPS, 'after')).toBeUndefined();
      await a.remove('app');
    });

    test.runIf(engine === 'helm')(
      'a corrected spec ends a wait before a post hook too, but lets a running hook finish',
      async () => {
        const { a, at } = await tenantWith(
          [configMap('first')],
          [deployment('web'), endlessHook('pre-upgrade'), configMap('after', hook('post-upgrade'))],
          [configMap('third')],
        );
        await a.install('app', at(1));
        await a.patch('app', { spec: { ...at(2), wait: true, timeout: '10m' } });
        await until('the hook', () => a.setStatus('pod/endless', { phase: 'Running' }).then(() => true));
        await a.patch('app', { spec: at(3) });
        await setTimeout(4000);
        expect(await a.history(`${a.namespace}-app`)).toEqual(['deployed', 'pending-upgrade']);
        await a.setStatus('pod/endless', { phase: 'Succeeded' });
        await a.reaches('app', 'Deployed');
        expect([await imageOf(a), await a.read(CONFIG_MAPS, 'after')]).toEqual([undefined, undefined]);
      },
    );
  });
}
