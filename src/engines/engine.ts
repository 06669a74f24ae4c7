import type { HelmReleaseSpec, HelmReleaseStatus, ObjectRef } from '../api/helm-release.ts';
import type { Resource } from '../api/object.ts';
import type { PackedChart } from '../charts/packed-chart.ts';
import type { PassContext, Waiting } from '../deployer/context.ts';
import type { ReleaseExists } from '../deployer/observe.ts';
import type { Manifest } from '../manifest/hooks.ts';
import type { Rendered } from '../manifest/refs.ts';
import type { ChartDetails, Content, Revision, Stored } from '../plan/revision.ts';
import type { Snapshot } from '../plan/snapshot.ts';
import type { HelmProgram } from './helm/program.ts';

export interface Source {
  chart: PackedChart;
  /** YAML texts, untouched. Later ones win. */
  values: string[];
  /** Where each of those came from, for messages. */
  origins?: string[];
  /** Whether a Secret may go into the rendering, through the values or through `lookup`. */
  secretInputs: boolean;
}

export interface RenderMode {
  action: 'install' | 'upgrade';
  /** Needs no rights or served kinds, and `lookup` finds nothing. The chart is told that these kinds are served. */
  offline?: Resource[];
}

export type Rendering = Manifest<Rendered> & Pick<Content, 'chart' | 'values'>;

/** What is known of a chart that no engine has given a record for. */
export function bareDetails({ chart }: Source): ChartDetails {
  return { metadata: { name: chart.chartName, version: chart.chartVersion }, defaultValues: {}, notes: '' };
}

/** A revision that is about to begin: rendered once, transformed and checked. */
export interface Draft extends Content, Pick<Revision, 'inputs' | 'pin'> {
  action: 'install' | 'upgrade' | 'rollback';
  /** For a rollback: the revision that it goes back to. */
  restores?: number;
  /** For a rollback: a person asked for it. Otherwise it undoes a revision that failed. */
  asked?: boolean;
  /** It takes the place of the newest revision, which failed, if the engine can do that. */
  inPlace?: boolean;
  /** It counts as good only once its workloads and tests have shown that. */
  provisional?: boolean;
}

export interface EngineContext extends PassContext {
  helm: HelmProgram;
  /** As last written. */
  status: () => HelmReleaseStatus;
  /** Also aborts when the object is deleted. For a download or a rendering, which nobody should have to sit out. */
  untilDeleted: AbortSignal;
  /** Hands the memo over now, for a pass that may be cut off. Rejects if we may no longer act. */
  remember: () => Promise<void>;
}

export interface HistoryOptions {
  /** Also those before the deployed revision, which an engine may otherwise leave out. */
  whole?: boolean;
}

export type OpenEngine = (context: EngineContext) => Engine;

/** One release's storage and its way to the cluster. The caller has checked the claim, the owner mark and the plan. */
export interface Engine {
  /** Whether it writes with rights of its own, so that only our checks confine it. */
  readonly bypassesRbac: boolean;
  /** Refuses a spec that asks for what this engine cannot do. */
  checkSpec(spec: HelmReleaseSpec): void;

  /** Newest first, and empty when there is no release. It is asked on every pass, so it starts no process. */
  history(options?: HistoryOptions): Promise<Revision[]>;
  /** As this pass last saw it, if it has looked and the engine keeps that. */
  lastHistory?: () => Revision[] | undefined;
  content(revision: Revision): Promise<Stored>;
  /** Whether another release of this name exists in the namespace. */
  exists: ReleaseExists;
  /** The objects in which this revision and the next are recorded, where the deployer can watch those. */
  recordsOf(revision: Revision): ObjectRef[];

  render(source: Source, mode: RenderMode): Promise<Rendering>;
  /** The crds/ folders of the chart and its enabled subcharts. */
  renderCrds(source: Source): Promise<Rendered[]>;

  /** The last checks before a revision begins, which change no object. Resolves to the snapshot to begin from. */
  check(snapshot: Snapshot, options?: { readOnly: boolean }): Promise<Snapshot>;
  /** Records a revision and carries it out, as far as it can now. `announce` gets its number before anything changes. */
  begin(draft: Draft, snapshot: Snapshot, announce: (revision: number) => Promise<void>): Promise<Waiting | undefined>;
  /** Carries on with a pending revision, or runs the tests of a deployed one, which then counts as good. */
  resume(stored: Stored, snapshot: Snapshot): Promise<Waiting | undefined>;
  /** Carries out an uninstall, and then drops the history. */
  uninstall(latest: Stored, snapshot: Snapshot): Promise<Waiting | undefined>;

  /** Resolves to a wait if the engine is still working on the revision. */
  markFailed(revision: Revision, description: string): Promise<Waiting | undefined>;
  /** Makes a revision that someone else made read as ours. Left out where only a new revision can. */
  mark?: (revision: Revision, inputs: string) => Promise<void>;
  /** Makes a record name API versions that are served, and leave out kinds that are gone. No object changes. */
  replaceRetiredApis(stored: Stored): Promise<void>;
  /** Drops what is left of a release whose namespace is being deleted. */
  forget(): Promise<void>;
}
