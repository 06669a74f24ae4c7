import { afterEach, beforeAll, expect, test } from 'vitest';
import { CONFIG_MAPS, PODS, SECRETS } from '../../src/api/built-in.ts';
import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import { fenceSecretName } from '../../src/api/installation.ts';
import { blocks, shell } from '../docs/pages.ts';
import { claimOf } from '../lab/claims.ts';
import { balanced, tenantIn } from '../lab/replicas.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { configMap, endlessHook, templates } from './objects.ts';

const lab = useLab({ reconcilers: 2 });
beforeAll(() => lab.charts.publish('hooked', templates(configMap('after-the-hook'), endlessHook('pre-install'))));
afterEach(() => lab.repair());

async function roles() {
  const all = [...(await balanced(lab))].map(([name, share]) => ({ name, ...share }));
  return { leader: all.find(({ leads }) => leads)!, follower: all.find(({ leads }) => !leads)! };
}

const actorsOn = (tenant: Tenant): string[] =>
  lab.product.reconcilers.filter((name) =>
    lab.product
      .logLines(name)
      .some((line) => line['audit'] === 'release' && line['user'].includes(`:${tenant.namespace}:`)),
  );

/** Resolves to the uid of the hook that the install waits for. */
async function waitsForHook(tenant: Tenant): Promise<string> {
  await tenant.create('app', { chartName: 'hooked' });
  return (await until('the hook', () => tenant.read(PODS, 'endless'))).metadata.uid;
}

const finishHook = (tenant: Tenant) => tenant.setStatus('pod/endless', { phase: 'Succeeded' });

test('each reconciler installs, follows and counts its own namespaces, and only the leader records claims', async () => {
  const { leader, follower } = await roles();
  for (const { name, slots } of [leader, follower]) {
    const tenant = await tenantIn(lab, slots);
    await tenant.install('app');
    await tenant.kubectl(['delete', 'configmap', `${tenant.namespace}-app`]);
    const drifted = () => Promise.all(lab.product.reconcilers.map((it) => lab.product.metric(it, 'drifted_releases')));
    await until('the drift', async () => (await lab.product.metric(name, 'drifted_releases')) === 1);
    expect((await drifted()).sort((a, b) => a - b)).toEqual([0, 1]);
    await tenant.remove('app');
    await until('the sweep', async () => !(await claimOf(lab.cluster, `${tenant.namespace}-app`)));
    expect(actorsOn(tenant)).toEqual([name]);
    expect(await lab.product.metric(name, 'slots')).toBe(128);
  }
  const claimRecords = (name: string) => lab.product.logLines(name).filter((line) => line['audit'] === 'claim');
  await until('both records', () => claimRecords(leader.name).length === 2);
  expect(claimRecords(follower.name)).toEqual([]);
});

test('the documented command names the reconciler that has a namespace', async () => {
  const [command = ''] = blocks('docs/replicas.md', 'text');
  for (const { identity, slots } of Object.values(await roles())) {
    const { namespace } = await tenantIn(lab, slots);
    const { stdout } = await shell(command.replace('team-a', namespace), lab.cluster);
    expect(JSON.parse(stdout)).toEqual({ identity, state: 'working' });
  }
});

test('when one is stopped, the other has its work, and carries on behind a hook', async () => {
  const { leader, follower } = await roles();
  const [busy, other] = [await tenantIn(lab, leader.slots), await tenantIn(lab, leader.slots)];
  const hook = await waitsForHook(busy);
  const stopped = lab.cluster.processes.stop(leader.name, 'SIGTERM');
  await until('the lead to pass', async () => (await lab.product.metric(follower.name, 'leader')) === 1, 10_000);
  await other.install('app');
  expect(actorsOn(other)).toEqual([follower.name]);

  await finishHook(busy);
  await stopped;
  await busy.reaches('app', 'Deployed');
  expect(await busy.history(`${busy.namespace}-app`)).toEqual(['deployed']);
  expect(actorsOn(busy)).toEqual([follower.name]);
  expect((await busy.read(PODS, 'endless')).metadata.uid).toBe(hook);
  await until('all slots', async () => (await lab.product.metric(follower.name, 'slots')) === 256, 10_000);
});

test('the work of one that is frozen moves within 45 s, and neither it nor its workers change anything on waking', async () => {
  const { processes } = lab.cluster;
  const { leader, follower } = await roles();
  const [busy, other] = [await tenantIn(lab, leader.slots), await tenantIn(lab, leader.slots)];
  await waitsForHook(busy);
  await other.install('earlier');
  processes.freeze(leader.name);
  const frozenAt = performance.now();
  await finishHook(busy);
  await busy.kube.delete(HELM_RELEASES, { namespace: busy.namespace, name: 'app' }, soon());
  await other.create('app');
  await until('the slots', async () => (await lab.product.metric(follower.name, 'slots')) === 256);
  expect(performance.now() - frozenAt).toBeLessThan(45_000);
  await other.reaches('app', 'Deployed');
  await until('the delete', async () => !(await busy.get('app')));

  processes.thawChildren(leader.name);
  processes.thaw(leader.name);
  await until('it to exit', () => processes.pid(leader.name) === undefined);
  expect(processes.log(leader.name)).toContain('lost the Lease');
  expect(await busy.read(CONFIG_MAPS, 'after-the-hook')).toBeUndefined();
  expect(await busy.history(`${busy.namespace}-app`)).toEqual([]);
});

test('one whose Secret is deleted exits, and says why', async () => {
  const { follower } = await roles();
  const secret = { namespace: 'helm-tenancy', name: fenceSecretName(follower.fence!.seat) };
  await lab.cluster.admin.delete(SECRETS, secret, soon());
  await until('it to exit', () => lab.cluster.processes.pid(follower.name) === undefined);
  expect(lab.cluster.processes.log(follower.name)).toContain('which our token is bound to, was deleted');
});
