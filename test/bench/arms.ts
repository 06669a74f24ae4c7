import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { issueAuthority, issueLeaf } from '../../src/certs/issue.ts';
import type { Cluster } from '../lab/cluster.ts';
import { ROOT } from '../lab/tools.ts';

export type Arm = 'floor' | 'one-write' | 'pepr' | 'ours';
export const ARMS: Arm[] = ['floor', 'one-write', 'pepr', 'ours'];

const PEPR = join(ROOT, '.tools/pepr');

export const processOf = (arm: Arm): string => (arm === 'ours' ? 'webhook-0' : arm);
export const routeOf = (arm: Arm, phase: string): string => (arm === 'pepr' ? `/${phase}/p` : `/${phase}`);

const only = (namespace: string) => ({ matchLabels: { 'kubernetes.io/metadata.name': namespace } });

/** Each arm gets the HelmReleases of the namespace named after it: two calls a write, by Service, through a forwarder. */
export async function startArms(cluster: Cluster): Promise<void> {
  for (const name of [...ARMS, 'filler', 'pepr-system']) await cluster.kubectl(['create', 'namespace', name]);
  for (const kind of ['mutating', 'validating']) {
    const patch = [{ op: 'add', path: '/webhooks/0/namespaceSelector', value: only('ours') }];
    await cluster.kubectl([
      'patch',
      `${kind}webhookconfiguration/helm-tenancy`,
      '--type=json',
      `-p=${JSON.stringify(patch)}`,
    ]);
  }
  await installPepr(cluster);
  for (const arm of ['floor', 'one-write', 'pepr'] as const) await startPeer(cluster, arm);
}

async function installPepr(cluster: Cluster): Promise<void> {
  if (!existsSync(join(PEPR, 'node_modules/pepr'))) {
    await execa('npm', ['install', `--prefix=${PEPR}`, '--ignore-scripts', '--legacy-peer-deps', 'pepr@1.1.4']);
  }
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await cluster.kubectl(['create', '--filename=-'], {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'peprstores.pepr.dev' },
    spec: {
      group: 'pepr.dev',
      scope: 'Namespaced',
      names: { kind: 'PeprStore', plural: 'peprstores' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  });
}

async function startPeer(cluster: Cluster, arm: Arm): Promise<void> {
  const ca = await issueAuthority(Date.now());
  const { cert, key } = await issueLeaf(ca, `${arm}.${arm}.svc`, Date.now());
  const tls = cluster.path(`${arm}-tls`);
  mkdirSync(tls);
  writeFileSync(`${tls}/tls.crt`, cert);
  writeFileSync(`${tls}/tls.key`, key);

  const port = String(await cluster.port(arm));
  const start = (name: string, script: string, args: string[], env = {}) =>
    cluster.processes.start(name, process.execPath, [join(import.meta.dirname, script), ...args], env);
  if (arm === 'pepr') {
    const env = {
      KUBECONFIG: cluster.kubeconfig,
      SSL_CERT_PATH: `${tls}/tls.crt`,
      SSL_KEY_PATH: `${tls}/tls.key`,
      PEPR_API_PATH: 'p',
      LOG_LEVEL: 'warn',
    };
    start(arm, 'pepr-webhook.ts', [port, PEPR], env);
  } else {
    start(arm, 'peer-webhook.ts', [port, tls, ...(arm === 'floor' ? [] : [cluster.path('webhook.kubeconfig')])]);
  }
  const address = await cluster.kubectl([
    'create',
    'service',
    'clusterip',
    arm,
    '--tcp=8443',
    '-n',
    arm,
    '-o=jsonpath={.spec.clusterIP}',
  ]);
  start(`${arm}-forwarder`, '../lab/forwarder.ts', [address, '8443', port]);

  for (const [kind, phase] of [
    ['Mutating', 'mutate'],
    ['Validating', 'validate'],
  ] as const) {
    const webhook = {
      name: `${arm}.bench.test`,
      admissionReviewVersions: ['v1'],
      sideEffects: 'NoneOnDryRun',
      namespaceSelector: only(arm),
      clientConfig: {
        caBundle: btoa(ca.cert),
        service: { namespace: arm, name: arm, port: 8443, path: routeOf(arm, phase) },
      },
      rules: [
        {
          apiGroups: ['helm.bitnami.com'],
          apiVersions: ['v1'],
          resources: ['helmreleases'],
          operations: ['CREATE', 'UPDATE'],
        },
      ],
    };
    await cluster.kubectl(['create', '--filename=-'], {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: `${kind}WebhookConfiguration`,
      metadata: { name: arm },
      webhooks: [webhook],
    });
  }
}
