import { FINALIZER } from '../api/helm-release.ts';
import type { Claim } from '../claims/claim.ts';
import { addFinalizer, removeFinalizer } from '../kube/finalizer.ts';
import { conflict } from './conflict.ts';
import { converge } from './converge.ts';
import { finalize } from './finalize.ts';
import { keepProtection } from './protect.ts';
import type { Pass } from './release.ts';
import { LOOK_AGAIN, NO_ENGINE, type Outcome, SUSPENDED } from './report/outcomes.ts';

const PROTECTION_RETRY_MS = 15_000;

/** A pass over an object whose release is not ours to touch has no engine. */
export type Standby = Pick<Pass, 'request' | 'deployer' | 'reporter'>;

/** One pass over one object, which has just been read live. `rival` is a claim of its name that another holds. */
export async function reconcile(pass: Pass | Standby, rival: Claim | undefined): Promise<Outcome> {
  const { object, policy } = pass.request;
  const { own: kube, signal } = pass.deployer;
  const isDeleted = object.metadata.deletionTimestamp !== undefined;
  if (isDeleted && !object.metadata.finalizers?.includes(FINALIZER)) return { gone: true };
  if (isDeleted && rival === undefined && 'engine' in pass) return { observed: [], ...(await finalize(pass)) };
  if (isDeleted) return removeFinalizer(kube, object, signal).then(() => ({ gone: true }));
  if (rival !== undefined) return conflict(object, rival, { kube, policy, signal });
  await addFinalizer(kube, object, signal);
  if (!('engine' in pass)) return NO_ENGINE;

  const outcome = object.spec?.suspend === true ? SUSPENDED : await converge(pass);
  if (outcome === LOOK_AGAIN || pass.exceeded || (await keepProtection(object.spec?.protect === true, pass)))
    return outcome;
  return { ...outcome, nextLookMs: Math.min(outcome.nextLookMs ?? PROTECTION_RETRY_MS, PROTECTION_RETRY_MS) };
}
