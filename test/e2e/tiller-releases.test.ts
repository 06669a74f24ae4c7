import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/built-in.ts';
import { ADOPT_ANNOTATION, FINALIZER, HELM_RELEASES } from '../../src/api/helm-release.ts';
import { exampleOf } from '../docs/pages.ts';
import { command } from '../lab/command.ts';
import { childrenOf } from '../lab/process-tree.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import { configMap, invalid, valuesFor } from '../lab/tiller/by-hand.ts';
import { tillerHost } from '../lab/tiller/process.ts';
import { Storage } from '../lab/tiller/storage.ts';
import { useTillerLab } from '../lab/tiller/tiller-lab.ts';
import { until } from '../lab/wait.ts';
import { chartVersions } from './arrange.ts';
import { data } from './data.suite.ts';
import { dayTwo } from './day-two.suite.ts';
import { DEPLOYMENTS, deployment, failingHook, hook, invalidService, job, volumeClaim } from './objects.ts';
import { realCharts } from './real-charts.suite.ts';
import { waiting } from './waiting.suite.ts';

const { lab, byHand } = useTillerLab({ policy: { maxAttempts: 2 } });
for (const suite of [waiting, realCharts, dayTwo]) suite(lab, 'tiller');
data(lab);

describe.concurrent("helm-crd's releases", () => {
  const releaseOf = ({ namespace }: Tenant) => `${namespace}-app`;

  const put = ({ namespace }: Tenant, object: object): Promise<void> =>
    lab.cluster.store(`${HELM_RELEASES.group}/${HELM_RELEASES.plural}/${namespace}/app`, object);

  /** As helm-crd left it: never seen by the webhook, so with no releaseName. It is suspended until its release exists. */
  async function storeOld(a: Tenant, spec: object): Promise<void> {
    const object = a.manifest(
      'app',
      { chartName: 'objects', ...spec, suspend: true },
      {
        uid: crypto.randomUUID(),
        generation: 1,
        finalizers: [FINALIZER],
        creationTimestamp: new Date().toISOString().replace(/\.\d+/, ''),
      },
    );
    await put(a, object);
    await a.reaches('app', 'Suspended');
  }

  /** Through etcd again, because the webhook would fill in releaseName. */
  async function resume(a: Tenant): Promise<void> {
    const { metadata, spec, ...rest } = (await a.get('app'))!;
    const object = {
      ...rest,
      metadata: { ...metadata, resourceVersion: undefined, generation: 2 },
      spec: { ...spec, suspend: false },
    };
    await put(a, object);
  }

  /** As if these revisions had been made while extensions/v1beta1 was served. */
  async function retireDeployments(a: Tenant, versions: number[]): Promise<void> {
    const storage = new Storage(lab.cluster.admin, 'kube-system', 'configmap', 0);
    for (const version of versions) {
      const record = await storage.revision(releaseOf(a), version);
      await storage.update({ ...record, manifest: record.manifest.replace('apps/v1', 'extensions/v1beta1') });
    }
  }

  test('one with {} for values is taken over with no write, and stays so through a suspension', async () => {
    const a = await lab.tenant();
    await storeOld(a, { version: '^1', values: `# a comment\n${valuesFor(configMap('one'))}` });
    await byHand().install(a.namespace, releaseOf(a), JSON.stringify({ objects: [configMap('one')] }));
    await resume(a);
    await a.reaches('app', 'Deployed');
    for (const suspend of [true, false]) {
      await a.patch('app', { spec: { suspend } });
      await a.reaches('app', suspend ? 'Suspended' : 'Deployed');
    }
    expect(await byHand().codes(releaseOf(a))).toEqual(['DEPLOYED']);
  });

  test('one whose first install failed keeps running, and is upgraded in place by the next change', async () => {
    const a = await lab.tenant();
    const values = valuesFor(volumeClaim('data'), configMap('one'), invalid('bad'));
    await storeOld(a, { values });
    await expect(byHand().install(a.namespace, releaseOf(a), values)).rejects.toThrow('bad key');
    const { metadata } = await a.read(CONFIG_MAPS, 'one');
    await resume(a);
    expect(await a.fails('app', 'InstallFailed')).toContain('left running');
    expect(await byHand().codes(releaseOf(a))).toEqual(['FAILED']);
    await a.patch('app', { spec: { values: valuesFor(volumeClaim('data'), configMap('one', 'b')) } });
    await a.reaches('app', 'Deployed');
    expect(await a.read(CONFIG_MAPS, 'one')).toMatchObject({ metadata: { uid: metadata.uid }, data: { v: 'b' } });
  });

  test('adopting one made by hand stops before any write if it would delete its volume claim', async () => {
    const a = await lab.tenant();
    await byHand().install(
      a.namespace,
      releaseOf(a),
      `${valuesFor(volumeClaim('data'), configMap('one'))}key: hunter2`,
    );
    const spec = { chartName: 'objects', values: valuesFor(configMap('one')) };
    await a.create('app', spec, { annotations: { [ADOPT_ANNOTATION]: 'true' } });
    expect(await a.fails('app', 'AdoptionUnsafe')).toMatch(
      /delete PersistentVolumeClaim \S+data.*drop the values? key\./,
    );
    expect(await byHand().codes(releaseOf(a))).toEqual(['DEPLOYED']);
  });

  test('a restored object does not take a release made by hand, and adopting it as it is writes nothing', async () => {
    const a = await lab.tenant();
    const values = valuesFor(configMap('one'));
    await byHand().install(a.namespace, releaseOf(a), values);
    await setTimeout(1100);
    await storeOld(a, { values });
    await resume(a);
    await a.reaches('app', 'ReleaseNotOwned');
    await a.patch('app', { metadata: { annotations: { [ADOPT_ANNOTATION]: 'true' } } });
    await a.reaches('app', 'Deployed');
    expect(await byHand().codes(releaseOf(a))).toEqual(['DEPLOYED']);
  });

  test.skipIf(process.env['TILLER_BIN']).each(['upgraded', 'deleted', 'upgraded after an interruption'])(
    'one that names extensions/v1beta1 is %s',
    async (fate) => {
      const a = await lab.tenant();
      const values = valuesFor(deployment('web'));
      await storeOld(a, { values });
      await byHand().install(a.namespace, releaseOf(a), values);
      await retireDeployments(a, [1]);
      await resume(a);
      await a.reaches('app', 'Deployed');
      const { metadata } = await a.read(DEPLOYMENTS, 'web');
      if (fate.endsWith('interruption')) {
        await a.patch('app', { spec: { suspend: true } }).then(() => a.reaches('app', 'Suspended'));
        // This call fails by design, and is the first of those that replace the retired API version.
        const superseding = byHand().client.call('RollbackRelease', { name: releaseOf(a), version: 1 }, soon());
        await superseding.catch(() => undefined);
      }
      const next = { spec: { suspend: false, values: valuesFor(deployment('web', 'web:2')) } };
      await (fate === 'deleted' ? a.remove('app') : a.patch('app', next).then(() => a.reaches('app', 'Deployed')));
      const live = await a.read(DEPLOYMENTS, 'web');
      expect(live && [live.metadata.uid, live.spec.template.spec.containers[0].image]).toEqual(
        fate === 'deleted' ? undefined : [metadata.uid, 'web:2'],
      );
    },
  );

  test.skipIf(process.env['TILLER_BIN']).each([
    ['both revisions', [1, 2]],
    ['the deployed revision', [1]],
    ['the failed revision', [2]],
  ])('one whose last upgrade failed is rolled back and upgraded, with a retired API in %s', async (_, retired) => {
    const a = await lab.tenant();
    const broken = valuesFor(configMap('one', 'half-applied'), deployment('web'), invalid('two'));
    await storeOld(a, { values: broken });
    const good = [configMap('one'), configMap('two')];
    await byHand().install(a.namespace, releaseOf(a), valuesFor(...good, deployment('web')));
    await expect(byHand().upgrade(releaseOf(a), broken)).rejects.toThrow('bad key');
    await retireDeployments(a, retired);
    const { metadata } = await a.read(DEPLOYMENTS, 'web');
    await resume(a);
    expect(await a.fails('app', 'UpgradeFailed')).toContain('left running');
    await a.patch('app', { spec: { values: valuesFor(...good, deployment('web', 'web:2')) } });
    await a.reaches('app', 'Deployed');
    const live = await a.read(DEPLOYMENTS, 'web');
    expect([live.metadata.uid, live.spec.template.spec.containers[0].image]).toEqual([metadata.uid, 'web:2']);
    expect((await a.read(CONFIG_MAPS, 'one')).data).toEqual({ v: 'a' });
  });

  test('one that is purged by hand is installed again', async () => {
    const a = await lab.tenant();
    await a.install('app', { chartName: 'objects', values: valuesFor(configMap('one')) });
    await byHand().client.call('UninstallRelease', { name: releaseOf(a), purge: true }, soon());
    expect(await until('the install', () => a.read(CONFIG_MAPS, 'one'))).toBeDefined();
  });
});

test.concurrent.each(['test', 'recreate', 'waitFor'])('spec.%s is refused, with the reason', async (field) => {
  const a = await lab.tenant();
  await a.create('app', { chartName: 'objects', ...exampleOf(field) });
  expect(await a.fails('app', 'InvalidSpec')).toContain(`spec.${field}: Tiller`);
});

test('patches and targetPath work, and onFailure: Retry leaves a failed upgrade in place', async () => {
  const { a, at } = await chartVersions(lab)(
    ...[[], [failingHook('bad')]].map((more, version) => [
      configMap('cm', `v${version} {{ .Values.db.password }}`),
      ...more,
    ]),
  );
  await a.kubectl(['create', 'secret', 'generic', 'db-login', '--from-literal=password=007']);
  const patches = [{ type: 'ConfigMap', patch: { data: { more: 'patched' } } }];
  await a.install('app', { ...at(1), ...exampleOf('targetPath'), ...exampleOf('onFailure'), patches });
  await a.patch('app', { spec: at(2) });
  await a.reaches('app', 'UpgradeFailed');
  expect((await a.read(CONFIG_MAPS, 'cm')).data).toEqual({ v: 'v1 007', more: 'patched' });
});

test("history and rollback reach Tiller's revisions from before the deployed one", async () => {
  const a = await lab.tenant();
  const host = `--host=${await tillerHost(lab.cluster)}`;
  const run = (...args: string[]) => command(lab, [...args, host], { as: a });
  const values = (name: string) => valuesFor(configMap(name));
  await a.install('app', { chartName: 'objects', values: values('one') });
  for (const name of ['two', 'three']) {
    await a.patch('app', { spec: { values: values(name) } });
    await a.reaches('app', 'Deployed');
  }
  expect(await run('rollback', 'app', '1')).toMatchObject({ exitCode: 0, stderr: '' });
  expect([await a.read(CONFIG_MAPS, 'one'), await a.read(CONFIG_MAPS, 'three')]).toEqual([
    expect.anything(),
    undefined,
  ]);
  const { revisions } = JSON.parse((await run('history', 'app', '-o', 'json')).stdout);
  expect(revisions).toMatchObject([1, 2, 3, 4].map((revision) => ({ revision, changedBy: a.namespace })));
});

describe('a failure is reported and counted, though its pass is cut off', () => {
  /** Ends the pass while Tiller waits for the hook, as the loss of its worker to another tenant does. */
  async function cutOffAtHook(a: Tenant): Promise<void> {
    await until('the hook', async () => !(await a.kubectl(['get', 'job/gate'])).failed);
    for (const worker of childrenOf(lab.cluster.processes.pid('reconciler'))) process.kill(Number(worker), 'SIGKILL');
    await a.kubectl(['delete', 'job/gate']);
  }

  test.each([
    ['upgrade', [configMap('one')], [job('gate', hook('pre-upgrade')), invalidService('bad')]],
    ['rollback', [job('gate', hook('post-rollback'))], [failingHook('bad')]],
  ])('during the %s', async (_, ...versions) => {
    const { a, at } = await chartVersions(lab)(...versions);
    await a.install('app', at(1));
    await a.patch('app', { spec: at(2) });
    await cutOffAtHook(a);
    expect(await a.event('UpgradeFailed')).toContain('Rolled back');
    expect((await a.get('app'))?.status?.failures?.count).toBe(1);
  });
});
