import type { KubeObject } from '../api/object.ts';
import { isCrd, isNamespace } from '../manifest/kinds.ts';
import { isKept } from '../manifest/ownership.ts';
import { refId } from '../manifest/refs.ts';
import { lossOnDelete, mayUndo, UNDOING, undoneRevision, wasAllCreatedBy } from './consent.ts';
import { dataNotice, leftBehindNotice, secretDeletedNotice } from './notices.ts';
import type { StandingOf } from './ownership.ts';
import type { Parts } from './parts.ts';
import { isRevision, type Leaving, objectsLeaving, type Snapshot } from './snapshot.ts';
import type { DeleteStep, LeaveStep } from './step.ts';

/** Helm's order of kinds for an uninstall. Those that are not listed go last, by name. */
const UNINSTALL_ORDER = `ValidatingWebhookConfiguration MutatingWebhookConfiguration APIService Ingress IngressClass
  Service CronJob Job StatefulSet HorizontalPodAutoscaler Deployment ReplicaSet ReplicationController Pod DaemonSet
  RoleBinding Role ClusterRoleBinding ClusterRole CustomResourceDefinition PersistentVolumeClaim PersistentVolume
  StorageClass ConfigMap Secret ServiceAccount PodDisruptionBudget PodSecurityPolicy LimitRange ResourceQuota
  NetworkPolicy Namespace PriorityClass`.split(/\s+/);

/** What becomes of each object that the release had, and is not to have. */
export function deleteSteps(snapshot: Snapshot, standingOf: StandingOf): Partial<Parts>[] {
  const leaving = objectsLeaving(snapshot);
  if (snapshot.action === 'uninstall') leaving.sort((a, b) => compareKinds(a.ref.kind, b.ref.kind));
  return leaving.map((it): Partial<Parts> => {
    const live = snapshot.live.get(refId(it.ref));
    if (live === 'forbidden') return { steps: [{ ...it, step: 'delete', live: undefined }] };
    const isGone = live === undefined || live.metadata.deletionTimestamp !== undefined;
    if (isGone || (it.uid !== undefined && it.uid !== live.metadata.uid)) return {};
    const reason = whyItStays(it, live, snapshot, standingOf);
    return reason === undefined ? deletion(it, live, snapshot) : { steps: [leave(it, live, ...reason)] };
  });
}

function compareKinds(a: string, b: string): number {
  const rank = (kind: string): number => UNINSTALL_ORDER.indexOf(kind) + 1 || UNINSTALL_ORDER.length + 1;
  return rank(a) - rank(b) || Number(a > b) - Number(a < b);
}

/** What no consent deletes. The second part continues a warning. */
function whyItStays(
  { object, ref }: Leaving,
  live: KubeObject,
  snapshot: Snapshot,
  standingOf: StandingOf,
): [LeaveStep['because'], string?] | undefined {
  const { action, earlier, owner } = snapshot;
  // Helm's upgrade looks for the resource policy on the live object, and its uninstall in the manifest.
  if (isKept(live) || (action === 'uninstall' && object !== undefined && isKept(object))) return ['kept'];
  if (standingOf(live) !== 'ours') return ['foreign', "it is no longer this release's"];
  if (isCrd(live)) return ['shared', "deleting it would delete every tenant's objects of its kind"];
  if (isNamespace(live, owner.release.namespace)) return ['shared', 'the release is in it'];
  const shared = snapshot.sharedNamespaces.get(refId(ref));
  if (shared !== undefined) return ['shared', shared];
  // What a revision found becomes the release's to delete only once that revision has succeeded.
  const failed = earlier.filter(({ revision }) => revision.status === 'failed' || revision.status === 'pending');
  return failed.some((it) => it.preexisting.includes(live.metadata.uid ?? '')) ? ['found'] : undefined;
}

function deletion(it: Leaving, live: KubeObject, snapshot: Snapshot): Partial<Parts> {
  const { action, rules } = snapshot;
  const step: DeleteStep = { ...it, step: 'delete', live };
  const data = lossOnDelete(live, snapshot);
  if (data === undefined) return { steps: [{ ...step, notice: secretDeletedNotice(it.ref, action) }] };

  const allowed = (allowedBy: string): DeleteStep => ({
    ...step,
    data: { ...data, allowedBy },
    notice: dataNotice(it.ref, { ...data, allowedBy }),
  });
  const left = leave(it, live, 'data', `it holds data (${data.why})`);
  if (rules.asked) return { steps: [allowed('the deletion of the HelmRelease')] };
  // An automatic rollback must get back to what ran, so it refuses nothing. Consent was for the upgrade, and does not count.
  const failed = undoneRevision(snapshot);
  if (failed !== undefined)
    return { steps: [mayUndo(snapshot) && wasAllCreatedBy(failed, live, snapshot) ? allowed(UNDOING) : left] };
  // A release that is going, or has come up, has no revision to stop or to wait for.
  if (!isRevision(snapshot)) return { steps: [data.allowedBy ? allowed(data.allowedBy) : left] };
  return data.allowedBy
    ? { last: [allowed(data.allowedBy)] }
    : { steps: [{ ...step, data }], atRisk: [{ ref: it.ref, data }] };
}

function leave(it: Leaving, live: KubeObject, because: LeaveStep['because'], why?: string): LeaveStep {
  return { ...it, step: 'leave', live, because, notice: why ? leftBehindNotice(it.ref, why) : undefined };
}
