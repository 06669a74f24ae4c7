import { join } from 'node:path';
import type { Program } from '../../sandbox/program.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { EngineError } from '../engine-error.ts';

export type HelmRun = Pick<Program, 'doing'> & { args: string[]; files?: Program['files'] };

export const KUBECONFIG_FILE = 'kubeconfig';
/** As measured for Helm 4, which maps more than Helm 3. */
const UNTOUCHED_MIB = 72;

/** The helm executable, version 3.17 or later, in one sandbox. It only ever renders and reads. */
export class HelmProgram {
  readonly #executable: string;
  readonly #workDirectory: string;
  readonly #sandbox: Sandbox;

  constructor(executable: string, workDirectory: string, sandbox: Sandbox) {
    this.#executable = executable;
    this.#workDirectory = workDirectory;
    this.#sandbox = sandbox;
  }

  /** Resolves to standard output. Aborting rejects once Helm is gone. */
  async run({ args, files = {}, ...run }: HelmRun, signal: AbortSignal): Promise<Uint8Array> {
    const env = { KUBECONFIG: KUBECONFIG_FILE, KUBECACHEDIR: join(this.#workDirectory, 'kube-cache') };
    const result = await this.#sandbox.run(
      { ...run, command: [this.#executable, ...args], files, env, untouchedMiB: UNTOUCHED_MIB },
      signal,
    );
    if (result.exitCode === 0) return result.stdout;
    const said = errorIn(result.stderr);
    if (said === 'unknown flag: --take-ownership') throw new Error('helm-tenancy needs Helm 3.17 or later');
    if (said !== undefined) throw new EngineError(said, { verbatim: true });
    throw new EngineError(
      result.signal ? `Helm was killed by ${result.signal}` : `Helm exited with code ${result.exitCode}`,
    );
  }
}

/** Warnings come first, and they can quote values. */
function errorIn(stderr: string): string | undefined {
  const start = stderr.search(/^Error: /m);
  if (start === -1) return undefined;
  const [said = ''] = stderr.slice(start).split('Use --debug flag', 1);
  return said.replace(/^Error: ([A-Z ]{1,20}FAILED: )?/, '').trimEnd();
}
