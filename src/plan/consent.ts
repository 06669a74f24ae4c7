import { ReleaseFailure } from '../api/failure.ts';
import type { ObjectRef } from '../api/helm-release.ts';
import type { KubeObject, ObjectMeta } from '../api/object.ts';
import {
  ALLOW_DELETE,
  RESOURCE_POLICY,
  whyHoldsData,
  whyScalingLosesData,
  whyTypeHoldsData,
} from '../manifest/data.ts';
import { describeRef, type Named, refsOf } from '../manifest/refs.ts';
import { matchesObject } from '../manifest/spec-types.ts';
import { listAt, textAt, valueAt } from '../naming/field-values.ts';
import { isYoungerThan } from './ownership.ts';
import type { Stored } from './revision.ts';
import type { Change, Snapshot } from './snapshot.ts';
import type { DataLoss, Notice } from './step.ts';

// Whether a step would lose data, and who has allowed that. `manifest/data.ts` says what holds data.

export function lossOnDelete(live: KubeObject, snapshot: Snapshot): DataLoss | undefined {
  // Consent is weighed below, so that a claim which may go still counts as data, and goes last.
  const claims = snapshot.claims.map((it) => ({ ...it, metadata: { ...it.metadata, annotations: undefined } }));
  const why = whyHoldsData(live, { claims, isDataType: snapshot.rules.isDataType });
  if (why === undefined) return undefined;
  const owned = snapshot.claims.filter(({ ownerUids }) => ownerUids.includes(live.metadata.uid ?? ''));
  const ownsOnly = whyTypeHoldsData(live, snapshot.rules) === undefined;
  return { why, allowedBy: whoAllows(live, ownsOnly ? owned.map(({ metadata }) => metadata) : [], snapshot) };
}

export function lossOnScaling(live: KubeObject, after: KubeObject, snapshot: Snapshot): DataLoss | undefined {
  const why = whyScalingLosesData(live, after);
  if (why === undefined) return undefined;
  const surplus = new Set(claimNamesOf(live).slice(claimNamesOf(after).length));
  const claims = snapshot.claims
    .map(({ metadata }) => metadata)
    .filter(({ namespace, name }) => namespace === live.metadata.namespace && surplus.has(name));
  const failed = undoneRevision(snapshot);
  if (failed !== undefined && claims.every((claim) => wasCreatedBy(failed, claim))) return { why, allowedBy: UNDOING };
  return { why, allowedBy: whoAllows(live, claims, snapshot) };
}

export const UNDOING = 'the rollback of the failed revision that created it';

/** The failed revision that this change rolls back, if it does. */
export function undoneRevision({ action, earlier: [latest] }: Change): Stored | undefined {
  return action === 'rollback' && latest?.revision.status === 'failed' ? latest : undefined;
}

export function wasCreatedBy(stored: Stored, metadata: ObjectMeta): boolean {
  return !stored.preexisting.includes(metadata.uid ?? '') && isYoungerThan(stored, metadata);
}

/** The claims that a StatefulSet's pods have, by ordinal. */
export function claimNamesOf(set: KubeObject): string[] {
  const first = Number(valueAt(set, 'spec', 'ordinals', 'start') ?? 0);
  const templates = listAt(set, 'spec', 'volumeClaimTemplates').map((it) => textAt(it, 'metadata', 'name'));
  const ordinals = Array.from(
    { length: Math.min(Number(valueAt(set, 'spec', 'replicas') ?? 1), 1000) },
    (_, at) => first + at,
  );
  return ordinals.flatMap((ordinal) => templates.map((name) => `${name}-${set.metadata.name}-${ordinal}`));
}

/** Consent is given for the object itself, or for each of the claims that would go with it. */
function whoAllows(live: KubeObject, claims: ObjectMeta[], { rules }: Snapshot): string | undefined {
  if (rules.protect) return undefined;
  const consentFor = (kind: string, { name, annotations }: ObjectMeta): string | undefined => {
    if (annotations?.[ALLOW_DELETE] === 'true') return `the annotation ${ALLOW_DELETE}`;
    return matchesObject(rules.allowDelete, { kind, name }) ? 'spec.allowDelete' : undefined;
  };
  const ofClaims = claims.map((claim) => consentFor('PersistentVolumeClaim', claim));
  return consentFor(live.kind, live.metadata) ?? (ofClaims.includes(undefined) ? undefined : ofClaims[0]);
}

export function dataNotice(ref: ObjectRef, { why, allowedBy }: DataLoss, done = 'Deleted'): Notice {
  const message = `${done} ${describeRef(ref)}, which held data (${why}). That was allowed by ${allowedBy}.`;
  return { type: 'Warning', reason: 'DataDeleted', action: 'delete-data', message };
}

export function dataAtRisk(atRisk: (Named & { data: DataLoss })[], { action, rules }: Change): ReleaseFailure {
  const named = atRisk.slice(0, 5).map(({ ref, data }) => `${describeRef(ref)} (${data.why})`);
  const more = atRisk.length > 5 ? ` and ${atRisk.length - 5} more` : '';
  const [{ ref } = { ref: { kind: '', name: '' } }] = atRisk;
  const toLetGo = rules.protect
    ? 'While spec.protect is set, nothing lets it go.'
    : `To let it go, annotate it ${ALLOW_DELETE}=true, or add "${ref.kind}/${ref.name}" to spec.allowDelete.`;
  return new ReleaseFailure(
    'DataAtRisk',
    `the ${action} would lose the data of ${named.join(', ')}${more}, so it was stopped. ` +
      `To leave an object behind instead of deleting it, annotate it ${RESOURCE_POLICY}=keep. ${toLetGo}`,
    { atRisk: refsOf(atRisk.slice(0, 20)) },
  );
}
