import { expect, test } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/built-in.ts';
import { FINALIZER } from '../../src/api/helm-release.ts';
import { useLab } from '../lab/test-lab.ts';
import { PROGRAM } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';

const lab = useLab();

test('uninstall lets go of everything, and removing the manifests afterwards leaves releases running', async () => {
  const { cluster } = lab;
  const uninstall = (...args: string[]) => cluster.run(process.execPath, [PROGRAM, 'uninstall', ...args]);
  const a = await lab.tenant();
  await a.install('app', { releaseName: 'survivor', protect: true });

  expect(await uninstall('--namespace=other')).toMatchObject({
    failed: true,
    stderr: expect.stringContaining('--namespace=helm-tenancy'),
  });
  expect((await uninstall('--dry-run')).stdout).toContain('Would remove the finalizer of 1 HelmReleases');
  expect((await a.get('app'))?.metadata.finalizers).toEqual([FINALIZER]);

  // There is no kubelet, so this one waits for ever, with no Helm process to wait for.
  await a.create('waiting', { chartName: 'web', wait: true });
  await until('the wait', async () => (await a.get('waiting'))?.status?.wait?.since);
  const { failed, stdout } = await uninstall();
  expect([failed, stdout]).toEqual([false, expect.stringMatching(/^Context "lab", server https:.*Done/s)]);
  expect(stdout).not.toContain('Helm did not finish');
  expect(cluster.processes.pid('reconciler')).toBeUndefined();
  expect(
    await cluster.kubectl(['get', 'validatingwebhookconfigurations,mutatingwebhookconfigurations', '-o=name']),
  ).toBe('');
  const left = 'validatingadmissionpolicies,validatingadmissionpolicybindings,clusterroles';
  expect(await cluster.kubectl(['get', left, '-o=name'])).not.toMatch(/admission.*helm-tenancy/);
  expect(
    await cluster.kubectl(['get', 'statefulset/helm-tenancy', '-n=helm-tenancy', '-o=jsonpath={.spec.replicas}']),
  ).toBe('0');
  expect((await a.get('app'))?.metadata.finalizers ?? []).toEqual([]);

  await cluster.kubectl(['delete', `--filename=${cluster.path('installed.yaml')}`, '--ignore-not-found']);
  expect(await a.history('survivor')).toEqual(['deployed']);
  expect(await a.read(CONFIG_MAPS, 'survivor')).toBeDefined();
  expect((await uninstall()).failed).toBe(false);
});
