import { FirstSyncRecord } from '../claims/first-sync.ts';
import { Holders } from '../claims/holder-check.ts';
import { kubeClaimStore } from '../claims/kube-store.ts';
import { Discovery } from '../kube/discovery.ts';
import { RecordReader } from '../records/reader.ts';
import { Summaries } from '../records/summaries.ts';
import { PolicySource } from '../runtime/policy-source.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Admission } from './admit.ts';
import { callerCheck } from './guards/caller.ts';
import { guard } from './guards/guard.ts';
import { ReleaseIndex } from './guards/release-index.ts';
import { mutate } from './mutate.ts';
import { Refusals } from './refusals.ts';
import { validate } from './validate.ts';
import type { ReleaseContext } from './validate-release.ts';

export type HandlerOptions = Pick<ReleaseContext, 'checkExistingRelease'>;

/** Resolves once everything that a decision needs has been read. */
export async function startHandlers(runtime: Runtime, options: HandlerOptions): Promise<Admission['handlers']> {
  const { kube, log, namespace, stopped } = runtime;
  const policies = new PolicySource(kube, log, { underTiller: options.checkExistingRelease !== undefined });
  const index = new ReleaseIndex(kube, log);
  void index.run(stopped);
  const firstSync = new FirstSyncRecord(kube, namespace, log);
  await Promise.all([policies.start(stopped), firstSync.start(stopped)]);

  const holders = new Holders(kube, policies);
  const context: ReleaseContext = {
    ...options,
    kube,
    discovery: new Discovery(kube),
    records: new RecordReader(),
    summaries: new Summaries(kube),
    index,
    isFromApiServer: callerCheck(kube),
    holders,
    policies,
    ledger: { store: kubeClaimStore(kube), checkHolder: holders.check },
    syncEntries: () => firstSync.entries,
  };
  const refusals = new Refusals(runtime, holders, () => policies.current);
  return {
    mutate,
    validate: (write, signal) => validate(context, write, signal),
    guard: (address, request, signal) => guard(context, address, request, signal),
    policy: () => policies.current,
    noteRefusal: (refusal) => refusals.note(refusal),
  };
}
