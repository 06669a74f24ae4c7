import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/built-in.ts';
import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import { policyObject } from '../lab/lab.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import { type TestLab, useLab } from '../lab/test-lab.ts';
import { PROGRAM, ROOT } from '../lab/tools.ts';

const scanOf =
  (lab: TestLab) =>
  (...args: string[]) =>
    lab.cluster.run(process.execPath, [PROGRAM, 'scan', ...args]);

describe('on an empty cluster', () => {
  const lab = useLab({ bare: true });
  const scan = scanOf(lab);

  test('check --against-cluster says that there are no claims to go by', async () => {
    const args = [PROGRAM, 'check', join(ROOT, 'examples'), '--against-cluster'];
    expect((await lab.cluster.run(process.execPath, args)).stderr).toContain('helm-tenancy is not installed');
  });

  test('a cluster with none of the kinds is clean', async () => {
    expect(await scan()).toMatchObject({ failed: false, stdout: '0 objects checked: 0 findings.', stderr: '' });
  });
});

describe('with our CRD', () => {
  const lab = useLab({ bare: true, auditRules: [{ level: 'Metadata', users: ['admin'] }] });
  const scan = scanOf(lab);
  let a: Tenant;
  let z: Tenant;

  beforeAll(async () => {
    const { cluster } = lab;
    await cluster.kubectl(['apply', '-f', join(ROOT, 'manifests/crds/helmreleases.yaml')]);
    await cluster.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
    await cluster.editRoleCovers('secrets');
    [a, z] = [await lab.tenant('a'), await lab.tenant('z')];
  });

  test('it pages, finds duplicates, refusals and unowned releases, and only reads', async () => {
    const { cluster } = lab;
    const add = (tenant: Tenant, name: string, spec = {}) =>
      cluster.admin.create(HELM_RELEASES, tenant.manifest(name, spec), soon());
    await Promise.all(Array.from({ length: 520 }, (_, n) => add(a, `app-${n}`)));
    await add(z, 'thief', { releaseName: 'a-app-1' });
    await add(z, 'odd', { releaseName: 'Not_Valid' });
    for (const name of ['a-app-2', 'by-hand', 'gone'])
      await a.helm('install', name, `${lab.charts.url}/hello-1.0.0.tgz`);
    await a.helm('uninstall', 'gone', '--keep-history');
    for (const NAME of ['a-app-3', 'legacy']) {
      const labels = { OWNER: 'TILLER', NAME, VERSION: '1', STATUS: 'DEPLOYED' };
      await cluster.admin.create(
        CONFIG_MAPS,
        { metadata: { namespace: 'kube-system', name: `${NAME}.v1`, labels } },
        soon(),
      );
    }

    const report = JSON.parse(
      (await scan('--format=json', `--kubeconfig=${cluster.kubeconfig}`, '--context=lab')).stdout,
    );
    expect(report).toMatchObject({ objects: 522, problems: [] });
    expect(report.findings.map((it: any) => `${it.reason} ${it.releaseName}`).sort()).toEqual([
      'NameHeld a-app-1',
      'NameInvalid Not_Valid',
      'Unowned by-hand',
      'Unowned legacy',
    ]);
    const advice = (reason: string) => report.findings.find((it: any) => it.reason === reason).message;
    expect(advice('NameHeld')).toMatch(/can uninstall the shared release.*spec\.suspend/);
    expect(advice('NameInvalid')).toContain('If you rename it, helm-tenancy refuses it.');
    const calls = lab.apiAudit().filter(({ userAgent, verb }) => userAgent === 'helm-tenancy' && verb !== 'create');
    expect(calls.some(({ requestURI }) => /helmreleases.*continue=/.test(requestURI))).toBe(true);

    const before = lab.apiAudit().length;
    await scan();
    const verbs = lab
      .apiAudit()
      .slice(before)
      .filter(({ userAgent }) => userAgent === 'helm-tenancy')
      .map(({ verb }) => verb);
    expect(new Set(verbs)).toEqual(new Set(['get', 'list']));
  });

  test('while the policy is invalid, it goes by the last good one', async () => {
    const { cluster } = lab;
    await cluster.kubectl(['apply', '-f', join(ROOT, 'manifests/crds/tenancypolicies.yaml')]);
    await cluster.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
    await cluster.kubectl(['apply', '--filename=-'], policyObject({ kinds: [{ type: 'example.com/NoPaths' }] }));
    await cluster.admin.create(HELM_RELEASES, z.manifest('kept'), soon());
    onTestFinished(async () => {
      await cluster.kubectl(['delete', '-n=z', 'tenancypolicy/default', 'helmrelease/kept']);
    });
    const lastGood = { generation: 1, spec: JSON.stringify({ reservedNames: [{ pattern: 'z-kept' }] }) };
    const patch = `--patch=${JSON.stringify({ status: { lastGood } })}`;
    await cluster.kubectl(['patch', 'tenancypolicy/default', '--subresource=status', '--type=merge', patch]);

    const { findings, skipped } = JSON.parse((await scan('--format=json')).stdout);
    expect(findings).toContainEqual(expect.objectContaining({ reason: 'NameReserved', releaseName: 'z-kept' }));
    expect(skipped).toMatchObject([{ reason: 'PolicyInvalid' }]);
  });

  test('what it may not read is said, and an unknown context is an error', async () => {
    await lab.cluster.kubectl([
      'create',
      'clusterrolebinding',
      'weak',
      '--clusterrole=view',
      '--serviceaccount=a:default',
    ]);
    const token = await lab.cluster.kubectl(['create', 'token', 'default', '-n', 'a']);
    const { stdout } = await scan(`--kubeconfig=${await lab.cluster.writeKubeconfig('weak', { token })}`);
    expect(stdout).toContain('unusable: cannot read helm.bitnami.com/HelmRelease');
    expect(await scan('--context=other')).toMatchObject({
      failed: true,
      stderr: expect.stringContaining('no context "other"'),
    });
  });
});
