import { describe, expect, test } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/built-in.ts';
import { condition, type Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { chartVersions } from './arrange.ts';
import { configMap, DEPLOYMENTS, deployment, endlessHook } from './objects.ts';

/** Waits until a condition's message matches, and resolves to its status and reason. */
function says(a: Tenant, type: string, message: RegExp): Promise<string> {
  return until(`${type} to say ${message}`, async () => {
    const found = condition(await a.get('app'), type);
    if (found !== undefined && message.test(found.message)) return `${found.status} ${found.reason}`;
    throw new Error(JSON.stringify(found));
  });
}

const edit = (a: Tenant, object: string, patch: object) =>
  a.kubectl(['patch', object, `--patch=${JSON.stringify(patch)}`]);
const setImage = (image: string) => ({ spec: { template: { spec: { containers: [{ name: 'main', image }] } } } });

export function dayTwo(lab: TestLab, engine: 'helm' | 'tiller'): void {
  const tenantWith = chartVersions(lab);
  const web = deployment('web', 'example.test/web:1', { replicas: 2 });
  // The API server spells this otherwise.
  Object.assign(web.spec.template.spec.containers[0]!, { resources: { requests: { cpu: 0.5 } } });

  describe.concurrent('drift and health', () => {
    test('Drifted names objects and fields, and not what others add, defaults, autoscaled replicas or what is ignored', async () => {
      const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, stringData: { password: 'hunter2' } };
      const { a, at } = await tenantWith([web, secret, configMap('cm', {}, { a: '1', b: '2' }), configMap('gone')]);
      const ignore = [{ type: 'ConfigMap', name: 'cm', paths: ['data.b'] }];
      await a.install('app', { ...at(1), drift: { ignore } });
      await a.reaches('app', 'InSync', 'Drifted');

      await a.kubectl(['autoscale', 'deployment/web', '--max=9']);
      await edit(a, 'deployment/web', {
        spec: { replicas: 5, template: { spec: { containers: [{ name: 'sidecar', image: 'x' }] } } },
      });
      await edit(a, 'configmap/cm', { metadata: { labels: { by: 'other' } }, data: { b: 'ignored', c: 'added' } });
      await edit(a, 'secret/s', { stringData: { password: 'changed' } });
      expect(await says(a, 'Drifted', /^Secret \S+\/s differs in data.password.$/)).toBe('True DriftDetected');
      await edit(a, 'deployment/web', setImage('other'));
      await a.kubectl(['delete', 'configmap/gone']);
      await says(
        a,
        'Drifted',
        /gone is missing.*Deployment \S+ differs in spec.template.spec.containers\[main\].image\.$/,
      );
      expect(condition(await a.get('app'))?.status).toBe('True');

      await a.patch('app', { spec: { drift: { mode: 'Ignore' } } });
      await until('the condition to go', async () => condition(await a.get('app'), 'Drifted') === undefined);
      await a.patch('app', { spec: { drift: { ignore: [{ paths: ['spec..x'] }] } } });
      expect(await a.fails('app', 'InvalidSpec')).toContain('spec.drift.ignore[0]');
    });

    test("Repair puts objects back with no revision, leaves another's alone, and backs off from a fight", async () => {
      const { a, at } = await tenantWith([
        web,
        configMap('cm', {}, { v: 'ours' }),
        configMap('taken', {}, { v: 'ours' }),
      ]);
      await a.install('app', { ...at(1), drift: { mode: 'Repair' } });
      await a.patch('app', { spec: { suspend: true } });
      await a.reaches('app', 'Suspended');
      await a.kubectl(['delete', 'configmap/cm']);
      await edit(a, 'deployment/web', setImage('other'));
      await edit(a, 'configmap/taken', {
        metadata: { annotations: { 'meta.helm.sh/release-name': 'theirs' } },
        data: { v: 'theirs' },
      });
      await a.patch('app', { spec: { suspend: false } });
      await says(a, 'Drifted', /^ConfigMap \S+\/taken is now someone else's.$/);
      expect((await a.read(DEPLOYMENTS, 'web')).spec.template.spec.containers[0].image).toBe('example.test/web:1');

      const value = async (name: string) => (await a.read(CONFIG_MAPS, name)).data.v;
      for (let round = 0; round < 3; round += 1) {
        await until('the repair', async () => (await value('cm')) === 'ours');
        await edit(a, 'configmap/cm', { data: { v: 'again' } });
      }
      expect(await says(a, 'Drifted', /cm differs in data.v \(something keeps changing it/)).toBe('True RepairBackOff');
      expect([await value('cm'), await value('taken'), (await a.get('app'))?.status?.revision]).toEqual([
        'again',
        'theirs',
        1,
      ]);
    });

    test('Healthy follows the workloads after the install, and shows in kubectl get', async () => {
      const { a, at } = await tenantWith([web]);
      await a.install('app', at(1));
      expect(await says(a, 'Healthy', /Deployment \S+\/web has 0 of 2 pods ready/)).toBe('False InProgress');
      await a.setStatus('deployment/web', {
        observedGeneration: 1,
        replicas: 2,
        updatedReplicas: 2,
        readyReplicas: 2,
        availableReplicas: 2,
      });
      expect(await says(a, 'Healthy', /are well/)).toBe('True Current');
      expect((await a.kubectl(['get', 'helmreleases'])).stdout).toMatch(/HEALTHY +DRIFTED.*Deployed +1 +True +False/s);
      await a.kubectl(['delete', 'deployment/web']);
      expect(await says(a, 'Healthy', /web is missing/)).toBe('False NotFound');
      const url = `http://127.0.0.1:${await lab.cluster.port('reconciler-health')}/metrics`;
      const counted = async () =>
        (await (await fetch(url)).text()).match(/^helm_tenancy_(drifted|unhealthy)_releases [1-9]/gm);
      await until('both metrics', async () => (await counted())?.length === 2);
    });

    test.runIf(engine === 'helm')(
      'an upgrade by hand is left to finish, and after an uninstall by hand the release is back',
      async () => {
        const { a, release, at } = await tenantWith(
          [configMap('cm')],
          [configMap('cm', {}, { by: 'hand' }), endlessHook('pre-upgrade')],
        );
        await a.install('app', at(1));
        await until('the account', async () => !(await a.kubectl(['get', 'serviceaccount/default'])).failed);
        const upgrade = a.helm('upgrade', release, `${lab.charts.url}/${a.namespace}-2.0.0.tgz`);
        await a.reaches('app', 'ChangedByHand', 'Waiting');
        await until('the hook', () => a.setStatus('pod/endless', { phase: 'Succeeded' }).then(() => true));
        await upgrade;
        await until('revision 2', async () => (await a.get('app'))?.status?.revision === 2);
        expect(await a.history(release)).toEqual(['superseded', 'deployed']);

        await a.helm('uninstall', release);
        await until('the install', async () => (await a.get('app'))?.status?.revision === 1);
        expect(await a.read(CONFIG_MAPS, 'cm')).toBeDefined();
      },
    );
  });

  describe.concurrent('spec', () => {
    test('dependsOn waits until the dependency is Ready, and reports a cycle as one', async () => {
      const { a, at } = await tenantWith([configMap('{{ .Release.Name }}')]);
      await a.create('app', { ...at(1), dependsOn: [{ name: 'db' }] });
      expect(await a.fails('app', 'DependencyNotReady')).toContain('/db, which does not exist');
      await a.create('db', { ...at(1), dependsOn: [{ name: 'app' }] });
      expect(await a.fails('app', 'DependencyCycle')).toMatch(/\/app -> \S+\/db -> \S+\/app/);
      await a.patch('db', { spec: { dependsOn: null } });
      await a.reaches('app', 'Deployed');
      expect(condition(await a.get('db'))?.status).toBe('True');
    });

    test("another namespace's release tells nothing until its admin lets the deployer read it", async () => {
      const [{ a, at }, b] = [await tenantWith([configMap('cm')]), await lab.tenant()];
      await b.install('db', at(1));
      const messages = [];
      for (const name of ['db', 'no']) {
        await a.create(name, { ...at(1), dependsOn: [{ namespace: b.namespace, name }] });
        messages.push((await a.fails(name, 'DependencyNotReady')).replace(`/${name},`, ''));
      }
      expect(messages[0]).toBe(messages[1]);
      await b.admitDeployer(a);
      await a.reaches('db', 'Deployed');
    });

    test('valuesObject is a map that values wins over, and a map under values is told so', async () => {
      const { a, at } = await tenantWith([configMap('cm', {}, { v: '{{ .Values.a.x }} {{ .Values.a.z }}' })]);
      await a.install('app', { ...at(1), valuesObject: { a: { x: 'object', z: 'object' } }, values: 'a: {z: text}' });
      expect((await a.read(CONFIG_MAPS, 'cm')).data.v).toBe('object text');
      const { stderr } = await a.kubectl(['apply', '--filename=-'], a.manifest('map', { values: { replicas: 2 } }));
      expect(stderr).toContain('Write it under spec.valuesObject');
    });
  });
}
