import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { CONFIG_MAPS, ROLE_BINDINGS } from '../../src/api/built-in.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { followAdvice, grantEverywhere } from './grants.ts';
import { configMap, failingHook, hook, rbac, templates } from './objects.ts';

export function targets(lab: TestLab): void {
  /** A tenant whose chart places the ConfigMap `copy` in a second namespace, where its user has rights. */
  async function pair(...more: ((target: string) => object)[]): Promise<{ a: Tenant; target: Tenant; spec: object }> {
    const [a, target] = [await lab.tenant(), await lab.tenant()];
    await target.admitUser(a);
    const objects = [
      configMap('own'),
      configMap('copy', { namespace: target.namespace }, { a: 'b' }),
      ...more.map((make) => make(target.namespace)),
    ];
    await lab.charts.publish(a.namespace, templates(...objects));
    return { a, target, spec: { chartName: a.namespace, targetNamespaces: [target.namespace] } };
  }

  describe.concurrent('target namespaces', () => {
    test('admission reviews the requester on every spec change, and refuses a target that does not exist', async () => {
      const { a, target, spec } = await pair();
      const stranger = await lab.tenant();
      await expect(stranger.create('app', spec)).rejects.toThrow('[TargetNamespaceForbidden]');
      const { stderr } = await lab.cluster.tryKubectl(
        ['create', '--filename=-'],
        a.manifest('app', { targetNamespaces: ['nowhere'] }),
      );
      expect(stderr).toContain('lists "nowhere", which does not exist');

      await a.create('app', { ...spec, suspend: true });
      await lab.cluster.admin.delete(
        ROLE_BINDINGS,
        { namespace: target.namespace, name: `user-${a.namespace}` },
        soon(),
      );
      let edits = 0;
      await until('the refusal', () =>
        a.patch('app', { spec: { version: String(++edits) } }).then(
          () => false,
          (error) => error.message.includes('[TargetNamespaceForbidden]'),
        ),
      );
      await a.patch('app', { metadata: { labels: { still: 'editable' } } });
      await a.patch('app', { spec: { targetNamespaces: null } });
    });

    test('a missing grant is a warning whose command works; then a deleted object is restored, and a delete removes it', async () => {
      const { a, target, spec } = await pair((namespace) =>
        configMap('hooked', { namespace, ...hook('post-install') }),
      );
      const name = `long-${'x'.repeat(100)}`;
      const { stderr } = await a.kubectl(['apply', '--filename=-'], a.manifest(name, spec));
      expect(stderr).toMatch(/^Warning: .*kubectl create rolebinding/);
      expect(await a.fails(name, 'Forbidden')).toContain(`ConfigMap ${target.namespace}/copy`);
      expect(await a.read(CONFIG_MAPS, 'own')).toBeUndefined();

      await followAdvice(lab, stderr);
      await a.reaches(name, 'Deployed');
      const copy = await target.read(CONFIG_MAPS, 'copy');
      expect(copy.metadata.labels).toMatchObject({
        'helm-tenancy.dev/owner-namespace': a.namespace,
        'helm-tenancy.dev/owner-name': expect.stringMatching(/^long-x+_[0-9a-f]{32}$/),
      });

      await target.kube.delete(CONFIG_MAPS, copy.metadata, soon());
      const restored = await until('the copy to return', () => target.read(CONFIG_MAPS, 'copy'));
      expect(restored).toMatchObject({
        data: copy.data,
        metadata: { labels: copy.metadata.labels, annotations: copy.metadata.annotations },
      });

      await a.remove(name);
      expect([await target.read(CONFIG_MAPS, 'copy'), await target.read(CONFIG_MAPS, 'hooked')]).toEqual([
        undefined,
        undefined,
      ]);
    });

    test('the command for a second grant in one namespace works too', async () => {
      const { a, target, spec } = await pair((namespace) => ({
        ...rbac('Role', 'r'),
        metadata: { namespace, name: 'r' },
      }));
      await target.admitDeployer(a);
      await a.create('app', spec);
      await followAdvice(lab, await a.fails('app', 'Forbidden'));
      expect((await a.reaches('app', 'Deployed')).status?.placed).toHaveLength(2);
    });

    test('a recreated target gets its objects back once it is granted again, and not before', async () => {
      const { a, target, spec } = await pair();
      await target.admitDeployer(a);
      await a.install('app', spec);
      const gone = target.tearDown();
      await a.reaches('app', 'TargetNamespaceMissing');
      await gone;

      await target.setUp();
      await a.reaches('app', 'Forbidden');
      await setTimeout(2500);
      expect(await target.read(CONFIG_MAPS, 'copy')).toBeUndefined();
      await target.admitDeployer(a);
      expect((await a.reaches('app', 'Deployed')).status?.revision).toBe(1);
      expect((await target.read(CONFIG_MAPS, 'copy')).data).toEqual({ a: 'b' });
    });

    test('a release whose target is gone can be upgraded away from it, or deleted', async () => {
      const [first, second] = [await pair(), await pair()];
      for (const { a, target, spec } of [first, second]) {
        await target.admitDeployer(a);
        await a.install('app', spec);
      }
      await Promise.all([first.target.tearDown(), second.target.tearDown()]);
      await first.a.patch('app', { spec: { chartName: 'hello', targetNamespaces: null } });
      expect((await first.a.reaches('app', 'Deployed')).status?.placed).toBeUndefined();
      await second.a.remove('app');
      expect(await second.a.read(CONFIG_MAPS, 'own')).toBeUndefined();
      expect(await second.a.history(`${second.a.namespace}-app`)).toEqual([]);
    });

    test('deleting the whole namespace removes its objects elsewhere, with no chart to be had', async () => {
      const { a, target, spec } = await pair((namespace) => rbac('ClusterRole', namespace));
      await target.admitDeployer(a);
      await grantEverywhere(lab, a, ['rbac.authorization.k8s.io']);
      await a.install('app', spec);
      lab.charts.files.delete(`/${a.namespace}-1.0.0.tgz`);
      await a.tearDown();
      expect(await target.read(CONFIG_MAPS, 'copy')).toBeUndefined();
      expect((await lab.cluster.tryKubectl(['get', 'clusterrole', target.namespace])).stderr).toContain('NotFound');
    });

    test("an object that the target's own users put in its place is neither overwritten nor deleted", async () => {
      const { a, target, spec } = await pair();
      await target.admitDeployer(a);
      await a.install('app', spec);
      await target.kube.replace(
        CONFIG_MAPS,
        configMap('copy', { namespace: target.namespace }, { by: 'target' }),
        soon(),
      );
      await a.reaches('app', 'ObjectConflict');
      await a.patch('app', { spec: { chartName: 'hello' } });
      await a.reaches('app', 'Deployed');
      expect(await a.event('LeftBehind')).toContain(`ConfigMap ${target.namespace}/copy`);
      await a.remove('app');
      expect((await target.read(CONFIG_MAPS, 'copy')).data).toEqual({ by: 'target' });
      expect(await a.read(CONFIG_MAPS, 'own')).toBeUndefined();
    });

    test("no hook replaces the target's own object, whenever that appeared", async () => {
      const { a, target, spec } = await pair((namespace) =>
        configMap('hooked', { namespace, ...hook('pre-install,pre-delete,pre-rollback') }),
      );
      const { namespace } = target;
      await target.admitDeployer(a);
      const theirs = configMap('hooked', { namespace, ...hook('pre-install') }, { by: 'target' });
      await target.kube.create(CONFIG_MAPS, theirs, soon());
      await a.create('app', spec);
      await a.reaches('app', 'ObjectConflict');
      await target.kube.delete(CONFIG_MAPS, theirs.metadata, soon());
      await a.patch('app', { spec: { version: '1.0.0' } });
      await a.reaches('app', 'Deployed');

      await target.kube.replace(CONFIG_MAPS, theirs, soon());
      await lab.charts.publish(a.namespace, templates(configMap('own'), failingHook('bad')), '2.0.0');
      await a.patch('app', { spec: { version: '2.0.0' } });
      expect(await a.fails('app', 'RollbackFailed')).toContain(`ConfigMap ${namespace}/hooked`);
      await a.remove('app');
      expect((await target.read(CONFIG_MAPS, 'hooked')).data).toEqual({ by: 'target' });
    });

    test('a delete hook that cannot be placed is skipped, and the release still goes', async () => {
      const { a, target, spec } = await pair((namespace) => configMap('hooked', { namespace, ...hook('pre-delete') }));
      await target.admitDeployer(a);
      await a.install('app', spec);
      await target.kube.create(
        CONFIG_MAPS,
        configMap('hooked', { namespace: target.namespace }, { by: 'target' }),
        soon(),
      );
      await a.remove('app');
      expect((await target.read(CONFIG_MAPS, 'hooked')).data).toEqual({ by: 'target' });
      expect(await a.read(CONFIG_MAPS, 'own')).toBeUndefined();
      expect((await a.events()).find(({ reason }) => reason === 'HooksSkipped')?.message).toContain('/hooked');
    });

    test('with the grant withdrawn, a delete lets go at the deadline and reports what it left', async () => {
      const { a, target, spec } = await pair();
      await target.admitDeployer(a);
      await a.install('app', spec);
      await lab.cluster.admin.delete(
        ROLE_BINDINGS,
        { namespace: target.namespace, name: `helm-tenancy-deployer-${a.namespace}` },
        soon(),
      );
      await a.remove('app');
      expect(await target.read(CONFIG_MAPS, 'copy')).toBeDefined();
      expect(await a.read(CONFIG_MAPS, 'own')).toBeUndefined();
      const report = (await a.events()).find(({ reason }) => reason === 'CleanupAbandoned');
      expect(report?.message).toContain(`ConfigMap ${target.namespace}/copy`);
    });
  });
}
