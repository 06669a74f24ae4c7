import type { KubeObject } from '../api/object.ts';
import { isCrd, isNamespace, isStatefulSet } from '../manifest/kinds.ts';
import { isKept, PROTECTED_LABEL } from '../manifest/ownership.ts';
import { refId, refOf } from '../manifest/refs.ts';
import { lossOnDelete, undoneRevision } from './consent.ts';
import { dataNotice, recreatedNotice } from './notices.ts';
import type { Parts } from './parts.ts';
import type { Snapshot } from './snapshot.ts';
import type { ApplyStep, DataLoss, Step } from './step.ts';
/** Deletes an object that cannot be changed in place, and makes it again as `update` would have left it. */
export function recreateSteps(update: ApplyStep, live: KubeObject, snapshot: Snapshot): Partial<Parts> {
  const { ref } = update;
  // A StatefulSet leaves its pods and claims to its successor.
  const orphan = isStatefulSet(live);
  const data = orphan ? undefined : (lossOnDelete(live, snapshot) ?? lossOfKept(live));
  const notice = data ? dataNotice(ref, data) : recreatedNotice(ref);
  const steps: Step[] = [
    { step: 'delete', ref, live, orphan, replaced: true, data, notice },
    { step: 'await-gone', ref },
    { ...update, body: withoutLabel(update.body), live: undefined, unchanged: false },
  ];
  const mustStay = whyNotReplaced(live, snapshot);
  const isRefused = data !== undefined && (mustStay !== undefined || data.allowedBy === undefined);
  return { steps, atRisk: isRefused ? [{ ref, data, mustStay, isKeepable: false }] : [] };
}

function lossOfKept(live: KubeObject): DataLoss | undefined {
  return isKept(live) ? { why: 'it is to be kept', claims: [] } : undefined;
}

/** Why no consent lets an object that holds data be made again, as a sentence. */
function whyNotReplaced(live: KubeObject, snapshot: Snapshot): string | undefined {
  if (undoneRevision(snapshot) !== undefined)
    return 'The upgrade has made it anew, and making it once more would not bring its data back. Correct the upgrade.';
  const isShared =
    isCrd(live) ||
    isNamespace(live, snapshot.owner.release.namespace) ||
    snapshot.sharedNamespaces.has(refId(refOf(live)));
  return isShared || isKept(live)
    ? `It is ${isShared ? 'shared' : 'marked keep'}, so no consent replaces it. Undo the change to its immutable field.`
    : undefined;
}

/** The label of spec.protect holds the uid of the object that is going. */
function withoutLabel(body: KubeObject): KubeObject {
  const { [PROTECTED_LABEL]: _, ...labels } = body.metadata.labels ?? {};
  return { ...body, metadata: { ...body.metadata, labels } };
}
