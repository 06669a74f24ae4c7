import type { ObjectRef } from '../api/helm-release.ts';
import type { KubeObject } from '../api/object.ts';
import { isCrd, isNamespace, isSecret } from '../manifest/kinds.ts';
import { isKept } from '../manifest/ownership.ts';
import { describeRef, refId } from '../manifest/refs.ts';
import { dataNotice, lossOnDelete, mayUndo, UNDOING, undoneRevision, wasAllCreatedBy } from './consent.ts';
import type { StandingOf } from './ownership.ts';
import type { Parts } from './parts.ts';
import { type Action, type Leaving, objectsLeaving, type Snapshot } from './snapshot.ts';
import type { DeleteStep, LeaveStep, Notice } from './step.ts';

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
  const loss = lossOnDelete(live, snapshot);
  if (loss === undefined) return { steps: [{ ...step, notice: secretNotice(it.ref, action) }] };

  const failed = undoneRevision(snapshot);
  const isUndone = failed !== undefined && mayUndo(snapshot) && wasAllCreatedBy(failed, live, snapshot);
  const asked = rules.asked ? 'the deletion of the HelmRelease' : undefined;
  const data = {
    ...loss,
    allowedBy: asked ?? (failed === undefined ? loss.allowedBy : isUndone ? UNDOING : undefined),
  };
  if (data.allowedBy !== undefined) {
    const allowed = { ...step, data, notice: dataNotice(it.ref, data) };
    return ['install', 'upgrade'].includes(action) || (action === 'rollback' && !isUndone)
      ? { last: [allowed] }
      : { steps: [allowed] };
  }
  // These have nothing to refuse: the release is going, has come up, or must get back to what ran.
  if (action === 'uninstall' || action === 'finish' || failed !== undefined)
    return { steps: [leave(it, live, 'data', `it holds data (${data.why})`)] };
  return { steps: [{ ...step, data }], atRisk: [{ ref: it.ref, data }] };
}

function leave(it: Leaving, live: KubeObject, because: LeaveStep['because'], why?: string): LeaveStep {
  const message = `${describeRef(it.ref)} was left behind, because ${why}.`;
  return {
    ...it,
    step: 'leave',
    live,
    because,
    notice: why ? { type: 'Warning', reason: 'LeftBehind', message } : undefined,
  };
}

/** A chart may render a generated password only at the install. */
function secretNotice(ref: ObjectRef, action: Action): Notice | undefined {
  if (action !== 'upgrade' || !isSecret(ref)) return undefined;
  return {
    type: 'Warning',
    reason: 'SecretDeleted',
    message: `Deleted ${describeRef(ref)}, which the chart no longer renders.`,
  };
}
