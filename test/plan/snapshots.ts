import type { HelmRelease } from '../../src/api/helm-release.ts';
import { type KubeObject, type ObjectMeta, splitApiVersion } from '../../src/api/object.ts';
import { ALLOW_DELETE, RESOURCE_POLICY } from '../../src/manifest/data.ts';
import { hookOf, isHook, type Manifest } from '../../src/manifest/hooks.ts';
import { type Owner, withHelmOwnership } from '../../src/manifest/ownership.ts';
import { type Located, refId, refOf } from '../../src/manifest/refs.ts';
import { planOf } from '../../src/plan/plan.ts';
import type { Progress } from '../../src/plan/progress.ts';
import type { Content, Revision, Stored } from '../../src/plan/revision.ts';
import type { Action, Rules, Snapshot } from '../../src/plan/snapshot.ts';
import type { Step } from '../../src/plan/step.ts';
import { compilePolicy } from '../../src/policy/policy.ts';

// Builders for the release `app` in the namespace `team`.

export const owner: Owner = {
  name: 'app',
  release: { name: 'app', namespace: 'team' },
  mark: { kind: 'HelmRelease', namespace: 'team', name: 'app' },
};

/** Creation times on either side of every stored revision's start. */
export const [BEFORE, AFTER] = ['2026-01-01T00:00:00Z', '2026-03-01T00:00:00Z'];
export const KEEP = { [RESOURCE_POLICY]: 'keep' };
export const ALLOWED = { [ALLOW_DELETE]: 'true' };

const { kinds } = compilePolicy(undefined);

const CLUSTER_SCOPED =
  /^(Namespace|PersistentVolume|CustomResourceDefinition|Cluster\w+Binding|ClusterRole)$|Configuration$/;

/** `type` is as in `apps/v1/Deployment`. */
export function object(type: string, name: string, body: object = {}): KubeObject {
  const [, apiVersion = '', kind = ''] = /(.*)\/(.*)/.exec(type) ?? [];
  return { apiVersion, kind, metadata: { name, ...(!CLUSTER_SCOPED.test(kind) && { namespace: 'team' }) }, ...body };
}

export const configMap = (name: string, data = {}) => object('v1/ConfigMap', name, { data });
export const secret = (name: string, data = {}) => object('v1/Secret', name, { data });
export const job = (name: string, spec = {}) => object('batch/v1/Job', name, { spec });
export const deployment = (name: string, spec = {}) => object('apps/v1/Deployment', name, { spec });
export const claim = (name: string, storage = '1Gi') =>
  object('v1/PersistentVolumeClaim', name, { spec: { resources: { requests: { storage } } } });
export const crd = () =>
  object('apiextensions.k8s.io/v1/CustomResourceDefinition', 'widgets.example.com', {
    spec: {
      ...{ group: 'example.com', scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' } },
      versions: [{ name: 'v1', served: true }],
    },
  });

/** `db`, whose pods have the claims `data-db-0` and so on. */
export const statefulSet = (replicas?: number, policy?: object) =>
  object('apps/v1/StatefulSet', 'db', {
    spec: {
      volumeClaimTemplates: [{ metadata: { name: 'data' } }],
      ...(replicas !== undefined && { replicas }),
      ...(policy && { persistentVolumeClaimRetentionPolicy: policy }),
    },
  });

export function withMeta(it: KubeObject, metadata: Partial<ObjectMeta>): KubeObject {
  return { ...it, metadata: { ...it.metadata, ...metadata } };
}

export function annotated(it: KubeObject, annotations: Record<string, string>): KubeObject {
  return withMeta(it, { annotations: { ...it.metadata.annotations, ...annotations } });
}

export function hook(it: KubeObject, events: string, { weight, policy }: { weight?: number; policy?: string } = {}) {
  return annotated(it, {
    'helm.sh/hook': events,
    ...(weight !== undefined && { 'helm.sh/hook-weight': String(weight) }),
    ...(policy !== undefined && { 'helm.sh/hook-delete-policy': policy }),
  });
}

/** As it is in the cluster if nobody has marked it. Its uid is `uid-` and its name. */
export function unmarked(it: KubeObject, creationTimestamp = BEFORE): KubeObject {
  return withMeta(it, { uid: `uid-${it.metadata.name}`, creationTimestamp });
}

export const ours = (it: KubeObject, created?: string) => withHelmOwnership(unmarked(it, created), owner.release);
export const theirs = (it: KubeObject) => withHelmOwnership(unmarked(it), { name: 'other', namespace: 'team' });
export const idsOf = (...objects: KubeObject[]) => new Set(objects.map((it) => refId(refOf(it))));

export function located(it: KubeObject): Located {
  const { kind, apiVersion, metadata } = it;
  const plural = `${kind.toLowerCase()}s`;
  const resource = { ...splitApiVersion(apiVersion), kind, plural, namespaced: metadata.namespace !== undefined };
  return { object: it, ref: refOf(it), resource };
}

export function manifestOf(objects: KubeObject[]): Manifest {
  return {
    objects: objects.filter((it) => !isHook(it)).map(located),
    hooks: objects.filter(isHook).map((it) => hookOf([located(it)])),
  };
}

export function contentOf(objects: KubeObject[]): Content {
  return {
    ...manifestOf(objects),
    chart: { metadata: { apiVersion: 'v1', name: 'chart', version: '1.2.3' }, defaultValues: {}, notes: '' },
    ...{ values: [], secretInputs: false, preexisting: [], dropped: [] },
  };
}

export function revision(number: number, status: Revision['status'], more: Partial<Revision> = {}): Revision {
  return { number, status, namespace: 'team', owner: owner.mark, inputs: 'now', ...more };
}

export function stored(
  objects: KubeObject[],
  status: Revision['status'] = 'deployed',
  more: Partial<Stored> = {},
): Stored {
  return { ...contentOf(objects), revision: revision(1, status), deployedAt: Date.parse('2026-02-01'), ...more };
}

export function helmRelease(spec: object = {}, more: object = {}): HelmRelease {
  const metadata = { name: 'app', namespace: 'team', uid: 'uid', generation: 1 };
  return {
    apiVersion: 'helm.bitnami.com/v1',
    kind: 'HelmRelease',
    metadata,
    spec: { chartName: 'chart', ...spec },
    ...more,
  } as HelmRelease;
}

export interface Situation extends Partial<Omit<Snapshot, 'rules' | 'progress' | 'live'>> {
  /** The objects and hooks of the deployed revision. With these, the default action is an upgrade. */
  from?: KubeObject[];
  to?: KubeObject[];
  /** Default: the objects of `from`, as ours. */
  live?: KubeObject[];
  /** What the deployer may not read. */
  forbidden?: KubeObject[];
  rules?: Partial<Rules>;
  progress?: Partial<Progress>;
}

export function snapshotOf({ from, to = [], live, forbidden = [], rules, progress, ...rest }: Situation): Snapshot {
  const action: Action = from || rest.earlier ? 'upgrade' : 'install';
  const inCluster = live ?? from?.map((it) => ours(it)) ?? [];
  return {
    ...{ action, owner, target: manifestOf(to), earlier: from ? [stored(from)] : [] },
    rules: {
      ...{ namespaces: ['team'], allowDelete: [], recreate: [], protect: false, test: false },
      ...{ isAwaited: () => false, isDataType: () => false, kinds, ...rules },
    },
    progress: { id: 'r', attempt: 0, done: [], applied: 0, runs: {}, ...progress },
    live: new Map<string, KubeObject | 'forbidden'>([
      ...inCluster.map((it) => [refId(refOf(it)), it] as const),
      ...forbidden.map((it) => [refId(refOf(it)), 'forbidden'] as const),
    ]),
    ...{ claims: [], autoscaled: new Set(), podsLeft: new Map(), sharedNamespaces: new Map() },
    ...{ abandonedHooks: new Set(), immutable: new Set(), ...rest },
  };
}

export const plan = (situation: Situation) => planOf(snapshotOf(situation));

export function describeStep(step: Step): string {
  switch (step.step) {
    case 'apply':
      return `${step.live ? 'update' : 'create'} ${step.ref.name}`;
    case 'delete':
      return `${step.orphan ? 'orphan' : 'delete'} ${step.ref.name}`;
    case 'leave':
      return `leave ${step.ref.name} (${step.because})`;
    case 'await-gone':
      return `await-gone ${step.ref.name}`;
    case 'await-hook':
      return `await ${step.hook.name}`;
    case 'clean-hook':
      return `clean ${step.hook.name} (${step.outcome})`;
    case 'done':
      return `done ${step.id}`;
    case 'dry-run':
    case 'await-workloads':
      return step.step;
  }
}

/** A plan in words: the reason for its refusal, or its steps without the bookkeeping, and then those that go last. */
export function outcomeOf(situation: Situation): string {
  const { steps, last, refusal } = plan(situation);
  const acting = steps.filter(({ step }) => !['done', 'clean-hook', 'dry-run'].includes(step));
  return refusal?.reason ?? [...acting.map(describeStep), ...last.map((it) => `last: ${describeStep(it)}`)].join(', ');
}
