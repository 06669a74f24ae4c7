import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { clusterTool, HELM, ROOT } from '../lab/tools.ts';

const CHART = 'manifests/charts/helm-tenancy';
const run = async (program: string, ...args: string[]) =>
  (await execa(program, args, { cwd: ROOT, env: { KUBECONFIG: '/nonexistent' } })).stdout;
const template = (helm: 3 | 4, chart: string, ...flags: string[]) =>
  run(HELM[helm], 'template', chart, '--kube-version=1.30.0', '--namespace=helm-tenancy', ...flags);

/** By kind and name, without what only one route has a use for. */
function objects(text: string): Record<string, unknown> {
  const all = parseAllDocuments(text)
    .map((document) => document.toJS())
    .filter((object) => object && object.kind !== 'Namespace');
  for (const { kind, metadata } of all) if (kind === 'CustomResourceDefinition') delete metadata.annotations;
  return Object.fromEntries(all.map((object) => [`${object.kind}/${object.metadata.name}`, object]));
}

test.each([
  ['manifests/default', []],
  ['manifests/ha', ['webhook.replicas=2']],
  [
    'manifests/guard',
    [
      'reconciler.engine=none',
      'reconciler.resources.requests.cpu=50m',
      'reconciler.resources.requests.memory=192Mi',
      'reconciler.resources.limits.memory=1Gi',
    ],
  ],
  ['certs/own', ['certificates.source=secret']],
  ['certs/cert-manager', ['certificates.source=cert-manager']],
])('%s and the chart with %j install the same objects', async (route, values) => {
  const kustomized = await run(clusterTool('kubectl'), 'kustomize', route);
  expect(kustomized).not.toContain('caBundle');
  for (const helm of [3, 4] as const) {
    expect(objects(await template(helm, CHART, ...values.map((value) => `--set=${value}`)))).toEqual(
      objects(kustomized),
    );
  }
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
  expect(parse(readFileSync(`${ROOT}/${CHART}/Chart.yaml`, 'utf8')).appVersion).toBe(version);
});
