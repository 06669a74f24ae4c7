import { ReleaseFailure } from '../api/failure.ts';
import type { HelmReleaseSpec } from '../api/helm-release.ts';
import { crdsToWrite } from '../deployer/crds.ts';
import { checkAwaitedTypes } from '../deployer/workloads.ts';
import { bareDetails, type Draft, type RenderMode, type Source } from '../engines/engine.ts';
import { asRefusal, EngineError } from '../engines/engine-error.ts';
import { yamlReader } from '../engines/helm/yaml-reader.ts';
import { compareValues } from '../manifest/compare-values.ts';
import { servedBy } from '../manifest/crds.ts';
import { allObjects, mapManifest } from '../manifest/hooks.ts';
import { isRetired, type Located } from '../manifest/refs.ts';
import { retryIdOf } from '../naming/request-ids.ts';
import { planOf } from '../plan/plan.ts';
import { newProgress, nextAttempt } from '../plan/progress.ts';
import { type Content, neverCameUp, type Revision, type Stored } from '../plan/revision.ts';
import type { Crds, Snapshot } from '../plan/snapshot.ts';
import type { Plan } from '../plan/step.ts';
import { type Adoption, changesNothing, checkAdoption } from './adoption.ts';
import { causeOf } from './cause.ts';
import { bearsMark } from './decide/state.ts';
import type { Desired } from './desired.ts';
import { withGeneratedKept } from './generated.ts';
import { authorize, liveRevisions, type OpenedRelease, snapshotOf } from './release.ts';
import { fetchSource, render, renderFailure, servedWith } from './render.ts';

/** The next install or upgrade, up to its first write. The reconciler executes it, `diff` prints it, and `grant` covers it. */
export interface Proposal {
  draft: Draft;
  snapshot: Snapshot;
  plan: Plan;
  /** Undefined for a retry, which needs no chart. */
  source?: Source;
  adoption?: Adoption;
  /** Why the chart did not render against the cluster. The draft is then from an offline rendering, or empty. */
  failure?: ReleaseFailure;
}

export interface Proposing {
  /** The chart, if it has been fetched already. */
  source?: Source;
  /** Whether its crds/ folders have been written already. */
  crdsWritten?: boolean;
}

export async function propose(
  desired: Desired,
  history: Revision[],
  release: OpenedRelease,
  given: Proposing = {},
): Promise<Proposal> {
  const { request, helm, deployer } = release;
  const [latest] = history;
  const isOurs = bearsMark(history, desired.mark);
  const action =
    latest === undefined || (isOurs && latest.status !== 'deployed' && neverCameUp(history)) ? 'install' : 'upgrade';
  const earlier = await liveRevisions(history, release);
  const basis = earlier.at(-1);
  const failed = given.source === undefined && isOurs ? await failedAttempt(desired, history, release) : undefined;
  const inPlace = latest !== undefined && (action === 'install' || failed?.revision === latest);
  const progress =
    failed?.progress === undefined ? newProgress() : { ...nextAttempt(failed.progress), ...(!inPlace && { done: [] }) };

  const proposalOf = async (content: Content, crds?: Crds, withEarlier = true): Promise<Proposal> => {
    const change = { action, target: content, crds, earlier: withEarlier ? earlier : [], progress } as const;
    const snapshot = await snapshotOf(change, release);
    return {
      draft: {
        ...content,
        action,
        inputs: desired.inputs,
        inPlace,
        ...causeOf(request.object, desired, action === 'upgrade' ? basis : undefined),
      },
      snapshot,
      plan: planOf(snapshot),
    };
  };
  if (failed !== undefined) return proposalOf(failed);

  const source = given.source ?? (await fetchSource(desired, release, action === 'upgrade' ? basis : undefined));
  const { content, crds, failure, isEmpty } = await renderOrExplain(
    source,
    action,
    given.crdsWritten ? 'Skip' : desired.spec.crds,
    release,
  );
  let proposal = await proposalOf(content, crds, !isEmpty);
  if (action === 'install' && failure === undefined) {
    const kept = await withGeneratedKept(content, proposal.snapshot, () =>
      render(source, { action }, crds.objects, release),
    );
    if (kept !== content) proposal = await proposalOf(kept, crds);
  }
  if (isOurs || basis === undefined) return { ...proposal, source, failure };
  const values = await compareValues(basis.values, desired.values.texts, yamlReader(helm, deployer.signal));
  const hasNewPatches = Boolean(desired.spec.patches?.length) && basis.revision.inputs !== desired.inputs;
  const adoption = { stored: basis, values, hasNewPatches, replace: desired.adopt === 'replace' };
  return { ...proposal, source, failure, adoption };
}

/** A retry applies the same rendering again, so that what the chart drew at random stays as it is. */
async function failedAttempt(
  { inputs }: Desired,
  history: Revision[],
  release: OpenedRelease,
): Promise<Stored | undefined> {
  const attempt = history.find(({ isRollback }) => !isRollback);
  // Once a release has been well again, an old attempt's `lookup` is out of date.
  const isRetry = attempt === history[0] || release.status().failures !== undefined;
  if (attempt?.status !== 'failed' || attempt.inputs !== inputs || !isRetry) return undefined;
  const stored = await release.engine.content(attempt);
  // An upgrade by hand inherits the digest of the inputs, but not that of the chart.
  const isReusable = stored.chartDigest !== undefined && stored.retry === retryIdOf(release.request.object);
  return isReusable && !allObjects(stored).some(isRetired) ? stored : undefined;
}

/** A dry run stops at the first object that it may not read or does not know. An offline rendering shows them all. */
async function renderOrExplain(
  source: Source,
  action: RenderMode['action'],
  mode: HelmReleaseSpec['crds'],
  release: OpenedRelease,
) {
  const { engine, deployer } = release;
  const rendered = mode === 'Skip' ? [] : await engine.renderCrds(source).catch(renderFailure(source));
  if (rendered instanceof ReleaseFailure) throw rendered;
  const crds = await crdsToWrite(rendered, mode, deployer);
  const content = await render(source, { action }, crds.objects, release).catch(renderFailure(source));
  if (!(content instanceof ReleaseFailure)) return { content, crds };

  const failure = content;
  const served = await servedWith(crds.objects, deployer);
  const offline = await render(source, { action, offline: served }, crds.objects, release).catch(asRefusal);
  if (offline instanceof EngineError) {
    const chart = bareDetails(source);
    const empty = { objects: [], hooks: [], chart, values: [], secretInputs: true, preexisting: [], dropped: [] };
    return { content: empty, crds, failure, isEmpty: true };
  }
  // Offline, a chart also takes APIs for served that have been removed. So only the kind that failed counts as missing.
  const counts = ({ resource, ref }: Located): boolean =>
    resource !== undefined || failure.details.said?.includes(ref.kind) === true;
  return { content: { ...offline, ...mapManifest(offline, (objects) => objects.filter(counts)) }, crds, failure };
}

/** The revision whose record names retired API versions, which Helm and Tiller have to read before they can upgrade. */
export function retiredIn({ snapshot, draft }: Proposal): Stored | undefined {
  const basis = draft.action === 'upgrade' ? snapshot.earlier.at(-1) : undefined;
  return basis?.objects.some(isRetired) ? basis : undefined;
}

/** Whether the rendering failed only for want of a write that the reconciler makes first. */
function isPremature(proposal: Proposal): boolean {
  const { snapshot, failure } = proposal;
  const kinds = (snapshot.crds?.objects ?? []).flatMap(({ object }) => servedBy(object));
  const isPending = snapshot.earlier[0]?.revision.status === 'pending';
  return (
    isPending || retiredIn(proposal) !== undefined || kinds.some(({ kind }) => failure?.details.said?.includes(kind))
  );
}

/** Throws the first reason why the proposal may not go ahead, short of asking the engine. It writes nothing. */
export async function vet(proposal: Proposal, release: OpenedRelease): Promise<void> {
  const { draft, snapshot, plan, adoption, failure } = proposal;
  if (adoption !== undefined) checkAdoption(adoption, draft.chart.metadata.name, plan);
  // Without `lookup`, a chart may seem to drop what it would keep. An adoption as it is takes no step of the plan.
  const mayBeHarmless = failure !== undefined || isAdoptedAsItIs(proposal, release);
  if (plan.refusal !== undefined && !(mayBeHarmless && plan.refusal.reason === 'DataAtRisk')) throw plan.refusal;
  await authorize(snapshot, plan, release);
  if (failure !== undefined && !isPremature(proposal)) throw failure;
  if (failure === undefined) await checkAwaitedTypes([...(snapshot.crds?.objects ?? []), ...draft.objects], release);
}

/** Whether marking the release is all that is left to do. */
export function isAdoptedAsItIs({ adoption, draft, snapshot, failure }: Proposal, { engine }: OpenedRelease): boolean {
  const isPossible = engine.mark !== undefined && failure === undefined && snapshot.earlier.length === 1;
  return adoption !== undefined && isPossible && changesNothing(adoption, draft);
}
