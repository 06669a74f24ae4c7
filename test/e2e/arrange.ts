import { VALIDATING_WEBHOOKS } from '../../src/api/built-in.ts';
import type { Resource } from '../../src/api/object.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { grantEverywhere } from './grants.ts';
import { templates, widgetCrd } from './objects.ts';

/** Gives a function that publishes each list of objects as versions 1.0.0, 2.0.0 and so on of a new tenant's chart. */
export function chartVersions(lab: TestLab) {
  return async (...versions: object[][]): Promise<{ a: Tenant; release: string; at: (major: number) => object }> => {
    const a = await lab.tenant();
    for (const [index, objects] of versions.entries()) {
      const version = `${index + 1}.0.0`;
      // Tiller takes only v1 charts.
      const chart = JSON.stringify({ apiVersion: 'v1', name: a.namespace, version });
      await lab.charts.publish(a.namespace, { 'Chart.yaml': chart, ...templates(...objects) }, version);
    }
    return { a, release: `${a.namespace}-app`, at: (major) => ({ chartName: a.namespace, version: `${major}.0.0` }) };
  };
}

/** Makes the API server answer 500 to this operation on the tenant's ConfigMaps. Resolves to the repair. */
export async function webhookThatIsDown(
  lab: TestLab,
  { namespace }: Tenant,
  operation: string,
): Promise<() => Promise<void>> {
  const webhook = {
    name: 'down.example.test',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { url: lab.charts.url.replace('http', 'https') },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: [operation] }],
  };
  await lab.cluster.admin.create(VALIDATING_WEBHOOKS, { metadata: { name: namespace }, webhooks: [webhook] }, soon());
  return () => lab.cluster.admin.delete(VALIDATING_WEBHOOKS, { name: namespace }, soon());
}

/** A CRD for Widgets that serves v1beta1 and v1 to the tenant's deployer. Resolves to what retires v1beta1. */
export async function retiringCrd(lab: TestLab, tenant: Tenant, group: string): Promise<() => Promise<void>> {
  const crd = widgetCrd(group);
  const apply = (served: boolean) => {
    const versions = crd.spec.versions.flatMap((v1) => [v1, { ...v1, name: 'v1beta1', served, storage: false }]);
    return lab.cluster.kubectl(['apply', '--filename=-'], { ...crd, spec: { ...crd.spec, versions } });
  };
  const isServed = async () => !(await lab.cluster.tryKubectl(['get', `--raw=/apis/${group}/v1beta1`])).failed;
  await Promise.all([apply(true), grantEverywhere(lab, tenant, [group])]);
  await until('v1beta1', isServed);
  return async () => {
    await apply(false);
    await until('v1beta1 to go', async () => !(await isServed()));
  };
}

/** Undefined for an object that is gone, or going. */
export async function uidOf(tenant: Tenant, resource: Resource, name: string): Promise<string | undefined> {
  const metadata = (await tenant.read(resource, name))?.metadata;
  return metadata?.deletionTimestamp === undefined ? metadata?.uid : undefined;
}
