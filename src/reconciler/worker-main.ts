import { execFileSync } from 'node:child_process';
import { setMaxListeners } from 'node:events';
import { readFile } from 'node:fs/promises';
import { flushCompileCache } from 'node:module';
import { createBirpc } from 'birpc';
import { Interrupted } from '../async/interrupted.ts';
import { budgetOf, MIB } from '../sandbox/limits.ts';
import { Jobs } from './jobs.ts';
import type { Cause, MainCalls, WorkerCalls } from './protocol.ts';

// The entry point of a worker. It runs whole passes, and all that a tenant's input costs is spent here.

// The main process ends its workers, once they have finished what they may.
for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => undefined);
process.on('disconnect', () => process.exit());
setMaxListeners(0);

const running = new Map<number, Record<Cause, AbortController>>();
let jobs: Jobs | undefined;

const calls: WorkerCalls = {
  async configure(settings) {
    jobs = await Jobs.open(settings, main);
    flushCompileCache();
    await capMemory(budgetOf(settings.size, settings.limits).memoryMiB);
  },
  async run(job) {
    if (jobs === undefined) throw new RangeError('the worker has no settings yet');
    const ends = { aborted: new AbortController(), deleted: new AbortController(), stopping: new AbortController() };
    running.set(job.id, ends);
    const signals = { aborted: ends.aborted.signal, deleted: ends.deleted.signal, stopping: ends.stopping.signal };
    return jobs.run(job, signals).finally(() => running.delete(job.id));
  },
  end: (id, cause) => running.get(id)?.[cause].abort(new Interrupted(`the job was ${cause}`)),
};

const main = createBirpc<MainCalls, WorkerCalls>(calls, {
  post: (message) => process.send?.(message),
  on: (listener) => process.on('message', listener),
  timeout: -1,
});

/** The heap's own limit makes V8 collect in time, and the kernel's also covers buffers. */
async function capMemory(memoryMiB: number): Promise<void> {
  // Node maps half a gigabyte that it never touches, so the limit is counted from what it has once it runs.
  const mappedKiB = Number(/^VmData:\s*(\d+)/m.exec(await readFile('/proc/self/status', 'utf8'))?.[1]);
  execFileSync('prlimit', [`--pid=${process.pid}`, `--data=${mappedKiB * 1024 + memoryMiB * MIB}:`]);
}

await main.ready();
