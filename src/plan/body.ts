import { z } from 'zod';
import { hasOwner, isRecord, type KubeObject, type OwnerReference } from '../api/object.ts';
import { encodeSecretData } from '../kube/secret-data.ts';
import { withLiveFields } from '../manifest/crd-fields.ts';
import { isRetained, ordinalsOf, RECLAIM_POLICY, RESOURCE_POLICY, whyHoldsDataItself } from '../manifest/data.ts';
import { counterpart, isEmpty } from '../manifest/differences.ts';
import { isSecret, isVolumeClaim } from '../manifest/kinds.ts';
import {
  isKept,
  isOurs,
  MANAGED_BY,
  PROTECTED_LABEL,
  RELEASE_NAME,
  RELEASE_NAMESPACE,
  withHelmOwnership,
} from '../manifest/ownership.ts';
import { among, type Located, refId, refOf } from '../manifest/refs.ts';
import { listAt, textAt, valueAt } from '../naming/field-values.ts';
import { type Path, parsePath, type Slot, slotsAt } from '../policy/path-expression.ts';
import type { Snapshot } from './snapshot.ts';

// What is sent for an object: what the chart says, with Helm's marks, and with what has to stay as it is live.

const STORAGE = ['spec', 'resources', 'requests', 'storage'];
const CA_BUNDLES = [
  'webhooks.*.clientConfig.caBundle',
  'spec.caBundle',
  'spec.conversion.webhook.clientConfig.caBundle',
];
const PULL_SECRET_NAMES = ['', 'spec.', 'spec.template.spec.', 'spec.jobTemplate.spec.template.spec.'].map((pod) =>
  parsePath(`${pod}imagePullSecrets.*.name`),
);
/** A chart from Tiller's time may say otherwise, and under Tiller nobody adds them. */
const HELM_MARKS = [
  ['metadata', 'labels', MANAGED_BY],
  ['metadata', 'annotations', RELEASE_NAME],
  ['metadata', 'annotations', RELEASE_NAMESPACE],
];

export function bodyOf({ object, ref }: Located, live: KubeObject | undefined, snapshot: Snapshot): KubeObject {
  const { uid: _uid, resourceVersion: _version, ...metadata } = object.metadata;
  const placed = { ...object, apiVersion: ref.apiVersion, metadata: { ...metadata, namespace: ref.namespace } };
  const marked = withHelmOwnership(withoutStringData(withNamedPullSecrets(placed)), snapshot.owner.release);
  if (live === undefined) return withRoomFor(snapshot.podsLeft.get(refId(ref)) ?? 0, marked);
  const wanted = withoutNewOwners(withLiveFields(marked, live).object, live, snapshot);
  const paths = [...pathsKept(wanted, live, snapshot)];
  if (snapshot.action !== 'repair') return withLiveValues(wanted, live, paths);
  // In a NetworkPolicy, an empty list means "nobody".
  const filled = wanted.kind === 'NetworkPolicy' ? wanted : (withEmptiesFilled(wanted, live) as KubeObject);
  return withLiveValues(filled, live, [...paths, ...HELM_MARKS, ...(snapshot.rules.ignored?.(ref) ?? [])]);
}

function* pathsKept(wanted: KubeObject, live: KubeObject, { autoscaled, owner, earlier }: Snapshot): Generator<Path> {
  if (isOurs(live, owner)) yield ['metadata', 'labels', PROTECTED_LABEL];
  const wasRenderedKept = () =>
    among(
      earlier.flatMap(({ objects }) => objects),
      [{ ref: refOf(live) }],
    ).some(({ object }) => isKept(object));
  if (isKept(live) && !isKept(wanted) && !wasRenderedKept()) yield ['metadata', 'annotations', RESOURCE_POLICY];
  if (autoscaled.has(refId(refOf(live)))) yield ['spec', 'replicas'];
  if (hasGrown(wanted, live)) yield STORAGE;
  if (isRetained(live)) yield RECLAIM_POLICY;
  if (isVolumeClaim(wanted)) {
    // The cluster fills these in, and then lets nobody blank them. An empty class is no blank: it asks for none.
    if (isEmpty(valueAt(wanted, 'spec', 'volumeName'))) yield ['spec', 'volumeName'];
    if (valueAt(wanted, 'spec', 'storageClassName') === null) yield ['spec', 'storageClassName'];
  }
  if (wanted['aggregationRule']) yield ['rules'];
  for (const path of CA_BUNDLES.map(parsePath)) {
    // Charts write a line break, `Cg==`, where an injector is to put the real one.
    const isPlaceholder = ({ parent, field }: Slot): boolean => /^(Cg==)?$/.test(textAt(parent, field) ?? '');
    const slots = slotsAt(wanted, path);
    if (slots.length > 0 && slots.every(isPlaceholder)) yield path;
  }
}

/** A new StatefulSet would scale away the pods that it finds beyond its size, and their claims with them. */
function withRoomFor(endOrdinal: number, set: KubeObject): KubeObject {
  const { start, count } = ordinalsOf(set);
  return endOrdinal > start + count
    ? { ...set, spec: { ...(set['spec'] as object), replicas: endOrdinal - start } }
    : set;
}

/** The garbage collector deletes an object whose owner is gone, so data that exists gets no new owner. */
function withoutNewOwners(wanted: KubeObject, live: KubeObject, { rules }: Snapshot): KubeObject {
  const owners = listAt(wanted, 'metadata', 'ownerReferences') as OwnerReference[];
  if (owners.length === 0 || whyHoldsDataItself(live, rules) === undefined) return wanted;
  const ownerReferences = owners.filter((it) => hasOwner(live.metadata, it));
  return { ...wanted, metadata: { ...wanted.metadata, ownerReferences } };
}

/** Whether a live claim is larger than the chart says. Kubernetes lets none shrink. */
function hasGrown(wanted: KubeObject, live: KubeObject): boolean {
  const bytesOf = (claim: KubeObject): number => bytesIn(String(valueAt(claim, ...STORAGE)));
  return isVolumeClaim(live) && bytesOf(live) > bytesOf(wanted);
}

function bytesIn(quantity: string): number {
  const [, number, prefix = '', binary] = /^(.*?)(?:([mkKMGTPE])(i)?)?$/.exec(quantity) ?? [];
  const power = prefix === 'm' ? -1 : ' KMGTPE'.indexOf(prefix.toUpperCase());
  return Number(number) * (binary ? 1024 : 1000) ** power;
}

/** A null name is stored as an empty one. An apply would take those for two items, and add another each time. */
function withNamedPullSecrets(object: KubeObject): KubeObject {
  const blanksIn = (it: KubeObject): Slot[] =>
    PULL_SECRET_NAMES.flatMap((path) => slotsAt(it, path)).filter(({ parent, field }) => parent[field] === null);
  // A custom resource may store a null as it is.
  if (object.apiVersion.includes('.') || blanksIn(object).length === 0) return object;
  const copy = structuredClone(object);
  for (const { parent, field } of blanksIn(copy)) parent[field] = '';
  return copy;
}

/** A key that is dropped from stringData would stay in the Secret, since it is stored under data. */
export function withoutStringData(object: KubeObject): KubeObject {
  const { stringData, ...rest } = object;
  if (!isSecret(object) || !isRecord(stringData)) return object;
  // Anything but text is left for the API server to refuse.
  const texts = z
    .record(
      z.string(),
      z
        .string()
        .nullable()
        .transform((it) => it ?? ''),
    )
    .safeParse(stringData).data;
  return texts ? { ...rest, data: { ...(object['data'] as object), ...encodeSecretData(texts) } } : object;
}

/** The keys of a live Secret that would get another value. */
export function changedKeys(wanted: KubeObject, live: KubeObject): string[] {
  const data = isSecret(wanted) ? withoutStringData(wanted)['data'] : undefined;
  const differs = ([key, value]: [string, unknown]): boolean => {
    const stored = textAt(live, 'data', key);
    // A chart may wrap its base64, and the API server stores it in one line.
    return stored !== undefined && stored !== (textAt(value) ?? '').replace(/\s/g, '');
  };
  return Object.entries(isRecord(data) ? data : {})
    .filter(differs)
    .map(([key]) => key);
}

/** Leaving a field out would delete it, so one that is to stay is sent with its live value. */
export function withLiveValues(wanted: KubeObject, live: KubeObject, paths: Path[]): KubeObject {
  return paths.reduce<unknown>((it, path) => withLiveAt(it, live, path), wanted) as KubeObject;
}

function withLiveAt(wanted: unknown, live: unknown, [step, ...rest]: Path): unknown {
  if (step === undefined || (step === '*' && rest.length === 0)) return live;
  if (Array.isArray(wanted)) {
    const mapped = wanted.map((item, index) =>
      step === '*' || step === String(index) ? withLiveAt(item, counterpart(item, index, live), rest) : item,
    );
    return mapped.filter((item) => item !== undefined);
  }
  if (!isRecord(wanted)) return wanted;
  const fields = new Map(Object.entries(wanted));
  for (const field of step === '*' ? Object.keys(wanted) : [step]) {
    const value = withLiveAt(fields.get(field), valueAt(live, field), rest);
    if (value === undefined) fields.delete(field);
    else fields.set(field, value);
  }
  return Object.fromEntries(fields);
}

function withEmptiesFilled(wanted: unknown, live: unknown): unknown {
  if (isEmpty(wanted)) return live ?? wanted;
  if (Array.isArray(wanted))
    return wanted.map((item, index) => withEmptiesFilled(item, counterpart(item, index, live)));
  if (!isRecord(wanted)) return wanted;
  return Object.fromEntries(
    Object.entries(wanted).map(([field, it]) => [field, withEmptiesFilled(it, valueAt(live, field))]),
  );
}
