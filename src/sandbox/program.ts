import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { confinedCommand, TimeLimit } from './confine.ts';
import { type Budget, MIB, Outgrown } from './limits.ts';

/** One run of a Go program, such as Helm. */
export interface Program {
  /** What it does, to start a sentence: "rendering the chart". */
  doing: string;
  command: string[];
  /** Written, by these names, to a private folder that is its home and working directory, and is removed afterwards. */
  files: Record<string, string | Uint8Array>;
  /** It inherits nothing of our environment but PATH. */
  env: Record<string, string>;
  /** What it maps and never touches. The kernel counts that against its limit. */
  untouchedMiB: number;
}

export interface ProgramResult {
  /** Undefined if it was killed. */
  exitCode: number | undefined;
  signal: string | undefined;
  stdout: Uint8Array;
  /** Only its start, if it is long. */
  stderr: string;
}

interface Setting {
  budget: Budget;
  workDirectory: string;
  /** Left out to run it with no limit on its memory, as on systems other than Linux. */
  niceness?: number;
}

const MAX_STDERR_BYTES = MIB / 2;
/** Go's collector does not check every allocation of its own, and then dies of a signal. A program's own bug is a panic. */
const OUT_OF_MEMORY =
  /^SIGSEGV: |^(fatal error|runtime)\b.{0,80}(out of memory|cannot allocate|pthread_create|stack overflow)/m;
/** The exit codes of setpriv, nice and prlimit when they cannot start what comes after them. */
const NOT_STARTED = [125, 126, 127];

/** Aborting kills the program, which changes nothing in the cluster, and rejects once it is gone. So does passing a limit. */
export async function runProgram(program: Program, setting: Setting, signal: AbortSignal): Promise<ProgramResult> {
  await mkdir(setting.workDirectory, { recursive: true, mode: 0o700 });
  const cwd = await mkdtemp(join(setting.workDirectory, 'run-'));
  try {
    for (const [name, data] of Object.entries(program.files)) await writeFile(join(cwd, name), data, { mode: 0o600 });
    signal.throwIfAborted();
    return await runIn(cwd, program, setting, signal);
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

async function runIn(cwd: string, program: Program, { budget, niceness }: Setting, signal: AbortSignal) {
  const dataMiB = budget.memoryMiB + program.untouchedMiB;
  const [file = '', ...args] =
    niceness === undefined ? program.command : confinedCommand(program.command, { niceness, dataMiB });
  const go = {
    // Go collects before it meets the kernel's limit, and seldom until then, which saves a quarter of a short run.
    GOMEMLIMIT: `${Math.floor(budget.memoryMiB * 0.7)}MiB`,
    GOGC: '400',
    // Each thread's stack counts against the limit.
    GOMAXPROCS: '2',
  };
  const late = new AbortController();
  const running = execa(file, args, {
    cwd,
    extendEnv: false,
    env: { PATH: process.env['PATH'], HOME: cwd, ...go, ...program.env },
    stdin: 'ignore',
    encoding: 'buffer',
    reject: false,
    maxBuffer: { stdout: budget.outputBytes, stderr: MAX_STDERR_BYTES },
    cancelSignal: AbortSignal.any([signal, late.signal]),
    killSignal: 'SIGKILL',
  });
  const clock = new TimeLimit(running.pid, budget, () => late.abort());
  const { failed, isMaxBuffer, exitCode, signal: killedBy, stdout, stderr: errors } = await running;
  clock.stop();
  const result = { exitCode, signal: killedBy, stdout, stderr: new TextDecoder().decode(errors) };
  if (!failed) return result;

  signal.throwIfAborted();
  if (late.signal.aborted) throw new Outgrown('time');
  if (isMaxBuffer && errors.length < MAX_STDERR_BYTES - 1) throw new Outgrown('output');
  if (exitCode !== 1 && OUT_OF_MEMORY.test(result.stderr)) throw new Outgrown('memory');
  if (killedBy === undefined && NOT_STARTED.includes(exitCode ?? 127))
    throw new Error(`cannot run ${program.command[0]}`);
  return result;
}
