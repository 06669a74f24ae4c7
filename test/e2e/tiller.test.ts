import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { CONFIG_MAPS, CRDS, ROLE_BINDINGS } from '../../src/api/built-in.ts';
import { ADOPT_ANNOTATION } from '../../src/api/helm-release.ts';
import { HAND_OVER_ANNOTATION } from '../../src/naming/hand-over.ts';
import { markLabels, markOf, OWNER_NAMESPACE_LABEL } from '../../src/naming/owner-mark.ts';
import { condition, soon, type Tenant } from '../lab/tenant.ts';
import { configMap, hook, invalid, OBJECTS_CHART, object, pod, valuesFor } from '../lab/tiller/by-hand.ts';
import { deny } from '../lab/tiller/deny.ts';
import { startTiller, tillerHost } from '../lab/tiller/process.ts';
import { useTillerLab } from '../lab/tiller/tiller-lab.ts';
import { HELM, PROGRAM, ROOT } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';

const { lab, byHand } = useTillerLab();

const spec = (...objects: object[]) => ({ chartName: 'objects', values: valuesFor(...objects) });
const value = async (tenant: Tenant, name: string) => (await tenant.read(CONFIG_MAPS, name))?.data?.v;
const codes = (tenant: Tenant) => byHand().codes(`${tenant.namespace}-app`);
const occupy = (tenant: Tenant, name: string) =>
  lab.cluster.admin.create(
    CONFIG_MAPS,
    { metadata: { namespace: tenant.namespace, name }, data: { v: 'theirs' } },
    soon(),
  );
const reasons = async (tenant: Tenant) => (await tenant.events()).map(({ reason }) => reason);

/** A tenant, and another namespace where its deployer is welcome. */
async function withTarget(): Promise<[Tenant, Tenant, { targetNamespaces: string[] }]> {
  const [a, b] = [await lab.tenant(), await lab.tenant()];
  await b.admitDeployer(a);
  await b.admitUser(a);
  return [a, b, { targetNamespaces: [b.namespace] }];
}

/** Resolves while a hook holds Tiller up: after our checks, and before its record. Deleting job/gate lets it go on. */
async function createGated(tenant: Tenant, ...objects: object[]): Promise<void> {
  const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'c', image: 'x' }] } };
  await tenant.create('app', spec(...objects, object('Job', 'gate', hook('pre-install'), { spec: { template } })));
  await until('the hook', async () => !(await tenant.kubectl(['get', 'job/gate'])).failed);
}

async function revoke(a: Tenant, b: Tenant): Promise<void> {
  await lab.cluster.admin.delete(
    ROLE_BINDINGS,
    { namespace: b.namespace, name: `helm-tenancy-deployer-${a.namespace}` },
    soon(),
  );
  const as = `--as=system:serviceaccount:${a.namespace}:helm-tenancy-deployer`;
  await until(
    'the revocation',
    async () => (await lab.cluster.tryKubectl(['get', 'configmaps', as, '-n', b.namespace])).failed,
  );
}

describe.concurrent('a release', () => {
  test('is installed, upgraded and purged, and its name is held meanwhile', async () => {
    const [a, b] = [await lab.tenant(), await lab.tenant()];
    await a.install('app', spec(configMap('one'), configMap('two')));
    expect((await a.read(CONFIG_MAPS, 'one')).metadata.labels[OWNER_NAMESPACE_LABEL]).toBe(a.namespace);
    const rival = { ...spec(configMap('one')), releaseName: `${a.namespace}-app` };
    await expect(b.create('app', rival)).rejects.toThrow(`is held by HelmRelease ${a.namespace}/app`);

    await a.patch('app', { spec: spec(configMap('one', 'b'), configMap('bye', 'a', hook('pre-delete'))) });
    await a.reaches('app', 'Deployed');
    expect([await value(a, 'one'), await value(a, 'two'), await codes(a)]).toEqual([
      'b',
      undefined,
      ['SUPERSEDED', 'DEPLOYED'],
    ]);
    await a.remove('app');
    expect([await value(a, 'one'), await value(a, 'bye'), await codes(a)]).toEqual([undefined, 'a', []]);
    await b.install('app', rival);
  });

  test('that was installed by hand is refused to other namespaces, and needs the annotation in its own', async () => {
    const [a, b] = [await lab.tenant(), await lab.tenant()];
    await byHand().install(a.namespace, 'by-hand', valuesFor(configMap('one', 'mine')));
    const wanted = { ...spec(configMap('one', 'new')), releaseName: 'by-hand' };
    const adopt = { annotations: { [ADOPT_ANNOTATION]: 'true' } };
    await expect(b.create('thief', wanted, adopt)).rejects.toThrow('[ReleaseExists]');
    await a.create('app', wanted, { finalizers: ['helm.bitnami.com/helmrelease'] });
    await a.fails('app', 'ReleaseNotOwned');
    await a.remove('app');
    expect([await value(a, 'one'), await byHand().codes('by-hand')]).toEqual(['mine', ['DEPLOYED']]);
    await a.install('app', wanted, adopt);
    expect([await value(a, 'one'), await byHand().codes('by-hand')]).toEqual(['new', ['SUPERSEDED', 'DEPLOYED']]);
  });

  test('that outlived its object, or appeared after admission, is not touched', async () => {
    const [a, b] = [await lab.tenant(), await lab.tenant()];
    const wanted = { ...spec(configMap('one', 'new')), releaseName: 'left' };
    await a.install('app', { ...spec(configMap('one')), releaseName: 'left', deletionPolicy: 'Orphan' });
    await a.remove('app');
    await expect(b.create('thief', wanted)).rejects.toThrow('[ReleaseExists]');
    await a.create('other', wanted);
    await a.fails('other', 'ReleaseNotOwned');

    await b.create('late', { ...wanted, releaseName: 'late', suspend: true });
    await byHand().install(a.namespace, 'late', valuesFor(configMap('two')));
    await b.patch('late', { spec: { suspend: false }, metadata: { annotations: { [ADOPT_ANNOTATION]: 'true' } } });
    expect(await b.fails('late', 'ReleaseNotOwned')).toContain('another namespace');
    await Promise.all([a.remove('other'), b.remove('late')]);
    expect([await value(a, 'one'), await value(a, 'two')]).toEqual(['a', 'a']);
    expect([await byHand().codes('left'), await byHand().codes('late')]).toEqual([['DEPLOYED'], ['DEPLOYED']]);
  });

  test('can be handed over within its namespace, and not out of it', async () => {
    const [a, b] = [await lab.tenant(), await lab.tenant()];
    const wanted = { ...spec(configMap('one', 'new')), releaseName: 'handed' };
    const adopt = { annotations: { [ADOPT_ANNOTATION]: 'true' } };
    const offerTo = (successor: string) =>
      a.patch('app', { metadata: { annotations: { [HAND_OVER_ANNOTATION]: successor } } });
    await a.install('app', { ...spec(configMap('one')), releaseName: 'handed', deletionPolicy: 'Orphan' });
    await offerTo(`${b.namespace}/next`);
    await expect(b.create('next', wanted, adopt)).rejects.toThrow('[ReleaseExists]');
    await offerTo('next');
    await a.install('next', wanted, adopt);
    expect([await value(a, 'one'), await byHand().codes('handed')]).toEqual(['new', ['SUPERSEDED', 'DEPLOYED']]);
  });

  test('loses its record, and its objects elsewhere, when its namespace is deleted', async () => {
    const [a, b, targets] = await withTarget();
    await a.install('app', {
      ...spec(configMap('one'), configMap('away', 'a', { namespace: b.namespace })),
      ...targets,
    });
    expect(await value(b, 'away')).toBe('a');
    await a.tearDown();
    expect([await value(b, 'away'), await codes(a)]).toEqual([undefined, []]);
  });
});

describe.concurrent("Tiller's rights are not lent", () => {
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole' };
  const binding = (name: string) => object('RoleBinding', 'grant', {}, { roleRef: { ...roleRef, name }, subjects: [] });

  test.each<[string, object]>([
    ['a hook in another namespace', configMap('planted', 'a', hook('pre-install', { namespace: 'default' }))],
    ['a crd-install hook there', configMap('planted', 'a', hook('crd-install', { namespace: 'default' }))],
    [
      'a List item there',
      { apiVersion: 'v1', kind: 'List', items: [configMap('planted', 'a', { namespace: 'default' })] },
    ],
    ['a ClusterRole', object('ClusterRole', 'planted')],
    ['a binding to a stronger role', binding('cluster-admin')],
    ['a binding to a role that is yet to come', binding('future')],
  ])('for %s', async (_, planted) => {
    const a = await lab.tenant();
    await lab.cluster.kubectl([
      'create',
      'rolebinding',
      'more',
      '-n',
      a.namespace,
      '--clusterrole=admin',
      `--serviceaccount=${a.namespace}:helm-tenancy-deployer`,
    ]);
    await a.create('app', spec(configMap('one'), planted));
    expect(await a.fails('app', 'Forbidden')).toMatch(/planted|grant/);
    expect([await value(a, 'one'), await a.read(ROLE_BINDINGS, 'grant'), await codes(a)]).toEqual([
      undefined,
      undefined,
      [],
    ]);
    expect(await lab.cluster.kubectl(['get', 'configmaps,clusterroles', '-n=default', '-o=name'])).not.toContain(
      'planted',
    );
    await a.remove('app');
  });

  test.each(['Items', 'itemſ'])('to objects under %s, which Tiller reads as a list', async (key) => {
    const a = await lab.tenant();
    await a.create(
      'app',
      spec({ ...configMap('one'), [key]: [configMap(a.namespace, 'a', { namespace: 'default' })] }),
    );
    const { reason, message } = await until('an outcome', async () => {
      const ready = condition(await a.get('app'));
      return ready?.status !== 'Unknown' && ready;
    });
    expect(
      await lab.cluster.admin.get(CONFIG_MAPS, { namespace: 'default', name: a.namespace }, soon()),
    ).toBeUndefined();
    expect([reason, message]).toEqual(['RenderFailed', expect.stringContaining(`field "${key}"`)]);
    await a.remove('app');
  });

  /** Deletes an object whose release has a revision that was never checked, as after a take-over. */
  async function removeUnchecked(a: Tenant, unchecked: object): Promise<void> {
    const name = `${a.namespace}-app`;
    await byHand().install(a.namespace, name, valuesFor(unchecked), markLabels(markOf(a.manifest('app'))));
    await a.create('app', { chartName: 'missing' });
    await a.remove('app');
    expect(await codes(a)).toEqual([]);
  }

  test('to the purge of objects that an old revision has under Items', async () => {
    const [a, b] = [await lab.tenant(), await lab.tenant()];
    await removeUnchecked(a, { ...configMap('one'), Items: [configMap('away', 'a', { namespace: b.namespace })] });
    expect(await value(b, 'away')).toBe('a');
  });

  test('to the purge of an item of a List that asks to be kept', async () => {
    const a = await lab.tenant();
    const kept = configMap('kept', 'a', { annotations: { 'helm.sh/resource-policy': 'keep' } });
    await removeUnchecked(a, { apiVersion: 'v1', kind: 'List', items: [kept, configMap('one')] });
    expect([await value(a, 'kept'), await value(a, 'one')]).toEqual(['a', undefined]);
  });

  test('to a template that renders differently the second time', async () => {
    const a = await lab.tenant();
    const template =
      'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: one}\ndata: {v: "x{{ randAlpha 20 }} {{ `{{ now }}` }}"}';
    await lab.charts.publish('random', {
      'Chart.yaml': '{name: random, version: 1.0.0}',
      'templates/one.yaml': template,
    });
    await a.install('app', { chartName: 'random' });
    const [stored] = await byHand().history(`${a.namespace}-app`);
    const [, random] = /^(x\w{20}) \{\{ now \}\}$/.exec(await value(a, 'one')) ?? [];
    expect(stored?.chart.templates.map(({ data }) => String(data)).join()).toContain(random!);
  });

  test("to an upgrade that would delete someone else's object, or where the grant is gone", async () => {
    const [a, b, targets] = await withTarget();
    await a.install('app', {
      ...spec(configMap('one'), configMap('away', 'a', { namespace: b.namespace })),
      ...targets,
    });
    await lab.cluster.admin.replace(
      CONFIG_MAPS,
      { metadata: { namespace: b.namespace, name: 'away' }, data: { v: 'theirs' } },
      soon(),
    );
    await a.patch('app', { spec: spec(configMap('one', 'b')) });
    expect(await a.fails('app', 'ObjectConflict')).toContain(`would delete ConfigMap ${b.namespace}/away`);
    await revoke(a, b);
    await a.patch('app', { spec: spec(configMap('one', 'c')) });
    await a.fails('app', 'Forbidden');
    expect([await value(a, 'one'), await value(b, 'away'), await codes(a)]).toEqual(['a', 'theirs', ['DEPLOYED']]);
  });

  test('to a delete hook whose grant is gone', async () => {
    const [a, b, targets] = await withTarget();
    const late = configMap('late', 'a', hook('pre-delete', { namespace: b.namespace }));
    await a.install('app', { ...spec(configMap('one'), late), ...targets });
    await revoke(a, b);
    await a.kubectl(['delete', 'helmrelease/app', '--wait=false']);
    await until('the purge', async () => (await codes(a)).length === 0);
    expect([await value(a, 'one'), await value(b, 'late')]).toEqual([undefined, undefined]);
    expect(await reasons(a)).toContain('HooksSkipped');
  });

  test('to crd-install hooks, which the deployer applies and nobody deletes', async () => {
    const a = await lab.tenant();
    const names = { kind: 'Widget', plural: 'widgets' };
    const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
    const crd = {
      ...object('CustomResourceDefinition', 'widgets.example.com', hook('crd-install')),
      ...{
        apiVersion: 'apiextensions.k8s.io/v1',
        spec: { group: 'example.com', scope: 'Namespaced', names, versions },
      },
    };
    await a.create('app', spec(crd, { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'w' } }));
    expect(await a.fails('app', 'Forbidden')).toContain('CustomResourceDefinition widgets.example.com');
    await lab.cluster.kubectl([
      'create',
      'clusterrolebinding',
      a.namespace,
      '--clusterrole=cluster-admin',
      `--serviceaccount=${a.namespace}:helm-tenancy-deployer`,
    ]);
    await a.reaches('app', 'Deployed');
    expect(await lab.cluster.kubectl(['get', 'widgets', '-n', a.namespace, '-o=name'])).toBe('widget.example.com/w');
    await a.remove('app');
    expect(await lab.cluster.admin.get(CRDS, { name: 'widgets.example.com' }, soon())).toBeDefined();
  });
});

describe.concurrent('recovery', () => {
  test('an install that failed on "already exists" is corrected without deleting that object', async () => {
    const a = await lab.tenant();
    await createGated(a, configMap('one'), configMap('taken'));
    await occupy(a, 'taken');
    await a.kubectl(['delete', 'job/gate']);
    expect(await a.fails('app', 'ObjectConflict')).toContain('taken');
    expect(await reasons(a)).toEqual(expect.arrayContaining(['InstallFailed']));
    await a.patch('app', { spec: spec(configMap('one')) });
    await a.reaches('app', 'Deployed');
    expect([await value(a, 'taken'), await value(a, 'one')]).toEqual(['theirs', 'a']);
  });

  test('nor is that object deleted when Tiller cannot record the revision that clears the install', async () => {
    const a = await lab.tenant();
    const allow = await deny(lab.cluster, ['CREATE'], `${a.namespace}-app.v2`);
    await createGated(a, configMap('taken'));
    await occupy(a, 'taken');
    await a.kubectl(['delete', 'job/gate']);
    await a.reaches('app', 'ObjectConflict');
    await a.kubectl(['delete', 'helmrelease/app', '--wait=false']);
    await until('the refused revision', async () => (await codes(a))[0] === 'SUPERSEDED');
    await allow();
    await until('the clean-up', async () => {
      const left = await a.get('app');
      return (
        !left || (condition(left)?.message.includes('would delete') && condition(left)?.reason === 'UninstallFailed')
      );
    });
    expect(await value(a, 'taken')).toBe('theirs');
    await a.kubectl(['delete', 'configmap/taken']);
    await until('the purge', async () => (await codes(a)).length === 0);
  });

  test("an install that lost a race is undone, and the winner's release is left alone", async () => {
    const [a, b] = [await lab.tenant(), await lab.tenant()];
    await createGated(a, configMap('one'));
    await byHand().install(b.namespace, `${a.namespace}-app`, valuesFor(configMap('one', 'theirs')));
    // The last to write the record wins, and this makes that the other install.
    await deny(lab.cluster, ['UPDATE'], `${a.namespace}-app.v1`);
    await a.kubectl(['delete', 'job/gate']);
    await a.fails('app', 'ReleaseNotOwned');
    expect((await a.events()).map(({ message }) => message).join()).toContain('another client installed');
    await a.remove('app');
    expect([await value(a, 'one'), await value(b, 'one'), await codes(a)]).toEqual([undefined, 'theirs', ['DEPLOYED']]);
  });

  test('an install whose record was refused is a failure, and leaves nothing', async () => {
    const a = await lab.tenant();
    const allow = await deny(lab.cluster, ['CREATE'], `${a.namespace}-app.v1`);
    await a.create('app', spec(configMap('one')));
    expect(await a.fails('app', 'InstallFailed')).toContain("could not store the release's record");
    await a.patch('app', { spec: { suspend: true } });
    await a.reaches('app', 'Suspended');
    expect(await value(a, 'one')).toBeUndefined();
    await allow();
    await a.patch('app', { spec: { suspend: false } });
    await a.reaches('app', 'Deployed');
  });

  test.each<[string, object]>([
    ['an object', invalid('bad')],
    ['a hook, which leaves it pending', { ...invalid('bad'), metadata: { name: 'bad', ...hook('post-upgrade') } }],
  ])('an upgrade that drops one object and fails on %s is rolled back', async (_, failing) => {
    const a = await lab.tenant();
    await a.install('app', spec(configMap('dropped'), configMap('one')));
    await a.patch('app', { spec: spec(configMap('one', 'b'), configMap('added'), failing) });
    expect(await a.fails('app', 'UpgradeFailed')).toContain('Rolled back to revision 1');
    await a.patch('app', { spec: { suspend: true } });
    await a.reaches('app', 'Suspended');
    expect([await value(a, 'one'), await value(a, 'dropped'), await value(a, 'added')]).toEqual(['a', 'a', undefined]);
    expect((await codes(a)).at(-1)).toBe('DEPLOYED');
    await a.patch('app', { spec: { ...spec(configMap('one', 'c')), suspend: false } });
    await a.reaches('app', 'Deployed');
    expect([await value(a, 'one'), await value(a, 'dropped')]).toEqual(['c', undefined]);
  });

  test('deleting an object whose install is still waiting removes it all', async () => {
    const a = await lab.tenant();
    await a.create('app', { ...spec(configMap('one'), pod('slow')), wait: true });
    await until('the pod', async () => !(await a.kubectl(['get', 'pod/slow'])).failed);
    await a.remove('app');
    expect([await value(a, 'one'), await codes(a)]).toEqual([undefined, []]);
  });

  test('a render error does not show what was rendered', async () => {
    const a = await lab.tenant();
    const files = {
      ...OBJECTS_CHART,
      'Chart.yaml': '{name: leaky, version: 1.0.0}',
      'templates/bad.yaml': 'generated-secret: [',
    };
    await lab.charts.publish('leaky', files);
    await a.create('app', { chartName: 'leaky' });
    const message = await a.fails('app', 'RenderFailed');
    expect(message).toContain('leaky/templates/bad.yaml');
    expect(message).not.toContain('generated-secret');
    await a.remove('app');
  });
});

test('while Tiller is down no name is admitted and no delete gives up, and its pending install is recovered', async () => {
  onTestFinished(() => startTiller(lab.cluster).then(() => lab.repair()));
  const [a, b, c] = [await lab.tenant(), await lab.tenant(), await lab.tenant()];
  await b.install('app', spec(configMap('one')));
  for (const tenant of [a, c]) {
    // A post-install hook leaves the waiting to Tiller.
    await tenant.create('app', {
      ...spec(configMap('one'), pod('slow'), configMap('late', 'a', hook('post-install'))),
      wait: true,
    });
    await until('the pod', async () => !(await tenant.kubectl(['get', 'pod/slow'])).failed);
  }
  await lab.applyPolicy({ cleanupDeadline: '1s' });
  await lab.cluster.processes.stop('tiller');

  const { stderr } = await a.kubectl(['create', '--filename=-'], a.manifest('new'));
  expect(stderr).toContain('no answer from Tiller');
  await c.kubectl(['delete', 'configmap/one']);
  await occupy(c, 'one');
  await b.kubectl(['delete', 'helmrelease/app', '--wait=false']);
  await a.patch('app', { spec: spec(configMap('one', 'b')) });
  expect((await b.kubectl(['wait', '--for=delete', 'helmrelease/app', '--timeout=3s'])).failed).toBe(true);
  for (const tenant of [a, b]) {
    const waiting = condition(await tenant.reaches('app', 'TillerUnavailable', 'Waiting'), 'Waiting');
    expect(waiting?.message).toContain('no answer from Tiller');
  }

  await startTiller(lab.cluster);
  expect(condition(await a.reaches('app', 'Deployed'), 'Waiting')).toBeUndefined();
  await until('the delete', async () => (await b.get('app')) === undefined);
  expect([await value(a, 'one'), await codes(a), await value(b, 'one'), await codes(b)]).toEqual([
    'b',
    ['DEPLOYED'],
    undefined,
    [],
  ]);
  expect((await a.kubectl(['get', 'pod/slow'])).failed).toBe(true);
  // Only a real purge clears a pending install, and here it would take someone else's object along.
  expect(await c.fails('app', 'ObjectConflict')).toContain(`would delete ConfigMap ${c.namespace}/one`);
  expect([await value(c, 'one'), await codes(c)]).toEqual(['theirs', ['PENDING_INSTALL']]);
});

test('the pod meets the restricted standard, and only listenOnAny opens Tiller to the network', async () => {
  const { cluster } = lab;
  const podOf = (manifests: string) =>
    parseAllDocuments(manifests)
      .map((it) => it.toJS())
      .find(({ kind }) => kind === 'StatefulSet').spec.template.spec;
  const spec = podOf(lab.product.options.manifests!);
  expect(spec.containers[0].args).toContain('--listen=127.0.0.1:44134');
  const create = (pod: object) =>
    cluster.kubectl(['create', '-n=helm-tenancy', '--dry-run=server', '--filename=-'], {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'p' },
      spec: pod,
    });
  await create(spec);
  await expect(create({ ...spec, securityContext: {} })).rejects.toThrow('violates PodSecurity');

  const from = (path: string) => relative(cluster.directory, join(ROOT, 'manifests', path));
  writeFileSync(
    cluster.path('kustomization.yaml'),
    JSON.stringify({ resources: [from('tiller')], components: [from('tiller/listenOnAny')] }),
  );
  expect(podOf(await cluster.kubectl(['kustomize', cluster.directory])).containers[0].args).toContain(
    '--listen=:44134',
  );
});

test("helm-crd's arguments and HELM_HOST choose Tiller", async () => {
  const { cluster } = lab;
  const host = await tillerHost(cluster);
  onTestFinished(() => cluster.processes.stop('reconciler').then(() => lab.repair()));
  const a = await lab.tenant();
  await a.install('app', spec(configMap('one')));
  const starts: [string[], Record<string, string>][] = [
    [['--home=/helm', `--host=${host.replace('127.0.0.1', 'localhost')}`], {}],
    [[], { HELM_HOST: host }],
  ];
  for (const [index, [args, env]] of starts.entries()) {
    await cluster.processes.stop('reconciler', 'SIGTERM');
    const local = [
      `--kubeconfig=${cluster.path('reconciler.kubeconfig')}`,
      `--helm-bin=${HELM[4]}`,
      '--health-host=127.0.0.1',
      `--health-port=${await cluster.port('reconciler-health')}`,
    ];
    cluster.processes.start(
      'reconciler',
      process.execPath,
      [PROGRAM, 'reconcile', ...local, `--work-dir=${cluster.path('work')}`, ...args],
      env,
    );
    await a.patch('app', { spec: spec(configMap('one', `start-${index}`)) });
    await a.reaches('app', 'Deployed');
    expect(await codes(a)).toHaveLength(2 + index);
  }
});
