import { readFileSync } from 'node:fs';

/** Empty once the process has gone. */
export function readProc(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

export function childrenOf(pid: number | string | undefined): string[] {
  return readProc(`/proc/${pid}/task/${pid}/children`).split(' ').filter(Boolean);
}

/** What a container's limit would count: each page once, however many of the processes map it. */
export function treeMemoryMiB(pid: number | string | undefined): number {
  return childrenOf(pid).reduce((sum, child) => sum + treeMemoryMiB(child), ownMemoryMiB(pid));
}

export function ownMemoryMiB(pid: number | string | undefined): number {
  return Number(/^Pss:\s+(\d+)/m.exec(readProc(`/proc/${pid}/smaps_rollup`))?.[1] ?? 0) / 1024;
}

/** Samples until the function that it returns is called, which gives the highest reading. */
export function watchPeakMemory(pid: number | undefined): () => number {
  let peak = 0;
  const timer = setInterval(() => (peak = Math.max(peak, treeMemoryMiB(pid))), 200).unref();
  return () => {
    clearInterval(timer);
    return peak;
  };
}
