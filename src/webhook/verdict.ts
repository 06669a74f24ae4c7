import type { PatchOperation } from '../kube/client.ts';

export type AllowReason = 'Defaulted' | 'Unchanged' | 'Claimed' | 'NameKept' | 'PolicyValid' | 'NotGoverned';
export type DenyReason =
  | 'NameHeld'
  | 'NameInvalid'
  | 'NameChanged'
  | 'ReleaseExists'
  | 'TargetNamespaceMissing'
  | 'TargetNamespaceForbidden'
  | 'PolicyInvalid'
  | 'BadReview';
export type FaultReason = 'FirstSyncPending' | 'Fault';

interface Details {
  releaseName?: string;
  holder?: string;
  warnings?: string[];
}

/** `denied` is policy and final. `unavailable` means that we could not decide, and clients retry it. */
export type Verdict = Details &
  (
    | { verdict: 'allowed'; reason: AllowReason; patch?: PatchOperation[] }
    | { verdict: 'denied'; reason: DenyReason; message: string }
    | { verdict: 'unavailable'; reason: FaultReason; message: string }
  );

export function allow(reason: AllowReason, details: Details & { patch?: PatchOperation[] } = {}): Verdict {
  return { verdict: 'allowed', reason, ...details };
}

export function deny(reason: DenyReason, message: string, details: Details = {}): Verdict {
  return { verdict: 'denied', reason, message, ...details };
}

export function unavailable(reason: FaultReason, message: string, details: Details = {}): Verdict {
  return { verdict: 'unavailable', reason, message, ...details };
}

/** Tenants' text in a message: on one line, and of bounded length. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 100 ? `${text.slice(0, 100)}...` : text);
}
