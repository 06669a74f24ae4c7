import type { Mode } from '../api/tenancy-policy.ts';
import type { PatchOperation } from '../kube/client.ts';
import { withCode } from '../naming/commands.ts';
import type { HelmCommand } from '../telemetry/audit.ts';
import { type ALLOW_REASONS, type DENY_REASONS, FAULT_REASONS } from './reasons.ts';

export type AllowReason = keyof typeof ALLOW_REASONS;
export type DenyReason = keyof typeof DENY_REASONS;
export type FaultReason = keyof typeof FAULT_REASONS;

interface Details {
  releaseName?: string;
  holder?: string;
  warnings?: string[];
  /** Set if a milder mode than Enforce let it through. */
  mode?: Mode;
  /** What else a milder mode let through. */
  otherReasons?: string[];
  /** A refusal's message in words that fit a write which goes ahead. */
  advice?: string;
  /** The command of Helm's that this write begins. */
  helm?: HelmCommand;
}

/**
 * `denied` is policy and final. `unavailable` means that we could not decide, and clients retry it.
 * Under Warn and Audit either becomes `allowed`, and keeps its reason and message for the logs.
 */
export type Verdict = Details &
  (
    | { verdict: 'allowed'; reason: AllowReason | DenyReason | FaultReason; message?: string; patch?: PatchOperation[] }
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

/** Whether Enforce refuses such a write, whatever the mode made of it. */
export function isRefusal({ verdict, mode, reason }: Verdict): boolean {
  return verdict === 'denied' || (mode !== undefined && !Object.hasOwn(FAULT_REASONS, reason));
}

export function withWarnings(verdict: Verdict, warnings: string[]): Verdict {
  return warnings.length === 0 ? verdict : { ...verdict, warnings: [...(verdict.warnings ?? []), ...warnings] };
}

/**
 * What a refusal comes to in a mode. The reason and holder stay, for the audit record. `advisory` is for a kind that
 * warns by default: nobody is preparing to enforce it, so its warning announces no refusal.
 */
export function underMode(verdict: Verdict, mode: Mode, { advisory = false } = {}): Verdict {
  if (verdict.verdict === 'allowed' || mode === 'Enforce') return verdict;
  const { reason, message, releaseName, holder, warnings, advice = message } = verdict;
  const allowed: Verdict = { verdict: 'allowed', reason, message, releaseName, holder, warnings, mode };
  const warning = advisory ? `allowed, but ${advice}` : `would be refused under Enforce: ${message}`;
  // The API server drops a warning that has a line break.
  return withWarnings(allowed, mode === 'Warn' ? [withCode(warning.replace(/\s+/g, ' '), reason)] : []);
}
