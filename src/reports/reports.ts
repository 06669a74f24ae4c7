import type { ObjectMeta, Resource } from '../api/object.ts';
import { REFUSAL_LOGS } from '../api/refusal-log.ts';
import { pause } from '../async/pause.ts';
import type { ClaimKeeper } from '../keeper/claim-keeper.ts';
import type { KubeClient } from '../kube/client.ts';
import { messageOf } from '../kube/errors.ts';
import { digest } from '../naming/digest.ts';
import type { Policy } from '../policy/policy.ts';
import type { Logger } from '../telemetry/log.ts';
import { type NamespaceFacts, reportOf } from './findings.ts';
import { named } from './listed-objects.ts';
import { REPORT_KINDS, ReportStore } from './report-store.ts';
import { reportSources } from './sources.ts';

export interface ReportsOptions {
  kube: KubeClient;
  log: Logger;
  keeper: Pick<ClaimKeeper, 'objects' | 'conflictsNow' | 'revision'>;
  policy(): Policy;
  /** From a cache, so that a cluster with no reports costs no call. */
  crdOf(resource: Resource): ObjectMeta | undefined;
  /** Aborted whenever we may not act. */
  term(): AbortSignal;
  leads(): boolean;
}

/** Changes that come in a burst share a round, and so a write. */
const ROUND_MS = 2000;
/** For what no watch tells of: an entry that expires, and a write that failed. */
const RECHECK_MS = 30_000;

/** Keeps a policy report in each namespace that has releases, while we lead and the cluster serves such a kind. */
export async function keepReports(options: ReportsOptions, stopping: AbortSignal): Promise<void> {
  const served = (): Resource[] => (options.leads() ? REPORT_KINDS.filter((it) => options.crdOf(it)) : []);
  for (; !stopping.aborted; await pause(ROUND_MS, stopping)) {
    const kinds = served();
    if (kinds.length === 0) continue;
    const stop = new AbortController();
    const round = startWatching(options, kinds, AbortSignal.any([stop.signal, stopping]));
    for (; !stopping.aborted && JSON.stringify(served()) === JSON.stringify(kinds); await pause(ROUND_MS, stopping))
      await round();
    stop.abort();
  }
}

/** Gives the function that runs one round. A round in which no report has changed makes no call. */
function startWatching(options: ReportsOptions, kinds: Resource[], stopped: AbortSignal): () => Promise<void> {
  const { kube, log, keeper } = options;
  let [changes, isSynced] = [0, false];
  let last: { changes: number; policy: Policy; at: number } | undefined;
  const watching = { kube, log, onChange: () => void (changes += 1) };
  const sources = reportSources(watching, keeper, () => options.policy());
  const stores = kinds.map((kind) => new ReportStore(kind, watching));
  const reflectors = [...sources.reflectors, ...stores.map(({ reports }) => reports)];
  for (const reflector of reflectors) void reflector.run(stopped);
  void Promise.all(reflectors.map(({ synced }) => synced)).then(() => (isSynced = true));

  return async () => {
    const now = { changes: changes + keeper.revision, policy: options.policy(), at: performance.now() };
    const isDue = now.changes !== last?.changes || now.policy !== last.policy || now.at - last.at > RECHECK_MS;
    const signal = options.term();
    if (!isSynced || !isDue || signal.aborted) return;
    last = now;
    const wanted = sources.facts(now.policy);
    // Only the preferred kind has reports. Those of another are from before that one was served.
    for (const [rank, store] of stores.entries()) await sync(store, rank === 0 ? wanted : [], options, signal);
  };
}

async function sync(store: ReportStore, wanted: NamespaceFacts[], options: ReportsOptions, signal: AbortSignal) {
  const failed: string[] = [];
  const write = async (facts: NamespaceFacts): Promise<void> => {
    const inputs = digest(JSON.stringify(reportOf(facts)), 16);
    if (store.has(facts.namespace, inputs)) return;
    const report = reportOf({ ...facts, shared: await named(facts.shared, options.kube, signal) });
    await store.write({ namespace: facts.namespace, digest: inputs, crd: options.crdOf(REFUSAL_LOGS) }, report, signal);
  };
  // One namespace's fault, such as a quota, must not hold up the others.
  const noteFault = (error: unknown): void => void failed.push(messageOf(error));
  for (const facts of wanted) await write(facts).catch(noteFault);
  for (const namespace of store.namespaces.difference(new Set(wanted.map((it) => it.namespace))))
    await store.delete(namespace, signal).catch(noteFault);
  if (failed.length > 0) options.log.warn({ count: failed.length, error: failed[0] }, 'could not write policy reports');
}
