import { NAMESPACES } from '../api/built-in.ts';
import { ignoring } from '../kube/errors.ts';
import type { Release } from '../naming/adapter.ts';
import { holderId, parseHolder } from '../naming/holder.ts';
import { LOCAL_CLUSTER } from '../naming/key.ts';
import { tenantOf } from '../policy/tenant.ts';
import { type LatestRecord, ownersAmong, RECORD_SOURCES, StoredReleases } from '../records/stored-releases.ts';
import { chartsOf } from './list/charts.ts';
import { releasesWithData } from './list/data.ts';
import { governedObjects, type Survey } from './survey.ts';
import { table } from './table.ts';
import { chartOf, type Owner, stateOf, toolOf } from './tools.ts';

export interface Row {
  /** Where the release runs. Its owner and its records may be elsewhere. */
  namespace: string;
  name: string;
  cluster: string;
  chart?: string;
  version?: string;
  tool: string;
  /** As group/kind/namespace/name. Absent for a release that was made by hand. */
  owner?: string;
  /** Other objects that name the same release. */
  rivals: string[];
  state: string;
  /** Absent if there is no record of Helm's to go by, as under Argo CD. */
  holdsData?: boolean;
}

/** One release that an object asks for. */
type Wanted = Owner & { releases: [Release] };

interface Found extends Pick<Row, 'namespace' | 'name' | 'cluster' | 'rivals'> {
  owner?: Wanted;
  record?: LatestRecord;
}

/** One row for each release, whichever tool made it. */
export async function list(survey: Survey, tenant?: string): Promise<Row[]> {
  const [includes, all, withData] = await Promise.all([
    tenant === undefined ? (it: string) => (survey.within ?? it) === it : namespacesOf(tenant, survey),
    findReleases(survey),
    releasesWithData(survey),
  ]);
  const found = all.filter(({ namespace, owner }) => includes(namespace) || includes(homeOf(owner) ?? namespace));
  const untold = found.filter(({ owner }) => !owner || chartOf(owner, 'deployed').version === undefined);
  const charts = await chartsOf(
    untold.flatMap(({ record }) => (record?.store === 'Helm' ? record : [])),
    survey,
  );
  const rows = found.map(({ owner, record, ...release }): Row => {
    const told = owner && [chartOf(owner, 'deployed'), chartOf(owner, 'wanted')];
    const chart = [record && charts.get(record), ...(told ?? [])].find((it) => it?.version) ?? told?.[1];
    return {
      ...release,
      chart: chart?.name,
      version: chart?.version,
      tool: owner ? toolOf(owner) : (record?.store.toLowerCase() ?? ''),
      owner: owner && holderId(owner.kind, owner.object.metadata),
      state: stateOf(owner, record),
      holdsData: record?.store === 'Helm' ? withData.has(`${release.namespace}/${release.name}`) : undefined,
    };
  });
  const order = new Intl.Collator('en').compare;
  return rows.sort((a, b) => order(a.namespace, b.namespace) || order(a.name, b.name));
}

const homeOf = (owner: Wanted | undefined): string | undefined => owner?.object.metadata.namespace;

/** Pairs the releases that objects ask for with those that are stored. Either may lack the other. */
async function findReleases(survey: Survey): Promise<Found[]> {
  const stored = new StoredReleases();
  const [objects] = await Promise.all([governedObjects(survey), readRecords(stored, survey.within, survey)]);
  const wanted = objects.flatMap((it) =>
    it.kind.releasesOf(it.object).map((one): Wanted => ({ ...it, releases: [one] })),
  );
  if (survey.within !== undefined) {
    const related = wanted.filter((it) => [homeOf(it), it.releases[0].target].includes(survey.within));
    const elsewhere = new Set(related.map(({ releases: [{ storage }] }) => storage ?? survey.within));
    elsewhere.delete(survey.within);
    for (const namespace of elsewhere) await readRecords(stored, namespace, survey).catch(ignoring(400, 403));
  }

  const ownerOf = ownersAmong(wanted);
  const recordOf = new Map(stored.installed.map((record) => [ownerOf(record), record]));
  const byHand = stored.installed.filter((record) => !ownerOf(record));
  const alike = Map.groupBy(wanted, ({ releases: [it] }) => JSON.stringify([it.cluster, it.target, it.name]));
  return [
    ...byHand.map((it) => ({ namespace: it.namespace, name: it.name, cluster: LOCAL_CLUSTER, rivals: [], record: it })),
    ...[...alike.values()].flatMap((users): Found | [] => {
      const owner = users.find((it) => recordOf.has(it)) ?? users[0];
      if (owner === undefined) return [];
      const [{ target: namespace, name, cluster }] = owner.releases;
      const rivals = users.filter((it) => it !== owner).map(({ kind, object }) => holderId(kind, object.metadata));
      return { namespace, name, cluster, rivals, owner, record: recordOf.get(owner) };
    }),
  ];
}

async function readRecords(into: StoredReleases, namespace: string | undefined, survey: Survey): Promise<void> {
  const read = RECORD_SOURCES.map(async (source) => {
    // Nine in ten records are of old revisions.
    const labelSelector = `${source.labelSelector},status!=superseded,STATUS!=SUPERSEDED`;
    const selection = { namespace, labelSelector, metadataOnly: true, cached: true };
    for await (const { items } of survey.kube.pages(source.resource, selection, survey.signal))
      for (const { metadata } of items) into.add(source, metadata);
  });
  await Promise.all(read);
}

async function namespacesOf(tenant: string, { kube, signal, policy }: Survey): Promise<(name: string) => boolean> {
  const namespaces = await kube.list(NAMESPACES, { metadataOnly: true }, signal);
  const own = new Set(
    namespaces.flatMap(({ metadata }) => (tenantOf(metadata, policy) === tenant ? metadata.name : [])),
  );
  if (own.size === 0) throw new Error(`no namespace belongs to the tenant ${tenant}`);
  return (name) => own.has(name);
}

export function describeList(rows: Row[]): string {
  if (rows.length === 0) return 'No releases.';
  const ownerOf = ({ owner, rivals }: Row): string | undefined => {
    if (owner === undefined) return undefined;
    const { kind, namespace, name } = parseHolder(owner);
    return [kind, namespace, name].filter(Boolean).join('/') + (rivals.length > 0 ? ` (+${rivals.length})` : '');
  };
  return table(rows, {
    NAMESPACE: ({ namespace, cluster }) => (cluster === LOCAL_CLUSTER ? namespace : `${namespace}@${cluster}`),
    NAME: ({ name }) => name,
    CHART: ({ chart }) => chart,
    VERSION: ({ version }) => version,
    TOOL: ({ tool }) => tool,
    OWNER: ownerOf,
    STATE: ({ state }) => state,
    DATA: ({ holdsData }) => (holdsData === undefined ? undefined : holdsData ? 'yes' : 'no'),
  });
}
