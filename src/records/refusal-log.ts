import { firstOfEach } from '../api/lists.ts';
import { REFUSAL_LOG_NAME, REFUSAL_LOGS, type RefusalLog, type WouldBeRefusal } from '../api/refusal-log.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode } from '../kube/errors.ts';
import { quote } from '../naming/quote.ts';

const MAX_ENTRIES = 100;
/** A week takes in the pipelines that run weekly, and lets a mended one drop out by itself. */
const MAX_AGE_MS = 7 * 86_400_000;
const MAX_TRIES = 10;

export function recentIn(log: RefusalLog | undefined, now: number): WouldBeRefusal[] {
  return (log?.spec.entries ?? []).filter(({ time }) => now - Date.parse(time) < MAX_AGE_MS);
}

/** The newest entry of each release, newest first. Of two with one time, the earlier in `entries` counts as newer. */
export function newestOfEach(entries: WouldBeRefusal[]): WouldBeRefusal[] {
  const sorted = entries.toSorted((a, b) => Date.parse(b.time) - Date.parse(a.time));
  return firstOfEach(sorted, ({ releaseName }) => releaseName).slice(0, MAX_ENTRIES);
}

/** `added` has the newest first. */
export async function addToLog(
  kube: KubeClient,
  namespace: string,
  added: WouldBeRefusal[],
  signal: AbortSignal,
): Promise<void> {
  const address = { namespace, name: REFUSAL_LOG_NAME };
  for (let tries = 1; ; tries += 1) {
    const stored = await kube.get<RefusalLog>(REFUSAL_LOGS, address, signal);
    const spec = { entries: newestOfEach([...added, ...recentIn(stored, kube.clock.now())]) };
    const metadata = { ...address, resourceVersion: stored?.metadata.resourceVersion };
    try {
      await kube[stored ? 'replace' : 'create'](REFUSAL_LOGS, { metadata, spec }, signal);
      return;
    } catch (error) {
      if (!hasCode(error, 409) || tries === MAX_TRIES) throw error;
    }
  }
}

export function describeWouldBeRefusal(entry: WouldBeRefusal): string {
  const { releaseName, time, reason, otherReasons = [], mode, user, action, object } = entry;
  const reasons = [reason, ...otherReasons].join(' and ');
  const release = `release ${quote(releaseName)}`;
  const subject = object ? `${object.kind} ${quote(object.name)}, which names ${release}` : release;
  return `at ${time}, ${mode} let ${quote(user)} ${action} ${subject}. Enforce would refuse that with ${reasons}.`;
}
