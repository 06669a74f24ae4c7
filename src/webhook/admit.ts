import { messageOf } from '../kube/errors.ts';
import type { Policy } from '../policy/policy.ts';
import { type AdmissionRecord, type Audit, millisecondsSince } from '../telemetry/audit.ts';
import type { Logger } from '../telemetry/log.ts';
import { changedFields, isDeleteWithConsent, uniformMode } from './audit-facts.ts';
import type { GuardAddress } from './guards/guard.ts';
import type { Refusal } from './refusals.ts';
import { reviewResponse } from './response.ts';
import { type AdmissionRequest, asWrite, type ParsedReview, type Write } from './review.ts';
import { allow, deny, isRefusal, unavailable, type Verdict } from './verdict.ts';

export type Phase = AdmissionRecord['phase'];

/** Where a review came to, and from whom. */
export interface Route {
  phase: Phase;
  /** The rest of the path, for a review that came to one of the guards. */
  guard?: GuardAddress;
  callerAddress?: string;
}

export interface Admission {
  handlers: {
    /** Waits for nothing, so it needs no deadline. */
    mutate(write: Write): Verdict;
    validate(write: Write, signal: AbortSignal): Promise<Verdict>;
    guard(address: GuardAddress, request: AdmissionRequest, signal: AbortSignal): Promise<Verdict>;
    policy(): Policy;
    noteRefusal(refusal: Refusal): void;
  };
  audit: Audit;
  log: Logger;
}

/** Every review passes through here, so each gets exactly one audit record and no crash can become an allow. */
export async function admit(
  admission: Admission,
  route: Route,
  review: ParsedReview,
  budgetMs: number,
): Promise<object> {
  const { phase, callerAddress } = route;
  const started = performance.now();
  const request = 'request' in review ? review.request : undefined;
  const verdict =
    'request' in review
      ? await decide(admission, route, review.request, budgetMs)
      : deny('BadReview', `this is not a usable admission.k8s.io/v1 AdmissionReview: ${review.problem}.`);
  if (verdict.reason === 'Fault')
    admission.log.warn({ requestUid: request?.uid, error: verdict.message }, 'could not decide');

  const record: AdmissionRecord = {
    audit: 'admission',
    phase,
    requestUid: 'request' in review ? review.request.uid : review.uid,
    user: request?.userInfo.username?.slice(0, 1024),
    callerAddress,
    operation: request?.operation,
    object: request && objectOf(request),
    releaseName: verdict.releaseName?.slice(0, 256),
    verdict: verdict.verdict,
    reason: verdict.reason,
    otherReasons: verdict.otherReasons,
    holder: verdict.holder,
    ...verdict.helm,
    ...(request &&
      phase === 'validate' && { mode: modeOf(verdict, request, admission), changed: changedFields(request) }),
    allowDelete: (request && isDeleteWithConsent(request)) || undefined,
    dryRun: request?.dryRun ?? false,
    durationMs: millisecondsSince(started),
  };
  admission.audit(record);
  if (request && isRefusal(verdict))
    admission.handlers.noteRefusal({ request, verdict, authentic: route.guard !== undefined });
  return reviewResponse(verdict, record);
}

async function decide(
  { handlers }: Admission,
  { phase, guard }: Route,
  request: AdmissionRequest,
  budgetMs: number,
): Promise<Verdict> {
  const write = asWrite(request);
  let timer: NodeJS.Timeout | undefined;
  try {
    if (phase === 'mutate' && write) return handlers.mutate(write);
    const deadline = new AbortController();
    timer = setTimeout(() => deadline.abort(new Error('no answer in time')), budgetMs);
    if (guard) return await handlers.guard(guard, request, deadline.signal);
    return write ? await handlers.validate(write, deadline.signal) : allow('NotGoverned');
  } catch (error) {
    return unavailable('Fault', `helm-tenancy could not decide: ${messageOf(error)}. Try again.`);
  } finally {
    clearTimeout(timer);
  }
}

function modeOf(verdict: Verdict, request: AdmissionRequest, { handlers }: Admission): string | undefined {
  if (verdict.verdict !== 'allowed') return 'Enforce';
  return verdict.mode ?? (request.operation === 'DELETE' ? undefined : uniformMode(handlers.policy(), request));
}

function objectOf({ kind, namespace = '', object, oldObject }: AdmissionRequest): string {
  const name: unknown = (object ?? oldObject)?.metadata.name;
  return `${kind.group}/${kind.kind}/${namespace}/${typeof name === 'string' ? name.slice(0, 253) : ''}`;
}
