import { CONFIG_MAPS, NAMESPACES, SECRETS } from '../../api/built-in.ts';
import type { KubeObject, Resource } from '../../api/object.ts';
import { locateKind } from '../../claims/locate-kind.ts';
import type { KubeClient, Selection } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { typeOf } from '../../naming/governed-kind.ts';
import type { Labels } from '../../policy/modes.ts';
import { compilePolicy, type Policy } from '../../policy/policy.ts';
import { findingsOf, type Subject, selectorSkips, subjectsOf } from '../check/findings.ts';
import type { Problem, Report } from '../report.ts';
import { guardFindings } from './guarded.ts';
import { policyInForce } from './policy-in-force.ts';
import { ownersAmong, STORES, type Store, StoredReleases } from './unowned.ts';

export interface Scan {
  kube: KubeClient;
  /** Default: the cluster's own, if it has one. */
  policy: Policy | undefined;
  signal: AbortSignal;
  progress: (text: string) => void;
}

/** Reads only. What it may not read becomes a problem, and the rest is still reported. */
export async function scan({ kube, signal, progress, policy: given }: Scan): Promise<Report> {
  const problems: Problem[] = [];
  const attempt = async <T>(what: string, read: () => Promise<T>): Promise<T | undefined> =>
    read().catch((error: unknown) => {
      if (!hasCode(error, 403, 404, 410, 500)) throw error;
      problems.push({ message: `cannot read ${what}: ${error.message}` });
      return undefined;
    });
  const each = (what: string, resource: Resource, selection: Selection, visit: (objects: KubeObject[]) => void) =>
    attempt(what, async () => {
      let count = 0;
      for await (const { items } of kube.pages(resource, selection, signal)) {
        visit(items);
        count += items.length;
        progress(`Reading ${what}: ${count}`);
      }
    });

  const stored = given ? undefined : await attempt('the TenancyPolicy', () => policyInForce(kube, signal));
  const policy = given ?? stored?.policy ?? compilePolicy(undefined);
  const namespaces = new Map<string, Labels>();
  await each('namespaces', NAMESPACES, { metadataOnly: true }, (objects) => {
    for (const { metadata } of objects) namespaces.set(metadata.name, metadata.labels ?? {});
  });

  const problemsBefore = problems.length;
  const found: { createdAt: string; subject: Subject }[] = [];
  for (const kind of policy.kinds) {
    const resource = await attempt(typeOf(kind), () => locateKind(kube, kind, signal));
    if (resource === 'unserved') problems.push({ message: `cannot read ${typeOf(kind)}: no usable version is served` });
    if (typeof resource !== 'object') continue;
    await each(typeOf(kind), resource, {}, (objects) => {
      for (const item of objects) {
        const object = { ...item, kind: kind.kind, apiVersion: `${kind.group}/${resource.version}` };
        const [subject] = subjectsOf(policy, [{ object }], (name) => namespaces.get(name));
        if (subject !== undefined) found.push({ createdAt: item.metadata.creationTimestamp ?? '', subject });
      }
    });
  }
  // Oldest first, as the reconciler hands out claims.
  const subjects = found.sort((a, b) => a.createdAt.localeCompare(b.createdAt)).map(({ subject }) => subject);

  const releases = new StoredReleases();
  // With a kind unread, its releases would all look unowned.
  const ownersKnown = problems.length === problemsBefore;
  for (const store of Object.keys(STORES) as Store[]) {
    for (const resource of [SECRETS, CONFIG_MAPS]) {
      await each(
        `${store}'s ${resource.plural}`,
        resource,
        { labelSelector: STORES[store].selector, metadataOnly: true },
        (objects) => {
          for (const { metadata } of objects) releases.add(store, resource, metadata);
        },
      );
    }
  }
  const ownerOf = ownersAmong(subjects);
  const guarded = await guardFindings(releases.ofHelm, { kube, policy, signal, progress, ownerOf });
  const unowned = ownersKnown ? releases.unowned(ownerOf, policy) : [];
  return {
    objects: subjects.length,
    findings: [...findingsOf(subjects, { stored: true }), ...guarded.findings, ...unowned],
    problems,
    skipped: [...(stored?.skipped ?? []), ...selectorSkips(subjects), ...guarded.skipped],
  };
}
