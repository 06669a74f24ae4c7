import { withCode } from '../naming/commands.ts';
import type { AdmissionRecord } from '../telemetry/audit.ts';
import { REVIEW_TYPE } from './review.ts';
import type { Verdict } from './verdict.ts';

function statusOf(verdict: Verdict): object | undefined {
  if (verdict.verdict === 'allowed') return undefined;
  const message = withCode(verdict.message ?? '', verdict.reason);
  if (verdict.verdict === 'unavailable') {
    // kubectl and client-go retry by themselves on this pair.
    return { code: 503, reason: 'ServiceUnavailable', message, details: { retryAfterSeconds: 1 } };
  }
  return verdict.reason === 'BadReview'
    ? { code: 400, reason: 'BadRequest', message }
    : { code: 403, reason: 'Forbidden', message };
}

function annotationsOf(record: AdmissionRecord): Record<string, string | undefined> {
  const { user, operation, object, verdict, reason, holder } = record;
  return {
    user,
    operation,
    object,
    'release-name': record.releaseName,
    verdict,
    reason,
    holder,
    mode: record.mode,
    action: record.action,
    chart: record.chartName && `${record.chartName} ${record.chartVersion}`,
    changed: record.changed?.join(','),
    'dry-run': String(record.dryRun),
    'duration-ms': String(record.durationMs),
  };
}

export function reviewResponse(verdict: Verdict, record: AdmissionRecord): object {
  const patch = verdict.verdict === 'allowed' && verdict.patch?.length ? verdict.patch : undefined;
  return {
    ...REVIEW_TYPE,
    response: {
      uid: record.requestUid ?? '',
      allowed: verdict.verdict === 'allowed',
      status: statusOf(verdict),
      warnings: verdict.warnings,
      patchType: patch && 'JSONPatch',
      patch: patch && Buffer.from(JSON.stringify(patch)).toString('base64'),
      auditAnnotations: annotationsOf(record),
    },
  };
}
