import { NAMESPACES } from '../../api/built-in.ts';
import { apiVersionOf, type KubeObject, type Resource } from '../../api/object.ts';
import { REFUSAL_LOGS, type RefusalLog } from '../../api/refusal-log.ts';
import { type Location, locateKind } from '../../claims/locate-kind.ts';
import type { KubeClient, Selection } from '../../kube/client.ts';
import { Discovery } from '../../kube/discovery.ts';
import { hasCode, ignoring } from '../../kube/errors.ts';
import { visitWidest } from '../../kube/visible.ts';
import { type GovernedKind, namespacesOf, typeOf } from '../../naming/governed-kind.ts';
import { parseHolder } from '../../naming/holder.ts';
import type { Labels } from '../../policy/modes.ts';
import { compilePolicy, type Policy } from '../../policy/policy.ts';
import { describeWouldBeRefusal, recentIn } from '../../records/refusal-log.ts';
import { ownersAmong, RECORD_SOURCES, StoredReleases } from '../../records/stored-releases.ts';
import { findingsOf, type Subject, selectorSkips, subjectsOf } from '../check/findings.ts';
import type { Finding, Problem, Report, Skip } from '../report.ts';
import { guardFindings } from './guarded.ts';
import { policyInForce } from './policy-in-force.ts';
import { unownedFindings } from './unowned.ts';

export interface Scan {
  kube: KubeClient;
  /** Default: the cluster's own, if it has one. */
  policy: Policy | undefined;
  /** Default: every one. */
  namespace: string | undefined;
  signal: AbortSignal;
  progress: (text: string) => void;
}

/** A scan under way, with what it could not read or judge so far. */
interface Scanning extends Scan {
  problems: Problem[];
  skipped: Skip[];
}

/** Reads only. What it may not read becomes a problem, and the rest is still reported. */
export async function scan(options: Scan): Promise<Report> {
  const it: Scanning = { ...options, problems: [], skipped: [] };
  const { namespace, problems, skipped } = it;
  const labels = await readNamespaces(it);
  const policy = it.policy ?? (await readPolicy(it));
  const { subjects, complete } = await readSubjects(it, policy, labels);

  const stored = new StoredReleases();
  for (const source of RECORD_SOURCES) {
    const { store, resource, labelSelector } = source;
    await each(it, `${store}'s ${resource.plural}`, resource, { labelSelector, metadataOnly: true }, ({ metadata }) =>
      stored.add(source, metadata),
    );
  }
  const releases = stored.installed.filter((release) => (namespace ?? release.namespace) === release.namespace);
  const ownerOf = ownersAmong(subjects);
  const guarded = await guardFindings(
    releases.filter(({ store }) => store === 'Helm'),
    { ...it, policy, ownerOf },
  );

  const isOwn = ({ holder, releases }: Subject): boolean =>
    namespace === undefined || [parseHolder(holder).namespace, ...releases.flatMap(namespacesOf)].includes(namespace);
  const own = subjects.filter(isOwn);
  const holders = new Set<string | undefined>(own.map(({ holder }) => holder));
  const findings = [
    ...findingsOf(subjects, { stored: true }).filter(
      ({ object, holder }) => holders.has(object) || holders.has(holder?.object),
    ),
    ...guarded.findings,
    ...(await wouldBeRefusals(it)),
    // With a kind unread, its releases would all look unowned.
    ...(complete ? unownedFindings(releases, ownerOf, policy) : []),
  ];
  return { objects: own.length, findings, problems, skipped: [...skipped, ...selectorSkips(own), ...guarded.skipped] };
}

async function readNamespaces({ kube, signal, namespace }: Scanning): Promise<Map<string, Labels>> {
  const all = await kube.list(NAMESPACES, { metadataOnly: true }, signal).catch(ignoring(403));
  if (all === undefined && namespace === undefined)
    throw new Error('you may not read the whole cluster. Pass -n with a namespace of yours');
  const own = namespace === undefined ? undefined : await kube.getMetadata(NAMESPACES, { name: namespace }, signal);
  if (namespace !== undefined && own === undefined) throw new Error(`there is no namespace ${namespace}`);
  const visible = all?.map(({ metadata }) => metadata) ?? (own ? [own] : []);
  return new Map(visible.map(({ name, labels = {} }) => [name, labels]));
}

async function readPolicy(it: Scanning): Promise<Policy> {
  const stored = await attempt(it, 'the TenancyPolicy', () => policyInForce(it.kube, it.signal));
  it.skipped.push(...(stored?.skipped ?? []));
  return stored?.policy ?? compilePolicy(undefined);
}

/** The objects of governed kinds, oldest first, as the reconciler hands out claims. */
async function readSubjects(it: Scanning, policy: Policy, labels: Map<string, Labels>) {
  const found: { createdAt: string; subject: Subject }[] = [];
  const narrowed: string[] = [];
  let complete = true;
  for (const kind of policy.kinds) {
    const resource = await attempt(it, typeOf(kind), () => locate(it, kind));
    if (resource === 'absent') continue;
    if (resource === 'unserved')
      it.problems.push({ message: `cannot read ${typeOf(kind)}: no usable version is served` });
    const everywhere =
      typeof resource === 'object'
        ? await each(it, typeOf(kind), resource, {}, (item) => {
            const object = { ...item, kind: kind.kind, apiVersion: apiVersionOf(resource) };
            const [subject] = subjectsOf(policy, [{ object }], (name) => labels.get(name));
            if (subject !== undefined) found.push({ createdAt: item.metadata.creationTimestamp ?? '', subject });
          })
        : undefined;
    if (everywhere === false) narrowed.push(typeOf(kind));
    complete &&= everywhere !== undefined;
  }
  if (narrowed.length > 0) {
    const message = `you may not list ${narrowed.join(', ')} in other namespaces, so names were compared only in this one.`;
    it.skipped.push({ reason: 'NotCompared', message });
  }
  return {
    subjects: found.sort((a, b) => a.createdAt.localeCompare(b.createdAt)).map(({ subject }) => subject),
    complete,
  };
}

/** A tenant may not read CRDs, and goes by discovery. */
async function locate({ kube, signal }: Scanning, kind: GovernedKind): Promise<Location> {
  const type = { apiVersion: apiVersionOf({ group: kind.group, version: kind.version ?? 'v1' }), kind: kind.kind };
  const location = await locateKind(kube, kind, signal).catch(ignoring(403));
  return location ?? (await new Discovery(kube).findSuccessor(type, signal)) ?? 'absent';
}

async function wouldBeRefusals(it: Scanning): Promise<Finding[]> {
  const { kube, namespace, signal } = it;
  const read = () => kube.list<RefusalLog>(REFUSAL_LOGS, { namespace }, signal).catch(ignoring(404));
  return ((await attempt(it, 'the would-be refusals', read)) ?? []).flatMap((log) =>
    recentIn(log, kube.clock.now()).map(
      (entry): Finding => ({
        reason: 'LetThrough',
        level: entry.mode === 'Warn' ? 'warning' : 'note',
        releaseName: entry.releaseName,
        namespace: log.metadata.namespace,
        letThrough: { reason: entry.reason, time: entry.time, user: entry.user },
        message: `in namespace ${log.metadata.namespace} ${describeWouldBeRefusal(entry)}`,
      }),
    ),
  );
}

/** Resolves to whether it saw the whole cluster, or to undefined if it saw nothing. */
function each(
  it: Scanning,
  what: string,
  resource: Resource,
  selection: Selection,
  visit: (object: KubeObject) => void,
) {
  let count = 0;
  return attempt(it, what, () =>
    visitWidest(it, resource, { ...selection, namespace: it.namespace }, (objects) => {
      objects.forEach(visit);
      it.progress(`Reading ${what}: ${(count += objects.length)}`);
    }),
  );
}

/** Whoever scans one namespace is not expected to have rights beyond it, so there a 403 is only a skip. */
function attempt<T>(
  { namespace, problems, skipped }: Scanning,
  what: string,
  read: () => Promise<T>,
): Promise<T | undefined> {
  return read().catch((error: unknown) => {
    if (!hasCode(error, 403, 404, 410, 500)) throw error;
    if (error.code === 403 && namespace !== undefined)
      skipped.push({ reason: 'NotCompared', message: `you may not read ${what}, so the scan went on without.` });
    else problems.push({ message: `cannot read ${what}: ${error.message}` });
    return undefined;
  });
}
