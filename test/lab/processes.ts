import { spawn } from 'node:child_process';
import { closeSync, existsSync, openSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readProc } from './process-tree.ts';
import { INHERITED } from './tools.ts';
import { until } from './wait.ts';

const procFile = (pid: number | string, name: string): string => readProc(`/proc/${pid}/${name}`);

const [PARENT, SESSION] = [1, 3];
const statField = (pid: string, field: number) => procFile(pid, 'stat').split(') ').at(-1)?.split(' ')[field];
const allPids = (): string[] => readdirSync('/proc').filter((entry) => /^\d+$/.test(entry));

/** False if it had ended by itself. */
function kill(pid: string, signal = 'SIGKILL'): boolean {
  try {
    return process.kill(Number(pid), signal);
  } catch {
    return false;
  }
}

/**
 * A lab's processes, each with NAME.pid and NAME.log in its folder. They outlive whoever starts them, which `make up`
 * needs. After a test file, leave-nothing.ts ends them.
 */
export class Processes {
  readonly #directory: string;

  constructor(directory: string) {
    this.#directory = directory;
  }

  /** Undefined unless it is running. The marker in its environment shows that the pid has not been reused. */
  pid(name: string): number | undefined {
    const file = join(this.#directory, `${name}.pid`);
    const pid = existsSync(file) ? Number(readFileSync(file, 'utf8')) : undefined;
    return pid !== undefined && procFile(pid, 'environ').includes(`LAB_PROCESS=${join(this.#directory, name)}\0`)
      ? pid
      : undefined;
  }

  names(): string[] {
    return readdirSync(this.#directory).flatMap((file) => (file.endsWith('.pid') ? [file.slice(0, -4)] : []));
  }

  log(name: string): string {
    return readFileSync(join(this.#directory, `${name}.log`), 'utf8');
  }

  /** Does nothing if it is running. It inherits no kubeconfig and no proxy. */
  start(name: string, command: string, args: string[], env: Record<string, string> = {}): void {
    if (this.pid(name) !== undefined) return;
    this.#killOrphans(name);
    const log = openSync(join(this.#directory, `${name}.log`), 'a');
    const child = spawn(command, args, {
      detached: true,
      stdio: ['ignore', log, log],
      env: { ...INHERITED, HOME: this.#directory, LAB_PROCESS: join(this.#directory, name), ...env },
    });
    closeSync(log);
    child.on('error', () => undefined).unref();
    if (child.pid === undefined) throw new Error(`cannot start ${command}`);
    writeFileSync(join(this.#directory, `${name}.pid`), `${child.pid}\n`);
  }

  /** Waits for `isReady`, and fails with the end of the log as soon as the process dies. */
  async ready(name: string, isReady: () => Promise<boolean>): Promise<void> {
    const started = performance.now();
    const died = (): boolean => performance.now() - started > 1000 && this.pid(name) === undefined;
    const state = await until(name, async () => (died() ? 'dead' : (await isReady()) && 'ready'), 150_000).catch(
      () => 'not ready',
    );
    if (state !== 'ready') throw new Error(`${name} is ${state}:\n${this.log(name).slice(-3000)}`);
  }

  /** Like a container, a process takes its children with it. */
  async stop(name: string, signal: 'SIGTERM' | 'SIGKILL' = 'SIGKILL'): Promise<void> {
    const pid = this.pid(name);
    if (pid !== undefined) {
      process.kill(signal === 'SIGKILL' ? -pid : pid, signal);
      // Its ports are free only once its last thread has gone.
      await until(`${name} to stop`, () => /^$|State:\tZ.*Threads:\t1\n/s.test(procFile(pid, 'status')), 150_000);
    }
    this.#killOrphans(name);
    rmSync(join(this.#directory, `${name}.pid`), { force: true });
  }

  /** Kills what it has started and leaves it running. Returns how many there were. */
  killChildren(name: string): number {
    return this.#childrenOf(name).filter((child) => kill(child)).length;
  }

  /** Stops it where it is, with its children, as when its machine is paused. */
  freeze(name: string): void {
    process.kill(-this.pid(name)!, 'SIGSTOP');
  }

  /** Lets only its children go on, so that it cannot stop them. */
  thawChildren(name: string): void {
    for (const child of this.#childrenOf(name)) kill(child, 'SIGCONT');
  }

  thaw(name: string): void {
    process.kill(-this.pid(name)!, 'SIGCONT');
  }

  #childrenOf(name: string): string[] {
    const pid = String(this.pid(name));
    return allPids().filter((child) => statField(child, PARENT) === pid);
  }

  /** The Helm runs of a reconciler that was killed alone: same session, and working in this lab's folder. */
  #killOrphans(name: string): void {
    const file = join(this.#directory, `${name}.pid`);
    if (!existsSync(file)) return;
    const session = readFileSync(file, 'utf8').trim();
    for (const pid of allPids()) {
      if (statField(pid, SESSION) === session && procFile(pid, 'environ').includes(`${this.#directory}/`)) kill(pid);
    }
  }
}
