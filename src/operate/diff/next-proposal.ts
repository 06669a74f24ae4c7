import { type FailureReason, ReleaseFailure } from '../../api/failure.ts';
import { findCondition, HELM_RELEASES, type HelmRelease } from '../../api/helm-release.ts';
import { kubeClaimStore } from '../../claims/kube-store.ts';
import { ignoring } from '../../kube/errors.ts';
import { isOurKind } from '../../naming/governed-kind.ts';
import { successorOf } from '../../naming/hand-over.ts';
import { holderId, parseHolder } from '../../naming/holder.ts';
import { CLUSTER_WIDE, LOCAL_CLUSTER } from '../../naming/key.ts';
import { outcomeIfBarred } from '../../releases/advance.ts';
import { conflict } from '../../releases/conflict.ts';
import { stateOf } from '../../releases/decide/state.ts';
import { awaitDependencies } from '../../releases/dependencies.ts';
import { desiredOf, missingTarget, validSpec } from '../../releases/desired.ts';
import { newerChart } from '../../releases/interval.ts';
import { type Proposal, propose } from '../../releases/propose.ts';
import { historyOf, type OpenedRelease } from '../../releases/release.ts';
import { type Outcome, targetMissing } from '../../releases/report/outcomes.ts';
import type { HelmSession } from '../helm-session.ts';

/** What the reconciler would propose next, if anything. Where it would stop before that, this throws its failure. */
export async function nextProposal(opened: OpenedRelease, session: HelmSession): Promise<Proposal | undefined> {
  const { warn } = session;
  const { object, owner } = opened.request;
  if (object.metadata.deletionTimestamp !== undefined)
    throw new Error(`HelmRelease ${object.metadata.name} is being deleted`);
  const release = { ...opened, predecessor: await predecessorOf(opened, session) };
  const history = await historyOf(release);
  if (history.length === 0 && object.status?.revision !== undefined && session.tiller === undefined)
    warn(`Helm has no record of release ${owner.release.name}. If Tiller keeps it, give --host.`);
  if (object.spec?.suspend === true) {
    warn('spec.suspend is set, so no object would change until it is off.');
    return undefined;
  }

  const missing = await missingTarget(validSpec(release), release.deployer);
  if (missing !== undefined) throw failureIn(targetMissing(missing));
  const desired = await desiredOf(release);
  const state = stateOf(history, desired);
  const barred = outcomeIfBarred(state, desired, owner.release);
  if (barred !== undefined) throw failureIn(barred);
  const newer = state.state === 'in-sync' ? await newerChart(state.latest, desired, release) : undefined;
  if (newer === undefined && (state.state === 'in-sync' || state.state === 'coming-up')) return undefined;
  if (state.state === 'half-removed')
    throw new Error(`release ${owner.release.name} is partly uninstalled, and would be removed and installed anew`);
  if (state.state === 'pending')
    warn(
      `revision ${state.latest.number} is not finished, so the chart is rendered without the cluster, and compared with what ran before.`,
    );

  const waiting = await awaitDependencies(release);
  if (waiting?.readiness?.reason === 'DependencyCycle') throw failureIn(waiting);
  if (waiting !== undefined) warn(`it would first be ${waiting.readiness?.message}`);
  return propose(desired, history, release, { source: newer });
}

/** The object that hands the name over to this one, if any. It throws if another keeps the name. */
async function predecessorOf(
  { engine, request }: OpenedRelease,
  { kube, policy, signal }: HelmSession,
): Promise<string | undefined> {
  const { object } = request;
  const id = holderId(HELM_RELEASES, object.metadata);
  const key = { cluster: LOCAL_CLUSTER, scope: CLUSTER_WIDE, releaseName: request.owner.release.name };
  const claim = (await kubeClaimStore(kube).read(key, signal).catch(ignoring(403)))?.claim;
  if (claim?.holder === id) return claim.predecessor;
  // A tenant may not read claims, so the release's mark and the object's own status have to tell.
  const [latest] = await engine.history();
  const holder = claim?.holder ?? (latest?.owner && holderId(HELM_RELEASES, latest.owner));
  const address = holder === undefined || holder === id ? undefined : parseHolder(holder);
  const other =
    address && isOurKind(address)
      ? await kube.get<HelmRelease>(HELM_RELEASES, address, signal).catch(ignoring(403))
      : undefined;
  if (other !== undefined && successorOf(HELM_RELEASES, other) === id) return holder;
  if (other !== undefined && claim !== undefined)
    throw failureIn(await conflict(object, claim, { kube, policy, signal }));
  const ready = findCondition(object.status, 'Ready');
  if (ready?.reason === 'Conflict') throw new ReleaseFailure('Conflict', ready.message);
  return undefined;
}

function failureIn({ readiness }: Outcome): ReleaseFailure {
  return new ReleaseFailure(readiness?.reason as FailureReason, readiness?.message ?? '');
}
