import { findCondition, type HelmRelease, type ObjectRef } from '../api/helm-release.ts';
import type { KubeObject, ObjectMeta } from '../api/object.ts';
import type { WouldBeRefusal } from '../api/refusal-log.ts';
import type { Conflict } from '../keeper/conflicts.ts';
import { refId } from '../manifest/refs.ts';
import { describeHolderTo, parseHolder } from '../naming/holder.ts';
import { describeScope } from '../naming/key.ts';
import { quote } from '../naming/quote.ts';
import type { StoredRelease } from '../naming/stored-release.ts';
import { describeWouldBeRefusal } from '../records/refusal-log.ts';

// What a namespace's report says. It is pure, and every time in it is a stored one, so that it stays the same at rest.

/** An object that a release of this namespace lists, and that another release lists too. */
export interface SharedObject {
  release: ObjectMeta;
  object: string;
  other: StoredRelease;
}

export interface NamespaceFacts {
  namespace: string;
  /** The objects of governed kinds. */
  objects: KubeObject[];
  /** The releases that no object owns. */
  byHand: ObjectMeta[];
  conflicts: Conflict[];
  shared: SharedObject[];
  refusals: WouldBeRefusal[];
  /** Whether the report may name what is in this other namespace. */
  mayName: (namespace: string) => boolean;
}

export const SOURCE = 'helm-tenancy';
/** At about 600 bytes each, a report stays near a tenth of what etcd takes. */
export const MAX_RESULTS = 250;

const RULES = {
  Conflict: { policy: 'one-owner', result: 'fail', severity: 'high' },
  ObjectShared: { policy: 'one-owner', result: 'fail', severity: 'medium' },
  DataAtRisk: { policy: 'keep-data', result: 'fail', severity: 'high' },
  LetThrough: { policy: 'would-be-refused', result: 'warn', severity: 'medium' },
  Release: { policy: 'one-owner', result: 'pass' },
} as const;

type Subject = ObjectRef & { uid?: string };
/** An entry of `results`, which has this shape in both APIs. */
type Result = ReturnType<typeof resultOf>;

function resultOf(rule: keyof typeof RULES, subject: Subject, time: string | undefined, message: string) {
  const timestamp = { seconds: Math.floor(Date.parse(time ?? '') / 1000) || 0, nanos: 0 };
  const fixed = { source: SOURCE, category: 'Helm releases', scored: true, ...RULES[rule] };
  return { ...fixed, rule: rule as string, message, resources: [subject], timestamp };
}

function subjectOf({ apiVersion, kind, metadata: { namespace, name, uid } }: KubeObject): Subject {
  return { apiVersion, kind, namespace, name, uid };
}

/** Failures come first, so that a full report drops what passed. The summary counts them all. */
export function reportOf(facts: NamespaceFacts): { results: Result[]; summary: Record<string, number> } {
  const { namespace, objects, byHand, mayName } = facts;
  const release = (name: string): Subject => ({ apiVersion: 'helm.sh/v3', kind: 'Release', namespace, name });

  const found = [
    ...facts.conflicts.map(({ object, claim }) => {
      const holder = describeHolderTo(namespace, claim.holder, mayName(parseHolder(claim.holder).namespace));
      const message = `release name ${quote(claim.releaseName)}${describeScope(claim)} is held by ${holder}.`;
      return resultOf('Conflict', subjectOf(object), object.metadata.creationTimestamp, message);
    }),
    ...objects.flatMap((object) => {
      const ready = findCondition((object as HelmRelease).status, 'Ready');
      if (ready?.reason !== 'DataAtRisk') return [];
      const message = `going on would lose data. See: helm-tenancy why ${object.metadata.name} -n ${namespace}`;
      return resultOf('DataAtRisk', subjectOf(object), ready.lastTransitionTime, message);
    }),
    ...facts.shared.map(({ release: { name, creationTimestamp }, object, other }) => {
      const id = quote(`${other.namespace}/${other.name}`);
      const lister = mayName(other.namespace) ? `release ${id}` : 'a release outside this namespace';
      const message = `${object} is also listed by ${lister}, and uninstalling either deletes it.`;
      return resultOf('ObjectShared', release(name), creationTimestamp, message);
    }),
    ...facts.refusals.map((refusal) => {
      const { releaseName, reason, mode, user, time, object = release(releaseName) } = refusal;
      const result = resultOf('LetThrough', object, time, describeWouldBeRefusal(refusal));
      return { ...result, rule: reason, properties: { releaseName, mode, user } };
    }),
  ];

  const idOf = ({ resources }: Result): string => resources.map(refId).join();
  const troubled = new Set(found.map(idOf));
  const passed = [
    ...objects.map((it) => resultOf('Release', subjectOf(it), it.metadata.creationTimestamp, 'nothing was found.')),
    ...byHand.map((it) => resultOf('Release', release(it.name), it.creationTimestamp, 'nothing was found.')),
  ].filter((it) => !troubled.has(idOf(it)));

  // The caches' order changes with every update, and the report's must not.
  const ranked = [...found, ...passed].map((result) => ({
    result,
    rank: `${['fail', 'warn', 'pass'].indexOf(result.result)} ${idOf(result)} ${result.message}`,
  }));
  const results = ranked.sort((a, b) => (a.rank < b.rank ? -1 : 1)).map(({ result }) => result);
  const count = (outcome: Result['result']): number => results.filter(({ result }) => result === outcome).length;
  const summary = { pass: count('pass'), fail: count('fail'), warn: count('warn'), error: 0, skip: 0 };
  return { results: results.slice(0, MAX_RESULTS), summary };
}
