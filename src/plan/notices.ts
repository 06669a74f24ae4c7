import type { ObjectRef } from '../api/helm-release.ts';
import type { KubeObject } from '../api/object.ts';
import { withLiveFields } from '../manifest/crd-fields.ts';
import { isSecret } from '../manifest/kinds.ts';
import { describeRef, type Located } from '../manifest/refs.ts';
import { listOf } from '../naming/quote.ts';
import { changedKeys } from './body.ts';
import { type Action, isRevision, type Snapshot } from './snapshot.ts';
import type { DataLoss, Notice } from './step.ts';
// What a tenant is told once a step is done.

export function dataNotice(ref: ObjectRef, { why, allowedBy }: DataLoss, done = 'Deleted'): Notice {
  const message = `${done} ${describeRef(ref)}, which held data (${why}). That was allowed by ${allowedBy}.`;
  return { type: 'Warning', reason: 'DataDeleted', action: 'delete-data', message };
}

export function recreatedNotice(ref: ObjectRef): Notice {
  const message = `Deleted ${describeRef(ref)} to make it again, since a field of it cannot be changed.`;
  return { type: 'Normal', reason: 'Recreated', action: 'recreate', message };
}

export function leftBehindNotice(ref: ObjectRef, why: string): Notice {
  return { type: 'Warning', reason: 'LeftBehind', message: `${describeRef(ref)} was left behind, because ${why}.` };
}

/** A chart may render a generated password only at the install. */
export function secretDeletedNotice(ref: ObjectRef, action: Action): Notice | undefined {
  const message = `Deleted ${describeRef(ref)}, which the chart no longer renders.`;
  return action === 'upgrade' && isSecret(ref) ? { type: 'Warning', reason: 'SecretDeleted', message } : undefined;
}

export function takenNotice(ref: ObjectRef): Notice {
  const message = `Took ${describeRef(ref)}, which was handed over.`;
  return { type: 'Normal', reason: 'ObjectTaken', action: 'take-object', message };
}

/** A chart that generates a password does so anew at each rendering, while a volume may still have the old one. */
export function secretChangedNotice(
  ref: ObjectRef,
  body: KubeObject,
  live: KubeObject,
  { action }: Snapshot,
): Notice | undefined {
  const keys = action === 'install' || action === 'upgrade' ? changedKeys(body, live) : [];
  if (keys.length === 0) return undefined;
  const message = `The ${action} changed ${keys.length} of the values in ${describeRef(ref)}. If the chart generates those, set them in the values to keep them.`;
  return { type: 'Warning', reason: 'SecretChanged', message };
}

export function keptFieldsNotice({ ref, object }: Located, live: KubeObject, snapshot: Snapshot): Notice | undefined {
  const fields = isRevision(snapshot) ? withLiveFields(object, live).kept : [];
  const message = `${describeRef(ref)} keeps ${listOf(fields, 5)}, which the chart lacks, because objects may have values there. To lose those, edit the CRD.`;
  return fields.length > 0 ? { type: 'Warning', reason: 'LeftBehind', message } : undefined;
}
