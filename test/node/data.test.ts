import { beforeAll, expect, test } from 'vitest';
import { VOLUME_CLAIMS, VOLUMES } from '../../src/api/built-in.ts';
import { templates, volumeClaim } from '../e2e/objects.ts';
import { soon } from '../lab/tenant.ts';
import { until } from '../lab/wait.ts';
import { useNode } from './node.ts';
import { hookJob, writingTo } from './objects.ts';

const node = useNode({ keep: true });

beforeAll(async () => {
  await node.apply('default');
  await node.serving();
  // A volume is never bound twice, so a claim that is made again gets an empty one.
  for (const name of ['first', 'second', 'third', 'fourth', 'fifth', 'sixth']) {
    const hostPath = { path: `/var/lib/volumes/${name}`, type: 'DirectoryOrCreate' };
    const spec = { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, hostPath };
    await node.admin.create(VOLUMES, { metadata: { name }, spec }, soon());
  }
});

test('a file on a volume survives a retried install, a refused upgrade and a failed one', async () => {
  const a = await node.tenant();
  const check = hookJob('check', 'post-install,post-upgrade', 'exit {{ .Values.exit }}');
  await node.charts.publish(
    a.namespace,
    templates(volumeClaim('{{ .Values.claim }}'), writingTo('{{ .Values.claim }}'), check),
  );
  const read = () =>
    until('the file', async () => {
      await a.kubectl(['rollout', 'status', 'deployment/app']);
      return (await a.kubectl(['exec', 'deployment/app', '--', '/busybox', 'cat', '/data/file'])).stdout || undefined;
    });
  const change = (spec: object, reason: string) => a.patch('app', { spec }).then(() => a.reaches('app', reason));
  const claims = async () =>
    (await a.kube.list(VOLUME_CLAIMS, { namespace: a.namespace }, soon())).map((it) => it.metadata.name);

  await a.create('app', { chartName: a.namespace, wait: true, values: '{claim: old, exit: 1}' });
  await a.reaches('app', 'InstallFailed');
  const file = await read();
  await until('a retry', async () => ((await a.get('app'))?.status?.failures?.count ?? 0) > 1);
  await change({ values: '{claim: old, exit: 0}' }, 'Deployed');
  expect(await read(), 'after the retried install').toBe(file);

  await change({ values: '{claim: new, exit: 0}' }, 'DataAtRisk');
  expect(await read(), 'after the refused upgrade').toBe(file);

  await change({ values: '{claim: new, exit: 1}', allowDelete: ['*'] }, 'UpgradeFailed');
  await change({ values: '{claim: old, exit: 0}' }, 'Deployed');
  await until('the new claim to go', async () => (await claims()).join() === 'old');
  expect(await read(), 'after the failed upgrade').toBe(file);

  await change({ values: '{claim: new, exit: 0}' }, 'Deployed');
  await until('the old claim to go', async () => (await claims()).join() === 'new');
  expect(await read(), 'after an upgrade that was allowed to drop it').not.toBe(file);
});
