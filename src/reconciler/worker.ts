import { type ChildProcess, spawn } from 'node:child_process';
import { addAbortListener, once } from 'node:events';
import { rm } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type BirpcReturn, createBirpc } from 'birpc';
import type { Memo, Topic } from '../deployer/context.ts';
import { confinedCommand, TimeLimit } from '../sandbox/confine.ts';
import { type Budget, budgetOf } from '../sandbox/limits.ts';
import type { Wait } from '../sandbox/sandbox.ts';
import type { Cause, Interest, Job, JobResult, MainCalls, WorkerCalls, WorkerSettings } from './protocol.ts';

/** What the main process does for one job while it runs. */
export interface JobHost {
  watch(topic: Topic, interests: Interest[]): Promise<string[]>;
  /** Throws if the job may no longer act. */
  remember(memo: Memo): void;
  /** Whether it is in a wait that may be cut off. */
  waiting(isWaiting: boolean): void;
}

export type SharedCalls = Pick<MainCalls, 'access' | 'recordEvent' | 'audit' | 'log' | 'count'>;

const ENTRY = fileURLToPath(new URL(`./worker-main${extname(import.meta.url)}`, import.meta.url));
/** What the worker's code and connections take of its heap. */
const OWN_HEAP_MIB = 32;
/** A worker that can still tell which step passed its time gets this long to say so. */
const MARGIN = { seconds: 2, cpuSeconds: 2 };

/** One worker process, as the main process sees it. Past a limit it is killed, and its jobs end as outgrown. */
export class Worker {
  readonly #child: ChildProcess;
  readonly #calls: BirpcReturn<WorkerCalls, MainCalls>;
  readonly #budget: Budget;
  readonly #jobs = new Map<number, JobHost & { isWaiting: boolean }>();
  readonly #ready: Promise<unknown>;
  /** Resolves to how its jobs end, once the process has. */
  readonly #exited: Promise<JobResult>;
  #clock: TimeLimit | undefined;
  #isLate = false;
  #hasStarted = false;

  constructor(settings: WorkerSettings, niceness: number, shared: SharedCalls) {
    this.#budget = budgetOf(settings.size, settings.limits);
    const heap = [
      `--max-old-space-size=${OWN_HEAP_MIB + Math.floor(this.#budget.memoryMiB * 0.7)}`,
      '--max-semi-space-size=2',
    ];
    const [file, ...args] = confinedCommand([process.execPath, ...heap, ENTRY], { niceness });
    const env = { NODE_COMPILE_CACHE: join(settings.workDirectory, 'compiled'), ...process.env };
    // What it prints could quote values.
    this.#child = spawn(file, args, { env, stdio: ['ignore', 'ignore', 'ignore', 'ipc'], serialization: 'advanced' });
    const started = Promise.withResolvers<void>();
    const own: MainCalls = {
      ...shared,
      ready: () => started.resolve(),
      watch: async (id, topic, interests) => this.#jobs.get(id)?.watch(topic, interests) ?? [],
      remember: (id, memo) => this.#jobs.get(id)?.remember(memo),
      waiting: (id, wait) => this.#noteWaiting(id, wait),
    };
    this.#calls = createBirpc<WorkerCalls, MainCalls>(own, {
      // A child that has died breaks the pipe, and its exit says why.
      post: (message) => this.#child.send(message, () => undefined),
      on: (listener) => this.#child.on('message', listener),
      timeout: -1,
    });
    this.#ready = started.promise.then(() => this.#calls.configure(settings)).then(() => (this.#hasStarted = true));
    this.#ready.catch(() => undefined);
    this.#exited = once(this.#child, 'exit')
      .catch(() => [null, null])
      .then(async ([, signal]) => {
        this.#clock?.stop();
        await rm(settings.runsDirectory, { recursive: true, force: true }).catch(() => undefined);
        return this.#verdict(signal as string | null);
      });
  }

  get isAlive(): boolean {
    return this.#child.connected && !this.#child.killed;
  }

  get hasStarted(): boolean {
    return this.#hasStarted;
  }

  /** `ends` are the signals by which the job can be told to end. */
  async run(job: Job, host: JobHost, ends: Record<Cause, AbortSignal>): Promise<JobResult> {
    const listeners: Disposable[] = [];
    const work = async (): Promise<JobResult> => {
      await this.#ready;
      this.#jobs.set(job.id, { ...host, isWaiting: false });
      if (this.#clock === undefined) this.#restartClock();
      this.#noteWaiting(job.id, undefined);
      const result = this.#calls.run(job);
      for (const [cause, signal] of Object.entries(ends))
        listeners.push(addAbortListener(signal, () => void this.#calls.end(job.id, cause as Cause)));
      return result;
    };
    // A promise that lasts as long as the worker would keep every job's result alive through a race.
    const { promise, resolve, reject } = Promise.withResolvers<JobResult>();
    const onExit = (): void => void this.#exited.then(resolve);
    if (this.isAlive) this.#child.once('exit', onExit).once('error', onExit);
    else onExit();
    work().then(resolve, reject);
    return promise.finally(() => {
      this.#child.off('exit', onExit).off('error', onExit);
      for (const listener of listeners) listener[Symbol.dispose]();
      this.#jobs.delete(job.id);
      this.#restartClock();
    });
  }

  async close(): Promise<void> {
    this.#child.kill('SIGKILL');
    await this.#exited;
  }

  /** The limits count from the end of the last job, so a worker that gets its jobs done is never stopped. */
  #restartClock(): void {
    this.#clock?.stop();
    this.#clock = undefined;
    if (this.#jobs.size === 0 || !this.isAlive) return;
    const limit = {
      seconds: this.#budget.seconds + MARGIN.seconds,
      cpuSeconds: this.#budget.cpuSeconds + MARGIN.cpuSeconds,
    };
    this.#clock = new TimeLimit(this.#child.pid, limit, () => {
      this.#isLate = true;
      this.#child.kill('SIGKILL');
    });
    this.#pauseIfWaiting();
  }

  #noteWaiting(id: number, wait: Wait | undefined): void {
    const job = this.#jobs.get(id);
    if (job === undefined) return;
    job.isWaiting = wait !== undefined;
    job.waiting(wait === 'open-ended');
    this.#pauseIfWaiting();
  }

  #pauseIfWaiting(): void {
    if (this.#clock) this.#clock.paused = this.#jobs.values().every(({ isWaiting }) => isWaiting);
  }

  /** Out of memory, V8 aborts or crashes. The other signals come from outside. */
  #verdict(signal: string | null): JobResult {
    if (this.#isLate) return { outgrown: 'time' };
    if (!this.#hasStarted) return { fault: 'cannot start a worker: it needs the programs setpriv, nice and prlimit' };
    return signal === 'SIGKILL' ? { fault: 'a worker was killed' } : { outgrown: 'memory' };
  }
}
