import { describe, expect, test } from 'vitest';
import { CLUSTER_ROLES } from '../../src/api/built-in.ts';
import { deployerUser } from '../../src/api/deployer.ts';
import { selfMay } from '../../src/kube/access-review.ts';
import { command } from '../lab/command.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { followAdvice } from './grants.ts';
import { configMap, hook, rbac, templates, widget, widgetCrd, yaml } from './objects.ts';

const lab = useLab();
const RBAC = CLUSTER_ROLES.group;

function binding(kind: string, name: string, role: string, metadata = {}) {
  const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name: role };
  return { apiVersion: `${RBAC}/v1`, kind, metadata: { name, ...metadata }, roleRef, subjects: [] };
}

function may({ namespace }: Tenant, verb: string, type: string, more = {}): Promise<boolean> {
  const [resource = '', ...group] = type.split('.');
  return selfMay(
    lab.cluster.admin.as(deployerUser(namespace)),
    { verb, resource, group: group.join('.'), ...more },
    soon(),
  );
}

async function grantFor(a: Tenant, files: Record<string, string>) {
  await lab.charts.publish(a.namespace, files);
  return command(lab, ['grant', '-f', '-'], { input: a.manifest('app', { chartName: a.namespace }) });
}

const clusterRole = (name: string) => lab.cluster.admin.get(CLUSTER_ROLES, { name }, soon());

describe.concurrent('grant', () => {
  test('one grant lets an operator install, upgrade and uninstall, and reaches nothing else', async () => {
    const [a, target] = [await lab.tenant(), await lab.tenant()];
    await target.admitUser(a);
    const [name, group] = [a.namespace, `${a.namespace}.test`];
    const upgradeOnly = yaml({ ...rbac('ClusterRole', ''), metadata: { name: `${name}-up`, ...hook('pre-upgrade') } });
    const served = yaml(rbac('ClusterRole', `${name}-served`));
    await lab.charts.publish(name, {
      'crds/crd.yaml': yaml(widgetCrd(group)),
      'templates/conditional.yaml':
        `{{ if .Release.IsUpgrade }}\n${upgradeOnly}{{ end }}\n---\n` +
        `{{ if .Capabilities.APIVersions.Has "${group}/v1/Widget" }}\n${served}{{ end }}`,
      ...templates(
        widget(group, 'w'),
        rbac('ClusterRole', name, ['nodes']),
        binding('ClusterRoleBinding', name, name),
        binding('ClusterRoleBinding', `${name}-auth`, 'system:auth-delegator'),
        configMap('copy', { namespace: target.namespace }),
        configMap('hooked', { namespace: target.namespace, ...hook('post-install,pre-delete') }),
      ),
    });
    await a.create('app', { chartName: name, targetNamespaces: [target.namespace], timeout: '20s' });
    await followAdvice(lab, await a.fails('app', 'Forbidden'));
    await a.reaches('app', 'Deployed');
    expect(await clusterRole(`${name}-served`)).toBeDefined();

    expect(await may(a, 'delete', `clusterroles.${RBAC}`, { name })).toBe(true);
    for (const verb of ['delete', 'patch', 'bind', 'escalate'])
      expect(await may(a, verb, `clusterroles.${RBAC}`, { name: 'cluster-admin' }), verb).toBe(false);
    expect(await may(a, 'get', 'secrets', { namespace: target.namespace })).toBe(false);
    expect(await may(a, 'patch', 'configmaps', { namespace: target.namespace, name: 'other' })).toBe(false);

    await a.patch('app', { spec: { values: 'again: true' } });
    expect((await a.reaches('app', 'Deployed')).status?.revision).toBe(2);
    expect(await clusterRole(`${name}-up`)).toBeDefined();
    await a.remove('app');
    expect(await clusterRole(name)).toBeUndefined();
  });

  test('covers what an upgrade drops, and a role that gains a rule carries on once granted', async () => {
    const a = await lab.tenant();
    const name = a.namespace;
    await lab.charts.publish(name, templates(rbac('ClusterRole', name), rbac('ClusterRole', `${name}-old`)));
    await lab.charts.publish(name, templates(rbac('ClusterRole', name, ['nodes'])), '2.0.0');
    await a.create('app', { chartName: name, version: '1.0.0' });
    await followAdvice(lab, await a.fails('app', 'Forbidden'));
    await a.reaches('app', 'Deployed');
    await a.patch('app', { spec: { version: '2.0.0' } });
    const message = await a.fails('app', 'Forbidden');
    expect((await a.get('app'))?.status?.failures?.needs).toMatchObject([{ verb: 'get', resource: 'nodes' }]);
    await followAdvice(lab, message);
    await a.reaches('app', 'Deployed');
    expect(await clusterRole(`${name}-old`)).toBeUndefined();
  });

  test('a hook that is not waited for needs no right to list or watch', async () => {
    const [a, target] = [await lab.tenant(), await lab.tenant()];
    await target.admitUser(a);
    const flags = [`--namespace=${target.namespace}`];
    await lab.cluster.kubectl([
      'create',
      'role',
      'blind',
      '--verb=create,get,patch,delete',
      '--resource=configmaps',
      ...flags,
    ]);
    await lab.cluster.kubectl([
      'create',
      'rolebinding',
      'blind',
      '--role=blind',
      `--user=${deployerUser(a.namespace)}`,
      ...flags,
    ]);
    await lab.charts.publish(
      a.namespace,
      templates(configMap('h', { namespace: target.namespace, ...hook('pre-install') })),
    );
    await a.create('app', { chartName: a.namespace, targetNamespaces: [target.namespace] });
    await a.reaches('app', 'Deployed');
    expect((await target.kubectl(['get', 'configmap/h'])).failed).toBe(false);
  });

  test('prints nothing for a chart that the usual role covers', async () => {
    expect(await grantFor(await lab.tenant(), templates(configMap('own')))).toMatchObject({
      exitCode: 0,
      stdout: '',
      stderr: expect.stringContaining('nothing to grant'),
    });
  });

  test.each([
    ['binds cluster-admin', binding('ClusterRoleBinding', 'boss', 'cluster-admin'), 'do anything'],
    [
      'aggregates a role',
      { ...rbac('ClusterRole', 'all'), aggregationRule: { clusterRoleSelectors: [{}] } },
      'write any ClusterRole',
    ],
    ['reads every Secret', rbac('ClusterRole', 'reader', ['secrets']), "read kube-system's Secrets"],
  ])('warns of a chart that %s', async (_, object, way) => {
    const { stdout, stderr } = await grantFor(await lab.tenant(), templates(object));
    expect(stderr).toMatch(new RegExp(`amounts to cluster-admin.*${way}`));
    expect(stdout).toContain('kind: ClusterRoleBinding');
  });

  test("grants nothing on someone else's object, and prints no name that a lookup found", async () => {
    const a = await lab.tenant();
    const found = '{{ dig "metadata" "uid" "none" (lookup "v1" "Namespace" "" "default") }}';
    const uid = await lab.cluster.kubectl(['get', 'namespace', 'default', '-o=jsonpath={.metadata.uid}']);
    const priority = `apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata:\n  name: x${found}\nvalue: 1`;
    const taken = await grantFor(a, templates(rbac('ClusterRole', 'view')));
    expect(taken).toMatchObject({
      stdout: '',
      stderr: expect.stringContaining("ClusterRole view exists and is not this release's"),
    });
    const { stdout, stderr } = await grantFor(await lab.tenant(), { 'templates/p.yaml': priority });
    expect(stderr).toContain('not limited by name');
    expect(stdout).toContain('priorityclasses');
    expect(stdout).not.toContain(uid);
  });

  test('fails with a sentence', async () => {
    expect(await command(lab, ['grant', 'nothing'])).toMatchObject({
      exitCode: 1,
      stderr: 'helm-tenancy: namespace default has no HelmRelease nothing',
    });
  });
});
