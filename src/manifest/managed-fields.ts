import { isDeepStrictEqual } from 'node:util';
import { isRecord, type KubeObject } from '../api/object.ts';
import { listAt, valueAt } from '../naming/field-values.ts';
import { counterpart } from './differences.ts';
import { overlay, type Table } from './values.ts';

// A server-side apply removes a field only if its own manager applied it. These find what is in the way of that.

export const FIELD_MANAGER = 'helm';

interface Entry {
  manager: string;
  operation: string;
  subresource?: string;
  fieldsV1?: Table;
}

/** Those who wrote a release's objects before: a client-side Helm, Tiller, Flux, Terraform, and our own earlier Repair. */
const PREDECESSORS = /^(helm|helm-controller|helm-tenancy|tiller|Go-http-client|terraform-provider-helm.*)$/;

function entriesOf(live: KubeObject): Entry[] {
  return listAt(live, 'metadata', 'managedFields') as Entry[];
}

function isPredecessor({ manager, subresource }: Entry): boolean {
  return PREDECESSORS.test(manager) && subresource === undefined;
}

/** Whether anyone but Helm has set a field outside the status. */
export function hasOtherManagers(live: KubeObject): boolean {
  const others = entriesOf(live).filter((it) => !isPredecessor(it) && it.manager !== 'helm-tenancy-marks');
  return entriesOf(live).length === 0 || others.some(({ subresource }) => subresource !== 'status');
}

/** Whether an apply that leaves out this field of the spec would remove it: Helm has set it, and nobody else has. */
export function isOnlyHelms(live: KubeObject, field: string): boolean {
  const managers = entriesOf(live).filter(({ fieldsV1 }) => valueAt(fieldsV1, 'f:spec', `f:${field}`) !== undefined);
  return managers.length > 0 && managers.every(isPredecessor);
}

/** The object's managedFields with all its predecessors' fields as Helm's applied ones. Undefined if they are already. */
export function migratedManagers(live: KubeObject): Entry[] | undefined {
  const entries = entriesOf(live);
  const [first, ...more] = entries.filter(isPredecessor);
  if (first === undefined) return undefined;
  const { 'f:stringData': strings, ...fields } = [first, ...more].map((it) => it.fieldsV1 ?? {}).reduce(overlay);
  // A key that was applied as stringData is stored as data, where nobody manages it.
  const fieldsV1 = strings === undefined ? fields : overlay(fields, { 'f:data': strings });
  const applied = { ...first, manager: FIELD_MANAGER, operation: 'Apply', fieldsV1 };
  if (more.length === 0 && isDeepStrictEqual(applied, first)) return undefined;
  return [applied, ...entries.filter((it) => !isPredecessor(it))];
}

const HANDLERS = ['exec', 'httpGet', 'tcpSocket', 'grpc', 'sleep'];

/** Whether `field` may not stand beside what the release says of the map that is `parent`, or an item of it. */
function excludes(kind: string, parent: string, wanted: Table, field: string): boolean {
  // A rule that the chart left out admits nobody, so one that is added opens the policy.
  if (kind === 'NetworkPolicy') return parent === 'spec' && ['ingress', 'egress'].includes(field);
  if (/Probe$|^postStart$|^preStop$/.test(parent)) return HANDLERS.includes(field);
  if (parent === 'env') return ['value', 'valueFrom'].includes(field);
  if (parent === 'volumes') return Object.keys(wanted).length > 1;
  return (
    /^(updateS|s)trategy$/.test(parent) &&
    field === 'rollingUpdate' &&
    /^(Recreate|OnDelete)$/.test(String(wanted['type']))
  );
}

/** A map of the live object that has to be replaced whole, since an apply would keep a field that contradicts it. */
export interface Contradiction {
  /** In the live object. */
  path: string[];
  value: unknown;
}

export function contradictions(wanted: KubeObject, live: KubeObject): Contradiction[] {
  function within(value: unknown, now: unknown, path: string[], parent: string): Contradiction[] {
    if (Array.isArray(value) && Array.isArray(now)) {
      return value.flatMap((item, index) => {
        const same = counterpart(item, index, now);
        return within(item, same, [...path, String(now.indexOf(same))], parent);
      });
    }
    if (!isRecord(value) || !isRecord(now)) return [];
    const isStray = (field: string) =>
      (value[field] ?? undefined) === undefined && excludes(wanted.kind, parent, value, field);
    if (Object.keys(now).some(isStray)) return [{ path, value }];
    return Object.keys(value).flatMap((field) => within(value[field], valueAt(now, field), [...path, field], field));
  }
  // A field called `env` or `volumes` can mean anything in a custom resource.
  const isBuiltIn = /^(v1|(apps|batch|networking\.k8s\.io)\/.*)$/.test(wanted.apiVersion);
  return isBuiltIn ? within(wanted['spec'], live['spec'], ['spec'], 'spec') : [];
}
