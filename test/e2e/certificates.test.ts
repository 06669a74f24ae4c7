import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { connect } from 'node:tls';
import { generate } from 'selfsigned';
import { afterAll, describe, expect, test } from 'vitest';
import { SECRETS } from '../../src/api/built-in.ts';
import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import { issueAuthority, issueLeaf, type KeyPair } from '../../src/certs/issue.ts';
import { pathOf } from '../../src/kube/client.ts';
import { type Secret, secretText } from '../../src/kube/secret-data.ts';
import { postReview } from '../lab/reviews.ts';
import { soon } from '../lab/tenant.ts';
import { type TestLab, useLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';

async function servedCertificate(
  lab: TestLab,
  replica: string,
  client: Partial<KeyPair> = {},
): Promise<X509Certificate> {
  const socket = connect({
    host: '127.0.0.1',
    port: await lab.cluster.port(replica),
    rejectUnauthorized: false,
    ...client,
  });
  await once(socket, 'secureConnect');
  const certificate = socket.getPeerX509Certificate()!;
  socket.destroy();
  return certificate;
}

/** Sends bursts of dry runs, with no retries, while `disturb` runs. A burst outgrows the API server's idle connections. */
async function failuresDuring(lab: TestLab, disturb: () => Promise<void>): Promise<string[]> {
  const path = `${pathOf(HELM_RELEASES, { namespace: 'default' })}?dryRun=All`;
  const body = {
    apiVersion: 'helm.bitnami.com/v1',
    kind: 'HelmRelease',
    metadata: { name: 'load' },
    spec: { chartName: 'x' },
  };
  const send = () => lab.cluster.admin.call({ method: 'POST', path, body, signal: soon() });
  const failures: string[] = [];
  const finished = new AbortController();
  const load = (async () => {
    for (let burst = 0; burst < 500 && !finished.signal.aborted; burst += 1) {
      await Promise.all(Array.from({ length: 30 }, () => send().catch((error) => failures.push(error.message))));
      await setTimeout(200);
    }
  })();
  await disturb().finally(() => finished.abort());
  await load;
  return failures;
}

describe('self-managed, with two replicas', () => {
  const lab = useLab({
    replicas: 2,
    webhookArgs: ['--ca-overlap=5', '--shutdown-delay=2'],
    reconcilerArgs: ['--engine=none'],
  });
  const address = { namespace: 'helm-tenancy', name: 'helm-tenancy-tls' };
  const bundle = async () => secretText((await lab.cluster.admin.get<Secret>(SECRETS, address, soon()))!, 'ca.crt')!;

  test('rotating the CA under load fails no request', async () => {
    // Its absence must not leave the configuration that it writes with the old bundle.
    await lab.cluster.processes.stop('reconciler', 'SIGTERM');
    const old = await bundle();
    const failures = await failuresDuring(lab, async () => {
      await lab.cluster.admin.delete(SECRETS, address, soon());
      await until('the old CA to go', async () => !(await bundle()).includes(old));
      await setTimeout(1500);
    });
    expect(failures).toEqual([]);
    const governed = [
      'get',
      'validatingwebhookconfiguration/helm-tenancy-governed',
      '-o=jsonpath={.webhooks[0].clientConfig.caBundle}',
    ];
    expect(atob(await lab.cluster.kubectl(governed))).toBe(await bundle());
    const { publicKey } = new X509Certificate(await bundle());
    for (const replica of lab.product.webhooks)
      expect((await servedCertificate(lab, replica)).verify(publicKey)).toBe(true);
  });

  test('an idle connection is told to retry, and does not hold up a shutdown', async () => {
    const idle = connect({ host: '127.0.0.1', port: await lab.cluster.port('webhook-0'), rejectUnauthorized: false });
    await once(idle, 'secureConnect');
    const received = text(idle);
    const started = performance.now();
    await lab.cluster.processes.stop('webhook-0', 'SIGTERM');
    const tookMs = performance.now() - started;
    await lab.product.startWebhooks();
    expect(tookMs).toBeLessThan(15_000);
    expect(await received).toMatch(/^HTTP\/1.1 503 .*\r\nRetry-After: 0\r\n/s);
  });

  test('a rolling restart under load fails no request', async () => {
    const failures = await failuresDuring(lab, async () => {
      for (const replica of lab.product.webhooks) {
        await lab.cluster.processes.stop(replica, 'SIGTERM');
        await lab.product.startWebhooks();
      }
    });
    expect(failures).toEqual([]);
  });
});

describe('mounted, with --client-ca', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'helm-tenancy-tls-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const write = (name: string, text: string): string => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const [ca, clientCa] = [await issueAuthority(Date.now()), await issueAuthority(Date.now())];
  const leaf = () => issueLeaf(ca, 'helm-tenancy.helm-tenancy.svc', Date.now());
  const first = await leaf();
  mkdirSync(join(folder, 'tls'));
  write('tls/tls.crt', first.cert);
  write('tls/tls.key', first.key);
  write('tls/ca.crt', `\ufeff${ca.cert.replaceAll('\n', '\r\n')}`);

  const pems = await generate([{ name: 'commonName', value: 'kube-apiserver' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    ca: clientCa,
    extensions: [{ name: 'extKeyUsage', clientAuth: true }],
  });
  const client = { cert: pems.cert, key: pems.private };
  const user = {
    'client-certificate': write('client.crt', client.cert),
    'client-key': write('client.key', client.key),
  };
  const kubeConfigFile = write(
    'users.json',
    JSON.stringify({ apiVersion: 'v1', kind: 'Config', users: [{ name: 'helm-tenancy.helm-tenancy.svc:8443', user }] }),
  );
  const apiVersion = 'apiserver.config.k8s.io/v1';
  const plugins = ['MutatingAdmissionWebhook', 'ValidatingAdmissionWebhook'].map((name) => ({
    name,
    configuration: { apiVersion, kind: 'WebhookAdmissionConfiguration', kubeConfigFile },
  }));
  const lab = useLab({
    apiServerFlags: [
      `--admission-control-config-file=${write('admission.json', JSON.stringify({ apiVersion, kind: 'AdmissionConfiguration', plugins }))}`,
    ],
    webhookArgs: [`--tls-dir=${folder}/tls`, `--client-ca=${write('client-ca.crt', clientCa.cert)}`],
    reconcilerArgs: ['--engine=none'],
  });

  test('the API server is served, and a caller without its certificate is not', async () => {
    expect((await (await lab.tenant()).create('app')).spec?.releaseName).toMatch(/-app$/);
    await expect(postReview(lab.cluster, '/validate', {}, { ca: ca.cert })).rejects.toThrow(
      /certificate required|other side closed|ECONNRESET|EPIPE/,
    );
    expect((await postReview(lab.cluster, '/validate', {}, { ca: ca.cert, ...client })).status).toBe(400);
  });

  test('new files are served without a restart, but not while they are half replaced', async () => {
    const second = await leaf();
    const served = async () => (await servedCertificate(lab, 'webhook-0', client)).toString();
    write('tls/tls.crt', second.cert);
    await until('the complaint', () =>
      lab.cluster.processes.log('webhook-0').includes('not a PEM certificate and its key'),
    );
    expect(await served()).toBe(first.cert);
    write('tls/tls.key', second.key);
    await until('the new certificate', async () => (await served()) === second.cert);
    await expect(postReview(lab.cluster, '/validate', {}, { ca: ca.cert })).rejects.toThrow(/certificate/);
    await lab.product.admitting();
  });
});
