import { execa } from 'execa';
import { expect, test } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/built-in.ts';
import { flux } from '../lab/governed.ts';
import { until } from '../lab/wait.ts';
import { useNode } from './node.ts';
import { slowInstall } from './objects.ts';

const node = useNode();

/** Sees one owner admitted and another refused, with no container restarted on the way. */
async function enforces(outcome: 'Deployed' | 'NoEngine') {
  await node.serving();
  const [a, b] = [await node.tenant(), await node.tenant()];
  await a.create('app', { releaseName: 'one' });
  await a.reaches('app', outcome);
  await expect(b.create('app', { releaseName: 'one' })).rejects.toThrow('[NameHeld]');
  const statuses = (await node.pods()).flatMap(({ status }) => status.containerStatuses);
  expect(statuses.filter(({ restartCount }) => restartCount > 0)).toEqual([]);
  return a;
}

test('the cluster has no route out', async () => {
  for (const family of ['-4', '-6']) expect((await execa('ip', [family, 'route', 'show', 'default'])).stdout).toBe('');
  expect((await execa('ip', ['-oneline', 'link', 'show', 'eth0'])).stdout).toContain('eth0@eth0-end');
});

test('manifests/default installs, and its uninstall leaves the release', async () => {
  await node.apply('default');
  const a = await enforces('Deployed');
  await node.uninstall();
  expect(await a.history('one')).toEqual(['deployed']);
  expect(await a.read(CONFIG_MAPS, 'one')).toBeDefined();
});

test('a pod with both kinds of address is served on both', async () => {
  await node.apply('default');
  await node.serving();
  const script = `for (const host of ['127.0.0.1', '::1']) for (const port of [8443, 8080, 8081])
    net.connect(port, host, function () { console.log('open'); this.destroy(); });`;
  const answers = await node.ours('exec', 'helm-tenancy-0', '-c=webhook', '--', 'node', '-e', script);
  expect(answers.split('\n')).toEqual(Array(6).fill('open'));
});

test('manifests/ha installs, and its restart refuses no create and cuts no Helm run short', async () => {
  await node.apply('ha');
  await enforces('Deployed');
  const slow = await slowInstall(node, 30);
  const { refusals } = await node.outageDuring(async () => {
    await node.ours('rollout', 'restart', 'deployment/helm-tenancy-webhook', 'statefulset/helm-tenancy');
    await node.rolledOut();
  });
  expect(refusals).toEqual([]);
  await slow.reaches('app', 'Deployed');
  expect((await slow.events()).filter(({ reason }) => reason === 'Unlocked')).toEqual([]);
  const slots = async () => {
    const members = await node.ours('get', 'lease/helm-tenancy-reconciler', '-o=jsonpath={.metadata.annotations.*}');
    return JSON.parse(members).map((entry: any) => entry.slots.length);
  };
  await expect.poll(slots, { timeout: 20_000 }).toEqual([128, 128]);
});

test('manifests/guard guards, and installs nothing', async () => {
  await node.apply('guard');
  expect(await (await enforces('NoEngine')).history('one')).toEqual([]);
});

test("manifests/guard-no-crd guards Flux's kind, and leaves it the name helmreleases", async () => {
  await node.kubectl(['apply', '--filename=-'], flux.crd());
  await node.apply('guard-no-crd');
  await node.rolledOut();
  const { namespace } = await node.tenant();
  const create = (name: string, ...flags: string[]) =>
    node.tryKubectl(['create', '--filename=-', ...flags], flux.object(`${namespace}/${name}`, { releaseName: 'one' }));
  await until('admission', async () => !(await create('first')).failed);
  await until('the refusal', async () => (await create('second', '--dry-run=server')).stderr.includes('[NameHeld]'));
  expect(await node.kubectl(['get', 'helmreleases', '-A', '-o=name'])).toBe('helmrelease.helm.toolkit.fluxcd.io/first');
  await node.kubectl(['delete', '--filename=-'], flux.crd());
});

test('the chart installs, and no change of webhook.replicas refuses a create', async () => {
  await node.chart(['--set=webhook.extraEnv[0].name=A,webhook.extraEnv[0].value=a']);
  await enforces('Deployed');
  const webhooksAfter = async (replicas: number) => {
    await node.chart(['--reuse-values', `--set=webhook.replicas=${replicas}`]);
    await node.rolledOut();
    const pods = (await node.pods()).filter(({ spec }) => spec.containers.some(({ name }: any) => name === 'webhook'));
    return pods.map(({ spec }) => String(spec.serviceAccountName)).sort();
  };
  const [shared, apart] = ['helm-tenancy', 'helm-tenancy-webhook'];
  const { refusals } = await node.outageDuring(async () => {
    expect(await webhooksAfter(2)).toEqual([shared, apart, apart]);
    expect(await webhooksAfter(2)).toEqual([apart, apart]);
    expect(await webhooksAfter(1)).toEqual([apart]);
  });
  expect(refusals).toEqual([]);
  const bound = await node.kubectl([
    'get',
    'clusterrolebinding/helm-tenancy-webhook',
    '-o=jsonpath={.subjects[*].name}',
  ]);
  expect(bound).toBe(apart);
});

test("on OpenShift's terms, with a user id that the image does not know", async () => {
  const patch = '- { op: add, path: /spec/template/spec/securityContext/runAsUser, value: 1000680000 }';
  await node.apply('default', { platforms: ['openshift'], patches: [{ target: { kind: 'StatefulSet' }, patch }] });
  await enforces('Deployed');
  expect(await node.ours('exec', 'helm-tenancy-0', '-c=reconciler', '--', 'id', '-u')).toBe('1000680000');
});

test("on private GKE's port", async () => {
  await node.apply('default', { platforms: ['private-gke'] });
  await enforces('Deployed');
  expect(await node.ours('get', 'endpointslices', '-o=jsonpath={..ports[*].port}')).toBe('10250');
});

test("on the host's network, where a restart finds its ports taken", async () => {
  await node.chart(['--set=webhook.hostNetwork=true,webhook.port=9443,webhook.healthPort=9080']);
  await enforces('Deployed');
  expect(await node.ours('get', 'endpointslices', '-o=jsonpath={..addresses[*]}')).toBe(process.env['NODE_ADDRESS']);
  await node.ours('rollout', 'restart', 'deployment/helm-tenancy-webhook');
  await node.serving();
});
