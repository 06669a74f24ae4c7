import type { Waiting } from '../../deployer/context.ts';
import { dryRun } from '../../deployer/dry-run.ts';
import { Execution, type Journal } from '../../deployer/execute.ts';
import type { Credentials } from '../../kube/credentials.ts';
import { recordName } from '../../manifest/helm-record.ts';
import { hooksOn } from '../../manifest/hooks.ts';
import { startOf } from '../../naming/quote.ts';
import { planOf } from '../../plan/plan.ts';
import { nextAttempt, type Progress } from '../../plan/progress.ts';
import type { Stored } from '../../plan/revision.ts';
import type { Snapshot } from '../../plan/snapshot.ts';
import { stepsOf } from '../../plan/step.ts';
import type { Draft, Engine, EngineContext, OpenEngine } from '../engine.ts';
import { marksOf } from '../notes.ts';
import { toPrune } from './pruning.ts';
import { labelsFor, numberOf, pendingRecord, revisionIn, servedManifest, withProgress, withStatus } from './record.ts';
import { RecordLists } from './record-lists.ts';
import { HelmRecords } from './records.ts';
import { helmRenderer } from './render.ts';

/** Helm renders, and we apply: each revision is a record of Helm's, which is also the journal of its own steps. */
export function helmEngines(credentials: Credentials): OpenEngine {
  const lists = new RecordLists();
  return (context) => helmEngine(context, credentials, lists);
}

const DESCRIPTIONS = { install: 'Install complete', upgrade: 'Upgrade complete', rollback: undefined };

function helmEngine(context: EngineContext, credentials: Credentials, lists: RecordLists): Engine {
  const { request, deployer } = context;
  const { release, mark } = request.owner;
  const records = new HelmRecords(context, lists);

  function journalOf(number: number): Journal {
    return {
      save: (progress) => records.update(number, (it) => withProgress(it, progress)),
      async fail(progress, { message }) {
        await records.update(number, (it) => withStatus(withProgress(it, progress), 'failed', startOf(message, 500)));
        await prune(false);
      },
    };
  }

  /** As under Helm, the release reads as deployed until its pre-delete hooks are done. A failure is tried again. */
  function uninstallJournal({ revision, hooks }: Stored): Journal {
    const save = (progress: Progress): Promise<void> => {
      const hasBegun = progress.done.includes('pre-delete') || hooksOn('pre-delete', hooks).length === 0;
      return records.update(revision.number, (it) =>
        withStatus(withProgress(it, progress), hasBegun ? 'uninstalling' : it.info.status),
      );
    };
    return { save, fail: (progress) => save(nextAttempt(progress)) };
  }

  async function carryOut(
    number: number,
    snapshot: Snapshot,
    action: Draft['action'],
    provisional: boolean,
  ): Promise<Waiting | undefined> {
    const execution = new Execution(snapshot, journalOf(number), context);
    const waiting = await execution.run();
    if (waiting !== undefined) return waiting;
    await records.update(number, (it) =>
      withStatus(withProgress(it, execution.progress), 'deployed', DESCRIPTIONS[action]),
    );
    for (const older of records.listed.map(revisionIn).filter((it) => it.number < number && it.status === 'deployed'))
      await records.update(older.number, (it) => withStatus(it, 'superseded'));
    await prune(!provisional && !records.listed.map(revisionIn)[0]?.isRollback);
    return undefined;
  }

  async function prune(hasSucceeded: boolean): Promise<void> {
    const lastGood = context.status().wait?.lastGood;
    const doomed = toPrune(records.listed.map(revisionIn), request.options.historyLimit, hasSucceeded)
      .map(({ number }) => number)
      .filter((number) => hasSucceeded || number !== lastGood);
    await records.delete(records.listed.filter((it) => doomed.includes(numberOf(it))));
  }

  return {
    ...helmRenderer(context, credentials),
    bypassesRbac: false,
    checkSpec: () => undefined,
    history: async () => (await records.list()).map(revisionIn),
    lastHistory: () => (records.listed.length > 0 ? records.listed.map(revisionIn) : undefined),
    content: (revision) => records.content(revision),
    exists: async (name) => (await lists.of(name, deployer)).length > 0,
    recordsOf: ({ number }) =>
      [number, number + 1].map((it) => ({
        apiVersion: 'v1',
        kind: 'Secret',
        namespace: release.namespace,
        name: recordName(release, it),
      })),

    async check(snapshot, options) {
      const tried = await dryRun(snapshot, deployer, options);
      // A hook may bring what the objects lack, so after one they are tried again.
      const isFinal = stepsOf(planOf(snapshot), 'dry-run').length === 0;
      if (tried.failure !== undefined && isFinal) throw tried.failure;
      for (const notice of tried.notices) await context.tell(notice);
      return tried.snapshot;
    },

    async begin(draft, snapshot, announce) {
      const [latest] = records.listed;
      const version = latest === undefined ? 1 : numberOf(latest) + (draft.inPlace ? 0 : 1);
      const firstDeployed = latest && (await records.read(numberOf(latest))).info.first_deployed;
      const now = deployer.kube.clock.timestamp();
      const record = withProgress(pendingRecord(draft, { release, version, firstDeployed, now }), snapshot.progress);
      await announce(version);
      await records.create(record, labelsFor(draft, version, mark, latest), snapshot.target);
      return carryOut(version, snapshot, draft.action, draft.provisional ?? false);
    },

    async resume({ revision: { number, resumable } }, snapshot) {
      if (resumable !== undefined)
        return carryOut(number, snapshot, resumable, context.status().wait?.revision === number);
      const waiting = await new Execution(snapshot, journalOf(number), context).run();
      if (waiting === undefined) await prune(true);
      return waiting;
    },

    async uninstall(latest, snapshot) {
      const waiting = await new Execution(
        snapshot,
        uninstallJournal({ ...latest, hooks: snapshot.target.hooks }),
        context,
      ).run();
      if (waiting === undefined) await records.delete(await records.list());
      return waiting;
    },

    markFailed: async ({ number }, description) => {
      await records.update(number, (it) => withStatus(it, 'failed', description));
    },
    mark: ({ number }, inputs) => records.update(number, (it) => it, marksOf({ inputs }, mark)),
    replaceRetiredApis: ({ revision, objects }) =>
      records.update(revision.number, (it) => ({ ...it, manifest: servedManifest(objects) })),
    // The records go with their namespace.
    forget: async () => undefined,
  };
}
