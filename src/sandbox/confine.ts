import { readFile } from 'node:fs/promises';
import { type Budget, MIB } from './limits.ts';

const TICK_MS = 250;
// Linux reports processor time in hundredths of a second on every architecture that we build for.
const CLOCK_TICKS_PER_SECOND = 100;

/**
 * The command at a lower priority, with no more than `dataMiB` of memory to write to, and killed if its parent dies.
 * Each of the three programs execs the next.
 */
export function confinedCommand(
  command: string[],
  { niceness, dataMiB }: { niceness: number; dataMiB?: number },
): [string, ...string[]] {
  const data = dataMiB === undefined ? [] : [`--data=${Math.ceil(dataMiB * MIB)}`];
  return [
    'setpriv',
    '--pdeathsig=KILL',
    'nice',
    `--adjustment=${niceness}`,
    'prlimit',
    '--core=0',
    ...data,
    '--',
    ...command,
  ];
}

/** Calls `onLate` when a process has used its time. It counts ticks, so a stall of the whole machine costs it nothing. */
export class TimeLimit {
  /** While this is set, only processor time counts. */
  paused = false;
  readonly #timer: NodeJS.Timeout;
  #ticks = 0;
  #cpuBefore: number | undefined;

  constructor(
    pid: number | undefined,
    { seconds, cpuSeconds }: Pick<Budget, 'seconds' | 'cpuSeconds'>,
    onLate: () => void,
  ) {
    const tick = async (): Promise<void> => {
      if (!this.paused) this.#ticks += 1;
      if (this.#ticks * TICK_MS >= seconds * 1000) return onLate();
      if (!Number.isFinite(cpuSeconds)) return;
      const used = await cpuSecondsOf(pid);
      this.#cpuBefore ??= used;
      if (used - this.#cpuBefore >= cpuSeconds) onLate();
    };
    this.#timer = setInterval(() => void tick(), TICK_MS);
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}

async function cpuSecondsOf(pid: number | undefined): Promise<number> {
  const stat = await readFile(`/proc/${pid}/stat`, 'utf8').catch(() => '');
  // utime and stime, the 14th and 15th fields. The second is a name in brackets, which may hold spaces.
  const [user = 0, system = 0] = stat.slice(stat.lastIndexOf(')')).split(' ').slice(12, 14).map(Number);
  return (user + system) / CLOCK_TICKS_PER_SECOND;
}
