import { mapConcurrently } from '../../async/map-concurrently.ts';
import type { Waiting } from '../../deployer/context.ts';
import { Execution, NO_JOURNAL } from '../../deployer/execute.ts';
import { allObjects } from '../../manifest/hooks.ts';
import { placedOutside } from '../../manifest/refs.ts';
import { parseValues } from '../../manifest/values.ts';
import { planOf } from '../../plan/plan.ts';
import type { Revision, Stored } from '../../plan/revision.ts';
import type { TillerClient } from '../../tiller/client.ts';
import type { Engine, EngineContext, OpenEngine } from '../engine.ts';
import { EngineError, failureOf } from '../engine-error.ts';
import { yamlReader } from '../helm/yaml-reader.ts';
import { notesIn } from '../notes.ts';
import { checkForTiller, checkSpecForTiller } from './checks.ts';
import { deployByTiller, manifestOf, rollBackByTiller, type Tiller } from './deploy.ts';
import { checkSpelling, type Misreadings, misreadingsOf } from './misreadings.ts';
import { tillerRenderer } from './render.ts';
import { begunAt, isPending, isStuck, manifestsOf, parseRelease, revisionOf, supersededByFailure } from './revision.ts';
import { TillerSession } from './session.ts';
import { TillerStorage } from './storage.ts';
import { withTakeOver } from './take-over.ts';
import { uninstallByTiller } from './uninstall.ts';

const POLL_MS = 2000;

/** Tiller applies by itself, with its own rights. It is given only what the plan has checked, as literal templates. */
export function tillerEngines(client: TillerClient): OpenEngine {
  return (context) => tillerEngine(client, context);
}

function tillerEngine(client: TillerClient, context: EngineContext): Engine {
  const { request, deployer, helm } = context;
  const { release } = request.owner;
  const session = new TillerSession(client, context);
  const storage = new TillerStorage(session, request.owner);
  const tiller: Tiller = { ...context, session, storage };
  const readYaml = yamlReader(helm, deployer.signal);
  const misreadings = new WeakMap<Stored, Misreadings>();
  const misreadingsIn = (stored: Stored): Misreadings => misreadings.get(stored) ?? misreadingsOf([]);

  async function content(revision: Revision): Promise<Stored> {
    const record = await storage.read(revision.number);
    const parsed = await parseRelease(manifestsOf(record), readYaml);
    const { metadata, values } = record.chart;
    const stored = {
      ...(await deployer.locateStored(parsed.manifest)),
      ...notesIn(metadata.annotations),
      chart: { metadata, defaultValues: parseValues(values?.raw ?? ''), notes: record.info.status.notes },
      values: [record.config?.raw ?? ''],
      revision,
      deployedAt: begunAt(record),
      description: record.info.description,
    };
    misreadings.set(stored, parsed.misreadings);
    return stored;
  }

  /** Tiller cannot be told to stop, nor asked whether it has. */
  async function stillWorking(): Promise<Waiting | undefined> {
    const [latest] = (await storage.locate()) ?? [];
    const isBusy = latest !== undefined && isPending(latest) && !session.isOver(latest);
    return isBusy
      ? { message: `Waiting for Tiller to finish revision ${latest.version}.`, leftMs: POLL_MS }
      : undefined;
  }

  return {
    ...tillerRenderer(session, context),
    bypassesRbac: true,
    checkSpec: checkSpecForTiller,
    content,
    recordsOf: () => [],
    exists: async (name) => (await client.history(name, 1, deployer.signal).catch(() => [name])).length > 0,

    async history(options) {
      const releases = await session.history(options);
      const running = supersededByFailure(releases);
      const revisions = releases.map((it, index) => ({
        ...revisionOf(it, index === 0, (pending) => session.isOver(pending)),
        stillRuns: it === running,
      }));
      return withTakeOver(revisions, { ...context, content });
    },

    async check(snapshot) {
      for (const stored of snapshot.earlier) checkSpelling(misreadingsIn(stored), 'the stored release');
      checkSpelling(misreadingsOf(allObjects(snapshot.target).map(({ object }) => object)), 'the chart');
      checkForTiller(snapshot, planOf(snapshot));
      return snapshot;
    },

    async begin(draft, snapshot, announce) {
      // A rollback that was asked for needs marks of its own, which only an upgrade can carry.
      const change = draft.action === 'rollback' && !draft.asked ? rollBackByTiller : deployByTiller;
      await change(draft, snapshot, announce, tiller).catch((error: unknown) => {
        // Tiller runs hooks before it records anything, so no failure of its own is known to be harmless.
        throw error instanceof EngineError ? failureOf(error, 'ApplyFailed').with({ disruptive: true }) : error;
      });
      return undefined;
    },

    resume: (_stored, snapshot) => new Execution(snapshot, NO_JOURNAL, context).run(),

    async uninstall(latest, snapshot) {
      const waiting = await stillWorking();
      if (waiting === undefined) await uninstallByTiller(latest, snapshot, misreadingsIn(latest), tiller);
      return waiting;
    },

    markFailed: stillWorking,

    async replaceRetiredApis({ revision, objects }) {
      await storage.rewrite(revision.number, await manifestOf(objects, deployer));
    },

    // Tiller's records are in another namespace, and would keep the name from everyone.
    async forget() {
      const [latest] = (await storage.locate()) ?? [];
      if (latest === undefined) return;
      if (!isStuck(latest)) return storage.forget();
      const { objects } = await content(revisionOf(latest, true, () => true));
      const elsewhere = await mapConcurrently(placedOutside(release.namespace, objects), (ref) => deployer.look(ref));
      if (elsewhere.some((live) => live !== undefined))
        throw new EngineError(`Tiller cannot drop ${release.name} without deleting its objects elsewhere`);
      await storage.purge();
    },
  };
}
