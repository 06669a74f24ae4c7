import { expect, onTestFinished, test, vi } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/built-in.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { KubeClient } from '../../src/kube/client.ts';
import { loadCredentials } from '../../src/kube/credentials.ts';
import { Reflector } from '../../src/kube/reflector.ts';
import { Transport } from '../../src/kube/transport.ts';
import { createLogger } from '../../src/telemetry/log.ts';
import { soon } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';

// Without its watch cache, the API server answers 410 as soon as etcd has compacted.
const lab = useLab({ bare: true, apiServerFlags: ['--watch-cache=false', '--etcd-compaction-interval=1s'] });

function client(): KubeClient {
  const transport = new Transport(loadCredentials({ kubeconfig: lab.cluster.kubeconfig }));
  onTestFinished(() => transport.close());
  return new KubeClient(transport);
}

function reflect(kube: KubeClient, namespace: string): { reflector: Reflector<KubeObject>; changes: string[] } {
  const changes: string[] = [];
  const reflector = new Reflector({
    kube,
    log: createLogger('test', 'silent'),
    resource: CONFIG_MAPS,
    selection: { namespace, labelSelector: 'test' },
    onChange: (current, previous) =>
      void changes.push(current ? `+${current.metadata.name}` : `-${previous?.metadata.name}`),
  });
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  void reflector.run(stop.signal);
  return { reflector, changes };
}

const add = (namespace: string, name: string) =>
  lab.cluster.admin.create(CONFIG_MAPS, { metadata: { namespace, name, labels: { test: '' } } }, soon());

test('after a 410 it lists again, and reports the delete that it missed', async () => {
  const first = await add('default', 'old');
  const kube = client();
  const real = kube.watch.bind(kube);
  const held = Promise.withResolvers<void>();
  const errors: any[] = [];
  vi.spyOn(kube, 'watch').mockImplementation(async (...args) => {
    await held.promise;
    await real(...args).catch((error) => {
      errors.push(error);
      throw error;
    });
  });
  const { reflector, changes } = reflect(kube, 'default');
  await reflector.synced;

  await lab.cluster.admin.delete(CONFIG_MAPS, first.metadata, soon());
  const last = await add('default', 'new');
  const path = `/api/v1/configmaps?limit=1&resourceVersion=${Number(last.metadata.resourceVersion) - 1}`;
  await until('compaction', () =>
    kube.call({ method: 'GET', path, signal: soon() }).then(
      () => false,
      (error) => error.code === 410,
    ),
  );
  held.resolve();
  await until('the relist', () => changes.length === 3);
  expect(errors[0].code).toBe(410);
  expect(changes).toEqual(['+old', '+new', '-old']);
});

test('a list longer than a page arrives whole', async () => {
  await Promise.all(Array.from({ length: 520 }, (_, index) => add('kube-public', `page-${index}`)));
  const { reflector } = reflect(client(), 'kube-public');
  await reflector.synced;
  expect([...reflector.values()]).toHaveLength(520);
});

test('a name cannot climb out of its path', async () => {
  for (const name of ['..', '../../default/configmaps/new', '%2e%2e']) {
    await expect(client().get(CONFIG_MAPS, { namespace: 'kube-public', name }, soon())).rejects.toThrow(
      'not a valid Kubernetes name',
    );
  }
});

test('a version that is not served is an error, not a missing object', async () => {
  const address = { namespace: 'default', name: 'nothing' };
  expect(await client().get(CONFIG_MAPS, address, soon())).toBeUndefined();
  await expect(client().get({ ...CONFIG_MAPS, group: 'apps', version: 'v9' }, address, soon())).rejects.toMatchObject({
    code: 404,
  });
});
