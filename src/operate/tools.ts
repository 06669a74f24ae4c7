import type { KubeObject } from '../api/object.ts';
import { listAt, textAt, valueAt } from '../naming/field-values.ts';
import { type GovernedKind, isOurKind, isSuspended, typeOf } from '../naming/governed-kind.ts';
import type { LatestRecord } from '../records/stored-releases.ts';

// What each tool's objects say of their release, for people to read. Nothing is decided by it.

export interface Chart {
  name?: string;
  version?: string;
}

/** The fields that hold a chart's name and version. */
type ChartFields = [name: string, version: string];

const CROSSPLANE = { tool: 'crossplane', wanted: ['spec.forProvider.chart.name', 'spec.forProvider.chart.version'] };
const TOOLS: Record<string, { tool: string; wanted: string[]; deployed?: ChartFields }> = {
  'helm.bitnami.com': {
    tool: 'helm-tenancy',
    wanted: ['spec.chartName', 'spec.version'],
    deployed: ['spec.chartName', 'status.chartVersion'],
  },
  'helm.toolkit.fluxcd.io': {
    tool: 'flux',
    wanted: ['spec.chart.spec.chart', 'spec.chart.spec.version'],
    deployed: ['status.history.0.chartName', 'status.history.0.chartVersion'],
  },
  'helm.fluxcd.io': { tool: 'helm-operator', wanted: ['spec.chart.name', 'spec.chart.version'] },
  'helm.cattle.io': { tool: 'k3s', wanted: ['spec.chart', 'spec.version'] },
  'helm.crossplane.io': CROSSPLANE,
  'helm.m.crossplane.io': CROSSPLANE,
  'argoproj.io': { tool: 'argo-cd', wanted: ['spec.source.chart', 'spec.source.targetRevision'] },
  'helm.k0sproject.io': { tool: 'k0s', wanted: ['spec.chartName', 'spec.version'] },
  'addons.cluster.x-k8s.io': { tool: 'cluster-api', wanted: ['spec.chartName', 'spec.version'] },
  'fleet.cattle.io': { tool: 'fleet', wanted: ['spec.helm.chart', 'spec.helm.version'] },
};

export interface Owner {
  kind: GovernedKind;
  object: KubeObject;
}

export function toolOf({ kind }: Owner): string {
  return TOOLS[kind.group]?.tool ?? typeOf(kind);
}

/** The chart that the object asks for, whose version may be a range, or the one that it says is deployed. */
export function chartOf({ kind, object }: Owner, which: 'wanted' | 'deployed'): Chart {
  const [name, version] = (TOOLS[kind.group]?.[which] ?? []).map((field) => textAt(object, ...field.split('.')));
  return { name, version };
}

const FIELDS = ['type', 'status', 'reason', 'message', 'lastTransitionTime'];

/** Any controller's conditions. Argo CD has no Ready among its own, so its health stands in. */
export function conditionsOf(object: KubeObject) {
  const reason = textAt(object, 'status', 'health', 'status');
  const health = reason && {
    type: 'Ready',
    status: reason === 'Healthy' ? 'True' : 'False',
    reason,
    message: `It is ${reason}.`,
  };
  return [...listAt(object, 'status', 'conditions'), ...(health ? [health] : [])].map((it) => {
    const [type = '', status = 'True', reason = type, message = '', since] = FIELDS.map((field) => textAt(it, field));
    return { type, status, reason, message, since };
  });
}

/** One word: the owner's reason if it has one to give, or else the status of Helm's newest record. */
export function stateOf(owner: Owner | undefined, record: LatestRecord | undefined): string {
  if (owner && isSuspended(owner.kind, owner.object)) return 'Suspended';
  if (owner && isOurKind(owner.kind) && valueAt(owner.object, 'status', 'rolledBack')) return 'RolledBack';
  const ready = owner && conditionsOf(owner.object).find(({ type }) => type === 'Ready');
  if (owner && ready && (ready.status !== 'True' || isOurKind(owner.kind))) return ready.reason;
  const status = record?.status.toLowerCase().replace(/(?:^|[-_])(.)/g, (_, first: string) => first.toUpperCase());
  return status || (ready ? 'Deployed' : 'Unknown');
}
