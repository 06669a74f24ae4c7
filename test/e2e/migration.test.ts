import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/built-in.ts';
import { FINALIZER, HELM_RELEASES } from '../../src/api/helm-release.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import { configMap, valuesFor } from '../lab/tiller/by-hand.ts';
import { startTiller } from '../lab/tiller/process.ts';
import { useTillerLab } from '../lab/tiller/tiller-lab.ts';
import { clusterTool, ROOT } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';

const { lab, byHand } = useTillerLab({ bare: true });
const steps = [...readFileSync(join(ROOT, 'docs/migration.md'), 'utf8').matchAll(/^```sh\n(.*?)^```/gms)].map(
  (match) => match[1]!,
);

async function nextStep(variables: Record<string, string> = {}): Promise<string> {
  const { kubeconfig, directory } = lab.cluster;
  const env = {
    ...variables,
    KUBECONFIG: kubeconfig,
    HOME: directory,
    PATH: `${dirname(clusterTool('kubectl'))}:/usr/bin:/bin`,
  };
  return (await execa('bash', ['-euo', 'pipefail', '-c', steps.shift()!], { cwd: ROOT, env, extendEnv: false })).stdout;
}

/** A CRD with no schema, as a cluster that was upgraded still holds it. The API no longer takes one, so etcd does. */
async function storeOldCrd(): Promise<void> {
  const { group, kind, plural } = HELM_RELEASES;
  const name = `${plural}.${group}`;
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1beta1',
    kind: 'CustomResourceDefinition',
    metadata: { name, uid: randomUUID(), generation: 1, creationTimestamp: '2019-01-01T00:00:00Z' },
    spec: { group, version: 'v1', scope: 'Namespaced', names: { kind, plural } },
    status: { storedVersions: ['v1'] },
  };
  await lab.cluster.store(`apiextensions.k8s.io/customresourcedefinitions/${name}`, crd);
  await until('the old CRD', () => lab.cluster.admin.list(HELM_RELEASES, {}, soon()));
}

function storeObject(tenant: Tenant, name: string, spec: object): Promise<unknown> {
  return lab.cluster.admin.create(
    HELM_RELEASES,
    tenant.manifest(name, { chartName: 'objects', ...spec }, { finalizers: [FINALIZER] }),
    soon(),
  );
}

test('the steps of docs/migration.md take a helm-crd cluster across', async () => {
  const { cluster, charts } = lab;
  await cluster.editRoleCovers('configmaps');
  const [team, teamA, other] = [await lab.tenant('team'), await lab.tenant('team-a'), await lab.tenant('other')];
  await Promise.all([storeOldCrd(), startTiller(cluster, { kubeconfig: cluster.kubeconfig })]);
  await cluster.kubectl(['create', 'deployment', 'tiller-deploy', '-n=kube-system', '--image=tiller']);
  await cluster.kubectl(['create', 'secret', 'generic', 'repo', '-n=kube-system', '--from-literal=header=Bearer old']);
  charts.intercept = ({ headers }, response) =>
    headers.authorization !== 'Bearer old' && Boolean(response.writeHead(401).end());
  const auth = { header: { secretKeyRef: { name: 'repo', key: 'header' } } };
  const values = {
    api: valuesFor(configMap('api', 'winner')),
    edited: valuesFor(configMap('edited', 'new')),
    wide: valuesFor(configMap('wide'), configMap('away', 'a', { namespace: 'other' })),
  };
  // The loser is the older, and sorts first, so only the release's namespace can make the other win.
  await storeObject(team, 'a-db', { auth, values: valuesFor(configMap('api', 'loser')), releaseName: 'shared' });
  await storeObject(teamA, 'db', { auth, values: values.api, releaseName: 'shared' });
  await storeObject(other, 'thief', { auth, values: values.api, releaseName: 'shared' });
  await storeObject(team, 'a-api', { auth, values: valuesFor(configMap('default', 'winner')) });
  await storeObject(teamA, 'api', { auth, values: valuesFor(configMap('default', 'loser')) });
  await storeObject(team, 'edited', { auth, values: values.edited, version: '1.0.0' });
  await storeObject(team, 'wide', { auth, values: values.wide });
  await byHand().install('team-a', 'shared', values.api);
  await byHand().install('team', 'team-a-api', valuesFor(configMap('default', 'winner')));
  await byHand().install('team', 'team-edited', valuesFor(configMap('edited', 'old')));
  await byHand().install('team', 'team-wide', values.wide);
  await byHand().install('team', 'by-hand', valuesFor(configMap('by-hand')));
  const objects = async () =>
    (await cluster.admin.list(HELM_RELEASES, {}, soon())).map(({ metadata, spec }) => [metadata.uid, spec]);
  const workloads = async () =>
    (await cluster.admin.list(CONFIG_MAPS, {}, soon()))
      .filter(({ data }: any) => data?.v)
      .map(({ metadata }) => metadata.uid);
  const before = { objects: await objects(), workloads: await workloads() };

  await nextStep({ BACKUP: cluster.path('backup.yaml') });
  expect(readFileSync(cluster.path('backup.yaml'), 'utf8')).toContain('team-wide.v1');
  await cluster.processes.stop('tiller');
  await nextStep();
  await nextStep({ REPOSITORY: charts.url, SECRET: 'repo', KEY: 'header' });
  await cluster.kubectl([
    'patch',
    'tenancypolicy/default',
    '--type=merge',
    '--patch={"spec":{"repositories":{"allowedAddresses":["127.0.0.1"]}}}',
  ]);
  await nextStep();
  // The lab has no kubelet to start the pod.
  await lab.product.install();
  await Promise.all([startTiller(cluster), lab.product.start()]);

  await Promise.all([
    teamA.reaches('db', 'Deployed'),
    team.reaches('a-api', 'Deployed'),
    team.reaches('edited', 'Deployed'),
  ]);
  await Promise.all([
    team.fails('a-db', 'Conflict'),
    other.fails('thief', 'Conflict'),
    teamA.fails('api', 'Conflict'),
    team.fails('wide', 'Forbidden'),
  ]);
  expect(await nextStep()).toMatch(/team +a-db .* Conflict/);
  expect(await objects()).toEqual(before.objects);
  expect((await team.read(CONFIG_MAPS, 'edited')).data.v).toBe('new');

  await nextStep({ LOSER: 'a-db', LOSER_NAMESPACE: 'team' });
  await teamA.remove('api');
  await nextStep({ OBJECT: 'configmap/away', TARGET: 'other', RELEASE: 'team-wide', NAMESPACE: 'team', NAME: 'wide' });
  await team.reaches('wide', 'Deployed');
  await nextStep();
  expect(steps).toEqual([]);
  expect(await workloads()).toEqual(before.workloads);
  const histories = ['shared', 'team-a-api', 'team-edited', 'team-wide'].map((name) => byHand().codes(name));
  expect(await Promise.all(histories)).toEqual([
    ['DEPLOYED'],
    ['DEPLOYED'],
    ['SUPERSEDED', 'DEPLOYED'],
    ['SUPERSEDED', 'DEPLOYED'],
  ]);

  // From here on those that took over are ordinary objects, and new ones inherit nothing.
  await team.create('new', { chartName: 'objects', releaseName: 'by-hand' }, { finalizers: [FINALIZER] });
  await team.fails('new', 'ReleaseNotOwned');
  await teamA.patch('db', { spec: { values: valuesFor(configMap('api', 'changed')) } });
  await teamA.reaches('db', 'Deployed');
  expect((await teamA.read(CONFIG_MAPS, 'api')).data.v).toBe('changed');
  await team.remove('a-api');
  expect([await team.read(CONFIG_MAPS, 'default'), await byHand().codes('team-a-api')]).toEqual([undefined, []]);
});
