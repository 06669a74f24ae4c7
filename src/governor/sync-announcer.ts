import { FirstSyncRecord, othersInstalled, type SyncEntry } from '../claims/first-sync.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Logger } from '../telemetry/log.ts';

// For API servers to load new webhook rules and for replicas to read the record. Neither says when it has.
const SETTLE_MS = 1000;

/** Closes admission when what is governed changes, and opens it once every existing object has its claims. */
export class SyncAnnouncer {
  readonly #record: FirstSyncRecord;
  readonly #log: Logger;
  #goal: { json: string; notBefore: number; reached: boolean } | undefined;

  constructor(kube: KubeClient, namespace: string, log: Logger) {
    this.#record = new FirstSyncRecord(kube, namespace, log);
    this.#log = log;
  }

  start(signal: AbortSignal): Promise<void> {
    return this.#record.start(signal);
  }

  /** Call it repeatedly with each kind's listing state. Resolves to what the record now says. */
  async announce(entries: SyncEntry[], allClaimed: () => boolean, signal: AbortSignal): Promise<SyncEntry[]> {
    const listed = entries.every(({ state }) => state !== 'Syncing');
    const json = JSON.stringify(entries);
    if (this.#goal === undefined) {
      // A restart need not close admission, unless objects arrived while no webhook was registered.
      if (!listed) return this.#record.entries;
      if (this.#record.says(entries) && allClaimed()) this.#aimFor(entries, true);
    }
    let goal = this.#goal;
    if (goal?.json !== json) {
      await this.#record.write(closed(entries), signal);
      goal = this.#aimFor(entries, false);
    }
    if (goal.reached && this.#record.says(entries)) return entries;
    if (!listed || performance.now() < goal.notBefore || !allClaimed()) return closed(entries);
    await this.#record.write(entries, signal);
    goal.reached = true;
    return entries;
  }

  #aimFor(entries: SyncEntry[], reached: boolean): { json: string; notBefore: number; reached: boolean } {
    for (const { type, state, message } of entries) {
      if (state === 'Blocked') this.#log.warn({ type, problem: message }, 'a kind cannot be governed');
    }
    const notBefore = othersInstalled(entries) ? performance.now() + SETTLE_MS : 0;
    this.#goal = { json: JSON.stringify(entries), notBefore, reached };
    return this.#goal;
  }
}

function closed(entries: SyncEntry[]): SyncEntry[] {
  return entries.map((entry) => (entry.state === 'Governed' ? { ...entry, state: 'Syncing' } : entry));
}
