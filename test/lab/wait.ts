import { setTimeout } from 'node:timers/promises';

/** Calls `attempt` until it neither throws nor gives false or undefined. */
export async function until<T>(
  what: string,
  attempt: () => T | Promise<T>,
  timeoutMs = 120_000,
): Promise<Exclude<T, false | undefined>> {
  const deadline = performance.now() + timeoutMs;
  for (let delay = 25; ; delay = Math.min(delay * 1.5, 300)) {
    let cause: unknown;
    try {
      const result = await attempt();
      if (result !== false && result !== undefined) return result as Exclude<T, false | undefined>;
    } catch (error) {
      cause = error;
    }
    if (performance.now() > deadline) {
      throw new Error(`gave up waiting for ${what}${cause instanceof Error ? `: ${cause.message}` : ''}`, { cause });
    }
    await setTimeout(delay);
  }
}
