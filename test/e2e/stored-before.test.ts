import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { CONFIG_MAPS, PODS } from '../../src/api/built-in.ts';
import type { Condition } from '../../src/api/helm-release.ts';
import { issueAuthority, issueLeaf } from '../../src/certs/issue.ts';
import { encodeSecretData } from '../../src/kube/secret-data.ts';
import { Tenant } from '../lab/tenant.ts';
import { type TestLab, useLab } from '../lab/test-lab.ts';
import { startTiller } from '../lab/tiller/process.ts';
import { useTillerLab } from '../lab/tiller/tiller-lab.ts';
import { ROOT } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';
import { uidOf } from './arrange.ts';
import { DEPLOYMENTS } from './objects.ts';

const ADDRESS = '127.0.0.2';
const HELLO = Object.fromEntries(
  ['values.yaml', 'templates/configmap.yaml'].map((path) => [
    path,
    readFileSync(join(ROOT, 'test/fixtures/charts/hello', path)),
  ]),
);

async function certificateData(labels: Record<string, string>) {
  const ca = await issueAuthority(Date.now());
  const leaf = await issueLeaf(ca, 'helm-tenancy.helm-tenancy.svc', Date.now());
  const pems = { 'ca.crt': ca.cert, 'ca.key': ca.key, 'tls.crt': leaf.cert, 'tls.key': leaf.key };
  expect(Object.fromEntries(Object.entries(pems).map(([key, pem]) => [key, /BEGIN ([A-Z ]+)/.exec(pem)?.[1]]))).toEqual(
    labels,
  );
  return encodeSecretData(pems);
}

/** Straight into etcd, so that uids, generations, times and statuses are the old ones. */
async function load({ cluster }: TestLab, file: string, repository: string): Promise<any[]> {
  const text = readFileSync(join(ROOT, 'test/fixtures', file), 'utf8');
  const objects = parseAllDocuments(
    text.replaceAll('LAB_REPOSITORY', repository).replaceAll('LAB_ADDRESS', ADDRESS),
  ).map((it) => it.toJS());
  for (const object of objects) {
    if (object.type === 'kubernetes.io/tls') object.data = await certificateData(object.data);
    const group = /^helm[^/]+/.exec(object.apiVersion)?.[0];
    const plural = `${object.kind.toLowerCase().replace(/y$/, 'ie')}s`;
    const key = ['/registry', group, plural, object.metadata.namespace, object.metadata.name].filter(Boolean).join('/');
    const value = Buffer.from(JSON.stringify(object)).toString('base64');
    await (await cluster.etcd('kv/put', { key: btoa(key), value })).dump();
  }
  return objects;
}

/** Later releases may add conditions and kinds, and reword a message. */
function lasting(object: any) {
  const { conditions = [], kinds: _, ...fields } = object.status ?? {};
  const { status, reason } = conditions.find(({ type }: Condition) => type === 'Ready') ?? {};
  return { ...object, status: { ...fields, ready: [status, reason] } };
}

describe.each(['helm', 'tiller'])('under %s', (engine) => {
  const lab = engine === 'helm' ? useLab({ bare: true }) : useTillerLab({ bare: true }).lab;

  test('what commit b626272 stored opens whole, and nothing is redeployed', async () => {
    const { cluster, product } = lab;
    const charts = await lab.repository({ host: ADDRESS });
    await charts.publish('hello', { ...HELLO, 'Chart.yaml': '{apiVersion: v1, name: hello, version: 1.0.0}' });
    await product.install();
    const stored = await load(lab, `stored-b626272/${engine}.yaml`, charts.url);
    const live = async () => {
      const list = { apiVersion: 'v1', kind: 'List', items: stored };
      return JSON.parse(await cluster.kubectl(['get', '--filename=-', '-o=json'], list)).items;
    };
    // The API server drops any field that today's CRDs lack.
    expect(await live()).toMatchObject(stored);

    if (engine === 'tiller') await startTiller(cluster);
    await product.start();
    const [a, b] = [new Tenant(cluster, 'team-a'), await lab.tenant()];
    // That commit had no such condition, so it shows that today's reconciler has been through.
    for (const name of ['plain', 'full']) await a.reaches(name, 'InSync', 'Drifted');
    expect((await live()).map(lasting)).toMatchObject(stored.map(lasting));
    expect(await cluster.kubectl(['get', 'releaseclaims', '-o=jsonpath={..releaseName}'])).toBe('shop team-a-plain');
    expect([charts.requests, lab.auditRecords().filter(({ audit }) => audit !== 'admission')]).toEqual([[], []]);
    await expect(b.create('app', { releaseName: 'shop' })).rejects.toThrow('held by HelmRelease team-a/full');
    await expect(b.create('app', { releaseName: 'kube-dns' })).rejects.toThrow('[NameReserved]');

    await a.patch('plain', { spec: { values: 'greeting: three' } });
    expect((await a.reaches('plain', 'Deployed')).status?.revision).toBe(3);
    expect((await a.read(CONFIG_MAPS, 'team-a-plain')).data.greeting).toBe('three');
    await a.patch('full', { spec: { deletionPolicy: 'Delete' } });
    await a.remove('full');
    await until('its object to go', async () => (await a.read(CONFIG_MAPS, 'shop')) === undefined);
  });
});

describe('what commit 1b332bd stored', () => {
  const lab = useLab({ bare: true });

  test('opens whole, carries on where it was pending or waiting, and loses a dropped field at the next upgrade', async () => {
    const template = readFileSync(join(ROOT, 'test/fixtures/stored-1b332bd/template.txt'));
    await lab.charts.publish('stored', { 'templates/all.yaml': template });
    await lab.product.install();
    await lab.applyPolicy();
    const stored = await load(lab, 'stored-1b332bd/helm.yaml', lab.charts.url);
    const a = new Tenant(lab.cluster, 'team-a');
    // Their timeouts are long past, so the hook and the workload have to be done by the first look.
    await a.setStatus('pod/migration', { phase: 'Succeeded' });
    const ready = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
    await a.setStatus('deployment/team-a-waiting', { observedGeneration: 1, ...ready });
    await lab.product.start();

    const revisions = [];
    for (const name of ['protected', 'waiting', 'pending'])
      revisions.push((await a.reaches(name, 'Deployed')).status?.revision);
    expect(revisions).toEqual([1, 1, 2]);
    expect(await uidOf(a, PODS, 'migration')).toBe(stored.find(({ kind }) => kind === 'Pod').metadata.uid);
    expect([lab.charts.requests, (await a.read(DEPLOYMENTS, 'team-a-protected')).metadata.generation]).toEqual([[], 1]);

    await a.patch('protected', { spec: { values: null } });
    await a.reaches('protected', 'Deployed');
    expect((await a.read(DEPLOYMENTS, 'team-a-protected')).spec.minReadySeconds).toBeUndefined();
    expect((await a.kubectl(['delete', 'deployment/team-a-protected'])).stderr).toContain('[Protected]');
  });
});
