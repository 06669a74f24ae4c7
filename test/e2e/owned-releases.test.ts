import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { CONFIG_MAPS, CRDS } from '../../src/api/built-in.ts';
import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import { settled } from '../lab/claims.ts';
import { flux, ours } from '../lab/governed.ts';
import { Governing } from '../lab/governing.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { HELM, ROOT } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';

// Hand-over and the helm CLI guard, with real releases.
const lab = useLab();
const peers = new Governing(lab);
const CHART = join(ROOT, 'test/fixtures/charts/hello');
const handOverTo = (successor: string) => ({ annotations: { 'helm-tenancy.dev/hand-over-to': successor } });
const ADOPT = { annotations: { 'helm-tenancy.dev/adopt': 'true' } };
let a: Tenant;
/** The release of this test's HelmRelease `first`. */
let db: string;

/** What Helm prints on stderr, when run by hand with every right. */
async function helmAs(user: string, ...args: string[]): Promise<string> {
  return (
    await lab.cluster.run(HELM[4], [
      ...args,
      `-n=${a.namespace}`,
      `--kube-as-user=${user}`,
      '--kube-as-group=system:masters',
    ])
  ).stderr;
}

async function installFlux(): Promise<void> {
  await peers.install(flux);
  await peers.status('InForce', { [flux.type]: 'Governed' });
}

beforeEach(async () => {
  await lab.repair();
  await lab.product.guarding();
  a = await lab.tenant();
  db = `${a.namespace}-db`;
  await a.install('first', { releaseName: db });
});

test('an upgrade or uninstall of our release is refused to all but its owner, unless that is suspended', async () => {
  await expect(a.helm('uninstall', db)).rejects.toThrow('[ReleaseOwned]');
  await expect(a.helm('upgrade', db, CHART, '--set=greeting=by-hand')).rejects.toThrow(
    new RegExp(`owned by HelmRelease ${a.namespace}/first.*\\[ReleaseOwned\\]`),
  );
  expect(await a.history(db)).toEqual(['deployed']);
  await a.patch('first', { spec: { values: 'greeting: by-owner' } });
  await a.reaches('first', 'Deployed');
  expect((await a.read(CONFIG_MAPS, db)).data.greeting).toBe('by-owner');
  await a.patch('first', { spec: { suspend: true } });
  expect(await a.helm('rollback', db)).toContain('success');
});

test('it leaves alone a release that nobody owns, and the same name in another namespace', async () => {
  expect(await a.helm('install', 'manual', CHART)).toContain('deployed');
  expect(await (await lab.tenant()).helm('install', db, CHART)).toContain('deployed');
});

test('a HelmRelease hands its running release to another, and that one to Flux, whose controller alone may upgrade it', async () => {
  const { uid } = (await a.read(CONFIG_MAPS, db)).metadata;
  await a.patch('first', { metadata: handOverTo('second'), spec: { deletionPolicy: 'Orphan' } });
  await a.install('second', { releaseName: db, values: 'greeting: inherited' }, ADOPT);
  expect(await a.fails('first', 'Conflict')).toContain(`was handed over to HelmRelease ${a.namespace}/second`);
  await a.remove('first');
  expect(await a.read(CONFIG_MAPS, db)).toMatchObject({ metadata: { uid }, data: { greeting: 'inherited' } });

  await installFlux();
  const successor = flux.object(`${a.namespace}/${db}`, { serviceAccountName: 'flux-tenant' });
  expect(await peers.apply(successor)).toContain(`held by HelmRelease ${a.namespace}/second`);
  await a.patch('second', { metadata: handOverTo(flux.holder(`${a.namespace}/${db}`)), spec: { suspend: true } });
  expect(await peers.apply(successor)).toBe('');
  await until(
    'the claim to move',
    async () => (await settled(lab.cluster, db, a.namespace)).spec.holder === flux.holder(`${a.namespace}/${db}`),
  );
  await a.remove('second');
  expect(await a.read(CONFIG_MAPS, db)).toBeDefined();

  for (const account of ['flux-system:helm-controller', `${a.namespace}:flux-tenant`]) {
    expect(await helmAs(`system:serviceaccount:${account}`, 'upgrade', db, CHART)).toBe('');
  }
  expect(await helmAs(`system:serviceaccount:${a.namespace}:helm-tenancy-deployer`, 'upgrade', db, CHART)).toContain(
    '[ReleaseOwned]',
  );
});

test("a successor's delete does not take the release while the old object's kind cannot be read", async () => {
  await installFlux();
  const name = `${a.namespace}-web`;
  await a.helm('install', name, CHART);
  const old = flux.object(`${a.namespace}/${name}`, { suspend: true });
  const annotations = { ...ADOPT.annotations, ...handOverTo(ours.holder(`${a.namespace}/web`)).annotations };
  expect(await peers.apply({ ...old, metadata: { ...old.metadata, annotations } })).toBe('');
  await a.install('web', {}, ADOPT);

  const serve = (value: boolean) =>
    lab.cluster.admin.patch<void>(
      CRDS,
      { name: flux.crdName },
      [{ op: 'replace', path: '/spec/versions/0/served', value }],
      soon(),
    );
  onTestFinished(() => serve(true));
  await serve(false);
  await a.kube.delete(HELM_RELEASES, { namespace: a.namespace, name: 'web' }, soon());
  const wasTried = async () =>
    !(await a.get('web')) || lab.cluster.processes.log('reconciler').includes('serves no version');
  await until('a try', wasTried);
  expect(await a.history(name)).toContain('deployed');
  await serve(true);
  expect(await a.event('LeftBehind')).toContain('has handed it over');
});

test('it refuses an install too, except from the users that the policy lists, and can warn instead', async () => {
  await installFlux();
  await peers.apply(flux.object(`${a.namespace}/planned`));
  expect(await helmAs('someone', 'install', 'planned', CHART)).toContain('[ReleaseOwned]');
  expect(await a.read(CONFIG_MAPS, 'planned')).toBeUndefined();
  await peers.enforce({
    helmCliGuard: { enabled: true, mode: 'Warn', allowedUsers: ['on-call-*'] },
    kinds: [{ type: flux.type, controllers: ['system:serviceaccount:{namespace}:default'] }],
  });
  expect(await helmAs('on-call-1', 'install', 'planned', CHART)).toBe('');
  expect(await helmAs(`system:serviceaccount:${a.namespace}:default`, 'upgrade', 'planned', CHART)).toBe('');
  expect(await helmAs('someone', 'upgrade', 'planned', CHART)).toContain('[ReleaseOwned]');
  expect(await a.history('planned')).toEqual(['superseded', 'superseded', 'deployed']);
});

test('it fails open', async () => {
  await expect(a.helm('upgrade', db, CHART)).rejects.toThrow('[ReleaseOwned]');
  await lab.cluster.processes.stop('webhook-0');
  expect(await a.helm('upgrade', db, CHART)).toContain('deployed');
});
