import { addAbortListener } from 'node:events';
import type { HelmRelease } from '../api/helm-release.ts';
import { Interrupted } from '../async/interrupted.ts';
import type { Claim } from '../claims/claim.ts';
import { TOPICS, type Topic } from '../deployer/context.ts';
import { messageOf } from '../kube/errors.ts';
import { effectiveReleaseName } from '../naming/release-name.ts';
import type { Replica } from '../replicas/replica.ts';
import type { PolicySource } from '../runtime/policy-source.ts';
import type { Limit } from '../sandbox/limits.ts';
import type { Job, JobResult } from './protocol.ts';
import type { QueueName, Ticket, Turn } from './scheduler.ts';
import type { Subscriptions } from './subscriptions.ts';
import type { JobHost, Worker } from './worker.ts';
import type { WorkerPool } from './worker-pool.ts';

export type Task = 'reconcile' | 'monitor';

export interface Surroundings {
  pool: WorkerPool;
  subscriptions: Subscriptions;
  policy: PolicySource;
  stopping: AbortSignal;
  replica: Pick<Replica, 'term' | 'within'>;
  keepClaims(object: HelmRelease, signal: AbortSignal): Promise<(Claim | undefined)[]>;
  tenantOf: (namespace: string) => string;
}

/** What is known of one task's next job. */
interface Next {
  /** By `performance.now`. */
  dueAt: number;
  /** The last one outgrew a small worker. */
  isLarge?: boolean;
  /** The last one took a large worker down, which this one has to report. */
  exceeded?: Limit;
  wasDisplaced?: boolean;
}

let lastJobId = 0;

export function newJob(task: Job['task'], object: Job['object'], policy: PolicySource): Omit<Job, 'claims'> {
  const { namespace, name, uid } = object;
  const spec = policy.seen.lastGood?.spec ?? '{}';
  return {
    id: ++lastJobId,
    task,
    object: { namespace, name, uid },
    policy: spec,
    memo: {},
    monitored: { findings: {}, repairs: {} },
  };
}

/** All that the main process keeps of one HelmRelease: which job is due, and what the last ones left for it. */
export class TrackedRelease {
  object: HelmRelease;
  readonly #with: Surroundings;
  readonly #next: Record<Task, Next> = { reconcile: { dueAt: Infinity }, monitor: { dueAt: Infinity } };
  /** Whether no change of its own has called for the pass that is due. */
  #isRoutine = true;
  #kept: Partial<Pick<Job, 'memo' | 'monitored'>> = {};
  #current:
    | { queue: QueueName; task: Task; leave: AbortController; deleted: AbortController; hasStarted: boolean }
    | undefined;

  constructor(object: HelmRelease, surroundings: Surroundings) {
    this.object = object;
    this.#with = surroundings;
  }

  get name(): string {
    return effectiveReleaseName(this.object).name;
  }

  get dueInMs(): number {
    return Math.max(Math.min(this.#next.reconcile.dueAt, this.#next.monitor.dueAt) - performance.now(), 0);
  }

  update(object: HelmRelease): void {
    const isDeleted = object.metadata.deletionTimestamp !== this.object.metadata.deletionTimestamp;
    this.object = object;
    if (!isDeleted) return;
    // An uninstall renders nothing, so it may well fit a small worker.
    this.#next.reconcile = { dueAt: 0 };
    this.#current?.deleted.abort();
  }

  want(task: Task, isRoutine: boolean): void {
    this.wantIn(task, 0);
    if (task === 'monitor' || isRoutine) return;
    this.#isRoutine = false;
    // A change waits neither behind the monitor nor in a slower queue.
    const current = this.#current;
    if (current?.task === 'monitor' || (current?.hasStarted === false && current.queue !== this.#queueOf(task)))
      current.leave.abort();
  }

  wantIn(task: Task, milliseconds: number): void {
    const next = this.#next[task];
    next.dueAt = Math.min(next.dueAt, performance.now() + milliseconds);
  }

  /** For an object that is gone, or in a namespace that is no longer ours. */
  forget(): void {
    this.#with.subscriptions.drop(this.object.metadata.uid);
    this.#kept = {};
    if (this.#current?.hasStarted === false) this.#current.leave.abort();
  }

  /** Rejects on a fault, and leaves that job due. */
  async runDueJob(): Promise<void> {
    const { pool, replica, stopping, tenantOf } = this.#with;
    // Timers can fire a moment early.
    const task = (['reconcile', 'monitor'] as const).find((it) => this.#next[it].dueAt <= performance.now() + 5);
    if (task === undefined || stopping.aborted) return;
    const { namespace } = this.object.metadata;
    const { isLarge = false, exceeded, wasDisplaced } = this.#next[task];
    const current = {
      task,
      queue: this.#queueOf(task),
      leave: new AbortController(),
      deleted: new AbortController(),
      hasStarted: false,
    };
    const ticket = {
      tenant: tenantOf(namespace),
      queue: current.queue,
      isLarge: isLarge && exceeded === undefined,
      wasDisplaced,
    };
    const onStop = addAbortListener(stopping, () => current.hasStarted || current.leave.abort());
    this.#current = current;
    try {
      await pool.use(ticket, current.leave.signal, (worker, turn) =>
        replica.within(namespace, async () => {
          current.hasStarted = true;
          this.#next[task].dueAt = Infinity;
          if (task === 'reconcile') this.#isRoutine = true;
          const result = await this.#run(task, worker, turn, current).catch((error: unknown) => ({
            fault: messageOf(error),
          }));
          this.#afterJob(task, result, { ...ticket, wasDisplaced: turn.displaced.aborted });
        }),
      );
    } finally {
      this.#current = undefined;
      onStop[Symbol.dispose]();
    }
  }

  #queueOf(task: Task): QueueName {
    if (task === 'reconcile' && this.object.metadata.deletionTimestamp !== undefined) return 'deletes';
    return task === 'monitor' || this.#isRoutine ? 'reviews' : 'releases';
  }

  async #run(
    task: Task,
    worker: Worker,
    turn: Turn,
    { leave, deleted }: Record<'leave' | 'deleted', AbortController>,
  ): Promise<JobResult> {
    const { replica, subscriptions, policy, stopping } = this.#with;
    const { uid, namespace } = this.object.metadata;
    const { signal: term } = replica.term;
    if (term.aborted) return { interrupted: true };
    const settled = task === 'reconcile' ? await this.#with.keepClaims(this.object, term) : [];
    const claims = settled.filter((claim) => claim !== undefined);
    if (claims.length < settled.length) return { nextLookMs: 1000 };

    const unused = new Set<Topic>(task === 'reconcile' ? TOPICS.filter((topic) => topic !== 'objects') : []);
    const host: JobHost = {
      watch: (topic, interests) => {
        unused.delete(topic);
        return subscriptions.set({ uid, namespace, topic }, interests);
      },
      remember: (memo) => {
        this.#kept.memo = memo;
        if (term.aborted || replica.term.signal.aborted) throw new Interrupted('the Lease is not held');
      },
      waiting: turn.waiting,
    };
    const job = {
      ...newJob(task, this.object.metadata, policy),
      ...this.#kept,
      claims,
      exceeded: this.#next[task].exceeded,
    };
    const aborted = AbortSignal.any([term, leave.signal, turn.displaced]);
    const result = await worker.run(job, host, { aborted, deleted: deleted.signal, stopping });
    if (task === 'reconcile' && result.alsoDue === undefined && result.nextLookMs === undefined) unused.add('objects');
    // A job that ran to its end has said all that the release has to watch.
    if (!result.interrupted && !result.outgrown && !result.fault) subscriptions.drop(uid, [...unused]);
    return result;
  }

  #afterJob(task: Task, result: JobResult, ticket: Ticket): void {
    const { nextLookMs, alsoDue, outgrown, interrupted, fault } = result;
    const hasEnded = outgrown === undefined && !interrupted && fault === undefined;
    this.#keep(task, result);

    const next = this.#next[task];
    next.wasDisplaced = ticket.wasDisplaced;
    if (outgrown !== undefined) {
      next.isLarge = true;
      next.exceeded = ticket.isLarge ? outgrown : undefined;
    } else if (hasEnded) {
      // While a release fails or is under way, its next job is likely to be as large. The monitor's always is.
      next.isLarge &&= task === 'monitor' || nextLookMs !== undefined;
      next.exceeded = undefined;
    }

    if (!hasEnded) this.wantIn(task, interrupted ? 100 : 0);
    else if (nextLookMs !== undefined) this.wantIn(task, nextLookMs);
    if (alsoDue !== undefined) this.wantIn(alsoDue, 0);
    // The pass that carries a change on stays in the queue for changes.
    const goesOn = !hasEnded || result.isUnderWay || (nextLookMs ?? Infinity) <= 1000;
    if (alsoDue === 'reconcile' || (task === 'reconcile' && ticket.queue !== 'reviews' && goesOn))
      this.#isRoutine = false;
    if (fault !== undefined) throw new Error(fault);
  }

  #keep(task: Task, { memo, monitored }: JobResult): void {
    if (memo !== undefined) this.#kept.memo = memo;
    if (monitored !== undefined) this.#kept.monitored = monitored;
    // A look that did not end has been told of changes that the next one will not be, so that one starts afresh.
    else if (task === 'monitor' && this.#kept.monitored) this.#kept.monitored.id = undefined;
  }
}
