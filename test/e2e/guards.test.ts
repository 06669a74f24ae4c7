import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { PODS, SECRETS, SERVICE_ACCOUNTS, VOLUME_CLAIMS } from '../../src/api/built-in.ts';
import { blocks, shell } from '../docs/pages.ts';
import { claimOf } from '../lab/claims.ts';
import { argo, crossplane, fleetBundle, flux, k3s, ours } from '../lab/governed.ts';
import { Governing } from '../lab/governing.ts';
import { postReview, reviewOf } from '../lab/reviews.ts';
import { soon } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { HELM, HELM_USERS, PROGRAM } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';
import { uidOf } from './arrange.ts';
import { byFlux, helmUser, QUIETLY, refused, SETTINGS, succeeded, summaryOf } from './by-hand.ts';
import { DATABASES, guardsSuite } from './guards.suite.ts';
import {
  configMap,
  endlessHook,
  failingHook,
  hook,
  rbac,
  statefulSet,
  volumeClaim,
  widget,
  widgetCrd,
  widgets,
  yaml,
} from './objects.ts';

// A default install with no TenancyPolicy. Two replicas, so that one must act on what the other has seen.
const lab = useLab({ bare: true, replicas: 2 });
const peers = new Governing(lab);
const DATA = volumeClaim('data');

beforeAll(async () => {
  await lab.product.install();
  await peers.install(flux, k3s, crossplane, argo, fleetBundle);
  await lab.cluster.kubectl(['apply', '--filename=-'], widgetCrd(DATABASES));
  const resource = `--resource=widgets.${DATABASES}`;
  await until('the role', () => lab.cluster.kubectl(['create', 'clusterrole', 'widgets', '--verb=*', resource]));
  await lab.cluster.kubectl(['label', 'clusterrole/widgets', 'rbac.authorization.k8s.io/aggregate-to-edit=true']);
  await lab.product.start();
  await lab.product.guarding();
});

describe.each([3, 4] as const)('with Helm %i', (major) => {
  guardsSuite(lab, peers, major);
});

/** Does something that the webhook does not see, as before it was installed or while it is down. */
async function unseen(act: () => Promise<unknown>): Promise<void> {
  onTestFinished(() => lab.product.start());
  await Promise.all(lab.product.webhooks.map((name) => lab.cluster.processes.stop(name)));
  await act();
  await lab.product.start();
  await lab.product.guarding();
}

test('the guards fail open, and then go by the live objects of the releases that they missed', async () => {
  const { a, chart, helm, helmAs } = await helmUser(lab, 4);
  const [ledger, bare] = [await chart('ledger', DATA, SETTINGS), await chart('ledger', SETTINGS)];
  const [one, other] = [await chart('one', configMap('one')), await chart('other', configMap('one'))];
  const name = `${a.namespace}-old`;
  await helm(`install seen ${one}`);
  const web = await chart('web', configMap('web'));
  await peers.apply(flux.object(`${a.namespace}/web`));
  await unseen(async () => {
    await helm(`install web ${web}`);
    expect(await helm(`install ${name} ${ledger}`)).toMatchObject(QUIETLY);
    expect(await helm(`upgrade seen ${other}`)).toMatchObject(QUIETLY);
    await helm(`install sharer ${bare} --take-ownership`);
    await a.kubectl(['annotate', 'pvc/data', 'helm.sh/resource-policy=keep']);
  });

  const scan = await lab.cluster.run(process.execPath, [PROGRAM, 'scan', '--format=json']);
  const findings = JSON.parse(scan.stdout).findings.filter(
    (it: any) => it.namespace === a.namespace && it.level !== 'note',
  );
  expect(findings.map((it: any) => `${it.reason} ${it.releaseName}`).sort()).toEqual([
    'ChartChanged seen',
    `DataAtRisk ${name}`,
    'ObjectShared sharer',
    'ReleaseOwned web',
  ]);

  // Nothing shows which account Flux uses for this release, so this one may be it.
  const inDoubt = await helmAs(`system:serviceaccount:${a.namespace}:default`, 'rollback web 1');
  expect(inDoubt).toMatchObject({ failed: false, stderr: expect.stringContaining('may not be its controller') });
  expect(await helm(`uninstall ${name}`)).toMatchObject(refused('DataAtRisk'));
  await a.kubectl(['annotate', 'pvc/data', 'helm.sh/resource-policy-']);
  expect(await helm(`upgrade ${name} ${bare}`)).toMatchObject(refused('DataAtRisk'));
  expect(await helm(`upgrade ${name} ${ledger}`)).toMatchObject(refused('ObjectHeld'));
  for (const taker of [
    ours.object(`${a.namespace}/x`, { releaseName: 'sharer' }),
    flux.object(`${a.namespace}/sharer`),
  ])
    expect(await peers.apply(taker)).toContain('[NameHeld]');
  expect(await helm(`upgrade seen ${other}`)).toMatchObject({
    failed: false,
    stderr: expect.stringContaining('missed revisions'),
  });
  expect(await helm(`upgrade seen ${one}`)).toMatchObject(refused('ChartChanged'));
});

test("a missed release's database counts once it is marked, or its record is shown", async () => {
  const { a, chart, helm, helmAs } = await helmUser(lab, 4);
  const withDatabase = (name: string) => chart('app', widget(DATABASES, name), configMap(name));
  const [marked, shown] = [await withDatabase('marked'), await withDatabase('shown')];
  await helmAs('someone', `install marked ${marked}`);
  await helmAs('someone', `install shown ${shown}`);
  await lab.cluster.kubectl(['delete', 'releasesummaries', '--all', `-n=${a.namespace}`]);
  for (const name of ['marked', 'shown']) {
    const owner = {
      apiVersion: `${DATABASES}/v1`,
      kind: 'Widget',
      name,
      uid: await uidOf(a, widgets(DATABASES), name),
    };
    await a.kube.create(VOLUME_CLAIMS, volumeClaim(name, { namespace: a.namespace, ownerReferences: [owner] }), soon());
  }

  await a.kubectl(['annotate', `widgets.${DATABASES}/marked`, 'helm.sh/resource-policy=keep']);
  expect(await helm('uninstall marked')).toMatchObject(refused('DataAtRisk'));
  const step = blocks('docs/guards.md', 'sh').find((it) => it.includes('helm-tenancy.dev/show')) ?? 'false';
  expect((await shell(step, lab.cluster)).exitCode).toBe(0);
  expect(await helm(`upgrade shown ${await chart('app', SETTINGS)}`)).toMatchObject(refused('DataAtRisk'));
});

test('a release holds its Secret in another namespace, but only if its writer could have made it there', async () => {
  const [{ a: home, chart, helm, helmAs }, other] = [await helmUser(lab, 4), await helmUser(lab, 4)];
  const secretThere = (name: string) => ({ ...configMap(name, { namespace: other.a.namespace }), kind: 'Secret' });
  await helmAs('someone', `install owner ${await chart('app', secretThere('tls'))}`);
  const taker = await other.chart('app', secretThere('tls'));
  expect(await other.helm(`install taker ${taker} --take-ownership`)).toMatchObject(refused('ObjectHeld'));

  await helm(`install forged ${await chart('app', SETTINGS)}`);
  const { metadata, ...record } = await home.read(SECRETS, 'sh.helm.release.v1.forged.v1');
  const release = { name: 'forged', namespace: home.namespace, manifest: yaml(secretThere('wanted')) };
  const data = { release: btoa(gzipSync(JSON.stringify(release)).toString('base64')) };
  const second = {
    namespace: home.namespace,
    name: `${metadata.name}2`,
    labels: { ...metadata.labels, version: '12' },
  };
  await home.kube.create(SECRETS, { ...record, metadata: second, data }, soon());
  expect((await summaryOf(home, 'forged')).deployed).toMatchObject({ number: 12, objects: [{ name: 'wanted' }] });
  expect(await other.helm(`install free ${await other.chart('app', secretThere('wanted'))}`)).toMatchObject(QUIETLY);
});

test('deleting one of two objects that share a release is refused until it keeps the release', async () => {
  const { a, paste } = await helmUser(lab, 4);
  const source = { source: { chart: 'c', helm: { releaseName: 'app' } }, destination: { namespace: a.namespace } };
  await unseen(async () => {
    // The rule for Flux's kind fails closed, so the duplicate needs an install that has not registered it yet.
    await lab.cluster.processes.stop('reconciler');
    await lab.cluster.kubectl([
      'patch',
      'validatingwebhookconfiguration/helm-tenancy-governed',
      '--type=merge',
      '-p={"webhooks":[]}',
    ]);
    for (const name of ['first', 'second'])
      await until(
        'the duplicate',
        async () => (await peers.apply(flux.object(`${a.namespace}/${name}`, { releaseName: 'web' }))) === '',
      );
    for (const name of ['one', 'two'])
      await peers.apply(
        argo.object(`${a.namespace}/${name}`, source, { finalizers: ['resources-finalizer.argocd.argoproj.io'] }),
      );
  });
  for (const name of ['web', 'app'])
    await until('the conflict', async () => (await claimOf(lab.cluster, name, a.namespace))?.spec.rival);

  const remove = (object: string) => a.kubectl(['delete', object, '--wait=false']);
  expect(await remove(`${flux.crdName}/first`)).toMatchObject(refused('ReleaseOwned'));
  const refusal = await remove(`${flux.crdName}/second`);
  expect(refusal.stderr).toMatch(/also used by HelmRelease \S+\/first.*suspend.*\[ReleaseOwned\]/);
  await paste(refusal.stderr);
  for (const name of ['second', 'first']) expect(await remove(`${flux.crdName}/${name}`)).toMatchObject(QUIETLY);
  expect(await remove(`${argo.crdName}/two`)).toMatchObject({
    failed: false,
    stderr: expect.stringContaining('allowed, but'),
  });
});

test('a release whose records are in another namespace is guarded too', async () => {
  const { a, chart, helmAs } = await helmUser(lab, 4);
  const home = await lab.tenant();
  await helmAs('someone', `install web ${await chart('web', ...byFlux(home, 'web', DATA))}`);
  // Helm's command line cannot do what Flux's storageNamespace does, so the record is moved there.
  const { metadata, ...record } = await a.read(SECRETS, 'sh.helm.release.v1.web.v1');
  await lab.cluster.admin.delete(SECRETS, metadata, soon());
  const web = (spec = {}) =>
    flux.object(`${home.namespace}/web`, { releaseName: 'web', targetNamespace: a.namespace, ...spec });
  const apply = async (object: object) => (await lab.cluster.tryKubectl(['apply', '--filename=-'], object)).stderr;
  expect(await apply(web())).toBe('');
  const moved = { ...record, metadata: { namespace: home.namespace, name: metadata.name, labels: metadata.labels } };
  await lab.cluster.admin.create(SECRETS, moved, soon());

  const patch = [
    'patch',
    `secret/${metadata.name}`,
    `-n=${home.namespace}`,
    '-p={"metadata":{"labels":{"status":"uninstalling"}}}',
  ];
  expect(await lab.cluster.tryKubectl(patch)).toMatchObject(refused('ReleaseOwned'));
  expect(await lab.cluster.tryKubectl(['delete', 'pvc/data', `-n=${a.namespace}`])).toMatchObject(
    refused('ReleaseOwned'),
  );
  expect(await apply(web({ releaseName: 'other' }))).toContain('[DataAtRisk]');
});

test("dropping another release's object from a chart is refused, unless that object keeps its release", async () => {
  const { a, chart, helmAs } = await helmUser(lab, 4);
  const helm = (command: string) => helmAs('someone', command);
  const bare = await chart('apps', SETTINGS);
  succeeded(await helm(`install apps ${await chart('apps', SETTINGS, flux.object(`${a.namespace}/db`))}`));
  expect((await helm(`upgrade apps ${bare}`)).stderr).toMatch(
    /deleting it uninstalls the release "db".*\[DataAtRisk\]/,
  );
  await lab.cluster.admin.mergePatch(flux, { namespace: a.namespace, name: 'db' }, { spec: { suspend: true } }, soon());
  succeeded(await helm(`upgrade apps ${bare}`));
});

test("neither a rollback nor an uninstall deletes a CRD whose objects own someone else's claim", async () => {
  const [{ a, chart, helmAs }, other] = [await helmUser(lab, 4), await lab.tenant()];
  const helm = (command: string) => helmAs('someone', command);
  const group = `${a.namespace}.example.com`;
  await helm(`install operator ${await chart('operator', SETTINGS)}`);
  await helm(`upgrade operator ${await chart('operator', SETTINGS, widgetCrd(group), failingHook('bad'))}`);
  const metadata = { namespace: other.namespace, name: 'pg' };
  const pg = await until('the kind', () => lab.cluster.admin.create(widgets(group), { metadata }, soon()));
  const ownerReferences = [{ apiVersion: pg.apiVersion, kind: pg.kind, name: 'pg', uid: pg.metadata.uid }];
  await other.kube.create(VOLUME_CLAIMS, volumeClaim('pg-1', { namespace: other.namespace, ownerReferences }), soon());
  for (const command of ['rollback operator', 'uninstall operator']) {
    const { stderr } = await helm(command);
    expect(stderr).toMatch(/CustomResourceDefinition .*not this release's.*\[DataAtRisk\]/);
    expect(stderr).not.toContain('pg-1');
  }
  await other.kubectl(['annotate', 'pvc/pg-1', 'helm-tenancy.dev/allow-delete=true']);
  succeeded(await helm('uninstall operator'));
});

test("an uninstall takes its Namespace with its own claims, but not with someone else's or a kept one", async () => {
  const { a, chart, helmAs } = await helmUser(lab, 4);
  const helm = (command: string) => helmAs('someone', command);
  const [namespace, { admin }] = [`${a.namespace}-made`, lab.cluster];
  const made = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } };
  const db = { ...statefulSet('db'), metadata: { name: 'db', namespace } };
  const claims = [volumeClaim('own', { namespace }), volumeClaim('hook', { namespace, ...hook('post-install') })];
  succeeded(await helm(`install app ${await chart('app', made, db, ...claims)}`));
  await until('its account', () => admin.get(SERVICE_ACCOUNTS, { namespace, name: 'default' }, soon()));
  const { uid } = (await admin.create(PODS, { ...endlessHook(''), metadata: { namespace, name: 'web' } }, soon()))
    .metadata;
  const pod = { apiVersion: 'v1', kind: 'Pod', name: 'web', uid };
  await admin.create(VOLUME_CLAIMS, volumeClaim('web-scratch', { namespace, ownerReferences: [pod] }), soon());
  await admin.create(VOLUME_CLAIMS, volumeClaim('data-db-0', { namespace }), soon());
  const uninstallBeside = async (name: string, metadata = {}) => {
    await admin.create(VOLUME_CLAIMS, volumeClaim(name, { namespace, ...metadata }), soon());
    const { stderr } = await helm('uninstall app');
    await admin.mark(
      VOLUME_CLAIMS,
      { namespace, name },
      { annotations: { 'helm-tenancy.dev/allow-delete': 'true', 'helm.sh/resource-policy': null } },
      soon(),
    );
    return stderr;
  };
  expect(await uninstallBeside('data-orders-db-0')).toContain('[DataAtRisk]');
  expect(await uninstallBeside('data-db-1', { annotations: { 'helm.sh/resource-policy': 'keep' } })).toContain(
    '[DataAtRisk]',
  );
  succeeded(await helm('uninstall app'));
});

test('an uninstall does not take a kept object along with its Namespace', async () => {
  const { a, chart, helmAs } = await helmUser(lab, 4);
  const namespace = `${a.namespace}-made`;
  const kept = configMap('kept', { namespace, annotations: { 'helm.sh/resource-policy': 'keep' } });
  succeeded(
    await helmAs(
      'someone',
      `install app ${await chart('app', { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }, kept)}`,
    ),
  );
  expect(await helmAs('someone', 'uninstall app')).toMatchObject(refused('DataAtRisk'));
});

test("a failed upgrade's rollback deletes the release object that it made, unless that has found an older release", async () => {
  const { a, chart, helmAs } = await helmUser(lab, 4);
  const helm = (command: string) => helmAs('someone', command);
  const failing = (name: string) => chart('apps', SETTINGS, flux.object(`${a.namespace}/${name}`), failingHook('bad'));
  succeeded(await helm(`install db ${await chart('db', ...byFlux(a, 'db', DATA))}`));
  succeeded(await helm(`install apps ${await chart('apps', SETTINGS)}`));
  expect((await helm(`upgrade apps ${await failing('web')} --rollback-on-failure`)).stderr).toContain(
    'has been rolled back',
  );
  // Creation times are cut to the second.
  await setTimeout(2000);
  expect(await helm(`upgrade apps ${await failing('db')} --rollback-on-failure`)).toMatchObject(refused('DataAtRisk'));
});

test('a Fleet bundle may not be renamed away from a release with data', async () => {
  const { a, chart, helmAs } = await helmUser(lab, 4);
  const apply = async (releaseName: string) => {
    const spec = { helm: { releaseName }, defaultNamespace: a.namespace, targets: [{ clusterName: 'local' }] };
    return (await lab.cluster.tryKubectl(['apply', '--filename=-'], fleetBundle.object('fleet-local/app', spec)))
      .stderr;
  };
  await lab.tenant('fleet-local');
  expect(await apply('app')).toBe('');
  await helmAs('system:serviceaccount:cattle-fleet-system:fleet-agent', `install app ${await chart('app', DATA)}`);
  expect(await apply('other')).toMatch(/denied.*\[DataAtRisk\]/);
});

test('of two pipelines that start at once, the one that loses cannot replace the other later', async () => {
  const { chart, helm } = await helmUser(lab, 4);
  const charts = [await chart('ledger', SETTINGS), await chart('wiki', SETTINGS)];
  const deploy = (url: string) => helm(`upgrade --install app ${url}`);
  const lost = (await Promise.all(charts.map(deploy))).map(({ failed }) => failed);
  expect(lost.filter(Boolean)).toHaveLength(1);
  expect(await deploy(charts[lost.indexOf(true)]!)).toMatchObject(refused('ChartChanged'));
  expect(await deploy(charts[lost.indexOf(false)]!)).toMatchObject(QUIETLY);
});

test('the object guard sees hooks, lists, cluster-scoped objects and records in ConfigMaps', async () => {
  const { a, chart } = await helmUser(lab, 4);
  const role = rbac('ClusterRole', 'guarded');
  const helm = (command: string) =>
    lab.cluster.run('env', ['HELM_DRIVER=configmap', HELM[4], ...command.split(' '), `-n=${a.namespace}`]);
  await helm(`install owner ${await chart('owner', SETTINGS, role)}`);
  const hooked = await chart('hooked', configMap('settings', hook('pre-install')));
  expect((await helm(`install hooked ${hooked}`)).stderr).toContain(`ConfigMap ${a.namespace}/settings belongs`);
  const listed = await chart('listed', { apiVersion: 'v1', kind: 'List', items: [role] });
  expect((await helm(`install listed ${listed} --take-ownership`)).stderr).toContain('ClusterRole guarded belongs');
});

test("a record or review that names someone else's release neither changes nor shows what is known of it", async () => {
  const { a, chart, helm } = await helmUser(lab, 4);
  await helm(`install app ${await chart('ledger', DATA, SETTINGS)}`);
  const known = await summaryOf(a, 'app');
  const stored = {
    name: 'app',
    namespace: a.namespace,
    chart: { metadata: { name: 'wiki' } },
    manifest: JSON.stringify(SETTINGS),
  };
  const record = (status: string, release: string | Buffer = JSON.stringify(stored)) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: status, labels: { owner: 'helm', name: 'app', status, version: '2' } },
    data: { release: btoa(gzipSync(release).toString('base64')) },
  });
  const stranger = await lab.tenant();
  for (const status of ['pending-upgrade', 'deployed'])
    expect(await stranger.kubectl(['create', '--filename=-'], record(status))).toMatchObject(QUIETLY);
  const { request, ...review } = reviewOf(record('deployed'));
  const forged = { ...review, request: { ...request, namespace: a.namespace, kind: { ...SECRETS } } };
  for (const path of ['/validate', `/validate/${'0'.repeat(32)}/helm-cli`])
    expect((await postReview(lab.cluster, path, forged)).response.auditAnnotations.reason).toBe('NotGoverned');
  expect(await summaryOf(a, 'app')).toEqual(known);

  const oversized = await stranger.kubectl(
    ['create', '--filename=-'],
    record('pending-install', Buffer.alloc(17 * 2 ** 20)),
  );
  expect(oversized.stderr).toMatch(/^Warning: .*more than 16 MiB\.$/);
});

describe("other people's tools pass untouched", () => {
  async function workspace(files: (namespace: string, chart: string) => Record<string, string>) {
    const { a, chart } = await helmUser(lab, 4);
    const folder = lab.cluster.path(a.namespace);
    mkdirSync(folder);
    for (const [name, text] of Object.entries(
      files(a.namespace, await chart('ledger', volumeClaim('{{ .Release.Name }}'))),
    ))
      writeFileSync(join(folder, name), text);
    const records = () =>
      lab.auditRecords().filter(({ object, action }) => action && object?.includes(`/${a.namespace}/`));
    return {
      folder,
      commands: () =>
        records()
          .map((it) => `${it.action} ${it.releaseName} ${it.verdict}`)
          .sort(),
    };
  }

  test("helmfile's sync and destroy", async () => {
    const { folder, commands } = await workspace((namespace, chart) => ({
      'helmfile.yaml': yaml({ releases: [{ name: 'app', namespace, chart }] }),
    }));
    for (const verb of ['sync', 'sync', 'destroy']) {
      const args = [`--file=${folder}/helmfile.yaml`, `--helm-binary=${HELM[4]}`, verb];
      succeeded(
        await lab.cluster.run('env', [
          'HELMFILE_UPGRADE_NOTICE_DISABLED=true',
          join(HELM_USERS, 'bin/helmfile'),
          ...args,
        ]),
      );
    }
    expect(commands()).toEqual(['install app allowed', 'uninstall app allowed', 'upgrade app allowed']);
  });

  test("the Terraform provider's apply, rename and destroy", async () => {
    const { folder, commands } = await workspace((namespace, chart) => ({
      'main.tf': `
        terraform {
          required_providers { helm = { source = "registry.terraform.io/hashicorp/helm" } }
        }
        provider "helm" { kubernetes = { config_path = "${lab.cluster.kubeconfig}" } }
        variable "name" {}
        resource "helm_release" "it" {
          name      = var.name
          namespace = "${namespace}"
          chart     = "${chart}"
          wait      = false
        }`,
    }));
    const approve = '-auto-approve -var=name=';
    for (const command of [
      `init -plugin-dir=${HELM_USERS}/plugins`,
      `apply ${approve}app`,
      `apply ${approve}renamed`,
      `destroy ${approve}renamed`,
    ])
      succeeded(
        await lab.cluster.run(join(HELM_USERS, 'bin/tofu'), [`-chdir=${folder}`, ...command.split(' '), '-no-color']),
      );
    expect(commands()).toEqual([
      'install app allowed',
      'install renamed allowed',
      'uninstall app allowed',
      'uninstall renamed allowed',
    ]);
  });
});
