import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import { beforeEach, expect, test } from 'vitest';
import { PROGRAM } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';
import { useNode } from './node.ts';
import { slowInstall } from './objects.ts';

const node = useNode({ keep: true });
/** A pod's restart, with room for a busy machine. The hook below takes longer. */
const GAP_MS = 30_000;

beforeEach(async () => {
  await node.apply('default');
  await node.serving();
});

const reconciler = (container: object) => ({
  patch: JSON.stringify({
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { namespace: 'helm-tenancy', name: 'helm-tenancy' },
    spec: { template: { spec: { containers: [{ name: 'reconciler', ...container }] } } },
  }),
});

test.each([
  ['image tag', { tag: 'mistyped' }, /ErrImagePull|ImagePullBackOff/],
  [
    'memory limit',
    { patches: [reconciler({ resources: { requests: { memory: '20Mi' }, limits: { memory: '20Mi' } } })] },
    /OOMKilled|CrashLoopBackOff/,
  ],
])('a bad %s is replaced once the right one is applied', async (_, overlay, state) => {
  await node.apply('default', overlay);
  await until('the pod to fail', async () => state.test(await node.ours('get', 'pods')), 120_000);
  await node.apply('default');
  await node.serving();
  expect((await (await node.tenant()).install('app')).status?.revision).toBe(1);
});

test("a restart does not wait for a tenant's slow hook, and the install carries on after it", async () => {
  const a = await slowInstall(node, 60);
  const { longestMs } = await node.outageDuring(async () => {
    await node.ours('rollout', 'restart', 'statefulset/helm-tenancy');
    await node.rolledOut();
  });
  console.log(`no create was admitted for ${Math.round(longestMs)} ms`);
  expect(longestMs).toBeLessThan(GAP_MS);
  await a.reaches('app', 'Deployed');
  expect(await a.history(a.namespace)).toEqual(['deployed']);
});

test("a container's first process ends on SIGTERM before it has a handler of its own", async () => {
  // It waits for its standard input, as a server that is starting waits for its modules.
  const outer = execa('unshare', ['--pid', '--kill-child', process.execPath, PROGRAM, 'check', '-'], {
    timeout: 20_000,
    killSignal: 'SIGKILL',
    reject: false,
  });
  await setTimeout(5000);
  const { stdout: child } = await execa('pgrep', ['--parent', String(outer.pid)]);
  process.kill(Number(child), 'SIGTERM');
  expect((await outer).exitCode).toBe(143);
});

test("a crashing reconciler leaves admission up, and the webhook's own restart does not wait for it", async () => {
  const restarts = async (name: string) =>
    (await node.pods())[0].status.containerStatuses.find((it: any) => it.name === name).restartCount;
  const terminate = async (name: string) => {
    const before = await restarts(name);
    await node.ours('exec', 'helm-tenancy-0', `-c=${name}`, '--', 'sh', '-c', 'kill 1');
    await until(`the ${name} to restart`, async () => (await restarts(name)) > before, GAP_MS);
    await node.rolledOut();
  };
  expect((await node.outageDuring(() => terminate('reconciler'))).refusals).toEqual([]);
  await terminate('webhook');
});
