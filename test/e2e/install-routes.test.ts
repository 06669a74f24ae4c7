import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { issueAuthority, issueLeaf } from '../../src/certs/issue.ts';
import { type TestLab, useLab } from '../lab/test-lab.ts';
import { HELM, ROOT } from '../lab/tools.ts';

const CHART = join(ROOT, 'manifests/charts/helm-tenancy');

async function helm(lab: TestLab, ...args: string[]): Promise<string> {
  const { failed, stdout, stderr } = await lab.cluster.run(HELM[4], [...args, '--namespace=platform']);
  if (failed) throw new Error(stderr);
  return stdout;
}

async function installChart(lab: TestLab, ...values: string[]): Promise<void> {
  await helm(lab, 'install', 'tenancy', CHART, '--create-namespace', ...values.map((value) => `--set=${value}`));
  await lab.cluster.kubectl(['label', 'namespace/platform', 'pod-security.kubernetes.io/enforce=restricted']);
  await lab.cluster.remembered('installed.yaml', () => helm(lab, 'get', 'manifest', 'tenancy'));
}

/** Starts the product from what is installed, and sees it admit one owner and refuse another. */
async function enforces(lab: TestLab, outcome: 'Deployed' | 'NoEngine') {
  await lab.product.install();
  await lab.applyPolicy();
  await lab.product.start();
  const [a, b] = [await lab.tenant(), await lab.tenant()];
  await a.create('app', { releaseName: 'one' });
  await a.reaches('app', outcome);

  // Our namespace enforces the restricted standard, and nothing here turns workloads into pods.
  const workloads = JSON.parse(
    await lab.cluster.kubectl([
      'get',
      'statefulsets,deployments',
      '-A',
      '-l=app.kubernetes.io/name=helm-tenancy',
      '-o=json',
    ]),
  ).items;
  expect(workloads).not.toEqual([]);
  for (const {
    metadata: { name, namespace },
    spec,
  } of workloads) {
    await lab.cluster.kubectl(['create', '--dry-run=server', '--filename=-'], {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name, namespace },
      spec: spec.template.spec,
    });
  }
  return { a, refusal: await b.create('app', { releaseName: 'one' }).catch((error: Error) => error.message) };
}

/** The admission policies that are installed. */
async function guardParts({ cluster }: TestLab): Promise<string[]> {
  const names = await cluster.kubectl(['get', 'validatingadmissionpolicies,clusterroles', '-o=name']);
  return names.match(/(?<=helm-tenancy-)protected-.*/g) ?? [];
}

const POLICIES = ['protected-objects', 'protected-releases'];

const mayImpersonate = async (lab: TestLab, account: string) =>
  (
    await lab.cluster.tryKubectl([
      'auth',
      'can-i',
      'impersonate',
      'serviceaccounts/helm-tenancy-deployer',
      `--as=system:serviceaccount:${account}`,
    ])
  ).stdout;

describe('manifests/ha', () => {
  const lab = useLab({ bare: true, replicas: 2 });

  test('enforces, with a webhook that cannot act as any deployer', async () => {
    lab.product.options.manifests = await lab.cluster.kubectl(['kustomize', join(ROOT, 'manifests/ha')]);
    expect((await enforces(lab, 'Deployed')).refusal).toContain('[NameHeld]');
    expect([
      await mayImpersonate(lab, 'helm-tenancy:helm-tenancy-webhook'),
      await mayImpersonate(lab, 'helm-tenancy:helm-tenancy'),
    ]).toEqual(['no', 'yes']);
    expect(await guardParts(lab)).toEqual(POLICIES);
  });
});

describe('the chart, in a namespace of another name', () => {
  const lab = useLab({ bare: true });

  test('enforces; an upgrade keeps the caBundle; an uninstall keeps the CRDs and the releases', async () => {
    await installChart(lab);
    const { a, refusal } = await enforces(lab, 'Deployed');
    expect(refusal).toContain('[NameHeld]');

    expect(await guardParts(lab)).toEqual(POLICIES);

    const bundle = () =>
      lab.cluster.kubectl(['get', 'mutatingwebhookconfiguration/helm-tenancy', '-o=jsonpath={..caBundle}']);
    const before = await bundle();
    for (const name of ['webhook-0', 'reconciler']) await lab.cluster.processes.stop(name);
    await helm(
      lab,
      'upgrade',
      'tenancy',
      CHART,
      '--set=webhook.replicas=2,networkPolicy.apiServerCIDRs={127.0.0.1/32},certificates.clientCA=callers',
      // What a release of 0.1 may have among its values.
      '--set=optionalRoles.objectGuard=true,optionalRoles.unownedReleases=true',
    );
    expect(await guardParts(lab)).toEqual(POLICIES);
    expect(await bundle()).toBe(before);

    await helm(lab, 'uninstall', 'tenancy');
    expect(await guardParts(lab)).toEqual([]);
    expect((await lab.cluster.kubectl(['get', 'crds', '-o=name'])).split('\n')).toHaveLength(5);
    expect(await a.history('one')).toEqual(['deployed']);
  });
});

describe('the CRD chart, then the chart without CRDs or Helm rights', () => {
  const lab = useLab({ bare: true });

  test('enforces, and the CRDs upgrade by themselves', async () => {
    await helm(lab, 'install', 'crds', `${CHART}-crds`, '--create-namespace');
    await installChart(lab, 'crds.install=false', 'reconciler.engine=none');
    expect((await enforces(lab, 'NoEngine')).refusal).toContain('[NameHeld]');
    expect(await mayImpersonate(lab, 'platform:helm-tenancy')).toBe('no');
    expect(await guardParts(lab)).toEqual([]);

    const crd = 'crd/releaseclaims.helm-tenancy.dev';
    const column = () =>
      lab.cluster.kubectl(['get', crd, '-o=jsonpath={.spec.versions[0].additionalPrinterColumns[0].name}']);
    await lab.cluster.kubectl([
      'patch',
      crd,
      '--type=json',
      '-p=[{"op":"replace","path":"/spec/versions/0/additionalPrinterColumns/0/name","value":"Old"}]',
    ]);
    await helm(lab, 'upgrade', 'crds', `${CHART}-crds`, '--force-conflicts');
    expect(await column()).toBe('Release');
  });
});

describe('plain CRD files, then certs/cert-manager', () => {
  const lab = useLab({ bare: true });

  test("enforces with a mounted certificate, once the test has done cert-manager's part", async () => {
    const { cluster, product } = lab;
    await cluster.kubectl([
      'apply',
      ...['helmreleases', 'releaseclaims', 'tenancypolicies'].map((name) => `-f=${ROOT}/manifests/crds/${name}.yaml`),
    ]);
    const documents = parseAllDocuments(await cluster.kubectl(['kustomize', join(ROOT, 'certs/cert-manager')])).map(
      (it) => it.toJS(),
    );
    const { dnsNames } = documents.find(
      ({ kind, metadata }) => kind === 'Certificate' && metadata.name === 'helm-tenancy-serving',
    ).spec;
    const ca = await issueAuthority(Date.now());
    const { cert, key } = await issueLeaf(ca, dnsNames[0], Date.now());
    mkdirSync(cluster.path('tls'));
    writeFileSync(cluster.path('tls/tls.crt'), cert);
    writeFileSync(cluster.path('tls/tls.key'), key);
    for (const { metadata, webhooks = [] } of documents) {
      if (metadata.annotations?.['cert-manager.io/inject-ca-from'])
        for (const { clientConfig } of webhooks) clientConfig.caBundle = btoa(ca.cert);
    }
    product.options.manifests = documents
      .filter(({ apiVersion }) => apiVersion !== 'cert-manager.io/v1')
      .map((it) => JSON.stringify(it))
      .join('\n---\n')
      .replace(/^/, '---\n');
    product.options.webhookArgs = [`--tls-dir=${cluster.path('tls')}`];
    expect((await enforces(lab, 'Deployed')).refusal).toContain('[NameHeld]');
  });
});
