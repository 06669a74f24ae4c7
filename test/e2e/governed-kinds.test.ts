import { join } from 'node:path';
import { pino } from 'pino';
import { afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import { Holders } from '../../src/claims/holder-check.ts';
import { PolicySource } from '../../src/runtime/policy-source.ts';
import { claimOf, lapse, settled } from '../lab/claims.ts';
import {
  argo,
  BUNDLE_ENTRY,
  bundle,
  crossplane,
  crossplaneNamespaced,
  ForeignKind,
  flux,
  k3s,
  operator,
  ours,
} from '../lab/governed.ts';
import { Governing } from '../lab/governing.ts';
import { policyObject } from '../lab/lab.ts';
import { postReview, reviewOf } from '../lab/reviews.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { ROOT } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';

// Under manifests/guard. The tests share the namespaces a and b, so each uses release names of its own.
const lab = useLab({ bare: true, auditRules: [{ level: 'Metadata', resources: [{ group: 'helm-tenancy.dev' }] }] });
const peers = new Governing(lab);
const apply = peers.apply.bind(peers);
const OTHERS = [operator, k3s, crossplane, crossplaneNamespaced, argo];
const GUARD = join(ROOT, 'manifests/guard');
const ADMIN = '--as=admin --as-group=system:masters'.split(' ');
const handOverTo = (successor: string) => ({ annotations: { 'helm-tenancy.dev/hand-over-to': successor } });
const app = (path: string, spec: object) =>
  argo.object(path, { destination: { name: 'in-cluster', namespace: 'a' }, ...spec });
const decision = (releaseName: string, object: string) =>
  until('the audit record', () =>
    lab.auditRecords().findLast((it) => it['releaseName'] === releaseName && it['object'] === object),
  );
let a: Tenant;
let b: Tenant;

/** The default policy in force, and our processes running. */
async function reset(): Promise<void> {
  await lab.repair();
  await peers.status('InForce', Object.fromEntries([flux, ...OTHERS].map(({ type }) => [type, 'Governed'])));
}

/** Stores objects that a test then collides with. */
async function given(...objects: KubeObject[]): Promise<void> {
  for (const object of objects) expect(await apply(object)).toBe('');
}

beforeAll(async () => {
  const { cluster, product } = lab;
  await peers.install(flux, ...OTHERS);
  await cluster.kubectl(['apply', '--filename=-'], flux.crd({ v2: true, v2beta1: true }));
  [a, b] = [await lab.tenant('a'), await lab.tenant('b')];
  await b.admitUser(a);
  product.options.manifests = await cluster.kubectl(['kustomize', GUARD]);
  await product.install();
  await reset();
});

describe('the installation', () => {
  test('the guard install has no Helm rights, and its pod is restricted', async () => {
    const may = async (...args: string[]) =>
      (
        await lab.cluster.tryKubectl([
          'auth',
          'can-i',
          '--as=system:serviceaccount:helm-tenancy:helm-tenancy',
          '-n=a',
          ...args,
        ])
      ).stdout;
    const asked = [
      'impersonate serviceaccounts/helm-tenancy-deployer',
      'create rolebindings',
      'get secrets',
      `patch ${flux.crdName}`,
      `list ${flux.crdName}`,
    ];
    expect(await Promise.all(asked.map((it) => may(...it.split(' '))))).toEqual(['no', 'no', 'no', 'no', 'yes']);
    const spec = JSON.parse(
      await lab.cluster.kubectl(['get', 'sts/helm-tenancy', '-n=helm-tenancy', '-o=jsonpath={.spec.template.spec}']),
    );
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { namespace: 'helm-tenancy', name: 'probe' }, spec };
    expect(await lab.cluster.kubectl(['create', '--dry-run=server', '--filename=-'], pod)).toContain('created');
  });

  test('applying the manifests again disturbs no rule, and rules that are wiped come back', async () => {
    await given(flux.object('b/early'));
    const before = await peers.webhooks();
    expect(before.map(({ clientConfig }) => typeof clientConfig.caBundle)).toEqual(Array(12).fill('string'));
    expect(await lab.cluster.kubectl(['apply', '-k', GUARD])).toContain('helm-tenancy-governed unchanged');
    await lab.cluster.kubectl([
      'patch',
      'validatingwebhookconfiguration/helm-tenancy-governed',
      '--type=merge',
      '-p={"webhooks":[]}',
    ]);
    expect(await until('the rules', async () => (await peers.webhooks()).length > 0 && peers.webhooks())).toEqual(
      before,
    );
    await until('the rules to apply', async () =>
      (await apply(k3s.object('b/early'), '--dry-run=server')).includes('[NameHeld]'),
    );
  });
});

describe.concurrent('one owner', () => {
  test('the same storage or target namespace and name is refused, in every served version', async () => {
    expect(await apply(flux.object('a/one', { releaseName: 'split', targetNamespace: 'b' }))).toBe('');
    expect(await apply({ ...flux.object('a/split'), apiVersion: `${flux.group}/v2beta1` })).toContain(
      'release name "split" (the default, the object\'s name) in namespace a is held by HelmRelease a/one',
    );
    expect(await apply(flux.object('b/split'))).toContain('in namespace b is held by HelmRelease a/one');
  });

  test('across kinds too, and nothing is added to their objects', async () => {
    const first = flux.object('a/shared');
    await apply(first);
    const rivals = [
      ours.object('a/x', { releaseName: 'shared' }),
      operator.object('a/x', { releaseName: 'shared', helmVersion: 'v3' }),
      k3s.object('a/shared'),
      crossplane.object('shared', { forProvider: { namespace: 'a' } }),
      crossplaneNamespaced.object('a/x', {}, { annotations: { 'crossplane.io/external-name': 'shared' } }),
    ];
    for (const rival of rivals)
      expect(await apply(rival)).toMatch(/Forbidden[^]*held by HelmRelease a\/shared.*\[NameHeld\]/);
    const stored = await peers.get(flux, 'a/shared');
    expect([stored?.['spec'], stored?.metadata.finalizers]).toEqual([first['spec'], undefined]);
  });

  test("ours holds its namespace's name, and shares the cluster's with Tiller releases", async () => {
    await a.create('mine', { releaseName: 'mine' });
    expect(await apply(flux.object('a/mine'))).toContain('held by HelmRelease a/mine.');
    expect(await apply(operator.object('b/x', { releaseName: 'mine' }))).toContain('[NameHeld]');
  });

  test('redis in two namespaces is allowed', async () => {
    expect([await apply(flux.object('a/redis')), await apply(flux.object('b/redis'))]).toEqual(['', '']);
  });

  test('hub and spoke: one name and target through Secrets of two namespaces is two clusters', async () => {
    const spec = {
      releaseName: 'cert-manager',
      targetNamespace: 'cert-manager',
      storageNamespace: 'cert-manager',
      kubeConfig: { secretRef: { name: 'spoke' } },
    };
    expect([await apply(flux.object('a/spoke', spec)), await apply(flux.object('b/spoke', spec))]).toEqual(['', '']);
    expect(await apply(flux.object('a/again', spec))).toContain('on cluster "secret:a/spoke" is held');
  });

  test('Argo CD: sources may share a name, a path source has none, and a collision only warns', async () => {
    expect(await apply(app('a/istio', { sources: [{ chart: 'cni' }, { chart: 'base' }, { path: 'crds' }] }))).toBe('');
    expect(await apply(app('b/istio', { source: { path: 'plain' } }))).toBe('');
    expect(await apply(app('a/twin', { source: { helm: { releaseName: 'istio' } } }))).toMatch(
      /^Warning: .*held by Application a\/istio.*\[NameHeld\]$/,
    );
    expect(await peers.get(argo, 'a/twin')).toBeDefined();
  });

  test('a rename claims the new name, warns what the controller will do, and frees the old', async () => {
    await apply(flux.object('a/renamed', { releaseName: 'before' }));
    await settled(lab.cluster, 'before', 'a');
    expect(await apply(flux.object('a/renamed', { releaseName: 'after' }))).toContain(
      'Flux will uninstall the old release',
    );
    expect(await apply(flux.object('a/after'))).toContain('[NameHeld]');
    expect(await apply(flux.object('a/before'))).toBe('');
    await expect(peers.patch(flux, 'a/renamed', { spec: { releaseName: 'before' } })).rejects.toThrow('[NameHeld]');
  });

  test("Crossplane's own annotation is no rename, and any other is", async () => {
    const annotated = (name: string) =>
      crossplaneNamespaced.object('a/db', {}, { annotations: { 'crossplane.io/external-name': name } });
    await apply(crossplaneNamespaced.object('a/db'));
    expect(await apply(annotated('db'))).toBe('');
    expect(await apply(annotated('db-2'))).toContain('leave the old one running');
  });

  test('nobody can squat in a namespace where they have no rights', async () => {
    for (const field of ['targetNamespace', 'storageNamespace']) {
      expect(await apply(flux.object('b/squat', { releaseName: 'squatted', [field]: 'cert-manager' }))).toContain(
        '[TargetNamespaceForbidden]',
      );
    }
    expect(await claimOf(lab.cluster, 'squatted', 'cert-manager')).toBeUndefined();
    expect(
      await apply(flux.object('b/squat', { releaseName: 'squatted', targetNamespace: 'cert-manager' }), ...ADMIN),
    ).toBe('');
  });

  test('of two kinds that race for each of 30 names, exactly one wins', async () => {
    const race = (name: string) =>
      Promise.all(
        [flux, k3s].map((kind) =>
          a.kube.create(kind, kind.object(`a/${name}`), soon()).then(
            () => 201,
            (error) => error.code,
          ),
        ),
      );
    const codes = await Promise.all(Array.from({ length: 30 }, (_, index) => race(`race-${index}`)));
    expect(codes.map((pair) => pair.toSorted((x, y) => x - y))).toEqual(Array(30).fill([201, 403]));
  });

  test('a create costs one write for each distinct key', async () => {
    await apply(flux.object('a/counted', { releaseName: 'counted', targetNamespace: 'b' }));
    await Promise.all(['a', 'b'].map((scope) => settled(lab.cluster, 'counted', scope)));
    const creates = () =>
      lab.apiAudit().filter((it) => it.verb === 'create' && it.objectRef.name?.startsWith('counted.'));
    expect(await until('the audit log', () => creates().length >= 2 && creates())).toHaveLength(2);
  });

  test('hand-over: a rename in Git passes its dry run, its apply and its prune', async () => {
    const [old, next, third] = ['old', 'next', 'third'].map((name) =>
      flux.object(`a/${name}`, { releaseName: 'moving' }),
    );
    await apply(old!);
    expect(await apply(flux.object('a/old', { releaseName: 'moving' }, handOverTo('next')))).toContain(
      'set spec.suspend: true',
    );
    expect(await apply(next!)).toMatch(/set spec.suspend: true.*\[HandOverNotReady\]/);
    await peers.patch(flux, 'a/old', { spec: { suspend: true } });
    expect(await apply(third!)).toContain('[NameHeld]');
    expect([await apply(next!, '--dry-run=server'), await apply(next!)]).toEqual(['', '']);
    await until(
      'the claim to move',
      async () => (await settled(lab.cluster, 'moving', 'a')).spec.holder === flux.holder('a/next'),
    );
    await expect(peers.patch(flux, 'a/old', { spec: { suspend: false } })).rejects.toThrow('[HandOverNotReady]');
    await peers.delete(flux, 'a/old');
    expect(await apply(third!)).toContain('held by HelmRelease a/next');
  });

  test('hand-over: a successor that is admitted and never stored takes nothing', async () => {
    await apply(flux.object('a/staying', { suspend: true }, handOverTo('unstored')));
    const { response } = await postReview(
      lab.cluster,
      '/validate',
      reviewOf(flux.object('a/unstored', { releaseName: 'staying' })),
    );
    expect(response.allowed).toBe(true);
    await lapse(lab.cluster, 'staying', 'a');
    expect(await apply(k3s.object('a/staying'))).toContain('held by HelmRelease a/staying');
    expect(await settled(lab.cluster, 'staying', 'a')).toMatchObject({
      spec: { holder: flux.holder('a/staying') },
      status: { state: 'Held' },
    });
  });
});

describe('the policy', () => {
  afterEach(reset);

  test('modes go by kind and by namespace, and each records claims', async () => {
    const mesh = { source: { helm: { releaseName: 'mesh' } } };
    await given(flux.object('a/cache'), flux.object('b/cache'), app('a/mesh', mesh), ours.object('a/taken'));
    await lab.cluster.kubectl(['label', 'namespace/b', 'tenancy=audit']);
    await peers.enforce({
      kinds: [
        { type: k3s.type, mode: 'Warn' },
        { type: argo.type, mode: 'Enforce' },
      ],
      namespaceModes: [{ selector: { matchLabels: { tenancy: 'audit' } }, mode: 'Audit' }],
    });
    expect(await apply(k3s.object('a/cache'))).toMatch(/^Warning: .*\[NameHeld\]$/);
    expect(await apply(k3s.object('b/cache'))).toBe('');
    expect(await decision('cache', k3s.holder('b/cache'))).toMatchObject({
      verdict: 'allowed',
      reason: 'NameHeld',
      holder: flux.holder('b/cache'),
    });
    expect(await apply(app('a/third', mesh))).toContain('Forbidden');
    for (const path of ['a/warned', 'b/audited']) {
      expect(await apply(k3s.object(path))).toBe('');
      expect((await decision(path.slice(2), k3s.holder(path)))['reason']).toBe('Claimed');
    }
    expect(await apply(flux.object('a/warned'))).toContain('Forbidden');
    expect(await apply(ours.object('b/duplicate', { releaseName: 'a-taken' }))).toBe('');
    expect(await b.fails('duplicate', 'Conflict')).toContain('a/taken');
  });

  test('reserved names, the prefix rule and hidden holders', async () => {
    await lab.tenant('a-team');
    await lab.applyPolicy({ mode: 'Audit' });
    await given(
      flux.object('a/holder', { releaseName: 'hidden', targetNamespace: 'b' }),
      ours.object('a/unprefixed', { releaseName: 'unprefixed' }),
      ours.object('b/second', { releaseName: 'unprefixed' }),
    );
    expect(await b.fails('second', 'Conflict')).toContain('a/unprefixed');
    await peers.enforce({
      reservedNames: [{ pattern: 'ingress-*', namespaces: ['b'] }],
      requireNamespacePrefix: true,
      revealHolders: false,
    });
    expect(await apply(flux.object('a/ingress-nginx'))).toContain('[NameReserved]');
    expect(await apply(flux.object('b/y', { releaseName: 'ingress-nginx' }))).toBe('');
    expect(await apply(ours.object('a/y', { releaseName: 'db' }))).toMatch(/must start with "a-".*\[NamePrefix\]/);
    expect(await apply(ours.object('a/y', { releaseName: 'a-team-db' }))).toContain('[NamePrefix]');
    expect(await apply(ours.object('a/y', { releaseName: 'a-db' }))).toBe('');
    await a.patch('unprefixed', { spec: { version: '2' } });

    expect(await apply(flux.object('b/hidden'))).toContain('is held by an object outside this namespace.');
    expect((await decision('hidden', flux.holder('b/hidden')))['holder']).toBe(flux.holder('a/holder'));
    expect(await apply(flux.object('a/hidden'))).toContain('is held by HelmRelease a/holder');
    await until('the condition', async () => (await b.fails('second', 'Conflict')).includes('outside this namespace'));
  });

  test('an invalid one is refused with its field; stored anyway, the last good one outlasts a restart', async () => {
    const { cluster, product } = lab;
    await peers.enforce({ reservedNames: [{ pattern: 'ingress-*', namespaces: ['b'] }] });
    const invalid = policyObject({ reservedNames: [{ pattern: '^ingress' }] });
    expect((await cluster.tryKubectl(['apply', '--filename=-'], invalid)).stderr).toMatch(
      /spec.reservedNames\[0\].pattern.*\[PolicyInvalid\]/,
    );
    await Promise.all([cluster.processes.stop('webhook-0'), cluster.processes.stop('reconciler', 'SIGTERM')]);
    await cluster.kubectl(['apply', '--filename=-'], invalid);
    await product.start();
    expect((await peers.status('PolicyInvalid')).conditions?.[0]?.message).toContain('spec.reservedNames[0].pattern');
    expect(await apply(flux.object('a/ingress-nginx'))).toContain('[NameReserved]');
  });

  test('cluster-wide names, cluster aliases and the default Helm version count objects that exist', async () => {
    const remote = { releaseName: 'dns', targetNamespace: 'dns', kubeConfig: { secretRef: { name: 'remote' } } };
    await given(operator.object('a/legacy'), flux.object('a/unique'), flux.object('a/remote', remote));
    await settled(lab.cluster, 'a-legacy');
    await peers.enforce({
      kinds: [
        { type: flux.type, clusterWideNames: true },
        { type: operator.type, defaultHelmVersion: 'v3' },
      ],
      clusterAliases: [
        { alias: 'secret:a/remote', cluster: 'eu' },
        { alias: 'secret:b/eu', cluster: 'eu' },
      ],
    });
    expect(await apply(flux.object('b/unique'))).toContain('held by HelmRelease a/unique');
    expect(await apply(flux.object('b/dns', { kubeConfig: { secretRef: { name: 'eu' } } }))).toContain(
      'on cluster "eu" is held by HelmRelease a/remote',
    );
    expect(await apply(operator.object('b/legacy', { releaseName: 'a-legacy' }))).toBe('');
  });
});

describe('a kind added in the policy', () => {
  const charts = (...names: string[]) => ({ charts: names.map((name) => ({ name })) });

  afterEach(reset);

  /** A governed kind for one test alone, whose object a/existing has these releases. */
  async function addKind(type: string, ...releases: string[]): Promise<ForeignKind> {
    const kind = new ForeignKind(type);
    await Promise.all([peers.install(kind), peers.grant(kind)]);
    await peers.enforce({ kinds: [{ ...BUNDLE_ENTRY, type: kind.type }] }, { [kind.type]: 'Governed' });
    await given(kind.object('a/existing', charts(...releases)));
    for (const name of releases) await settled(lab.cluster, name, 'a');
    return kind;
  }

  test('holds nothing up while its CRD is absent or unreadable, says which rule it needs, and is governed once that is granted', async () => {
    await peers.enforce({ kinds: [BUNDLE_ENTRY] }, { [bundle.type]: 'NotInstalled' });
    expect(await apply(flux.object('a/unhindered'))).toBe('');
    await lab.cluster.processes.stop('reconciler', 'SIGTERM');
    await peers.install(bundle);
    expect(await apply(bundle.object('a/existing', charts('front', 'back')))).toBe('');
    await lab.product.startReconciler();

    const rule = '{apiGroups: ["example.com"], resources: [bundles], verbs: [get, list, watch]}';
    expect((await peers.status('KindBlocked', { [flux.type]: 'Governed' })).conditions?.[0]?.message).toContain(rule);
    expect(await apply(flux.object('a/still-unhindered'))).toMatch(/^Warning: .*cannot govern example.com\/Bundle/);
    await expect(a.kube.create(bundle, bundle.object('a/new', charts('x')), soon())).rejects.toThrow(rule);

    await peers.grant(bundle);
    await peers.status('InForce', { [bundle.type]: 'Governed' });
    expect(await apply(flux.object('a/back'))).toContain('held by Bundle a/existing (example.com)');
    expect(await apply(bundle.object('a/new', charts('unhindered')))).toContain(
      '"unhindered" (from spec.charts.0.name) in namespace a is held',
    );
  });

  test('is not freed by a replica whose policy does not have it yet', async () => {
    const crate = await addKind('crates.example.com/v1/Crate', 'crated');
    const key = { cluster: 'local', scope: 'a', releaseName: 'crated' };
    const following = new AbortController();
    const source = new PolicySource(lab.cluster.admin, pino({ level: 'silent' }));
    const check = () => new Holders(lab.cluster.admin, source).check(crate.holder('a/existing'), key, soon());
    await expect(check()).rejects.toThrow('the TenancyPolicy has just changed');
    await source.start(following.signal);
    following.abort();
    expect(await check()).toBeDefined();
  });

  test('keeps its names while no version is served, and loses them with its CRD', async () => {
    const parcel = await addKind('parcels.example.com/v1/Parcel', 'inner', 'outer');
    const review = async () => (await postReview(lab.cluster, '/validate', reviewOf(flux.object('a/outer')))).response;
    await lab.cluster.kubectl(['apply', '--filename=-'], parcel.crd({ v1: false }));
    await peers.status('KindBlocked', { [flux.type]: 'Governed' });
    await until('the fault', async () => (await review()).status?.message.includes('serves no version'));
    expect((await claimOf(lab.cluster, 'outer', 'a'))?.spec.holder).toBe(parcel.holder('a/existing'));

    await lab.cluster.kubectl(['apply', '--filename=-'], parcel.crd());
    await peers.status('InForce', { [parcel.type]: 'Governed' });
    await lab.cluster.kubectl(['delete', `crd/${parcel.crdName}`]);
    await until('the sweep', async () => (await claimOf(lab.cluster, 'inner', 'a')) === undefined);
    expect(await apply(flux.object('a/outer'))).toBe('');
  });

  test('may be a core kind; and a kind that leaves the policy loses its rule and its claims', async () => {
    const entry = { type: 'ConfigMap', paths: { releaseName: 'data.release' } };
    const record = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { namespace: 'a', name: 'release' },
      data: { release: 'recorded' },
    };
    await given(flux.object('a/recorded'), k3s.object('a/dropped'));
    await settled(lab.cluster, 'dropped', 'a');
    await peers.grant({ group: '', plural: 'configmaps', crdName: 'configmaps' });
    await peers.enforce(
      { kinds: [entry, { type: k3s.type, enabled: false }] },
      { ConfigMap: 'Governed', [k3s.type]: undefined },
    );
    expect(await apply(record)).toContain('[NameHeld]');
    const posingAsHelms = { ...record, metadata: { ...record.metadata, labels: { owner: 'helm' } } };
    expect(await apply(posingAsHelms)).toContain('[NameHeld]');
    expect(await apply(k3s.object('a/recorded'))).toBe('');
    await until('the sweep', async () => (await claimOf(lab.cluster, 'dropped', 'a')) === undefined);
  });
});

test('with the webhook down, only a new name of an enforced kind is refused', async () => {
  onTestFinished(reset);
  await given(flux.object('a/running'));
  await peers.patch(flux, 'a/running', { metadata: { finalizers: ['example.com/flux'] } });
  await lab.cluster.processes.stop('webhook-0');
  expect(await apply(flux.object('a/outage'))).toContain('failed calling webhook');
  await expect(peers.patch(flux, 'a/running', { spec: { releaseName: 'outage' } })).rejects.toThrow(
    'failed calling webhook',
  );
  expect(await apply(k3s.object('a/cni', { bootstrap: true }))).toBe('');
  expect(await apply(app('a/outage', { source: { chart: 'x' } }))).toBe('');
  await peers.patch(flux, 'a/running', { spec: { values: { a: 1 } }, status: { ready: true } });
  await peers.delete(flux, 'a/running');
  await peers.patch(flux, 'a/running', { metadata: { finalizers: null } });
  expect(await peers.get(flux, 'a/running')).toBeUndefined();
});
