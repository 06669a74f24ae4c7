import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/built-in.ts';
import { settled } from '../lab/claims.ts';
import { flux } from '../lab/governed.ts';
import { Governing } from '../lab/governing.ts';
import type { Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { HELM, ROOT } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';

// Hand-over and the helm CLI guard, with real releases. One story, in order.
const lab = useLab();
const peers = new Governing(lab);
const CHART = join(ROOT, 'test/fixtures/charts/hello');
const handOverTo = (successor: string) => ({ annotations: { 'helm-tenancy.dev/hand-over-to': successor } });
let a: Tenant;

/** What Helm prints on stderr, when run by hand with every right. */
async function helmAs(user: string, ...args: string[]): Promise<string> {
  return (await lab.cluster.run(HELM[4], [...args, '-n=a', `--kube-as-user=${user}`, '--kube-as-group=system:masters']))
    .stderr;
}

beforeAll(async () => {
  a = await lab.tenant('a');
  await a.install('first', { releaseName: 'db' });
});

test('the guard is opt-in, and then refuses an upgrade of an owned release but not its owner', async () => {
  await a.create('idle', { releaseName: 'idle', suspend: true });
  await a.helm('install', 'idle', CHART);
  await peers.enforce({ helmCliGuard: { enabled: true } });
  await until('the guard', () =>
    a.helm('upgrade', 'idle', CHART).then(
      () => false,
      () => true,
    ),
  );

  await expect(a.helm('upgrade', 'db', CHART, '--set=greeting=by-hand')).rejects.toThrow(
    /owned by HelmRelease a\/first.*\[ReleaseOwned\]/,
  );
  expect(await a.history('db')).toEqual(['deployed']);
  await a.patch('first', { spec: { values: 'greeting: by-owner' } });
  await a.reaches('first', 'Deployed');
  expect((await a.read(CONFIG_MAPS, 'db')).data.greeting).toBe('by-owner');
});

test('it leaves alone a release that nobody owns, and the same name in another namespace', async () => {
  expect(await a.helm('install', 'manual', CHART)).toContain('deployed');
  expect(await (await lab.tenant('b')).helm('install', 'db', CHART)).toContain('deployed');
});

test('it cannot stop helm uninstall', async () => {
  await a.helm('uninstall', 'idle');
  expect(await a.read(CONFIG_MAPS, 'idle')).toBeUndefined();
});

test('a HelmRelease hands its running release to another', async () => {
  const { uid } = (await a.read(CONFIG_MAPS, 'db')).metadata;
  await a.patch('first', { metadata: handOverTo('second'), spec: { deletionPolicy: 'Orphan' } });
  await a.install(
    'second',
    { releaseName: 'db', values: 'greeting: inherited' },
    { annotations: { 'helm-tenancy.dev/adopt': 'true' } },
  );
  expect(await a.fails('first', 'Conflict')).toContain('was handed over to HelmRelease a/second');
  await a.remove('first');
  expect(await a.read(CONFIG_MAPS, 'db')).toMatchObject({ metadata: { uid }, data: { greeting: 'inherited' } });
});

test('and then to Flux, whose controller alone may upgrade it', async () => {
  await peers.install(flux);
  await peers.status('InForce', { [flux.type]: 'Governed' });
  const successor = flux.object('a/db', { serviceAccountName: 'flux-tenant' });
  expect(await peers.apply(successor)).toContain('held by HelmRelease a/second');
  await a.patch('second', { metadata: handOverTo(flux.holder('a/db')), spec: { suspend: true } });
  expect(await peers.apply(successor)).toBe('');
  await until(
    'the claim to move',
    async () => (await settled(lab.cluster, 'db', 'a')).spec.holder === flux.holder('a/db'),
  );
  await a.remove('second');
  expect(await a.read(CONFIG_MAPS, 'db')).toBeDefined();

  for (const account of ['flux-system:helm-controller', 'a:flux-tenant']) {
    expect(await helmAs(`system:serviceaccount:${account}`, 'upgrade', 'db', CHART)).toBe('');
  }
  expect(await helmAs('system:serviceaccount:a:helm-tenancy-deployer', 'upgrade', 'db', CHART)).toContain(
    '[ReleaseOwned]',
  );
});

test('it refuses an install too, except from the users that the policy lists, and can warn instead', async () => {
  await peers.apply(flux.object('a/planned'));
  expect(await helmAs('someone', 'install', 'planned', CHART)).toContain('[ReleaseOwned]');
  expect(await a.read(CONFIG_MAPS, 'planned')).toBeUndefined();
  await peers.enforce({
    helmCliGuard: { enabled: true, mode: 'Warn', allowedUsers: ['on-call-*'] },
    kinds: [{ type: flux.type, controllers: ['system:serviceaccount:{namespace}:default'] }],
  });
  expect(await helmAs('on-call-1', 'install', 'planned', CHART)).toBe('');
  expect(await helmAs('system:serviceaccount:a:default', 'upgrade', 'planned', CHART)).toBe('');
  expect(await helmAs('someone', 'upgrade', 'planned', CHART)).toContain('[ReleaseOwned]');
  expect(await a.history('planned')).toEqual(['superseded', 'superseded', 'deployed']);
});

test('it fails open', async () => {
  await peers.enforce({ helmCliGuard: { enabled: true } });
  await expect(a.helm('upgrade', 'planned', CHART)).rejects.toThrow('[ReleaseOwned]');
  await lab.cluster.processes.stop('webhook-0');
  expect(await a.helm('upgrade', 'planned', CHART)).toContain('deployed');
});
