import { setTimeout } from 'node:timers/promises';

/** Sleeps, and wakes early without an error when `signal` aborts. For loops that test the signal themselves. */
export async function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  await setTimeout(milliseconds, undefined, { signal }).catch(() => undefined);
}

/** Doubles from `first` up to `most`. `failures` counts from 1. */
export function backoff(failures: number, first: number, most: number): number {
  return Math.min(first * 2 ** (failures - 1), most);
}
