import { ReleaseFailure } from '../api/failure.ts';
import { type PackedChart } from '../charts/packed-chart.ts';
import { type Outline } from '../manifest/outline.ts';
import type { OwnerMark } from '../naming/owner-mark.ts';
import { type Sealed, seal } from '../sandbox/sealed.ts';

/** A release, as the object in `namespace` sees it. An engine acts with that namespace's deployer's rights at most. */
export interface ReleaseRef {
  name: string;
  namespace: string;
}

export interface Revision {
  number: number;
  status: 'deployed' | 'superseded' | 'failed' | 'pending' | 'uninstalled';
  /** Where the release's objects go by default. */
  namespace: string;
  owner: OwnerMark | undefined;
  /** The digest of the spec and values that made this revision. */
  inputs: string | undefined;
  /** Set, from the object's status, until its workloads have come up. `lastGood` is where to return if they never do. */
  awaited?: { lastGood: number | undefined };
  /** Under Helm: its record has the label of spec.protect. */
  protected?: boolean;
  /** Under Tiller: `forget` refuses a release whose newest revision is stuck. Only `purge` removes it. */
  stuck?: boolean;
  /** Under Tiller: what a revision with no owner mark was made from, and when. */
  legacy?: { chartName: string; chartVersion: string; values: string; deployedAt: number };
}

/** Rendered YAML, which only a task may parse. */
export interface Manifests {
  manifest: Sealed<string[]>;
  hooks: Sealed<string[]>;
}

export interface Content extends Manifests {
  chartName: string;
  chartVersion: string;
  /** Undefined where the record does not say. */
  chartDigest?: string;
  /** The revision's values as text. */
  values: Sealed<string>;
  /** False only if the record says that no Secret went into it. */
  secretInputs: boolean;
  /** The uids of its objects that were there before it. */
  preexisting: string[];
}

export interface Source {
  chart: PackedChart;
  /** YAML texts, untouched. Later ones win. */
  values: string[];
  /** Where each of those came from, for messages. */
  origins?: string[];
  /** Whether a Secret may go into the rendering, through the values or through `lookup`. */
  secretInputs: boolean;
}

export type RenderMode = 'install' | 'upgrade' | 'offline';

/** What a revision keeps of its chart, beside the objects. */
export interface ChartDetails {
  /** The chart's Chart.yaml. */
  metadata: Record<string, unknown> & { name: string; version: string };
  defaultValues: unknown;
  notes: string;
}

export interface Rendering extends Manifests {
  chartName: string;
  chartVersion: string;
  details: Sealed<ChartDetails>;
}

/** Exactly what to apply: rendered once, then checked and transformed. */
export interface Plan extends Pick<Rendering, 'chartName' | 'chartVersion' | 'details'>, Pick<RunOptions, 'cleared'> {
  chartDigest?: string;
  /** Hooks included, which their annotations tell apart. */
  objects: Outline[];
  values: string[];
  secretInputs: boolean;
  owner: OwnerMark;
  inputs: string;
  preexisting: string[];
}

export interface RunOptions {
  /** Whether the engine itself waits for the workloads. */
  wait: boolean;
  timeoutSeconds: number;
  historyLimit: number;
  /** Whether a hook may run. */
  hooks: boolean;
  /** The size of the objects and values that the run works on. */
  inputBytes: number;
  /** The uids of the release's objects that lack Helm's annotations. Helm is refused any other such object. */
  cleared?: string[];
}

/** For a task. */
export function renderingOf(details: ChartDetails, manifest: string, hooks: string[]): Rendering {
  const { name, version } = details.metadata;
  const sealed = { details: seal(details), manifest: seal([manifest]), hooks: seal(hooks) };
  return { chartName: name.slice(0, 253), chartVersion: version.slice(0, 256), ...sealed };
}

/** The engine refused or failed. */
export class EngineError extends Error {
  override readonly name = 'EngineError';
  /** Whether the message is Helm's or Tiller's own, and so may quote values. */
  readonly verbatim: boolean;

  constructor(message: string, { verbatim = false } = {}) {
    super(message);
    this.verbatim = verbatim;
  }
}

/** For `.catch`: the engine's refusal becomes a value. */
export function asRefusal(error: unknown): EngineError {
  if (error instanceof EngineError) return error;
  throw error;
}

/** The install may have created objects, and no record of ours names them. */
export class UnrecordedInstall extends EngineError {}

/** A fault that will pass, and says nothing about the release. */
export class EngineUnavailable extends Error {
  override readonly name = 'EngineUnavailable';
}

/** A parser's error for a values file quotes the file, so only the place is kept. */
export function invalidValues({ origins }: Pick<Source, 'origins'>, index: number, line?: number): ReleaseFailure {
  const problem = line === undefined ? 'is not a YAML map' : `is not valid YAML at line ${line}`;
  return new ReleaseFailure('ValuesInvalid', `${origins?.[index] ?? 'a values file'} ${problem}.`);
}

/** Does what it is told: the caller has checked the claim and the owner mark. */
export interface Engine {
  /** Newest first, and empty when there is no release. It is asked on every pass, so it starts no process. */
  history(release: ReleaseRef, signal: AbortSignal): Promise<Revision[]>;
  content(release: ReleaseRef, revision: number, signal: AbortSignal): Promise<Content>;

  /** Changes nothing. `offline` gives only the objects: it needs no rights or served kinds, and `lookup` finds nothing. */
  render(release: ReleaseRef, source: Source, mode: RenderMode, signal: AbortSignal): Promise<Rendering>;
  /** The crds/ folders of the chart and its enabled subcharts, as YAML. Undefined if it has none. */
  renderCrds(release: ReleaseRef, source: Source, signal: AbortSignal): Promise<Sealed<string[]> | undefined>;

  install(release: ReleaseRef, plan: Plan, options: RunOptions, signal: AbortSignal): Promise<void>;
  upgrade(release: ReleaseRef, plan: Plan, options: RunOptions, signal: AbortSignal): Promise<void>;
  rollback(release: ReleaseRef, revision: number, options: RunOptions, signal: AbortSignal): Promise<void>;
  /** Makes a pending revision, whose process has died, read as failed. */
  unlock(release: ReleaseRef, revision: number, signal: AbortSignal): Promise<void>;
  /** Records that a revision's workloads never came up, where the engine's storage can say that. */
  markFailed(release: ReleaseRef, revision: number, signal: AbortSignal): Promise<void>;
  /** Makes a revision that someone else made read as ours. Tiller cannot: see `releases/tiller/take-over.ts`. */
  mark(
    release: ReleaseRef,
    revision: number,
    marks: Pick<Plan, 'owner' | 'inputs'>,
    signal: AbortSignal,
  ): Promise<void>;
  /** Replaces what a revision says that it applied, and changes no object. Tiller needs new revisions for that. */
  rewrite(
    release: ReleaseRef,
    revision: number,
    content: Pick<Plan, 'owner' | 'objects'>,
    signal: AbortSignal,
  ): Promise<void>;
  /** Runs delete hooks, and deletes every object the newest manifest names, whoever owns it now. */
  uninstall(release: ReleaseRef, options: RunOptions, signal: AbortSignal): Promise<void>;
  /** Drops the history and leaves every object alone. */
  forget(release: ReleaseRef, signal: AbortSignal): Promise<void>;
}

/** Tiller acts with its own rights, and keeps its records outside the release's namespace. See `releases/tiller`. */
export interface TillerEngine extends Engine {
  /** Drops the history, and deletes every object that the newest manifest names. It runs no hook. */
  purge(release: ReleaseRef, signal: AbortSignal): Promise<void>;
}

export function isTiller(engine: Engine): engine is TillerEngine {
  return 'purge' in engine;
}
