import { FirstSyncRecord } from '../claims/first-sync.ts';
import { liveHolderCheck } from '../claims/holder-check.ts';
import { kubeClaimStore } from '../claims/kube-store.ts';
import type { Runtime } from '../cli/runtime.ts';
import { OUR_KIND } from '../naming/governed-kind.ts';
import { PolicySource } from '../policy/source.ts';
import type { Admission } from './admit.ts';
import { mutate } from './mutate.ts';
import { validate } from './validate.ts';
import type { ReleaseContext } from './validate-release.ts';

export type HandlerOptions = Pick<ReleaseContext, 'checkExistingRelease'>;

/** Resolves once everything that a decision needs has been read. */
export async function startHandlers(runtime: Runtime, options: HandlerOptions): Promise<Admission['handlers']> {
  const { kube, log, namespace, stopped } = runtime;
  const kinds = [OUR_KIND];
  const policy = new PolicySource(kube, log);
  const firstSync = new FirstSyncRecord(kube, namespace, log);
  await Promise.all([policy.start(stopped), firstSync.start(stopped)]);

  const context: ReleaseContext = {
    ...options,
    kube,
    ledger: { store: kubeClaimStore(kube), checkHolder: liveHolderCheck(kube, () => kinds) },
    policy: () => policy.current,
    firstSyncDone: () => firstSync.covers(kinds),
  };
  return { mutate, validate: (write, signal) => validate(context, write, signal) };
}
