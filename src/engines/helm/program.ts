import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { MIB } from '../../charts/limits.ts';
import { EngineError } from '../engine.ts';

export interface HelmRun {
  args: string[];
  /** Written, by these names, to a private folder that is Helm's working directory and is removed afterwards. */
  files?: Record<string, string | Buffer>;
  timeoutSeconds?: number;
}

export const KUBECONFIG_FILE = 'kubeconfig';
const MAX_OUTPUT_BYTES = 64 * MIB;
// Time for Helm to record that it was cancelled, within the margin that the Lease leaves.
const KILL_AFTER_MS = 2000;

/** The helm executable, version 3 or 4. It inherits nothing of our environment but PATH. */
export class HelmProgram {
  readonly #executable: string;
  readonly #runs: string;
  readonly #cache: string;
  #major: number | undefined;

  constructor(executable: string, workDirectory: string) {
    this.#executable = executable;
    this.#runs = join(workDirectory, 'runs');
    this.#cache = join(workDirectory, 'kube-cache');
  }

  /** Removes the values and credentials that a killed predecessor left behind. */
  async clearLeftovers(): Promise<void> {
    await rm(this.#runs, { recursive: true, force: true });
  }

  async major(signal: AbortSignal): Promise<number> {
    if (this.#major === undefined) {
      const version = await this.run({ args: ['version', '--template={{.Version}}'] }, signal);
      const [, major = 0, minor = 0] = /^v?(\d+)\.(\d+)/.exec(version)?.map(Number) ?? [];
      // 3.13 brought record labels and server-side dry runs.
      if (major !== 4 && !(major === 3 && minor >= 13))
        throw new EngineError(`helm-tenancy needs Helm 3.13 to 4.x, not ${version}`);
      this.#major = major;
    }
    return this.#major;
  }

  /** Resolves to standard output. Aborting sends SIGTERM, then SIGKILL, and rejects once Helm is gone. */
  async run({ args, files = {}, timeoutSeconds = 60 }: HelmRun, signal: AbortSignal): Promise<string> {
    await mkdir(this.#runs, { recursive: true, mode: 0o700 });
    const cwd = await mkdtemp(join(this.#runs, 'run-'));
    try {
      await Promise.all(Object.entries(files).map(([name, data]) => writeFile(join(cwd, name), data, { mode: 0o600 })));
      signal.throwIfAborted();
      const result = await execa(this.#executable, args, {
        cwd,
        extendEnv: false,
        env: {
          PATH: process.env['PATH'],
          HOME: cwd,
          KUBECONFIG: join(cwd, KUBECONFIG_FILE),
          KUBECACHEDIR: this.#cache,
        },
        stdin: 'ignore',
        reject: false,
        maxBuffer: MAX_OUTPUT_BYTES,
        timeout: timeoutSeconds * 1000,
        cancelSignal: signal,
        forceKillAfterDelay: KILL_AFTER_MS,
      });
      if (!result.failed) return result.stdout;
      signal.throwIfAborted();
      if (result.timedOut) throw new EngineError(`Helm was stopped after ${timeoutSeconds} s`);
      if (result.isMaxBuffer) throw new EngineError(`Helm's output is larger than ${MAX_OUTPUT_BYTES / MIB} MiB`);
      if (result.signal !== undefined) throw new EngineError(`Helm was killed by ${result.signal}`);
      if (result.exitCode === undefined) throw new EngineError(`cannot run ${this.#executable} (${result.code})`);
      throw new EngineError(errorIn(result.stderr) || `Helm exited with code ${result.exitCode}`);
    } finally {
      await rm(cwd, { recursive: true, force: true });
    }
  }
}

/** Warnings come first, and they can quote values. */
function errorIn(stderr: string): string {
  const start = stderr.search(/^Error: /m);
  return start === -1 ? '' : stderr.slice(start).replace(/^Error: ([A-Z ]+FAILED: )?|\s*Use --debug flag.*$/gs, '');
}
