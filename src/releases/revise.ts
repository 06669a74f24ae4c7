import { isDeepStrictEqual } from 'node:util';
import { HELM_RELEASES } from '../api/helm-release.ts';
import type { ObjectMeta } from '../api/object.ts';
import type { Waiting } from '../deployer/context.ts';
import type { Draft } from '../engines/engine.ts';
import { hooksOn } from '../manifest/hooks.ts';
import { distinctRefs, placedOutside, refsOf, without } from '../manifest/refs.ts';
import { notesFor, planOf } from '../plan/plan.ts';
import type { Progress } from '../plan/progress.ts';
import { type Content, lastGoodIn, type Revision, type Stored } from '../plan/revision.ts';
import { liveAt, type Snapshot } from '../plan/snapshot.ts';
import { type Plan, stepsOf } from '../plan/step.ts';
import { chartIdOf, historyOf, liveRevisions, type Pass, snapshotOf } from './release.ts';
import { asFailure } from './report/failures.ts';
import { LOOK_AGAIN, type Outcome, progressing } from './report/outcomes.ts';
import type { StatusFields } from './report/status.ts';

// Beginning a revision and carrying on with one, whether it installs, upgrades or rolls back.

/** Something changed between what was seen and the first write. */
export async function isOutdated(history: Revision[], pass: Pass): Promise<boolean> {
  const { object } = pass.request;
  const { own, signal } = pass.deployer;
  if (pass.stopping.aborted) return true;
  await pass.remember();
  const [live, [latest]] = await Promise.all([
    own.getMetadata(HELM_RELEASES, object.metadata, signal),
    historyOf(pass),
  ]);
  const identity = (it: ObjectMeta | undefined) => [it?.uid, it?.generation, it?.deletionTimestamp];
  return !isDeepStrictEqual([identity(live), latest], [identity(object.metadata), history[0]]);
}

/** Has the engine check a draft, and then begins it. Resolves to an outcome unless the revision is deployed. */
export async function begin(
  draft: Draft,
  proposed: Snapshot,
  history: Revision[],
  pass: Pass,
  fields: StatusFields = {},
): Promise<Outcome | undefined> {
  const { engine, reporter, deployer } = pass;
  const quoted = [draft, ...proposed.earlier];
  const snapshot = await engine.check(proposed).catch(failing(draft.action, quoted));
  const plan = planOf(snapshot);
  if (plan.refusal !== undefined) throw plan.refusal;
  if (await isOutdated(history, pass)) return LOOK_AGAIN;

  const notes = notesFor(snapshot, plan);
  const awaited = awaitedBy(draft, snapshot, plan, history);
  // Written first: if the namespace is deleted meanwhile, this is all that says what to clean up elsewhere.
  const found = plan.managed.filter(({ ref }) => notes.preexisting.includes(liveAt(snapshot, ref)?.metadata.uid ?? ''));
  const placed = distinctRefs([
    ...(reporter.status.placed ?? []),
    ...placedOutside(deployer.namespace, without(plan.managed, found)),
  ]);
  const { generation } = pass.request.object.metadata;
  const announce = (revision: number): Promise<void> => {
    if (draft.action !== 'rollback') pass.memo.attempt = { inputs: draft.inputs, generation, revision };
    return reporter.progress(wordsFor(draft, draft.action, pass).doing, {
      ...fields,
      placed: placed.length > 0 ? placed : undefined,
      revision: draft.action === 'install' ? undefined : reporter.status.revision,
      wait: awaited && { revision, ...awaited },
    });
  };
  const whole = { ...draft, ...snapshot.target, ...notes, provisional: awaited !== undefined };
  return carry(draft, draft.action, quoted, pass, () => engine.begin(whole, snapshot, announce));
}

/** Carries on with a pending revision. Its record is a tenant's Secret, so what is left of it is planned and checked anew. */
export async function carryOn(
  stored: Stored,
  action: Draft['action'],
  progress: Progress,
  history: Revision[],
  pass: Pass,
): Promise<Outcome | undefined> {
  const earlier = progress.done.includes('objects') ? [] : await liveRevisions(history.slice(1), pass);
  const rules = { byPerson: !stored.revision.isRollback };
  const snapshot = await snapshotOf(
    { action, target: stored, earlier, dropped: stored.dropped, progress, rules },
    pass,
  );
  return carry(stored, action, [stored, ...earlier], pass, () => pass.engine.resume(stored, snapshot));
}

async function carry(
  content: Content,
  action: Draft['action'],
  quoted: Content[],
  pass: Pass,
  work: () => Promise<Waiting | undefined>,
): Promise<Outcome | undefined> {
  const { done } = wordsFor(content, action, pass);
  const waiting = await pass.reporter.perform({ action, chart: chartIdOf(content), done }, () =>
    work().catch(failing(action, quoted)),
  );
  return waiting && progressing(waiting);
}

/** What the status has to remember of a revision that counts as good only later. It is written before the revision is. */
function awaitedBy(
  { action, asked }: Draft,
  { target, rules }: Snapshot,
  plan: Plan,
  history: Revision[],
): Omit<NonNullable<StatusFields['wait']>, 'revision'> | undefined {
  if (action === 'rollback' && !asked) return undefined;
  const workloads = stepsOf(plan, 'await-workloads').length > 0 ? [] : refsOf(target.objects).filter(rules.isAwaited);
  const hasTests = rules.test && hooksOn('test', target.hooks).length > 0;
  const isProvisional = workloads.length > 0 || hasTests || plan.last.length > 0 || history[0]?.awaited !== undefined;
  return isProvisional ? { lastGood: lastGoodIn(history), workloads } : undefined;
}

const REASONS = { install: 'InstallFailed', upgrade: 'UpgradeFailed', rollback: 'RollbackFailed' } as const;

/** For `.catch`. An error can quote the values of the revisions before too. */
export function failing(action: Draft['action'], quoted: Content[]): (error: unknown) => never {
  return (error) => {
    const failure = asFailure('ApplyFailed')(error);
    const secretInputs = failure.details.secretInputs ?? quoted.some((it) => it.secretInputs);
    throw failure.with({ reason: failure.reason === 'ApplyFailed' ? REASONS[action] : failure.reason, secretInputs });
  };
}

function wordsFor(
  { chart: { metadata } }: Content,
  action: Draft['action'],
  { request }: Pass,
): { doing: string; done: string } {
  const [chart, { name }] = [`${metadata.name} ${metadata.version}`.slice(0, 300), request.owner.release];
  return {
    install: { doing: `Installing ${chart}.`, done: `Installed ${chart} as ${name}.` },
    upgrade: { doing: `Upgrading to ${chart}.`, done: `Upgraded ${name} to ${chart}.` },
    rollback: { doing: `Rolling back to ${chart}.`, done: `Rolled ${name} back to ${chart}.` },
  }[action];
}
