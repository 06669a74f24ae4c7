import type { TillerClient } from './client.ts';

/** The namespace for which Tiller holds a release of this name, in any state. It rejects when it cannot tell. */
export type NamespaceLookup = (name: string, signal: AbortSignal) => Promise<string | undefined>;

// Tiller works through five lookups a second, abandoned ones included, and releases wait in the same queue.
const MAX_IN_FLIGHT = 32;
const TIMEOUT_MS = 12_000;

export function namespaceLookup(tiller: TillerClient): NamespaceLookup {
  const inFlight = new Map<string, Promise<string | undefined>>();
  return async (name, signal) => {
    signal.throwIfAborted();
    let lookup = inFlight.get(name);
    if (lookup === undefined) {
      if (inFlight.size >= MAX_IN_FLIGHT) throw new Error('Tiller is busy');
      // Rivals for one name share a lookup, so it has a deadline of its own.
      lookup = tiller
        .history(name, 1, AbortSignal.timeout(TIMEOUT_MS))
        .then(([latest]) => latest?.namespace)
        .finally(() => inFlight.delete(name));
      inFlight.set(name, lookup);
    }
    const late = new Promise<never>((_, reject) => {
      signal.addEventListener('abort', () => reject(new Error('Tiller did not answer in time')), { once: true });
    });
    return Promise.race([lookup, late]);
  };
}
