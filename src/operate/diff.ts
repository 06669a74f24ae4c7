import { ReleaseFailure } from '../api/failure.ts';
import { type HelmRelease, helmReleaseSpec } from '../api/helm-release.ts';
import { EngineError, failureOf } from '../engines/engine-error.ts';
import { describeRef, type Located, refId } from '../manifest/refs.ts';
import { effectiveReleaseName } from '../naming/release-name.ts';
import { planOf } from '../plan/plan.ts';
import type { Snapshot } from '../plan/snapshot.ts';
import { validSpec } from '../releases/desired.ts';
import { isAdoptedAsItIs, type Proposal, vet } from '../releases/propose.ts';
import type { OpenedRelease } from '../releases/release.ts';
import { publicMessageOf, wholeTextOf } from '../releases/report/compose.ts';
import { failing } from '../releases/revise.ts';
import { type Admission, dryApply, LAST_APPLIED } from './diff/admission.ts';
import { changesIn, type Effect, type RawChange } from './diff/changes.ts';
import { deployerRights } from './diff/deployer-rights.ts';
import { renderWithDummies } from './diff/dummies.ts';
import { hideSecrets } from './diff/hide.ts';
import { nextProposal } from './diff/next-proposal.ts';
import { unifiedDiff } from './diff/unified.ts';
import { type HelmSession, withRelease } from './helm-session.ts';

export interface Diff {
  namespace: string;
  name: string;
  releaseName: string;
  /** What would be done to the release. */
  action: 'install' | 'reinstall' | 'upgrade' | 'rollback' | 'adopt' | 'none';
  /** `reason` is `Admission`, or the one that Ready would have. */
  refusal?: { reason: string; message: string };
  /** The HelmRelease's own change comes first. */
  changes: Change[];
}

type Change = Effect & { diff: string };

/** What applying these would do, each to the cluster as it is now. Nothing is written. */
export async function diff(files: HelmRelease[], session: HelmSession): Promise<Diff[]> {
  const diffs: Diff[] = [];
  for (const file of files) {
    const one = await diffOne(file, await dryApply(file, session), session);
    // A dry run reserves no name, so admission cannot see this.
    const first = diffs.find((it) => it.releaseName === one.releaseName && !it.refusal && idOf(it) !== idOf(one));
    if (first !== undefined)
      one.refusal ??= {
        reason: 'Conflict',
        message: `HelmRelease ${idOf(first)}, earlier in the file, has the same release name.`,
      };
    diffs.push(one);
  }
  return diffs;
}

/** What an edit would do, which the API server has just admitted in a dry run. */
export function diffOfEdit(stored: HelmRelease, admitted: HelmRelease, session: HelmSession): Promise<Diff> {
  return diffOne(admitted, { stored, admitted, warnings: [] }, session);
}

async function diffOne(file: HelmRelease, admission: Admission, session: HelmSession): Promise<Diff> {
  const { namespace, name } = file.metadata;
  const { stored } = admission;
  const object = 'admitted' in admission ? admission.admitted : (stored ?? file);
  const result: Diff = { namespace, name, releaseName: effectiveReleaseName(object).name, action: 'none', changes: [] };
  if ('refusal' in admission) return { ...result, refusal: { reason: 'Admission', message: admission.refusal } };

  admission.warnings.forEach((it) => session.warn(it));
  const own = unifiedDiff(stored && asWritten(stored), asWritten(object));
  const { apiVersion, kind } = object;
  if (own !== '')
    result.changes.push({ apiVersion, kind, namespace, name, change: stored ? 'change' : 'add', diff: own });
  try {
    const held = admission.warnings.find((it) => it.includes('[NameHeld]'));
    if (held !== undefined) throw new ReleaseFailure('Conflict', held);
    await withRelease(object, { ...session, rights: await deployerRights(object, session) }, async (release) => {
      const proposal = await nextProposal(release, session);
      if (proposal === undefined) return;
      const { action, inPlace } = proposal.draft;
      const { snapshot, refusal } = await checked(proposal, release);
      const isAdopted = refusal === undefined && isAdoptedAsItIs(proposal, release);
      result.action = isAdopted ? 'adopt' : action === 'install' && inPlace ? 'reinstall' : action;
      if (!isAdopted) result.changes.push(...(await shownChanges({ ...proposal, snapshot }, stored, release, session)));
      if (refusal !== undefined) throw refusal;
    });
    return result;
  } catch (error) {
    const failure = error instanceof EngineError ? failureOf(error, 'RenderFailed') : error;
    if (!(failure instanceof ReleaseFailure)) throw error;
    if (failure.reason === 'ChartUnavailable' && !session.isPolicyKnown) {
      // The policy has the default repository, the allowed addresses and the shared credentials.
      const problem = object.spec?.repoUrl ? publicMessageOf(failure) : 'spec.repoUrl is not set.';
      throw new Error(
        `cannot tell without the TenancyPolicy, which says where charts may come from. Pass a copy with --policy. Without it: ${problem}`,
      );
    }
    const hidden = failure.details.said === undefined ? '' : '. The rest may quote a Secret.';
    return {
      ...result,
      refusal: { reason: failure.reason, message: wholeTextOf(failure) ?? publicMessageOf(failure) + hidden },
    };
  }
}

function asWritten({ metadata: { labels, annotations = {} }, spec }: HelmRelease): object {
  const { [LAST_APPLIED]: _, ...others } = annotations;
  return { metadata: { labels, annotations: Object.keys(others).length > 0 ? others : undefined }, spec };
}

/** The reconciler's own checks, with their refusal as a value, so that the changes can be shown beside it. */
async function checked(
  proposal: Proposal,
  release: OpenedRelease,
): Promise<{ snapshot: Snapshot; refusal?: ReleaseFailure }> {
  const { draft, failure } = proposal;
  let { snapshot } = proposal;
  try {
    await vet(proposal, release);
    if (isAdoptedAsItIs(proposal, release)) return { snapshot };
    // The API server cannot rule on objects whose CRDs are yet to come.
    if (failure === undefined && !snapshot.crds?.objects.length)
      snapshot = await release.engine
        .check(snapshot, { readOnly: true })
        .catch(failing(draft.action, [draft, ...snapshot.earlier]));
    return { snapshot, refusal: planOf(snapshot).refusal };
  } catch (error) {
    if (!(error instanceof ReleaseFailure)) throw error;
    return { snapshot, refusal: error };
  }
}

async function shownChanges(
  { draft, snapshot }: Proposal,
  stored: HelmRelease | undefined,
  release: OpenedRelease,
  { warn }: HelmSession,
): Promise<Change[]> {
  const raw = await changesIn(snapshot, release.deployer);
  if (raw.length === 0) return [];
  const spec = validSpec(release);
  const revision = snapshot.earlier.at(-1);
  // The record does not say which of its values came from a Secret, so its chart is rendered again too.
  const oldSpec = {
    ...(helmReleaseSpec.safeParse(stored?.spec).data ?? spec),
    version: revision?.chart.metadata.version,
  };
  const now = draft.secretInputs ? await renderWithDummies(spec, release) : undefined;
  const old = revision?.secretInputs ? [...(await renderWithDummies(oldSpec, release)), ...(now ?? [])] : undefined;
  if (now?.length === 0 || old?.length === 0)
    warn('the chart does not render without its Secrets, so there is no telling what came from them. All is hidden.');

  const crds = new Set(snapshot.crds?.objects.map(({ ref }) => refId(ref)));
  const changes: Change[] = [];
  for (const change of raw) {
    const { before, after, ...effect } = change;
    // The files in crds/ are not templates.
    const dummiesIn = (objects: Located[] | undefined) =>
      objects && !crds.has(refId(effect)) ? counterparts(change, objects) : undefined;
    const shown = hideSecrets({ value: before, dummies: dummiesIn(old) }, { value: after, dummies: dummiesIn(now) });
    changes.push({ ...effect, diff: unifiedDiff(...shown) });
  }
  return changes;
}

/** An object whose name came from a Secret has another among the dummies. */
function counterparts(change: RawChange, dummies: Located[]): unknown[] {
  const named = dummies.filter(({ ref }) => refId(ref) === refId(change));
  return (named.length > 0 ? named : dummies.filter(({ ref }) => ref.kind === change.kind)).map(({ object }) => object);
}

/** As for `kubectl diff`. */
export function exitCodeOf(diffs: Diff[]): 0 | 1 | 2 {
  if (diffs.some(({ refusal }) => refusal)) return 2;
  return diffs.some(({ action, changes }) => action !== 'none' || changes.length > 0) ? 1 : 0;
}

const HEADINGS: Record<Effect['change'], string> = {
  add: 'would be added',
  change: 'would change',
  replace: 'would be deleted and created again',
  delete: 'would be deleted',
  leave: 'would stay, but no longer as part of the release',
  run: 'would run as a hook',
};

const ACTIONS: Record<Diff['action'], string> = {
  install: 'would be installed',
  reinstall: 'would be installed again, over the install that failed',
  upgrade: 'would be upgraded',
  rollback: 'would be rolled back',
  adopt: 'would be adopted as it is',
  none: 'would stay as it is',
};

/** What matters most comes last, where a long diff leaves it on the screen. */
export function describeDiffs(diffs: Diff[]): string {
  const changes = diffs.flatMap((it) => it.changes);
  const blocks = changes.map((it) => `=== ${describeRef(it)} ${HEADINGS[it.change]}\n${it.diff}`.trimEnd());
  const losses = changes
    .filter((it) => it.dataLoss)
    .map((it) => `!!! DATA WOULD BE LOST: ${describeRef(it)}: ${it.dataLoss}.`);
  const verdicts = diffs.map((it) =>
    it.refusal
      ? `!!! REFUSED (${it.refusal.reason}): HelmRelease ${idOf(it)}: ${it.refusal.message}`
      : `Release ${it.releaseName} ${ACTIONS[it.action]}.`,
  );
  return [...blocks, [...verdicts, ...losses].join('\n')].join('\n\n');
}

function idOf({ namespace, name }: Diff): string {
  return `${namespace}/${name}`;
}
