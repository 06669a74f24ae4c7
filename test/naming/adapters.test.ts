import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { KubeObject } from '../../src/api/object.ts';
import { assess } from '../../src/policy/assess.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import {
  argo,
  BUNDLE_ENTRY,
  bundle,
  clusterApi,
  crossplane,
  crossplaneNamespaced,
  fleetBundle,
  fleetHelmOp,
  flux,
  k0s,
  k3s,
  operator,
  ours,
} from '../lab/governed.ts';

const look = (object: KubeObject, policy: object = { kinds: [BUNDLE_ENTRY] }) =>
  assess(compilePolicy(policy), object, () => undefined)!;
const keys = (object: KubeObject, policy?: object) =>
  look(object, policy).keys.map(
    ({ cluster, scope, releaseName }) => `${cluster === 'local' ? '' : `${cluster} `}${scope}/${releaseName}`,
  );

const PAYMENTS = 'payments-production-eu-west-1';
const CHECKOUT = 'checkout-service-postgresql-ha';
const LONG = `${CHECKOUT}-with-read-replicas-eu-west-1`;
const external = (name: string) => ({ annotations: { 'crossplane.io/external-name': name } });
const app = (name: string, spec: object) =>
  argo.object(name, { destination: { name: 'in-cluster', namespace: 'apps' }, ...spec });

describe('worked examples', () => {
  test.each<[KubeObject, string, string[]]>([
    [ours.object('default/mydb'), 'default-mydb', ['*', 'default']],
    [ours.object('team-a/db', { releaseName: 'shared' }), 'shared', ['*', 'team-a']],
    [flux.object('team-a/web'), 'web', ['team-a']],
    [flux.object('team-a/web', { targetNamespace: 'team-a' }), 'team-a-web', ['team-a']],
    [
      flux.object(`flux-system/${CHECKOUT}`, { targetNamespace: PAYMENTS }),
      `${PAYMENTS}-checkout-s-b9fe1381afe5`,
      ['flux-system', PAYMENTS],
    ],
    [
      flux.object('flux-system/kube-prometheus-stack', { targetNamespace: 'observability-platform-production' }),
      'observability-platform-production-kube-p-7c2461971147',
      ['flux-system', 'observability-platform-production'],
    ],
    [
      flux.object('flux-system/checkout1-service-postgresql', { targetNamespace: PAYMENTS }),
      `${PAYMENTS}-checkout1--009c057ed88c`,
      ['flux-system', PAYMENTS],
    ],
    [flux.object(`a/${'a'.repeat(53)}`), 'a'.repeat(53), ['a']],
    [flux.object(`a/${'a'.repeat(54)}`), `${'a'.repeat(40)}-a3f01b693925`, ['a']],
    [flux.object('a/web', { releaseName: 'x', storageNamespace: 's', targetNamespace: 't' }), 'x', ['s', 't']],
    [operator.object('team-a/web'), 'team-a-web', ['*', 'team-a']],
    [operator.object('team-a/web', { targetNamespace: 'team-a' }), 'team-a-web', ['*', 'team-a']],
    [operator.object('flux/web', { targetNamespace: 'team-a', helmVersion: 'v3' }), 'flux-team-a-web', ['team-a']],
    [operator.object('a/web', { releaseName: 'Tiller_Name' }), 'Tiller_Name', ['*', 'a']],
    [k3s.object('kube-system/traefik'), 'traefik', ['kube-system']],
    [k3s.object('team-a/traefik', { targetNamespace: 'kube-system' }), 'traefik', ['kube-system']],
    [
      app('argocd/metric-server', { source: { chart: 'x', helm: { releaseName: 'metrics-server' } } }),
      'metrics-server',
      ['apps'],
    ],
    [app('team-a/web', { source: { chart: 'x' } }), 'web', ['apps']],
    [
      app('argocd/istio-ambient', { sources: [{ chart: 'cni' }, { chart: 'base' }, { chart: 'istiod' }] }),
      'istio-ambient',
      ['apps'],
    ],
    [
      crossplane.object('wordpress-example', { forProvider: { namespace: 'wordpress' } }),
      'wordpress-example',
      ['wordpress'],
    ],
    [crossplaneNamespaced.object('team-a/db-x7k2p', {}, external('db')), 'db', ['team-a']],
  ])('%#: $apiVersion gives %s', (object, name, scopes) => {
    expect(keys(object)).toEqual(scopes.map((scope) => `${scope}/${name}`));
    expect(look(object).violations).toEqual([]);
  });

  test.each<[KubeObject, string]>([
    [operator.object(`flux/${CHECKOUT}`, { targetNamespace: PAYMENTS }), 'has 65 characters'],
    [k3s.object(`a/${LONG}`), 'has 59 characters'],
    [app(`argocd/${LONG}`, { source: { chart: 'x' } }), 'has 59 characters'],
    [crossplaneNamespaced.object(`team-a/${LONG}`), 'has 59 characters'],
    [flux.object(`a/${'a'.repeat(39)}.${'b'.repeat(20)}`), 'around each "."'],
    [app('argocd/web', { source: { helm: { releaseName: '{{ randAlpha 5 }}' } } }), 'only lower-case letters'],
  ])('%#: $apiVersion gives a name that Helm refuses', (object, problem) => {
    expect(look(object).violations).toMatchObject([
      { reason: 'NameInvalid', message: expect.stringContaining(problem) },
    ]);
  });

  test("the 60-character default that helm-crd's Tiller refused is shortened", () => {
    expect(look(ours.object(`${PAYMENTS}/${CHECKOUT}`)).releases[0]?.name).toBe(`${PAYMENTS}-checkout-s-b9fe1381afe5`);
  });

  test('hyphen-joined defaults collide', () => {
    expect(keys(ours.object('team-a/api'))[0]).toBe(keys(ours.object('team/a-api'))[0]);
  });
});

test.each<[string, KubeObject, string[]]>([
  [
    'a kubeconfig Secret',
    flux.object('hub/x', { kubeConfig: { secretRef: { name: 'k', key: 'value.yaml' } } }),
    ['secret:hub/k hub/x'],
  ],
  [
    'another key of it',
    flux.object('hub/x', { kubeConfig: { secretRef: { name: 'k', key: 'eu' } } }),
    ['secret:hub/k/eu hub/x'],
  ],
  [
    'a kubeconfig ConfigMap',
    flux.object('hub/x', { kubeConfig: { configMapRef: { name: 'k' } } }),
    ['configmap:hub/k hub/x'],
  ],
  ['an unmanaged HelmChart', k3s.object('a/x', {}, { annotations: { 'helmcharts.helm.cattle.io/unmanaged': '' } }), []],
  ['a HelmChart with no chart', k3s.object('a/x', { chart: '' }), []],
  ['a Release that only observes', crossplaneNamespaced.object('a/x', { managementPolicies: ['Observe'] }), []],
  ['a paused Release', crossplaneNamespaced.object('a/x', { managementPolicies: [] }), ['a/x']],
  [
    'a namespaced provider config',
    crossplaneNamespaced.object('a/x', { providerConfigRef: { kind: 'ProviderConfig', name: 'default' } }),
    ['providerconfig:a/default a/x'],
  ],
  ['a path source with no helm block', app('argocd/x', { source: { path: 'charts/x' } }), []],
  [
    'sources over source',
    app('argocd/x', { source: { chart: 'a' }, sources: [{ helm: { releaseName: 'b', namespace: 'n' } }] }),
    ['n/b'],
  ],
  [
    'a hydrator over sources',
    app('argocd/x', { sources: [{ chart: 'a' }], sourceHydrator: { drySource: { helm: { releaseName: 'h' } } } }),
    ['apps/h'],
  ],
  [
    'a remote destination',
    app('argocd/x', { source: { chart: 'a' }, destination: { name: 'eu', namespace: 'n' } }),
    ['argocd:eu n/x'],
  ],
  [
    'items of a custom kind',
    bundle.object('a/x', { charts: [{ name: 'p', namespace: 'n' }, { name: 'q' }, { namespace: 'm' }] }),
    ['n/p', 'a/q', 'm/x'],
  ],
  ['a namespace that poses as the whole cluster', k3s.object('a/x', { targetNamespace: '*' }), []],
])('the keys of %s', (_, object, expected) => {
  expect(keys(object)).toEqual(expected);
});

test('settings change the keys, and with them the id', () => {
  const policy = {
    kinds: [
      { type: flux.type, clusterWideNames: true },
      { type: operator.type, defaultHelmVersion: 'v3' },
    ],
    clusterAliases: [{ alias: 'providerconfig:helm-provider', cluster: 'local' }],
  };
  const release = crossplane.object('x', {
    forProvider: { namespace: 'n' },
    providerConfigRef: { name: 'helm-provider' },
  });
  const objects = [flux.object('a/x'), operator.object('a/x'), release];
  expect(objects.map((object) => keys(object, policy))).toEqual([['*/x', 'a/x'], ['a/a-x'], ['n/x']]);
  for (const object of objects) expect(look(object, policy).kind.id).not.toBe(look(object).kind.id);
  expect(look(objects[0]!, { kinds: [{ type: flux.type, mode: 'Audit' }] }).kind.id).toBe(look(objects[0]!).kind.id);
});

test("a custom kind's own * fans out", () => {
  const kinds = [{ type: bundle.type, paths: { releaseName: 'spec.name', targetNamespace: 'spec.into.*' } }];
  expect(keys(bundle.object('a/x', { name: 'r', into: ['m', 'n'] }), { kinds })).toEqual(['m/r', 'n/r']);
});

describe('a successor', () => {
  const to = (successor: string, more = {}) => ({
    annotations: { 'helm-tenancy.dev/hand-over-to': successor, ...more },
  });
  test.each<[KubeObject, string | undefined]>([
    [flux.object('a/x', { suspend: true }, to('y')), flux.holder('a/y')],
    [flux.object('a/x', { suspend: true }, to('b/y')), flux.holder('b/y')],
    [flux.object('a/x', { suspend: true }, to('Kind/b/y')), undefined],
    [flux.object('a/x', {}, to('y')), undefined],
    [ours.object('a/x', { deletionPolicy: 'Orphan' }, to(flux.holder('a/y'))), flux.holder('a/y')],
    [crossplane.object('x', { deletionPolicy: 'Orphan' }, to('y')), crossplane.holder('y')],
    [
      crossplane.object('x', { deletionPolicy: 'Orphan', managementPolicies: ['Observe', 'Delete'] }, to('y')),
      undefined,
    ],
    [k3s.object('a/x', {}, to('b/x', { 'helmcharts.helm.cattle.io/unmanaged': '' })), k3s.holder('b/x')],
    [operator.object('a/x', {}, to('y')), undefined],
    [app('a/x', { source: { chart: 'x' } }), undefined],
  ])('%#: of $apiVersion is %s', (object, successor) => {
    expect(look(object).successor).toBe(successor);
    expect(look(object).keys).not.toEqual([]);
  });
});

describe('k0s, Cluster API and Fleet', () => {
  const prod = { clusterSelector: { matchLabels: { env: 'prod' } } };
  const prodAgain = { clusterSelector: { matchExpressions: [{ key: 'env', operator: 'In', values: ['prod'] }] } };
  const targeting = (...targets: object[]) => fleetBundle.object('f/web', { targets });
  const installed = { releaseName: 'old', namespace: 'was' };

  test.each<[string, KubeObject, string[]]>([
    ['a Chart', k0s.object('kube-system/dns', { namespace: 'net' }), ['net/dns']],
    ['one that k0s ignores', k0s.object('a/dns'), []],
    ['an installed one', { ...k0s.object('kube-system/x', { releaseName: 'new' }), status: installed }, ['was/old']],
    ['a proxy', clusterApi.object('a/x', { releaseName: 'cni' }), ['secret:a/edge-kubeconfig default/cni']],
    ['one whose name is yet to be generated', clusterApi.object('a/x'), []],
    ['a Bundle with no target', targeting(), []],
    ['one for a named cluster', targeting({ clusterName: 'eu', defaultNamespace: 'n' }), ['fleet:f/eu n/web']],
    ['one for a selector', targeting(prod), ['fleet:f/{env=prod} default/web']],
    ['the same in other words', targeting(prodAgain), ['fleet:f/{env=prod} default/web']],
    ['a target that an earlier one hides', targeting({ ...prod, doNotDeploy: true }, prodAgain), []],
    ['a renaming target', targeting({ clusterName: 'eu', helm: { releaseName: 'x' } }), ['fleet:f/eu default/x']],
    ["a HelmOp's Bundle", fleetBundle.object('f/web', { targets: [prod], helmOpOptions: {} }), []],
    ['a HelmOp for this cluster', fleetHelmOp.object('fleet-local/web', { namespace: 'n' }), ['n/web']],
    ['one with a dot in its name', fleetHelmOp.object('fleet-local/a.b'), ['default/a-b-e32b629f']],
  ])('%s', (_, object, expected) => {
    expect(keys(object)).toEqual(expected);
  });

  test('a policy that described one of them before it was built in keeps its meaning', () => {
    const policy = { kinds: [{ type: k0s.type, paths: { releaseName: 'spec.chartName' } }] };
    expect(look(k0s.object('a/x', { chartName: 'c' }), policy)).toMatchObject({
      mode: 'Enforce',
      releases: [{ name: 'c' }],
    });
  });
});

test("Flux's cut never splits a character", () => {
  const releaseName = `${'a'.repeat(39)}${'\u{1f600}'.repeat(20)}`;
  expect(look(flux.object('a/x', { releaseName })).releases[0]?.name).toMatch(/^a{39}\u{1f600}-[0-9a-f]{12}$/u);
});

test('no value of any field that an adapter reads makes it throw', async () => {
  const policy = compilePolicy({ kinds: [BUNDLE_ENTRY] });
  const fields = [
    ...new Set(policy.kinds.flatMap(({ inputs }) => inputs.flat())),
    'helm',
    'charts',
    'name',
    'secretRef',
  ];
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.jsonValue({ maxDepth: 0 }),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom(...fields), tie('value'), { maxKeys: 6 }),
    ),
  }));
  const late = [k0s, clusterApi, fleetBundle, fleetHelmOp];
  const kind = fc.constantFrom(ours, flux, operator, k3s, crossplane, crossplaneNamespaced, argo, bundle, ...late);
  const names: string[] = [];
  await fc.assert(
    fc.property(kind, value, (kind, spec) => {
      const found = assess(policy, { ...kind.object('a/x'), spec }, () => undefined);
      names.push(...(found?.keys.map(({ releaseName }) => releaseName) ?? ['']));
    }),
    { seed: 5, numRuns: 1000 },
  );
  expect(names.length).toBeGreaterThan(100);
  expect(names).not.toContain('');
});
