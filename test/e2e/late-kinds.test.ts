import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { folderWith } from '../inspect/files.ts';
import { argo, clusterApi, fleetBundle, fleetHelmOp, flux, k0s, ours } from '../lab/governed.ts';
import { Governing } from '../lab/governing.ts';
import { useLab } from '../lab/test-lab.ts';
import { PROGRAM, ROOT } from '../lab/tools.ts';

// The tests share the namespaces, so each uses release names of its own.
const lab = useLab({ bare: true });
const peers = new Governing(lab);
const LATE = [k0s, clusterApi, fleetBundle, fleetHelmOp];
const GOVERNED = Object.fromEntries([flux, argo, ...LATE].map(({ type }) => [type, 'Governed']));

const apply = async (object: object, ...flags: string[]) =>
  (await lab.cluster.tryKubectl(['apply', '--filename=-', ...flags], object)).stderr;

const prod = [{ clusterSelector: { matchLabels: { env: 'prod' } } }];
/** For each kind, an object called `name` that asks for this release. */
const ASKING = {
  k0s: (name: string, releaseName: string) => k0s.object(`kube-system/${name}`, { releaseName, namespace: 'a' }),
  'Cluster API': (name: string, releaseName: string) => clusterApi.object(`a/${name}`, { releaseName }),
  Bundle: (name: string, releaseName: string) =>
    fleetBundle.object(`a/${name}`, { helm: { releaseName }, targets: prod }),
  HelmOp: (name: string, releaseName: string) =>
    fleetHelmOp.object(`b/${name}`, { helm: { releaseName }, targets: prod }),
};

beforeAll(async () => {
  await peers.install(flux, argo, ...LATE);
  await Promise.all([lab.tenant('a'), lab.tenant('b')]);
  lab.product.options.manifests = await lab.cluster.kubectl(['kustomize', join(ROOT, 'manifests/guard')]);
  await lab.product.install();
  await lab.repair();
  await peers.status('InForce', GOVERNED);
});

test.each(Object.entries(ASKING))('%s is refused a name that is in use', async (_, asking) => {
  expect(await apply(asking('first', 'twice'))).toBe('');
  expect(await apply(asking('second', 'twice'))).toMatch(/denied.*"twice" .* is held by .*first.*\[NameHeld\]$/);
});

test('a name that one of them holds is refused to other kinds', async () => {
  expect(await apply(ASKING.k0s('holder', 'enforced'))).toBe('');
  expect(await apply(flux.object('a/enforced'))).toMatch(/denied.*Chart kube-system\/holder/);
});

test('a Flux collision suggests storageNamespace only if that would end it', async () => {
  expect(await apply(flux.object('a/stored'))).toBe('');
  expect(await apply(flux.object('a/elsewhere', { releaseName: 'stored', targetNamespace: 'b' }))).toContain(
    "Only Helm's records would be shared. Set spec.storageNamespace to another namespace or spec.releaseName",
  );
  expect(await apply(flux.object('b/here', { releaseName: 'stored', targetNamespace: 'a' }))).toMatch(
    /\)\. Set spec\.releaseName to another name/,
  );
});

test("Argo CD's warnings announce no refusal, and mention what its CLI does on delete", async () => {
  const spec = {
    project: 'default',
    source: { repoURL: 'https://charts.example.com', chart: 'c', helm: { releaseName: 'rendered' } },
    destination: { name: 'in-cluster', namespace: 'a' },
  };
  const offer = { annotations: { 'helm-tenancy.dev/hand-over-to': 'next' } };
  expect(await apply(argo.object('a/one', spec, offer))).toContain('"argocd app delete" adds the cascade finalizer');
  const warning = await apply(argo.object('a/two', spec));
  expect(warning).toMatch(/^Warning: allowed, but .*may overwrite each other/);
  expect(warning).not.toMatch(/refused|denied/);
});

describe('check --against-cluster', () => {
  const check = async (objects: object[], ...flags: string[]) => {
    const args = [PROGRAM, 'check', folderWith({ 'a.yaml': objects }), '--against-cluster', '-o', 'json', ...flags];
    const { findings } = JSON.parse((await lab.cluster.run(process.execPath, args)).stdout);
    return findings.map(({ reason, holder }: any) => [reason, holder?.object].join(' ').trim());
  };

  test('finds a name that is held only in the cluster, unless the files free it or it is handed over', async () => {
    const [holder, rival] = [flux.object('a/live'), flux.object('a/new', { releaseName: 'live' })];
    expect(await apply(holder)).toBe('');
    const held = [`NameHeld ${flux.holder('a/live')}`];
    expect(await check([rival])).toEqual(held);
    expect(await check([rival, holder])).toEqual(held);
    expect(await check([holder])).toEqual([]);
    expect(await check([rival, flux.object('a/live', { releaseName: 'moved' })])).toEqual([]);

    const offer = { annotations: { 'helm-tenancy.dev/hand-over-to': 'new' } };
    expect(await apply(flux.object('a/live', { suspend: true }, offer))).toBe('');
    expect(await check([rival])).toEqual([]);
  });

  test('finds a rename of our own kind', async () => {
    expect(await apply(ours.object('a/fixed', { releaseName: 'before' }))).toBe('');
    expect(await check([ours.object('a/fixed', { releaseName: 'after' })])).toEqual(['NameChanged']);
  });

  test('needs only the rights that the docs give', async () => {
    const { cluster } = lab;
    expect(await apply(flux.object('a/guarded'))).toBe('');
    const resources = '--resource=releaseclaims,tenancypolicies,namespaces';
    await cluster.kubectl(['create', 'clusterrole', 'ci', '--verb=get,list', resources]);
    await cluster.kubectl(['create', 'clusterrolebinding', 'ci', '--clusterrole=ci', '--serviceaccount=b:default']);
    const token = await cluster.kubectl(['create', 'token', 'default', '-n', 'b']);
    const kubeconfig = `--kubeconfig=${await cluster.writeKubeconfig('ci', { token })}`;
    expect(await check([flux.object('a/x', { releaseName: 'guarded' })], kubeconfig)).toHaveLength(1);
  });
});
