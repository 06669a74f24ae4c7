import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { CONFIG_MAPS, SECRETS } from '../../src/api/built-in.ts';
import { chartArchive } from '../lab/chart-repository.ts';
import { condition } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { HELM } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';
import { chartVersions, retiringCrd } from './arrange.ts';
import { grantEverywhere } from './grants.ts';
import {
  configMap,
  deployment,
  endlessHook,
  failingHook,
  job,
  templates,
  volumeClaim,
  widget,
  widgetCrd,
  widgets,
  yaml,
} from './objects.ts';

/** What real charts do, on every engine. */
export function realCharts(lab: TestLab, engine: 'helm' | 'tiller'): void {
  const tenantWith = chartVersions(lab);

  describe.concurrent('real charts', () => {
    test('a release whose API version was retired is upgraded in place, or deleted', async () => {
      const group = `retired-${randomBytes(4).toString('hex')}.test`;
      const old = (name: string) => ({ ...widget(group, name, { size: 1 }), apiVersion: `${group}/v1beta1` });
      const { a, at } = await tenantWith(
        [old('kept'), configMap('cm')],
        [widget(group, 'kept', { size: 2 }), configMap('cm')],
        [old('deleted')],
      );
      const retire = await retiringCrd(lab, a, group);
      await Promise.all([a.install('app', at(1)), a.install('other', at(3))]);
      const { metadata } = await a.read(widgets(group), 'kept');
      await retire();
      await Promise.all([a.patch('app', { spec: at(2) }), a.remove('other')]);
      await a.reaches('app', 'Deployed');
      expect(await a.read(widgets(group), 'kept')).toMatchObject({
        metadata: { uid: metadata.uid },
        spec: { size: 2 },
      });
      expect(await a.read(widgets(group), 'deleted')).toBeUndefined();
    });

    test.runIf(engine === 'helm')(
      'a retired API version does not hold up a release whose last upgrade failed',
      async () => {
        const group = `retired-${randomBytes(4).toString('hex')}.test`;
        const old = { ...widget(group, 'w', { size: 1 }), apiVersion: `${group}/v1beta1` };
        const { a, release, at } = await tenantWith(
          [old],
          [old, failingHook('bad')],
          [widget(group, 'w', { size: 2 })],
        );
        const retire = await retiringCrd(lab, a, group);
        await a.install('app', at(1));
        await a.patch('app', { spec: { suspend: true } });
        await a.reaches('app', 'Suspended');
        const chart = `${lab.charts.url}/${a.namespace}-2.0.0.tgz`;
        await lab.cluster.run(HELM[4], ['upgrade', release, chart, `--namespace=${a.namespace}`]);
        expect(await a.history(release)).toEqual(['deployed', 'failed']);
        await retire();
        await a.patch('app', { spec: { ...at(3), suspend: false } });
        await a.reaches('app', 'Deployed');
        expect((await a.read(widgets(group), 'w')).spec).toEqual({ size: 2 });
      },
    );

    test.each(['install', 'upgrade'])(
      "a failed pre-%s hook's leftover is removed, and the hook runs again",
      async (action) => {
        const annotations = { 'helm.sh/hook': `pre-${action}`, 'helm.sh/hook-delete-policy': 'hook-succeeded' };
        const { a, at } = await tenantWith(
          [configMap('cm')],
          [
            configMap('cm'),
            engine === 'helm'
              ? { ...endlessHook(''), metadata: { name: 'prepare', annotations } }
              : job('prepare', { annotations }),
          ],
        );
        const hook = engine === 'helm' ? 'pod/prepare' : 'job/prepare';
        const uid = async () => (await a.kubectl(['get', hook, '-o=jsonpath={.metadata.uid}'])).stdout || undefined;
        await until('the account', async () => !(await a.kubectl(['get', 'serviceaccount/default'])).failed);
        const spec = { ...at(2), timeout: '3s' };
        await (action === 'install'
          ? a.create('app', spec)
          : a.install('app', at(1)).then(() => a.patch('app', { spec })));
        const first = await until('the hook', uid);
        expect(await until('its next run', async () => ![first, undefined].includes(await uid()))).toBe(true);
        await a.remove('app');
      },
    );

    test('a release resumes when the CRD that it lacked arrives', async () => {
      const group = `late-${randomBytes(4).toString('hex')}.test`;
      const { a, at } = await tenantWith([widget(group, 'w')]);
      await grantEverywhere(lab, a, [group]);
      await a.create('app', at(1));
      await a.reaches('app', 'RenderFailed', 'Stalled');
      await lab.cluster.kubectl(['create', '--filename=-'], widgetCrd(group));
      expect(condition(await a.reaches('app', 'Deployed'), 'Stalled')).toBeUndefined();
    });

    test.runIf(engine === 'helm')('a right that arrives while the chart is being rendered is not missed', async () => {
      const a = await lab.tenant();
      const priority = { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name: a.namespace } };
      const slow = '{{ range until 3000 }}{{ range until 3000 }}{{ end }}{{ end }}';
      await lab.charts.publish(a.namespace, { ...templates(priority), 'templates/slow.yaml': slow });
      await a.create('app', { chartName: a.namespace });
      // That one follows the refused dry run of the last attempt.
      await until('the rendering', () => lab.helmRuns(a).filter((run) => run.includes(' template ')).length === 2);
      await grantEverywhere(lab, a, ['scheduling.k8s.io']);
      expect(condition(await a.reaches('app', 'Deployed'), 'Stalled')).toBeUndefined();
    });

    test('an object that is rendered twice is installed once, unless the two differ', async () => {
      const { a, at } = await tenantWith(
        [configMap('common'), configMap('common')],
        [configMap('common'), configMap('common', {}, { a: 'b' })],
      );
      await a.install('app', at(1));
      await a.patch('app', { spec: at(2) });
      expect(await a.fails('app', 'RenderFailed')).toContain(`renders ConfigMap ${a.namespace}/common twice`);
      await a.remove('app');
    });

    test('a key with nothing under it counts as absent, from the install to the uninstall', async () => {
      const blank = { namespace: null, labels: null, annotations: null, finalizers: null, ownerReferences: null };
      const pod = { containers: [{ name: 'web', image: 'web:1', env: null, resources: null }], volumes: null };
      const template = { metadata: { labels: { app: 'web' }, annotations: null }, spec: pod };
      const web = deployment('web', '', { replicas: null, selector: { matchLabels: { app: 'web' } }, template });
      const always = [{ ...web, metadata: { name: 'web', ...blank } }, volumeClaim('data', blank)];
      const { a, at } = await tenantWith(
        [...always, configMap('cm', blank, { v: '1' }), { ...configMap('dropped', blank), data: null }],
        [...always, configMap('cm', { annotations: { empty: null } }, { v: '2', empty: null })],
      );
      await a.install('app', { ...at(1), protect: true });
      await a.reaches('app', 'InSync', 'Drifted');
      await a.patch('app', { spec: { ...at(2), protect: false } });
      await a.reaches('app', 'Deployed');
      await a.reaches('app', 'InSync', 'Drifted');
      expect((await a.read(CONFIG_MAPS, 'cm')).data.v).toBe('2');
      expect(await a.read(CONFIG_MAPS, 'dropped')).toBeUndefined();
      await a.remove('app');
      expect(await a.read(CONFIG_MAPS, 'cm')).toBeUndefined();
    });

    test('an immutable field is named with its cause, and the dump is left out', async () => {
      const env = Array.from({ length: 25 }, (_, index) => ({
        name: `VARIABLE_${index}`,
        value: `value ${index}: {x}`,
      }));
      const { a, at } = await tenantWith(...['one', 'two'].map((image) => [job('once', {}, { image, env })]));
      await a.install('app', at(1));
      await a.patch('app', { spec: at(2) });
      const message = await until('the failure', async () => {
        const ready = condition(await a.get('app'));
        return ready?.status === 'False' && ready.message;
      });
      expect(message).toMatch(/"once" is invalid: spec.template: Invalid value: \[value\]: field is immutable/);
      await a.remove('app');
    });

    test.runIf(engine === 'helm')(
      'a retried install finds the password of the first attempt, and a delete leaves nothing',
      async () => {
        const a = await lab.tenant();
        const password =
          '{{ dig "data" "password" (randAlphaNum 9 | b64enc) (lookup "v1" "Secret" .Release.Namespace "db") }}';
        await lab.charts.publish(a.namespace, {
          'templates/secret.yaml': `${yaml({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' } })}data:\n  password: ${password}`,
          ...templates(deployment('web'), volumeClaim('data', { annotations: { 'helm.sh/resource-policy': 'keep' } })),
        });
        await a.create('app', { chartName: a.namespace, wait: true, timeout: '1s' });
        const { data } = await until('the Secret', () => a.read(SECRETS, 'db'));
        await a.reaches('app', 'InstallFailed', 'Stalled');
        await a.patch('app', { spec: { wait: false } });
        await a.reaches('app', 'Deployed');
        expect((await a.read(SECRETS, 'db')).data).toEqual(data);
        await a.remove('app');
        expect(await a.read(SECRETS, 'db')).toBeUndefined();
      },
    );

    test.runIf(engine === 'helm')("a big chart installs, with a record no larger than 1.2 times Helm's", async () => {
      const [a, b] = [await lab.tenant(), await lab.tenant()];
      const words = Array.from({ length: 400 }, () => randomBytes(4).toString('hex'));
      const text = () =>
        Array.from(randomBytes(12_000), (byte, index) => words[byte] + (index % 8 ? ' ' : '\n')).join('');
      const files = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`files/${index}`, text()]));
      const template =
        '{{ range $path, $_ := .Files.Glob "files/*" }}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: part-{{ base $path }}\ndata:\n  text: |{{ $.Files.Get $path | nindent 4 }}{{ end }}';
      await lab.charts.publish(a.namespace, {
        'charts/sub.tgz': await chartArchive('sub', '1.0.0', { ...files, 'templates/all.yaml': template }),
      });
      await Promise.all([
        a.install('app', { chartName: a.namespace }),
        b.helm('install', 'plain', `${lab.charts.url}/${a.namespace}-1.0.0.tgz`),
      ]);
      const [ours, plain] = [
        await a.read(SECRETS, `sh.helm.release.v1.${a.namespace}-app.v1`),
        await b.read(SECRETS, 'sh.helm.release.v1.plain.v1'),
      ];
      expect(ours.data.release.length / plain.data.release.length).toBeLessThan(1.2);
      expect((await a.read(CONFIG_MAPS, 'part-3')).data).toEqual((await b.read(CONFIG_MAPS, 'part-3')).data);
    });
  });
}
