import { describe, expect, onTestFinished, test } from 'vitest';
import { ACCESS_REVIEWS, CONFIG_MAPS, NAMESPACES } from '../../src/api/built-in.ts';
import { FINALIZER, HELM_RELEASES } from '../../src/api/helm-release.ts';
import { SYNC_RECORD_NAME } from '../../src/api/installation.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { RELEASE_CLAIMS, type ReleaseClaim } from '../../src/api/release-claim.ts';
import { TENANCY_POLICIES } from '../../src/api/tenancy-policy.ts';
import { unreserved } from '../../src/claims/claim.ts';
import { typeOf } from '../../src/naming/governed-kind.ts';
import { claimNameOf } from '../../src/naming/key.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import type { Runtime } from '../../src/runtime/runtime.ts';
import { createLogger } from '../../src/telemetry/log.ts';
import { Metrics } from '../../src/telemetry/metrics.ts';
import { admit, type Phase } from '../../src/webhook/admit.ts';
import { startHandlers } from '../../src/webhook/handlers.ts';
import { parseReview } from '../../src/webhook/review.ts';
import { MemoryApi } from '../kube/memory-api.ts';
import { argo, bundle, flux, ours } from '../lab/governed.ts';
import { reviewOf } from '../lab/reviews.ts';

interface Scene {
  object: object;
  oldObject?: object;
  /** Replaces fields of the review's request. */
  request?: object;
  policy?: object;
  firstSync?: 'Governed' | 'Syncing' | 'Blocked';
  /** The namespaces where everyone has every right. */
  rightsIn?: string[];
  apiServer?: 'down' | 'silent';
}

const release = (path: string, releaseName?: unknown, spec = {}, metadata = {}) =>
  ours.object(path, { releaseName, ...spec }, metadata);
const OWNER = release('a/owner', 'held');

/** The namespaces a and b, and in a the HelmRelease `owner`, which holds the name `held`. */
function clusterOf({ policy = {}, firstSync = 'Governed', rightsIn = [] }: Scene): MemoryApi {
  const api = new MemoryApi();
  for (const name of ['a', 'b']) api.put(NAMESPACES, { metadata: { name, labels: { team: name, company: 'one' } } });
  api.put(TENANCY_POLICIES, { metadata: { name: 'default', uid: 'policy', generation: 1 }, spec: policy });
  const kinds = compilePolicy(policy).kinds.map((kind) => ({ id: kind.id, type: typeOf(kind), state: firstSync }));
  api.put(CONFIG_MAPS, {
    metadata: { namespace: 'helm-tenancy', name: SYNC_RECORD_NAME },
    data: { kinds: JSON.stringify(kinds) },
  });
  api.put(HELM_RELEASES, OWNER);
  for (const scope of ['*', 'a']) {
    const spec = unreserved({ cluster: 'local', scope, releaseName: 'held' }, ours.holder('a/owner'));
    api.put(RELEASE_CLAIMS, { metadata: { name: claimNameOf(spec) }, spec });
  }
  api.intercept = ({ path, body }: any) =>
    path.endsWith(ACCESS_REVIEWS.plural)
      ? { status: { allowed: rightsIn.includes(body.spec.resourceAttributes.namespace) } }
      : undefined;
  return api;
}

/** Takes one review through the handlers as the server wires them. */
async function review(phase: Phase, scene: Scene) {
  const api = clusterOf(scene);
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const log = createLogger('test', 'silent');
  const runtime = {
    kube: api.kube,
    log,
    metrics: new Metrics(),
    namespace: 'helm-tenancy',
    stopped: stop.signal,
  } as Runtime;
  const handlers = await startHandlers(runtime, {});
  if (scene.apiServer === 'down') api.goDown();
  if (scene.apiServer === 'silent')
    api.intercept = ({ signal }) => new Promise((_, reject) => signal.addEventListener('abort', reject));

  const body = reviewOf(scene.object, scene.oldObject);
  const parsed = parseReview({ ...body, request: { ...body.request, ...scene.request } });
  const records: object[] = [];
  const { response }: any = await admit({ handlers, log, audit: (it) => records.push(it) }, { phase }, parsed, 50);
  expect(records).toMatchObject([{ phase, reason: response.auditAnnotations.reason }]);

  api.comeBack();
  const claims = await api.kube.list<ReleaseClaim>(RELEASE_CLAIMS, {}, stop.signal);
  return {
    response,
    answer: `${response.allowed ? 'allowed' : response.status.code} ${response.auditAnnotations.reason}`,
    reserved: claims
      .filter(({ spec }) => spec.reservedAt)
      .map(({ spec }) => `${spec.scope}/${spec.releaseName}`)
      .sort(),
  };
}

describe('mutate', () => {
  const name = (value: string) => ({ op: 'add', path: '/spec/releaseName', value });
  const finalizers = (...value: string[]) => ({ op: 'add', path: '/metadata/finalizers', value });
  const finalized = { finalizers: [FINALIZER] };

  test.each<[string, Scene, object[]]>([
    ['a bare object gets a name and the finalizer', { object: release('a/db') }, [name('a-db'), finalizers(FINALIZER)]],
    ['an empty name is none', { object: release('a/db', '', {}, finalized) }, [name('a-db')]],
    ['a complete object is left alone', { object: release('a/db', 'x', {}, finalized) }, []],
    ['generateName gives no name yet', { object: release('a/', undefined, {}, finalized) }, []],
    ['a name of the wrong type is left to the schema', { object: release('a/db', 7, {}, finalized) }, []],
    ["another controller's object is never changed", { object: flux.object('a/db') }, []],
    [
      "others' finalizers stay",
      { object: release('a/db', 'x', {}, { finalizers: ['x/y'] }) },
      [finalizers('x/y', FINALIZER)],
    ],
    [
      'a replace gets the old name back',
      { object: release('a/db', undefined, {}, finalized), oldObject: release('a/db', 'chosen') },
      [name('chosen')],
    ],
    [
      'a terminating object gets no finalizer back',
      { object: release('a/db', 'x'), oldObject: release('a/db', 'x', {}, { deletionTimestamp: 'now' }) },
      [],
    ],
  ])('%s', async (_, scene, patch) => {
    const { response } = await review('mutate', scene);
    const operations: { path: string }[] = JSON.parse(atob(response.patch ?? btoa('[]')));
    // changed-by.test.ts has the annotation.
    expect([response.allowed, operations.filter(({ path }) => !path.includes('annotations'))]).toEqual([true, patch]);
  });
});

describe('validate', () => {
  const free = release('b/x', 'db');
  const rival = release('b/x', 'held');
  const targeting = (target: string) => release('b/x', 'db', { targetNamespaces: [target] });
  const from = (repoUrl: string) => release('b/x', 'db', { repoUrl });
  const byNamespace = { kinds: [{ type: ours.type, clusterWideNames: false }] };
  const listed = { repositories: { allowed: ['https://example.com'] } };
  const unlisted = from(' https://example.org');
  const elsewhere = flux.object('b/x', { releaseName: 'db', targetNamespace: 'a' });
  const tenancyPolicy = (spec: object): KubeObject => ({
    apiVersion: 'helm-tenancy.dev/v1alpha1',
    kind: 'TenancyPolicy',
    metadata: { name: 'default' },
    spec,
  });

  test.each<[string, Scene, string[]]>([
    ['our HelmRelease', { object: free }, ['*/db', 'b/db']],
    ['one with a permitted target', { object: targeting('a'), rightsIn: ['a'] }, ['*/db', 'b/db']],
    ['one from an allowed repository', { object: from('https://example.com/a'), policy: listed }, ['*/db', 'b/db']],
    ['one from the default repository', { object: from(''), policy: listed }, ['*/db', 'b/db']],
    ['one whose name is held elsewhere, with names by namespace', { object: rival, policy: byNamespace }, ['b/held']],
    ['a dry run', { object: free, request: { dryRun: true } }, []],
    ['a Flux object whose name is held only elsewhere', { object: flux.object('b/held') }, ['b/held']],
    ['one with a permitted target namespace', { object: elsewhere, rightsIn: ['a'] }, ['a/db', 'b/db']],
    ['a renamed one', { object: flux.object('b/x', { releaseName: 'db' }), oldObject: flux.object('b/x') }, ['b/db']],
  ])('%s is admitted, and reserves its keys', async (_, scene, reserved) => {
    expect(await review('validate', scene)).toMatchObject({ answer: 'allowed Claimed', reserved });
  });

  test.each<[string, string, Scene]>([
    ['a held name', '403 NameHeld', { object: rival }],
    ['a held name on a dry run', '403 NameHeld', { object: rival, request: { dryRun: true } }],
    [
      'the same namespace, with names by namespace',
      '403 NameHeld',
      { object: release('a/x', 'held'), policy: byNamespace },
    ],
    ['a name that another kind holds', '403 NameHeld', { object: flux.object('a/held') }],
    ['a name that Helm would refuse', '403 NameInvalid', { object: release('b/x', 'No_Good') }],
    ['the same under Audit', '403 NameInvalid', { object: release('b/x', 'No_Good'), policy: { mode: 'Audit' } }],
    ['a change of our name', '403 NameChanged', { object: free, oldObject: release('b/x', 'old') }],
    ['a reserved name', '403 NameReserved', { object: free, policy: { reservedNames: [{ pattern: 'd*' }] } }],
    ['a name without its prefix', '403 NamePrefix', { object: free, policy: { requireNamespacePrefix: true } }],
    ['a target without rights', '403 TargetNamespaceForbidden', { object: targeting('a') }],
    ["the same in Flux's field", '403 TargetNamespaceForbidden', { object: elsewhere }],
    ['a target that is missing', '403 TargetNamespaceMissing', { object: targeting('c'), rightsIn: ['c'] }],
    ['an unlisted repository', '403 RepositoryNotAllowed', { object: unlisted, policy: { ...listed, mode: 'Audit' } }],
    ['a move to one', '403 RepositoryNotAllowed', { object: unlisted, oldObject: free, policy: listed }],
    ['an edit that keeps one', 'allowed NameKept', { object: unlisted, oldObject: unlisted, policy: listed }],
    ['an invalid policy', '403 PolicyInvalid', { object: tenancyPolicy({ mode: 'Lax' }) }],
    ['a review with no object', '400 BadReview', { object: free, request: { object: null } }],
    ['a new name before the first sync', '503 FirstSyncPending', { object: free, firstSync: 'Syncing' }],
    ['a kind that cannot be read', '503 KindBlocked', { object: flux.object('b/x'), firstSync: 'Blocked' }],
    ['a new name with the API server down', '503 Fault', { object: free, apiServer: 'down' }],
    ['a new name with the API server silent', '503 Fault', { object: free, apiServer: 'silent' }],
    ['an unknown kind with the API server down', '503 Fault', { object: bundle.object('b/x'), apiServer: 'down' }],
    ['an edit in conflict, with it down', 'allowed NameKept', { object: rival, oldObject: rival, apiServer: 'down' }],
    ['a valid policy', 'allowed PolicyValid', { object: tenancyPolicy({ mode: 'Warn' }) }],
    ['an object with no release', 'allowed NoRelease', { object: argo.object('b/x', { source: { path: '.' } }) }],
    ['a kind outside the policy', 'allowed NotGoverned', { object: bundle.object('b/x') }],
    ['a status write', 'allowed NotGoverned', { object: rival, request: { subResource: 'status' } }],
    ['a delete', 'allowed NotGoverned', { object: rival, request: { operation: 'DELETE' } }],
  ])('%s gets %s, and reserves nothing', async (_, answer, scene) => {
    expect(await review('validate', scene)).toMatchObject({ answer, reserved: [] });
  });

  // The order of a request's keys is that of their hashes.
  test.each(['c', 'd', 'e', 'f', 'g', 'h'])(
    'a create in %s that is refused over its cluster-wide name holds nothing',
    async (namespace) => {
      expect(await review('validate', { object: release(`${namespace}/x`, 'held') })).toMatchObject({
        answer: '403 NameHeld',
        reserved: [],
      });
    },
  );

  const auditing = (team: string) => ({ namespaceModes: [{ selector: { matchLabels: { team } }, mode: 'Audit' }] });

  test.each([
    [{ mode: 'Warn' }, 'allowed NameHeld', [expect.stringMatching(/^would be refused under Enforce: .*\[NameHeld\]$/)]],
    [{ mode: 'Audit' }, 'allowed NameHeld', undefined],
    [{ mode: 'Audit', kinds: [{ type: ours.type, mode: 'Enforce' }] }, '403 NameHeld', undefined],
    [auditing('b'), 'allowed NameHeld', undefined],
    [auditing('a'), '403 NameHeld', undefined],
  ])('under %j a held name gets %s', async (policy, expected, warnings) => {
    const { answer, response } = await review('validate', { object: rival, policy });
    expect([answer, response.warnings]).toEqual([expected, warnings]);
  });

  test.each([
    [{}, 'HelmRelease a/owner'],
    [{ revealHolders: false }, 'an object outside this namespace'],
    [{ revealHolders: false, tenantLabel: 'company' }, 'HelmRelease a/owner'],
    [{ revealHolders: false, tenantLabel: 'team' }, 'an object outside this namespace'],
    [{ revealHolders: false, tenantLabel: 'on-neither' }, 'an object outside this namespace'],
  ])('under %j, the holder is %s', async (policy, holder) => {
    const { response } = await review('validate', { object: rival, policy });
    expect(response.status.message).toContain(`"held" (from spec.releaseName) is held by ${holder}.`);
  });
});
