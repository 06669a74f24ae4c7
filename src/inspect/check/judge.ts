import { isRecord, type KubeObject } from '../../api/object.ts';
import { textAt, valueAt } from '../../naming/field-values.ts';
import { isOurKind } from '../../naming/governed-kind.ts';
import { describeHolder } from '../../naming/holder.ts';
import { keyId } from '../../naming/key.ts';
import { quote } from '../../naming/quote.ts';
import { effectiveReleaseName } from '../../naming/release-name.ts';
import type { Labels } from '../../policy/modes.ts';
import type { Policy } from '../../policy/policy.ts';
import { typeIn } from '../build/context.ts';
import type { EntryPoint } from '../build/entry-points.ts';
import { indirectSkips } from '../build/unseen.ts';
import { type Entry, objectIdOf } from '../read/documents.ts';
import type { Finding, Place, Problem, Skip } from '../report.ts';
import { findingsOf, mayShare, type Subject, selectorSkips, subjectsOf } from './findings.ts';
import { asStored, resembles, shapeProblem, unresolvedIn } from './governed-objects.ts';
import type { LiveCluster } from './live-cluster.ts';
import { isPolicy, schemaErrors } from './schema.ts';

export interface Standard {
  policy: Policy;
  /** For objects that name none. */
  namespace: string;
  /** False where a document may be a patch, which lacks required fields. */
  checkSchemas: boolean;
  live: LiveCluster | undefined;
}

export interface Judgement {
  entryPoint: EntryPoint;
  subjects: Subject[];
  findings: Finding[];
  problems: Problem[];
  skipped: Skip[];
}

/** What admission would say of one entry point's objects. */
export async function judge(entryPoint: EntryPoint, standard: Standard): Promise<Judgement> {
  const { policy, live } = standard;
  const problems: Problem[] = [];
  const skipped = entryPoint.objects.flatMap(indirectSkips);
  const governed: { object: KubeObject; place: Place; cluster: string }[] = [];
  const ours: Entry[] = entryPoint.objects.filter(({ value }) => isPolicy(value));
  for (const { value, place, cluster } of entryPoint.objects) {
    const kind = policy.kinds.find((it) => resembles(value, it));
    if (kind === undefined) continue;
    const unresolved = unresolvedIn(value, kind);
    const problem = shapeProblem(value, kind);
    if (unresolved !== undefined) {
      skipped.push({ ...place, object: objectIdOf(value), reason: 'Unresolved', message: unresolved });
    } else if (problem !== undefined) {
      problems.push({ ...place, message: problem });
    } else {
      const object = asStored(value as KubeObject, kind, standard.namespace, governed.length);
      governed.push({ object, place, cluster });
      if (isOurKind(kind)) ours.push({ value: object, place });
    }
  }
  const namespaces = namespacesIn(entryPoint.objects, live);
  const subjects = subjectsOf(policy, governed, (name) => namespaces.get(name));
  const findings = [
    ...(standard.checkSchemas ? schemaFindings(ours) : []),
    ...findingsOf(subjects, { held: await live?.holdersOf(subjects) }),
    ...((await live?.renames(subjects)) ?? []),
  ];
  return { entryPoint, subjects, findings, problems, skipped: [...skipped, ...selectorSkips(subjects)] };
}

/** Names that would collide if two entry points went to one cluster, where nothing shows that they do not. */
export function notCompared(judgements: Judgement[]): Skip[] {
  const holders = new Map<string, { subject: Subject; judgement: Judgement }>();
  const skipped: Skip[] = [];
  for (const judgement of judgements) {
    for (const subject of judgement.subjects) {
      for (const key of subject.keys) {
        const first = holders.get(keyId(key)) ?? { subject, judgement };
        holders.set(keyId(key), first);
        if (first.judgement === judgement || mayShare(first.subject, subject)) continue;
        if (areDifferentClusters(first.judgement.entryPoint, judgement.entryPoint)) continue;
        const message =
          `in ${judgement.entryPoint.name} it has the release name ${quote(key.releaseName)}, as ` +
          `${describeHolder(first.subject.holder)} has in ${first.judgement.entryPoint.name}. ` +
          'If the two go to one cluster, they collide; --one-cluster judges them so.';
        skipped.push({ ...subject.place, object: subject.holder, reason: 'NotCompared', message });
      }
    }
  }
  return skipped;
}

function areDifferentClusters(a: EntryPoint, b: EntryPoint): boolean {
  if (a.clusterFolder !== undefined && b.clusterFolder !== undefined) return true;
  return !a.controllerObjects.isDisjointFrom(b.controllerObjects);
}

function namespacesIn(objects: Entry[], live: LiveCluster | undefined): Map<string | undefined, Labels> {
  const namespaces = new Map<string | undefined, Labels>(live?.namespaces);
  for (const { value } of objects) {
    const home = textAt(value, 'metadata', 'namespace');
    if (!namespaces.has(home)) namespaces.set(home, {});
    if (typeIn(value) !== 'Namespace') continue;
    const [name, labels] = [textAt(value, 'metadata', 'name'), valueAt(value, 'metadata', 'labels')];
    namespaces.set(name, { ...live?.namespaces.get(name ?? ''), ...(isRecord(labels) && (labels as Labels)) });
  }
  return namespaces;
}

function schemaFindings(entries: Entry[]): Finding[] {
  const checked = entries.map((entry) => ({
    ...entry,
    object: objectIdOf(entry.value),
    errors: schemaErrors(entry.value),
  }));
  // A second document for an object that is complete elsewhere is a patch, and may leave fields out.
  const complete = new Set(checked.filter(({ errors }) => errors.length === 0).map(({ object }) => object));
  return checked
    .map((it) => ({ ...it, errors: it.errors.filter(({ missing }) => !(missing && complete.has(it.object))) }))
    .filter(({ errors }) => errors.length > 0)
    .map(({ value, place, object, errors }) => ({
      reason: 'SchemaInvalid',
      level: 'error',
      releaseName: isPolicy(value) ? '' : effectiveReleaseName(value as KubeObject).name,
      object,
      ...place,
      message: `${errors.map(({ message }) => message).join('; ')}.`,
    }));
}
