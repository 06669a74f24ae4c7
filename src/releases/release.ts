import type { ReleaseFailure } from '../api/failure.ts';
import type { FetchChart } from '../charts/fetcher.ts';
import type { SecretSources } from '../charts/request.ts';
import { checkEscalation } from '../deployer/escalation.ts';
import { observe } from '../deployer/observe.ts';
import { rulesFor } from '../deployer/request.ts';
import { checkRights } from '../deployer/rights.ts';
import type { ValuesSource } from '../deployer/values.ts';
import type { Engine, EngineContext, OpenEngine } from '../engines/engine.ts';
import { HelmProgram } from '../engines/helm/program.ts';
import { isOurKind } from '../naming/governed-kind.ts';
import { parseHolder } from '../naming/holder.ts';
import { markOf, sameMark } from '../naming/owner-mark.ts';
import { needsOf } from '../plan/needs.ts';
import { newProgress, type Progress } from '../plan/progress.ts';
import { basisOf, type Content, type Revision, type Stored } from '../plan/revision.ts';
import type { Change, Rules, Snapshot } from '../plan/snapshot.ts';
import type { Plan } from '../plan/step.ts';
import type { ChartId } from '../telemetry/audit.ts';
import type { Reporter } from './report/reporter.ts';

/** One release and the means to read and render it. The reconciler and the commands have the same. */
export interface OpenedRelease extends EngineContext {
  engine: Engine;
  fetchChart: FetchChart;
  secrets: SecretSources;
  /** The holder that has handed the release's name over to this object. */
  predecessor?: string;
  /** Values sources that count in place of the cluster's. */
  unapplied?: ValuesSource[];
}

/** A release that the reconciler is working on. */
export interface Pass extends OpenedRelease {
  reporter: Reporter;
  /** Aborts at shutdown: start nothing more. */
  stopping: AbortSignal;
  /** Set if the last pass took its worker down. This one then only reports that. */
  exceeded?: ReleaseFailure;
}

/** What all releases of a process share. */
export interface Tools {
  openEngine: OpenEngine;
  fetchChart: FetchChart;
  helmBin: string;
  workDirectory: string;
  /** Where the credentials that the policy pins are. */
  ownNamespace: string;
}

export function openRelease(given: Omit<EngineContext, 'helm'>, tools: Tools): OpenedRelease {
  const { deployer, sandbox, untilDeleted: signal } = given;
  const context = { ...given, helm: new HelmProgram(tools.helmBin, tools.workDirectory, sandbox) };
  const secrets = { tenant: deployer, own: { kube: deployer.own, namespace: tools.ownNamespace }, signal };
  return { ...context, engine: tools.openEngine(context), fetchChart: tools.fetchChart, secrets };
}

/** The engine's history, with what only the status and the claim know: whether the newest has proved good, and a hand-over. */
export async function historyOf({ engine, status, predecessor }: OpenedRelease): Promise<Revision[]> {
  const holder = parseHolder(predecessor ?? '');
  const handedOver = isOurKind(holder) ? markOf({ apiVersion: '', kind: holder.kind, metadata: holder }) : undefined;
  const { wait } = status();
  return (await engine.history()).map((revision, index) => {
    const owner = handedOver && sameMark(revision.owner, handedOver) ? undefined : revision.owner;
    if (index > 0 || wait?.revision !== revision.number) return { ...revision, owner };
    const hasFailed = wait.timedOut && revision.status === 'deployed';
    return { ...revision, owner, status: hasFailed ? 'failed' : revision.status, awaited: { lastGood: wait.lastGood } };
  });
}

/** The revisions whose objects may be live: the newest, and the one that is deployed if that is another. */
export async function liveRevisions(history: Revision[], { engine }: OpenedRelease): Promise<Stored[]> {
  const revisions = history.filter((it) => it === history[0] || it === basisOf(history));
  return Promise.all(revisions.map((revision) => engine.content(revision)));
}

/** Reads what a plan for a change to this release depends on. */
export function snapshotOf(
  change: Omit<Change, 'owner' | 'rules' | 'progress'> & { rules?: Partial<Rules>; progress?: Progress },
  release: OpenedRelease,
): Promise<Snapshot> {
  const { request, deployer, engine } = release;
  const rules = { ...rulesFor(change.action, request), ...change.rules };
  return observe({ progress: newProgress(), ...change, owner: request.owner, rules }, deployer, engine.exists);
}

/** Refuses a plan that the deployer has not the rights for. */
export async function authorize(snapshot: Snapshot, plan: Plan, { deployer, engine }: OpenedRelease): Promise<void> {
  await checkRights(needsOf(snapshot, plan), deployer);
  await checkEscalation(plan.managed, engine.bypassesRbac, deployer);
}

export function chartIdOf({ chart, chartDigest }: Content): ChartId {
  return { chartVersion: chart.metadata.version.slice(0, 256), chartDigest };
}
