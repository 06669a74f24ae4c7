import { type ChildProcess, fork } from 'node:child_process';
import { extname, join } from 'node:path';
import type { Reading } from './listing.ts';

const CHILD = join(import.meta.dirname, `reader-child${extname(import.meta.filename)}`);
const HEAP_MIB = 96;
const TIME_LIMIT_MS = 3000;
const IDLE_MS = 300_000;

/**
 * A child process that reads one record at a time, with a memory cap and a time limit. A thread would not do: one that
 * runs out of memory inside `JSON.parse` takes its process with it.
 */
export class ReaderProcess {
  #child: ChildProcess | undefined;
  #idle: NodeJS.Timeout | undefined;

  close(): void {
    clearTimeout(this.#idle);
    this.#child?.kill('SIGKILL');
    this.#child = undefined;
  }

  /** `ms` leaves out the time that the process took to start. */
  async read(encoded: string): Promise<{ reading: Reading; ms: number }> {
    clearTimeout(this.#idle);
    const child = this.#child?.connected ? this.#child : await this.#start();
    const started = performance.now();
    const { promise, resolve } = Promise.withResolvers<Reading>();
    const giveUp = (problem: string) => (): void => {
      this.close();
      resolve({ problem });
    };
    const died = giveUp(`could not be read in ${HEAP_MIB} MiB`);
    const limit = setTimeout(giveUp(`could not be read in ${TIME_LIMIT_MS / 1000} s`), TIME_LIMIT_MS);
    child.once('message', resolve).once('close', died).send(encoded);
    const reading = await promise;
    clearTimeout(limit);
    child.off('message', resolve).off('close', died);
    this.#idle = setTimeout(() => this.close(), IDLE_MS).unref();
    return { reading, ms: performance.now() - started };
  }

  /** Resolves once it has loaded, which on a busy machine can take longer than a read may. */
  async #start(): Promise<ChildProcess> {
    // Its stderr could quote a record.
    const child = fork(CHILD, {
      execArgv: [`--max-old-space-size=${HEAP_MIB}`, '--max-semi-space-size=2'],
      env: {},
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    this.#child = child;
    await new Promise((loaded) => child.once('message', loaded).once('close', loaded).on('error', loaded));
    if (!child.connected) throw new Error('cannot start a child process to read a record');
    // A read in progress ends by `close` or by its time limit.
    child.unref();
    child.channel?.unref();
    return child;
  }
}
