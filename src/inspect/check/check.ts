import { compilePolicy, type Policy } from '../../policy/policy.ts';
import { FOLLOWERS } from '../build/apply.ts';
import { readFiles } from '../build/read-files.ts';
import type { EntryPoint, Reading } from '../build/reading.ts';
import { unreadSkips } from '../build/unseen.ts';
import type { Entry } from '../read/documents.ts';
import { exclusionOf } from '../read/exclude.ts';
import { isToolFile, type ListedFile, listFiles } from '../read/files.ts';
import { Manifests } from '../read/manifests.ts';
import type { Finding, Report } from '../report.ts';
import { policyInForce } from '../scan/policy-in-force.ts';
import { sharedNameSkips } from './across-entry-points.ts';
import { resembles } from './governed-objects.ts';
import { type Judgement, judge } from './judge.ts';
import { type Connection, LiveCluster } from './live-cluster.ts';
import { isPolicy } from './schema.ts';

export interface Check {
  paths: string[];
  exclude: string[];
  /** Default: the cluster's own if there is a connection, or else the defaults. */
  policy: Policy | undefined;
  /** For objects that name none. */
  namespace: string;
  /** False judges each file as it is written, and all as one cluster. */
  build: boolean;
  oneCluster: boolean;
  /** Addresses of this repository, beside its Git remotes. */
  repoUrls: string[];
  /** The cluster whose claims count too. */
  connection?: Connection;
  /** The kubeconfig's name for that cluster, by which a helmfile's `kubeContext` may mean it. */
  context?: string;
  progress: (text: string) => void;
}

/** Judges manifests and helmfiles as they would be applied, each entry point by itself. */
export async function check(options: Check): Promise<Report> {
  const { paths, namespace, build, connection } = options;
  const stored = connection && !options.policy ? await policyInForce(connection.kube, connection.signal) : undefined;
  const policy = options.policy ?? stored?.policy ?? compilePolicy(undefined);
  const live = connection && (await LiveCluster.read(connection, policy));

  const excludes = exclusionOf(options.exclude, paths);
  const listing = listFiles(paths, excludes);
  const { files, problems } = listing;
  options.progress(`Reading ${files.length} files`);
  const manifests = new Manifests(excludes);

  const isJudged = (value: Entry['value']): boolean =>
    isPolicy(value) || policy.kinds.some((it) => resembles(value, it));
  const kinds = [...policy.kinds.map(({ kind }) => kind), ...FOLLOWERS.keys().map((type) => type.replace(/.*\//, ''))];
  const reading = await readFiles(files, manifests, { ...options, isJudged, kinds, aliases: policy.aliases });
  problems.push(...manifests.problems);
  if (problems.length === 0 && options.exclude.length === 0 && isEmpty(files, reading)) {
    problems.push({ message: `no .yaml, .yml or .json file in ${paths.join(', ')}` });
  }
  if (live !== undefined) requireOneCluster(reading.entryPoints);

  const checkSchemas = build && !reading.skipped.some(({ reason }) => reason === 'NoKustomize');
  const standard = { policy, namespace, checkSchemas, live, context: options.context };
  const judgements = await Promise.all(reading.entryPoints.map((entryPoint) => judge(entryPoint, standard)));
  const entryPoints = judgements
    .map(({ entryPoint, subjects }) => ({ name: entryPoint.name, objects: subjects.length }))
    .filter(({ objects }) => objects > 0);
  return {
    objects: entryPoints.reduce((sum, { objects }) => sum + objects, 0),
    entryPoints,
    findings: entryPoints.length > 1 ? withEntryPoints(judgements) : judgements.flatMap(({ findings }) => findings),
    problems: distinct([...problems, ...judgements.flatMap((it) => it.problems)]),
    skipped: distinct([
      ...(stored?.skipped ?? []),
      ...manifests.skipped,
      ...unreadSkips(listing, kinds, manifests),
      ...reading.skipped,
      ...judgements.flatMap(({ skipped }) => skipped),
      ...sharedNameSkips(judgements),
    ]),
  };
}

function isEmpty(files: ListedFile[], { entryPoints, skipped }: Reading): boolean {
  const hasManifests = files.some(({ path, folder }) => folder === undefined || !isToolFile(path));
  return !hasManifests && skipped.length === 0 && entryPoints.every(({ releases }) => releases.length === 0);
}

/** Against one cluster's claims, another cluster's files would give false findings. */
function requireOneCluster(entryPoints: EntryPoint[]): void {
  const clusters = new Map(entryPoints.map(({ clusterFolder, name }) => [clusterFolder, name]));
  clusters.delete(undefined);
  const [one, another] = clusters.values();
  if (another !== undefined) {
    throw new Error(`--against-cluster: ${one} and ${another} are different clusters. Name the folder of this one.`);
  }
}

/** A mistake in a base is one finding, however many entry points build it. */
function withEntryPoints(judgements: Judgement[]): Finding[] {
  const merged = new Map<string, Finding>();
  for (const { entryPoint, findings } of judgements) {
    for (const finding of findings) {
      const id = JSON.stringify(finding);
      merged.set(id, { ...finding, entryPoints: [...(merged.get(id)?.entryPoints ?? []), entryPoint.name] });
    }
  }
  return [...merged.values()];
}

function distinct<T>(items: T[]): T[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}
