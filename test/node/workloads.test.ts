import { beforeAll, expect, test } from 'vitest';
import { CONFIG_MAPS, SECRETS } from '../../src/api/built-in.ts';
import { configMap, DEPLOYMENTS, templates } from '../e2e/objects.ts';
import { until } from '../lab/wait.ts';
import { useNode } from './node.ts';
import { deployment, hookJob } from './objects.ts';

const node = useNode({ keep: true });

beforeAll(async () => {
  await node.apply('default');
  await node.serving();
});

/** A tenant that has created `app` from a chart of these objects. */
async function creating(objects: object[], spec: object = {}) {
  const a = await node.tenant();
  await node.charts.publish(a.namespace, templates(...objects));
  await a.create('app', { chartName: a.namespace, ...spec });
  return a;
}

const readyAfter = (seconds: number) => ({
  readinessProbe: { exec: { command: ['/busybox', 'true'] }, initialDelaySeconds: seconds, periodSeconds: 1 },
});

test('hook Jobs run before the install and before the delete', async () => {
  const a = await creating([
    configMap('app'),
    hookJob('first', 'pre-install', '/busybox sleep 3'),
    hookJob('last', 'pre-delete', 'true'),
  ]);
  await a.reaches('app', 'Deployed');
  const finished = async (job: string) =>
    Date.parse((await a.kubectl(['get', `job/${job}`, '-o=jsonpath={.status.completionTime}'])).stdout);
  const { creationTimestamp } = (await a.read(CONFIG_MAPS, 'app')).metadata;
  expect(Date.parse(creationTimestamp)).toBeGreaterThanOrEqual(await finished('first'));
  await a.remove('app');
  expect(await finished('last')).not.toBeNaN();
});

test('a hook Job that fails is named, and nothing is installed', async () => {
  const a = await creating([configMap('app'), hookJob('doomed', 'pre-install', 'exit 1')]);
  expect(await a.fails('app', 'InstallFailed')).toContain('doomed');
  expect(await a.read(CONFIG_MAPS, 'app')).toBeUndefined();
  await a.remove('app');
});

test("a hook may print 1 MB, and a failed one's last lines go where its error does", async () => {
  const printing = (name: string, event: string, last: string) => {
    // The container runtime takes a moment to write that much to its log.
    const job = hookJob(name, event, `/busybox seq 100000 250000; /busybox sleep 3; ${last}`);
    Object.assign(job.metadata.annotations, { 'helm.sh/hook-output-log-policy': 'hook-succeeded,hook-failed' });
    return job;
  };
  const a = await creating([
    configMap('app'),
    printing('loud', 'pre-install', 'true'),
    printing('sad', 'pre-upgrade', 'exit 1'),
  ]);
  await a.reaches('app', 'Deployed');
  await a.patch('app', { spec: { values: 'again: true' } });
  expect(await a.fails('app', 'UpgradeFailed')).toContain('helm-tenancy.error.app');
  expect(atob((await a.read(SECRETS, 'helm-tenancy.error.app')).data.error)).toContain('249999\n250000');
  await a.remove('app');
});

test('wait lasts until the pods are ready, and a post-install hook comes after that', async () => {
  const a = await creating([deployment('app', readyAfter(8)), hookJob('after', 'post-install', 'true')], {
    wait: true,
  });
  await a.reaches('app', 'Deployed');
  const { status } = await a.read(DEPLOYMENTS, 'app');
  const available = status.conditions.find(({ type }: any) => type === 'Available');
  const hook = await a.kubectl(['get', 'job/after', '-o=jsonpath={.metadata.creationTimestamp}']);
  expect(available.status).toBe('True');
  expect(Date.parse(hook.stdout)).toBeGreaterThanOrEqual(Date.parse(available.lastTransitionTime));
});

test.concurrent.each([
  ['an image that is missing', { image: 'localhost/missing:1' }, /image/i],
  ['a pod that does not fit', { resources: { requests: { cpu: '1000' } } }, /schedul/i],
  ['a crash loop', { command: ['/busybox', 'false'], ...readyAfter(5) }, /crash|exit/i],
])('a wait that times out on %s names the workload and the cause', async (_, container, cause) => {
  const a = await creating([deployment('stuck', container)], { wait: true, timeout: '25s' });
  const message = await a.fails('app', 'InstallFailed');
  expect(message).toMatch(/Deployment \S*stuck/);
  expect(message).toMatch(cause);
  await a.remove('app');
});

test('a corrected spec does not sit out the wait for the mistake', async () => {
  const objects = [deployment('app', { image: 'localhost/{{ .Values.image }}:1' })];
  const a = await creating(objects, { wait: true, timeout: '10m', values: 'image: missing' });
  await until('the Deployment', () => a.read(DEPLOYMENTS, 'app'));
  await a.patch('app', { spec: { values: 'image: pause' } });
  await a.reaches('app', 'Deployed');
  expect((await a.read(DEPLOYMENTS, 'app')).status.readyReplicas).toBe(1);
});
