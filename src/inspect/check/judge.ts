import { isRecord, type KubeObject } from '../../api/object.ts';
import { textAt, valueAt } from '../../naming/field-values.ts';
import { isOurKind } from '../../naming/governed-kind.ts';
import { effectiveReleaseName } from '../../naming/release-name.ts';
import type { Labels } from '../../policy/modes.ts';
import type { Policy } from '../../policy/policy.ts';
import { typeIn } from '../build/context.ts';
import type { EntryPoint } from '../build/reading.ts';
import { indirectSkips } from '../build/unseen.ts';
import { type Entry, objectIdOf } from '../read/documents.ts';
import type { Finding, Problem, Skip } from '../report.ts';
import { findingsOf, type KeyHolder, type Placed, type Subject, selectorSkips, subjectsOf } from './findings.ts';
import { asStored, resembles, shapeProblem, unresolvedIn } from './governed-objects.ts';
import { helmfileFindings, helmfileSubjects } from './helmfile-releases.ts';
import type { LiveCluster } from './live-cluster.ts';
import { isPolicy, schemaErrors } from './schema.ts';

export interface Standard {
  policy: Policy;
  /** For objects that name none. */
  namespace: string;
  /** False where a document may be a patch, which lacks required fields. */
  checkSchemas: boolean;
  live: LiveCluster | undefined;
  /** The kubeconfig's name for the live cluster. */
  context: string | undefined;
}

export interface Judgement {
  entryPoint: EntryPoint;
  subjects: Subject[];
  findings: Finding[];
  problems: Problem[];
  skipped: Skip[];
}

/** What admission would say of one entry point's objects and releases. */
export async function judge(entryPoint: EntryPoint, standard: Standard): Promise<Judgement> {
  const { policy, live } = standard;
  const problems: Problem[] = [];
  const skipped = entryPoint.objects.flatMap(indirectSkips);
  const governed: Placed[] = [];
  const ours: Entry[] = entryPoint.objects.filter(({ value }) => isPolicy(value));
  for (const { value, place, cluster, declaration } of entryPoint.objects) {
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
      governed.push({ object, place, cluster, declaration });
      if (isOurKind(kind)) ours.push({ value: object, place });
    }
  }
  const namespaces = namespacesIn(entryPoint.objects, live);
  const objects = subjectsOf(policy, governed, (name) => namespaces.get(name));
  const releases = helmfileSubjects(entryPoint.releases, standard, (name) => namespaces.get(name));
  const subjects = [...objects, ...releases];
  const held = (await live?.holdersOf(subjects)) ?? new Map<string, KeyHolder>();
  const findings = [
    ...(standard.checkSchemas ? schemaFindings(ours) : []),
    ...findingsOf(objects, { held }),
    ...helmfileFindings(releases, objects, held),
    ...((await live?.renames(objects)) ?? []),
  ];
  return { entryPoint, subjects, findings, problems, skipped: [...skipped, ...selectorSkips(subjects)] };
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
