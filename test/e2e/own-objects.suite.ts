import { describe, expect, test } from 'vitest';
import { CONFIG_MAPS, PODS, SECRETS } from '../../src/api/built-in.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { chartVersions, webhookThatIsDown } from './arrange.ts';
import { configMap, deployment, endlessHook, failingHook, hook } from './objects.ts';

const OTHERS = { 'meta.helm.sh/release-name': 'other', 'meta.helm.sh/release-namespace': 'elsewhere' };
const HAND_OVER = 'helm-tenancy.dev/hand-over-to';

/** Our own writes, objects that are handed over, and spec.protect. */
export function ownObjects(lab: TestLab): void {
  const publish = chartVersions(lab);
  const put = (a: Tenant, name: string, annotations = {}) =>
    a.kube.create(CONFIG_MAPS, configMap(name, { namespace: a.namespace, annotations }, { by: 'other' }), soon());
  const replace = async (a: Tenant, name: string, annotations = {}) => {
    await a.kube.delete(CONFIG_MAPS, { namespace: a.namespace, name }, soon());
    return put(a, name, annotations);
  };

  /** Runs `meanwhile` after our checks, while the revision waits for a hook. */
  async function duringHook<T>(a: Tenant, meanwhile: () => Promise<T>): Promise<T> {
    await until('the hook', () => a.read(PODS, 'endless'));
    const result = await meanwhile();
    await a.setStatus('pod/endless', { phase: 'Succeeded' });
    return result;
  }

  describe('our own writes', () => {
    test('an upgrade cannot overwrite or delete objects that appear while it runs', async () => {
      const ours = (name: string, by: string) => configMap(name, {}, { by });
      const { a, at } = await publish(
        [ours('changed', 'v1'), ours('dropped', 'v1')],
        [ours('changed', 'v2'), ours('added', 'v2'), endlessHook('pre-upgrade')],
      );
      await a.install('app', at(1));
      await a.patch('app', { spec: at(2) });
      const theirs = await duringHook(a, async () => [
        await put(a, 'added'),
        await replace(a, 'changed'),
        await replace(a, 'dropped', OTHERS),
      ]);
      await a.reaches('app', 'RollbackFailed');
      for (const object of theirs) expect(await a.read(CONFIG_MAPS, object.metadata.name)).toEqual(object);
    });

    test('an uninstall cannot delete an object that is taken while it runs', async () => {
      const { a, at } = await publish([configMap('taken'), configMap('ours'), endlessHook('pre-delete')]);
      await a.install('app', at(1));
      const [theirs] = await Promise.all([duringHook(a, () => replace(a, 'taken', OTHERS)), a.remove('app')]);
      expect(await a.read(CONFIG_MAPS, 'taken')).toEqual(theirs);
      expect(await a.read(CONFIG_MAPS, 'ours')).toBeUndefined();
    });

    test("objects that lost Helm's annotations before the run are still upgraded and deleted", async () => {
      const { a, at } = await publish(
        [configMap('changed'), configMap('dropped')],
        [configMap('changed', {}, { by: 'v2' })],
      );
      await a.install('app', at(1));
      for (const name of ['changed', 'dropped']) await replace(a, name);
      await a.patch('app', { spec: at(2) });
      await a.reaches('app', 'Deployed');
      expect((await a.read(CONFIG_MAPS, 'changed')).data).toEqual({ by: 'v2' });
      expect(await a.read(CONFIG_MAPS, 'dropped')).toBeUndefined();
    });

    test('an object is taken only by the release that it is handed to, and outlives its old one', async () => {
      const { a, at } = await publish([configMap('shared', {}, { by: '{{ .Release.Name }}' })]);
      await a.install('old', at(1));
      const { uid } = (await a.read(CONFIG_MAPS, 'shared')).metadata;
      await a.kubectl(['annotate', 'configmap/shared', `${HAND_OVER}=${a.namespace}/${a.namespace}-new`]);
      await a.create('stranger', at(1));
      await a.reaches('stranger', 'ObjectConflict');
      await a.install('new', at(1));
      await a.remove('old');
      expect(await a.read(CONFIG_MAPS, 'shared')).toMatchObject({
        metadata: { uid },
        data: { by: `${a.namespace}-new` },
      });
    });

    test('an upgrade that fails does not take with it an object that was handed over', async () => {
      const { a, at, release } = await publish([configMap('own')], [configMap('given'), failingHook('bad')]);
      await a.install('app', at(1));
      const { uid } = (await put(a, 'given', { [HAND_OVER]: `${a.namespace}/${release}` })).metadata;
      await a.patch('app', { spec: at(2) });
      await a.reaches('app', 'UpgradeFailed', 'Stalled');
      expect((await a.read(CONFIG_MAPS, 'given')).metadata.uid).toBe(uid);
    });
  });

  describe.concurrent('changes by hand', () => {
    test.each([
      [
        'an upgrade to another chart',
        ['upgrade', 'RELEASE', 'CHART', '--labels=helm-tenancy.dev/replace-chart=hello'],
        'ChangedByHand',
      ],
      ['a rollback', ['rollback', 'RELEASE', '1'], 'Deployed'],
      ['an uninstall', ['uninstall', 'RELEASE'], 'Deployed'],
    ])('%s gets a Warning and an audit record', async (_, args, reason) => {
      const { a, at, release } = await publish([configMap('one')], [configMap('two')]);
      await a.install('app', at(1));
      await a.patch('app', { spec: at(2) });
      await a.reaches('app', 'Deployed');
      await a.reaches('app', 'InSync', 'Drifted');
      await a.helm(...args.map((it) => ({ RELEASE: release, CHART: `${lab.charts.url}/hello-1.0.0.tgz` })[it] ?? it));
      await a.event('ChangedByHand');
      await a.reaches('app', reason);
      expect(lab.auditRecords()).toContainEqual(expect.objectContaining({ releaseName: release, action: 'by-hand' }));
    });
  });

  describe('spec.protect', () => {
    const refusal = async (a: Tenant, object: string) =>
      (await a.kubectl(['delete', object, '--dry-run=server'])).stderr;
    const setProtect = async (a: Tenant, spec: object) => {
      await a.patch('app', { spec });
      await a.reaches('app', 'Deployed');
    };

    test('refuses deletes, follows upgrades, and goes on and off with no revision', async () => {
      const password = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'password' } };
      const secret = { ...password, stringData: { password: '{{ randAlphaNum 16 }}' } };
      const { a, at, release } = await publish(
        [secret, deployment('web'), configMap('dropped')],
        [deployment('web', 'web:2'), configMap('added')],
      );
      await a.install('app', at(1));
      const { data } = await a.read(SECRETS, 'password');
      await setProtect(a, { protect: true });
      expect((await a.read(SECRETS, 'password')).data).toEqual(data);
      expect((await a.kubectl(['get', 'deployment/web', '-o=jsonpath={.metadata.generation}'])).stdout).toBe('1');

      for (const object of ['helmrelease/app', 'deployment/web', `secret/sh.helm.release.v1.${release}.v1`])
        expect(await refusal(a, object)).toMatch(/Set spec.protect: false.*\[Protected\]/);
      expect(await a.history(release)).toEqual(['deployed']);

      await setProtect(a, at(2));
      expect(await a.read(CONFIG_MAPS, 'dropped')).toBeUndefined();
      expect(await refusal(a, 'configmap/added')).toContain(`release ${release} is protected`);

      await setProtect(a, { protect: false });
      expect(await refusal(a, 'configmap/added')).toBe('');
      expect(await a.history(release)).toEqual(['superseded', 'deployed']);
      await a.remove('app');
      expect(await a.history(release)).toEqual([]);
    });

    test('covers what a repair makes again, frees what was left behind, and lets helm test run', async () => {
      const kept = configMap('kept', { annotations: { 'helm.sh/resource-policy': 'keep' } });
      const lasting = [configMap('repaired'), configMap('check', hook('test'))];
      const { a, at, release } = await publish([kept, ...lasting], lasting);
      await a.install('app', { ...at(1), protect: true, drift: { mode: 'Repair' } });
      await setProtect(a, at(2));
      expect(await a.helm('test', release)).toContain('Succeeded');
      await a.kubectl(['patch', 'configmap/repaired', '--type=merge', '-p={"metadata":{"labels":null}}']);
      await a.kubectl(['delete', 'configmap/repaired']);
      await until('its protection', async () => (await refusal(a, 'configmap/repaired')).includes('[Protected]'));
      await setProtect(a, { protect: false });
      expect(await refusal(a, 'configmap/kept')).toBe('');
    });

    test('a label that cannot be set is reported, and set once it can be', async () => {
      const { a, at } = await publish([configMap('late')]);
      await a.install('app', at(1));
      const repair = await webhookThatIsDown(lab, a, 'UPDATE');
      await until(
        'the outage',
        async () => (await a.kubectl(['label', 'configmap/late', 'a=b', '--dry-run=server'])).failed,
      );
      await setProtect(a, { protect: true });
      expect(await a.events()).toContainEqual(expect.objectContaining({ reason: 'ProtectionFailed' }));
      await repair();
      await until('the repair', async () => !(await a.kubectl(['label', 'configmap/late', 'a=b'])).failed);
      await setProtect(a, { historyLimit: 5 });
      expect(await refusal(a, 'configmap/late')).toContain('[Protected]');
    });

    test('a release that is orphaned is no longer protected', async () => {
      const { a, at, release } = await publish([configMap('kept')]);
      await a.install('app', { ...at(1), protect: true });
      await a.patch('app', { spec: { protect: false, suspend: true } });
      await a.remove('app');
      await a.helm('uninstall', release);
      expect(await a.read(CONFIG_MAPS, 'kept')).toBeUndefined();
    });
  });
}
