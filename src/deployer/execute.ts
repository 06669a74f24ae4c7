import { ReleaseFailure } from '../api/failure.ts';
import type { ObjectRef } from '../api/helm-release.ts';
import { hasCode, isDeniedByRbac } from '../kube/errors.ts';
import { describeRef, refId } from '../manifest/refs.ts';
import { matchesObject } from '../manifest/spec-types.ts';
import { planOf } from '../plan/plan.ts';
import type { Progress } from '../plan/progress.ts';
import type { Snapshot } from '../plan/snapshot.ts';
import type { ApplyStep, AwaitHookStep, DeleteStep, Step } from '../plan/step.ts';
import { apply, ignoredFieldsNotice } from './apply.ts';
import { awaitGone } from './await-gone.ts';
import type { PassContext, Waiting } from './context.ts';
import { untilServed } from './crds.ts';
import { dryRun } from './dry-run.ts';
import { awaitHook, cleanHook } from './hooks.ts';
import { observe, refreshed } from './observe.ts';
import { isImmutable, isStale, refusedWrite } from './refusal.ts';
import { forbidden, type Lack, lackOf } from './rights.ts';
import { awaitWorkloads } from './workloads.ts';

/** Where a change notes how far it has come. */
export interface Journal {
  save(progress: Progress): Promise<void>;
  /** Notes that it has failed. What a failed hook leaves is tidied up only after this. */
  fail(progress: Progress, failure: ReleaseFailure): Promise<void>;
}

/** For a change that has no hooks, and can simply be planned again. */
export const NO_JOURNAL: Journal = { save: async () => undefined, fail: async () => undefined };

/** The pass has used up its time, and goes on at its tenant's next turn. */
const TURN_IS_OVER: Waiting = { message: 'Applying the objects.', leftMs: 0 };
/** How often one object may change between our read and our write, before the pass starts afresh. */
const MAX_CONFLICTS = 5;

/** What a step gives, when the plan no longer holds: the snapshot to plan from instead. */
type Replan = { replan: Snapshot };

/** Takes a plan's steps one at a time, as the deployer. When an object is not as it was seen, it plans again. */
export class Execution {
  readonly #context: PassContext;
  readonly #journal: Journal;
  readonly #conflicts = new Map<string, number>();
  readonly #lacks = new Map<string, Lack>();
  #snapshot: Snapshot;
  #progress: Progress;
  /** Whether the journal lacks something without which a hook could run again. */
  #isUnsaved = false;

  constructor(snapshot: Snapshot, journal: Journal, context: PassContext) {
    this.#snapshot = snapshot;
    this.#progress = snapshot.progress;
    this.#journal = journal;
    this.#context = context;
  }

  get progress(): Progress {
    return this.#progress;
  }

  /** Resolves to undefined once every step is done. A failure leaves the change noted as failed, and an outage as it is. */
  async run(): Promise<Waiting | undefined> {
    let current: Step | undefined;
    try {
      for (let steps = this.#plan(); (current = steps.shift()) !== undefined; ) {
        const result = await this.#take(current);
        if (result === undefined && current.notice !== undefined) await this.#context.tell(current.notice);
        if (result !== undefined && 'replan' in result) {
          this.#snapshot = result.replan;
          steps = this.#plan();
        } else if (result !== undefined) {
          await this.#save();
          return result;
        } else if (steps.length > 1 && this.#mustYieldAfter(current)) {
          await this.#journal.save(this.#progress);
          return TURN_IS_OVER;
        }
      }
      return undefined;
    } catch (error) {
      if (!(error instanceof ReleaseFailure) || error.details.outage) throw error;
      const failedHook = current?.step === 'await-hook' ? current : undefined;
      if (failedHook !== undefined) this.#noteRun(failedHook, 'Failed');
      await this.#journal.fail(this.#progress, error);
      // The hook's own failure is the one to report.
      for (const step of failedHook?.onFailure ?? [])
        await cleanHook(step, this.#snapshot, this.#context.deployer).catch(() => undefined);
      throw error.with({ disruptive: true });
    }
  }

  #plan(): Step[] {
    const plan = planOf({ ...this.#snapshot, progress: this.#progress });
    if (plan.refusal !== undefined) throw plan.refusal;
    return plan.steps;
  }

  /** A pass can be resumed after an apply, which the journal counts, or a delete, which the next plan no longer has. */
  #mustYieldAfter({ step }: Step): boolean {
    return (step === 'apply' || step === 'delete') && this.#journal !== NO_JOURNAL && this.#context.sandbox.turnIsOver;
  }

  async #take(step: Step): Promise<Waiting | Replan | undefined> {
    switch (step.step) {
      case 'apply':
        return this.#apply(step);
      case 'delete':
        return this.#delete(step);
      case 'leave':
        return undefined;
      case 'await-gone':
        return awaitGone(step.ref, this.#context);
      case 'await-hook':
        return this.#awaitHook(step);
      case 'clean-hook':
        await this.#save();
        await cleanHook(step, this.#snapshot, this.#context.deployer);
        return undefined;
      case 'await-workloads':
        return awaitWorkloads(step.workloads, this.#start('workloads'), this.#context);
      case 'dry-run':
        return this.#dryRun();
      case 'done':
        // A delete does all that it can before it reports a missing right.
        if (this.#lacks.size > 0)
          throw forbidden(this.#context.deployer, [...this.#lacks.values()], 'They were not removed.');
        this.#done(step.id);
        return undefined;
    }
  }

  async #apply(step: ApplyStep): Promise<Replan | undefined> {
    const { deployer, tell } = this.#context;
    const { ref, index } = step;
    if (!step.unchanged) {
      await this.#save();
      try {
        const notice = ignoredFieldsNotice(ref, await apply(step, deployer));
        if (notice !== undefined) await tell(notice);
      } catch (error) {
        if (isStale(error)) return this.#afterConflict(ref);
        const { immutable, rules } = this.#snapshot;
        const mayRecreate = isImmutable(error) && matchesObject(rules.recreate, ref) && !immutable.has(refId(ref));
        if (mayRecreate) return { replan: { ...this.#snapshot, immutable: new Set([...immutable, refId(ref)]) } };
        refusedWrite(ref)(error);
      }
      await untilServed(step.body, this.#context);
    }
    if (index !== undefined) this.#progress = { ...this.#progress, applied: index + 1 };
    return undefined;
  }

  async #delete({ ref, live, orphan }: DeleteStep): Promise<Replan | undefined> {
    const { deployer } = this.#context;
    const resource = await deployer.resourceOf(ref);
    if (resource === undefined) return undefined;
    if (live === undefined) return void this.#lacks.set(refId(ref), lackOf('get', resource, ref));
    await this.#save();
    try {
      await deployer.kube.delete(resource, live.metadata, deployer.signal, orphan ? 'Orphan' : 'Background');
    } catch (error) {
      if (hasCode(error, 404, 409)) return this.#afterConflict(ref);
      if (!hasCode(error, 403) || !isDeniedByRbac(error.message)) refusedWrite(ref)(error);
      this.#lacks.set(refId(ref), lackOf('delete', resource, ref));
    }
    // The next plan must not find it again.
    if (!this.#lacks.has(refId(ref))) this.#snapshot = withoutLive(this.#snapshot, ref);
    return undefined;
  }

  async #afterConflict(ref: ObjectRef): Promise<Replan> {
    const count = (this.#conflicts.get(refId(ref)) ?? 0) + 1;
    this.#conflicts.set(refId(ref), count);
    if (count > MAX_CONFLICTS)
      throw new ReleaseFailure('ApplyFailed', `something else keeps changing ${describeRef(ref)}.`, { outage: true });
    return { replan: await refreshed(this.#snapshot, ref, this.#context.deployer) };
  }

  async #awaitHook(step: AwaitHookStep): Promise<Waiting | undefined> {
    const { started } = this.#progress;
    const since = started?.id === step.id ? started.at : undefined;
    if (since === undefined) this.#noteRun(step, 'Running');
    const waiting = await awaitHook(step, since, this.#context);
    if (waiting !== undefined) {
      this.#start(step.id);
      return waiting;
    }
    this.#noteRun(step, 'Succeeded');
    this.#done(step.id);
    return undefined;
  }

  async #dryRun(): Promise<Replan> {
    const { deployer } = this.#context;
    // The hooks may have changed what the objects depend on, and the objects too.
    const observed = await observe({ ...this.#snapshot, progress: this.#progress }, deployer);
    const { snapshot, notices, failure } = await dryRun(observed, deployer);
    if (failure !== undefined) throw failure;
    for (const notice of notices) await this.#context.tell(notice);
    this.#done('dry-run');
    return { replan: snapshot };
  }

  /** When the hook or wait of this id began, which is now unless it has begun before. */
  #start(id: string): number {
    const { started } = this.#progress;
    if (started?.id === id) return started.at;
    const at = this.#context.deployer.kube.clock.now();
    this.#note({ started: { id, at } });
    return at;
  }

  #done(id: string): void {
    const done = [...this.#progress.done, id];
    // These two stages run no hook, so repeating them after a crash costs only time. They are not worth a write.
    if (id === 'objects' || id === 'dry-run') this.#progress = { ...this.#progress, done };
    else this.#note({ done, started: undefined });
  }

  #noteRun({ index }: AwaitHookStep, phase: 'Running' | 'Succeeded' | 'Failed'): void {
    const now = this.#context.deployer.kube.clock.timestamp();
    const run =
      phase === 'Running' ? { started_at: now, phase } : { ...this.#progress.runs[index], completed_at: now, phase };
    this.#note({ runs: { ...this.#progress.runs, [index]: run } });
  }

  #note(fields: Partial<Progress>): void {
    this.#progress = { ...this.#progress, ...fields };
    this.#isUnsaved = true;
  }

  async #save(): Promise<void> {
    if (this.#isUnsaved) await this.#journal.save(this.#progress);
    this.#isUnsaved = false;
  }
}

function withoutLive(snapshot: Snapshot, ref: ObjectRef): Snapshot {
  const live = new Map(snapshot.live);
  live.delete(refId(ref));
  return { ...snapshot, live };
}
