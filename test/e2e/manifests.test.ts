import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { execa } from 'execa';
import { load, loadAll } from 'js-yaml';
import { expect, test } from 'vitest';
import { clusterTool, HELM, ROOT } from '../lab/tools.ts';

const CHART = 'manifests/charts/helm-tenancy';
const run = async (program: string, ...args: string[]) =>
  (await execa(program, args, { cwd: ROOT, env: { KUBECONFIG: '/nonexistent' } })).stdout;
const template = (helm: 3 | 4, chart: string, ...flags: string[]) =>
  run(HELM[helm], 'template', chart, '--kube-version=1.30.0', '--namespace=helm-tenancy', ...flags);

/** By kind and name, without what only one route has a use for. */
function objects(text: string): Record<string, unknown> {
  const all = (loadAll(text) as any[]).filter((object) => object && object.kind !== 'Namespace');
  for (const { kind, metadata } of all) if (kind === 'CustomResourceDefinition') delete metadata.annotations;
  return Object.fromEntries(all.map((object) => [`${object.kind}/${object.metadata.name}`, object]));
}

const GUARD_SIZE = [
  'reconciler.resources.requests.cpu=50m',
  'reconciler.resources.requests.memory=192Mi',
  'reconciler.resources.limits.memory=1Gi',
];
const HA = ['webhook.replicas=2', 'reconciler.replicas=2'];
const set = (...values: string[]) => values.map((value) => `--set=${value}`);

/** A route, or a route and one of manifests/platforms, as in `ha+openshift`. */
function kustomize(route: string): Promise<string> {
  const [base = '', platform] = route.split('+');
  const folder = mkdtempSync(join(tmpdir(), 'helm-tenancy-route-'));
  const path = (to: string): string => relative(folder, join(ROOT, to));
  const components = platform === undefined ? [] : [path(`manifests/platforms/${platform}`)];
  writeFileSync(join(folder, 'kustomization.yaml'), JSON.stringify({ resources: [path(base)], components }));
  return run(clusterTool('kubectl'), 'kustomize', folder);
}

test.each([
  ['manifests/default', []],
  ['manifests/ha', set(...HA)],
  ['manifests/guard', set('reconciler.engine=none', ...GUARD_SIZE)],
  ['manifests/guard-no-crd', set('crds.helmRelease=false', ...GUARD_SIZE)],
  ['certs/own', set('certificates.source=secret')],
  ['certs/cert-manager', set('certificates.source=cert-manager')],
  ['manifests/ha+openshift', [...set(...HA), '--api-versions=security.openshift.io/v1']],
  ['manifests/default+private-gke', set('webhook.port=10250')],
  ['manifests/ha+host-network', set(...HA, 'webhook.hostNetwork=true')],
])('%s and the chart with %j install the same objects', async (route, flags) => {
  const kustomized = await kustomize(route);
  expect(kustomized).not.toContain('caBundle');
  for (const helm of [3, 4] as const)
    expect(objects(await template(helm, CHART, ...flags))).toEqual(objects(kustomized));
});

test('only the route that says so leaves out the HelmRelease CRD', async () => {
  const name = 'CustomResourceDefinition/helmreleases.helm.bitnami.com';
  expect(objects(await kustomize('manifests/guard'))[name]).toBeDefined();
  expect(objects(await kustomize('manifests/guard-no-crd'))[name]).toBeUndefined();
  expect(objects(await template(4, `${CHART}-crds`, ...set('helmRelease=false')))[name]).toBeUndefined();
});

test("extra settings reach every pod, and cannot change a selector's labels", async () => {
  const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [] } };
  const env = [{ name: 'A', valueFrom: { secretKeyRef: { name: 'a', key: 'a' } } }];
  const values = {
    affinity,
    podLabels: { team: 'platform', 'app.kubernetes.io/name': 'other' },
    podAnnotations: { note: 'a: "b"' },
    webhook: { replicas: 2, extraEnv: env },
    reconciler: {
      extraEnv: env,
      extraVolumes: [{ name: 'ca' }],
      extraVolumeMounts: [{ name: 'ca', mountPath: '/ca' }],
    },
    serviceMonitor: { enabled: true, labels: { release: 'prometheus' } },
  };
  const flags = Object.entries(values).map(([key, value]) => `--set-json=${key}=${JSON.stringify(value)}`);
  const all: Record<string, any> = objects(await template(4, CHART, ...flags));
  const pods = ['StatefulSet/helm-tenancy', 'Deployment/helm-tenancy-webhook'].map((it) => all[it].spec.template);
  for (const pod of pods) {
    expect(pod).toMatchObject({
      metadata: {
        labels: { team: 'platform', 'app.kubernetes.io/name': 'helm-tenancy' },
        annotations: values.podAnnotations,
      },
      spec: { affinity, containers: [{ env: [{ name: 'NODE_OPTIONS' }, ...env] }] },
    });
  }
  expect([pods[0].spec.volumes.at(-1).name, pods[0].spec.containers[0].volumeMounts.at(-1).name]).toEqual(['ca', 'ca']);

  const [monitor, service] = [all['ServiceMonitor/helm-tenancy'], all['Service/helm-tenancy-metrics']];
  expect(monitor.metadata.labels).toEqual(values.serviceMonitor.labels);
  expect(monitor.spec.selector.matchLabels).toEqual(service.metadata.labels);
  expect(monitor.spec.endpoints).toEqual(
    service.spec.ports.map(({ name }: any) => ({ port: name, honorLabels: true })),
  );
});

test.each([3, 4] as const)(
  'Helm %i installs the alerts and the dashboard as they are, when asked to',
  async (major) => {
    const all: Record<string, any> = objects(
      await template(major, CHART, ...set('prometheusRule.enabled=true', 'dashboard.enabled=true')),
    );
    const shipped = (file: string) => readFileSync(join(ROOT, 'manifests/monitoring', file), 'utf8');
    expect(all['PrometheusRule/helm-tenancy'].spec).toEqual(load(shipped('alerts.yaml')));
    expect(all['ConfigMap/helm-tenancy-dashboard']).toMatchObject({
      metadata: { labels: { grafana_dashboard: '1' } },
      data: { 'helm-tenancy.json': shipped('dashboard.json') },
    });
  },
);

test("the reconciler is never put on the host's network", async () => {
  const all: Record<string, any> = objects(await template(4, CHART, ...set('webhook.hostNetwork=true')));
  expect(all['Deployment/helm-tenancy-webhook'].spec.template.spec.hostNetwork).toBe(true);
  expect(all['StatefulSet/helm-tenancy'].spec.template.spec.hostNetwork).toBeUndefined();
  await expect(template(4, CHART, ...set('webhook.hostNetwork=true', 'webhook.placement=shared'))).rejects.toThrow(
    'cannot go with',
  );
});

test('with several reconcilers, the webhook runs apart and only ready pods get reviews', async () => {
  const all: Record<string, any> = objects(await template(4, CHART, ...set('reconciler.replicas=2')));
  expect(all['Deployment/helm-tenancy-webhook']).toBeDefined();
  expect(all['Service/helm-tenancy'].spec.publishNotReadyAddresses).toBeUndefined();
});

test('the CRD chart holds the plain CRD files', async () => {
  expect(objects(await template(4, `${CHART}-crds`))).toEqual(
    objects(await run(clusterTool('kubectl'), 'kustomize', 'manifests/crds')),
  );
});

test('the values schema refuses a misspelt key', async () => {
  await expect(template(4, CHART, '--set=webhook.replica=2')).rejects.toThrow('replica');
});

test('the chart names the version of the package', () => {
  const { version } = JSON.parse(readFileSync(`${ROOT}/package.json`, 'utf8'));
  expect(load(readFileSync(`${ROOT}/${CHART}/Chart.yaml`, 'utf8'))).toMatchObject({ appVersion: version });
});
