import { describe, expect, test } from 'vitest';
import { VALIDATING_WEBHOOKS } from '../../src/api/built-in.ts';
import type { Resource } from '../../src/api/object.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { chartVersions, retiringCrd } from './arrange.ts';
import { grantEverywhere } from './grants.ts';
import {
  configMap,
  DEPLOYMENTS,
  invalidService,
  job,
  statefulSet,
  volumeClaim,
  widget,
  widgetCrd,
  widgets,
  withContainer,
} from './objects.ts';

const POLICIES: Resource = {
  group: 'networking.k8s.io',
  version: 'v1',
  kind: 'NetworkPolicy',
  plural: 'networkpolicies',
  namespaced: true,
};
const FROM_WEB = { from: [{ podSelector: { matchLabels: { app: 'web' } } }] };
const policy = (spec: object) => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'NetworkPolicy',
  metadata: { name: 'p' },
  spec: { podSelector: {}, policyTypes: ['Ingress'], ...spec },
});
const CONTAINER = '/spec/template/spec/containers/0';

/** What counts as drift and as health, and what a repair gives. */
export function drift(lab: TestLab): void {
  const tenantWith = chartVersions(lab);
  const edit = (a: Tenant, object: string, ...operations: object[]) =>
    lab.cluster.kubectl(['patch', object, `-n=${a.namespace}`, '--type=json', `-p=${JSON.stringify(operations)}`]);
  const containerOf = async (a: Tenant) => (await a.read(DEPLOYMENTS, 'web')).spec.template.spec.containers[0];

  async function inSync(objects: object[], spec: object = {}): Promise<Tenant> {
    const { a, at } = await tenantWith(objects);
    await a.install('app', { ...at(1), ...spec });
    await a.reaches('app', 'InSync', 'Drifted');
    return a;
  }
  const repairing = (objects: object[], more = {}) => inSync(objects, { drift: { mode: 'Repair', ...more } });

  describe.concurrent('drift', () => {
    test.each([
      ['a rule added to a NetworkPolicy', policy({ ingress: [FROM_WEB] }), 'netpol/p', '/spec/ingress/-', {}],
      ['a deny-all NetworkPolicy that gets a rule', policy({}), 'netpol/p', '/spec/ingress', [{}]],
      [
        "another key in a Service's selector",
        { ...invalidService('s'), spec: { ports: [{ port: 80 }], selector: { app: 'web' } } },
        'service/s',
        '/spec/selector/more',
        'x',
      ],
    ])('is %s', async (_, object, name, path, value) => {
      const a = await inSync([object]);
      await edit(a, name, { op: 'add', path, value });
      expect(await a.reaches('app', 'DriftDetected', 'Drifted')).toBeDefined();
    });

    test("is not a chart's own managed-by label", async () => {
      const a = await repairing([configMap('cm', { labels: { 'app.kubernetes.io/managed-by': 'Tiller' } })]);
      expect((await a.events()).map(({ reason }) => reason)).toEqual(['Installed']);
    });

    test('is not a CA that has been injected over a placeholder', async () => {
      const clientConfig = { url: 'https://127.0.0.1:1/', caBundle: 'Cg==' };
      const webhook = { name: 'a.example.test', admissionReviewVersions: ['v1'], sideEffects: 'None', clientConfig };
      const { group, kind } = VALIDATING_WEBHOOKS;
      const configuration = { apiVersion: `${group}/v1`, kind, metadata: { name: 'injected' }, webhooks: [webhook] };
      const { a, at } = await tenantWith([configuration, configMap('cm')]);
      await grantEverywhere(lab, a, [group]);
      await a.install('app', { ...at(1), drift: { mode: 'Repair' } });
      await a.reaches('app', 'InSync', 'Drifted');
      const name = 'validatingwebhookconfiguration/injected';
      const injected = { op: 'replace', path: '/webhooks/0/clientConfig/caBundle', value: btoa('real') };
      await edit(a, name, injected, { op: 'replace', path: '/webhooks/0/sideEffects', value: 'NoneOnDryRun' });
      await a.event('DriftRepaired');
      expect((await a.read(VALIDATING_WEBHOOKS, 'injected')).webhooks).toMatchObject([
        { sideEffects: 'None', clientConfig: { caBundle: injected.value } },
      ]);
    });

    test('ends when a CRD that was deleted comes back with its object', async () => {
      const group = 'returning.test';
      const { a, at } = await tenantWith([widget(group, 'w', { size: 1 })]);
      await retiringCrd(lab, a, group);
      await a.install('app', at(1));
      await a.reaches('app', 'InSync', 'Drifted');
      const { metadata, ...saved } = await a.read(widgets(group), 'w');
      await lab.cluster.kubectl(['delete', `crd/widgets.${group}`]);
      await a.reaches('app', 'DriftDetected', 'Drifted');
      await lab.cluster.kubectl(['create', '--filename=-'], widgetCrd(group));
      const restored = { ...saved, metadata: { ...metadata, uid: undefined, resourceVersion: undefined } };
      await until('the restore', () => lab.cluster.admin.create(widgets(group), restored, soon()));
      expect(await a.reaches('app', 'InSync', 'Drifted')).toBeDefined();
    });

    test('a repair puts an item back in its place, and a probe back to its kind', async () => {
      const wanted = {
        env: [
          { name: 'USER', value: 'u' },
          { name: 'URL', value: 'db://$(USER)@db' },
        ],
        livenessProbe: { httpGet: { port: 80 } },
      };
      const a = await repairing([withContainer(wanted)]);
      await edit(
        a,
        'deployment/web',
        { op: 'remove', path: `${CONTAINER}/env/0` },
        { op: 'replace', path: `${CONTAINER}/livenessProbe`, value: { tcpSocket: { port: 80 } } },
      );
      await a.event('DriftRepaired');
      expect(await containerOf(a)).toMatchObject(wanted);
      expect((await containerOf(a)).livenessProbe.tcpSocket).toBeUndefined();
    });

    test('a repair does not blend two rules', async () => {
      const a = await repairing([policy({ ingress: [FROM_WEB] })]);
      await edit(a, 'netpol/p', { op: 'replace', path: '/spec/ingress/0/from/0', value: { namespaceSelector: {} } });
      await a.event('DriftRepaired');
      expect((await a.read(POLICIES, 'p')).spec.ingress).toEqual([FROM_WEB]);
    });

    test('a repair leaves what is ignored', async () => {
      const ignore = [{ paths: ['spec.template.spec.containers.*.env.*'] }];
      const a = await repairing([withContainer({ env: [{ name: 'A', value: 'a' }] })], { ignore });
      await edit(
        a,
        'deployment/web',
        { op: 'add', path: `${CONTAINER}/env/-`, value: { name: 'B', value: 'b' } },
        { op: 'replace', path: `${CONTAINER}/image`, value: 'other' },
      );
      await until('the repair', async () => (await containerOf(a)).image === 'web:1');
      expect((await containerOf(a)).env).toHaveLength(2);
    });
  });

  describe.concurrent('health', () => {
    test('a StatefulSet with OnDelete needs its pods to be ready', async () => {
      const a = await inSync([statefulSet('db', { replicas: 3, updateStrategy: { type: 'OnDelete' } })]);
      await a.setStatus('statefulset/db', { observedGeneration: 1, replicas: 3, readyReplicas: 3 });
      await a.reaches('app', 'Current', 'Healthy');
      await a.setStatus('statefulset/db', { readyReplicas: 0 });
      expect(await a.reaches('app', 'InProgress', 'Healthy')).toBeDefined();
    });

    test('a condition of an older spec does not count', async () => {
      const group = 'older.test';
      const { a, at } = await tenantWith([widget(group, 'w')]);
      await retiringCrd(lab, a, group);
      await a.install('app', at(1));
      const conditions = [{ type: 'Ready', status: 'True', observedGeneration: 1 }];
      await edit(a, `widgets.${group}/w`, { op: 'add', path: '/status', value: { conditions } });
      expect(await a.reaches('app', 'InProgress', 'Healthy')).toBeDefined();
    });

    test('a claim that no pod asks for yet is well', async () => {
      const late = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name: 'late' } };
      await lab.cluster.kubectl(['create', '-f=-'], {
        ...late,
        provisioner: 'example.test/none',
        volumeBindingMode: 'WaitForFirstConsumer',
      });
      const claim = volumeClaim('data');
      const a = await inSync([{ ...claim, spec: { ...claim.spec, storageClassName: 'late' } }]);
      expect(await a.reaches('app', 'Current', 'Healthy')).toBeDefined();
    });

    test('a Job that has not started is in progress', async () => {
      const a = await inSync([job('once')]);
      expect(await a.reaches('app', 'InProgress', 'Healthy')).toBeDefined();
    });
  });
}
