import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../api/object.ts';
import type { Mode } from '../api/tenancy-policy.ts';
import { consentOn } from '../manifest/data.ts';
import { valueAt } from '../naming/field-values.ts';
import { startOf } from '../naming/quote.ts';
import { possibleModes } from '../policy/modes.ts';
import { governedKind, type Policy } from '../policy/policy.ts';
import type { AdmissionRequest } from './review.ts';

// What an audit record says beyond the verdict. None of it costs a call.

const MOST_FIELDS = 32;

/** The mode of a write to this kind, unless that depends on the namespace. */
export function uniformMode(policy: Policy, { kind }: AdmissionRequest): Mode | undefined {
  const governed = governedKind(policy, kind);
  const [mode, ...others] = governed ? possibleModes(policy.modes, governed) : [];
  return others.length === 0 ? mode : undefined;
}

/** Only the spec's own fields: further down, a key may itself be one of the chart's values. */
export function changedFields({
  object,
  oldObject,
}: Pick<AdmissionRequest, 'object' | 'oldObject'>): string[] | undefined {
  if (!object || !oldObject) return undefined;
  const [before, after] = [oldObject['spec'], object['spec']];
  const fields = new Set([before, after].flatMap((spec) => (isRecord(spec) ? Object.keys(spec) : [])));
  const changed = [...fields].filter((field) => !isDeepStrictEqual(valueAt(before, field), valueAt(after, field)));
  return changed
    .sort()
    .slice(0, MOST_FIELDS)
    .map((field) => `spec.${startOf(field, 63)}`);
}

export function isDeleteWithConsent({ operation, oldObject }: AdmissionRequest): boolean {
  return operation === 'DELETE' && consentOn({ annotations: oldObject?.metadata.annotations ?? {} }) === 'allow-delete';
}
