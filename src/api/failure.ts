import type { ObjectRef, Permission } from './helm-release.ts';

/** Every reason for which a HelmRelease can be Ready=False. */
export const FAILURE_REASONS = [
  'Conflict',
  'ReleaseNotOwned',
  'AdoptionUnsafe',
  'DependencyNotReady',
  'DependencyCycle',
  'InvalidSpec',
  'TargetNamespaceMissing',
  'ValuesUnavailable',
  'ValuesInvalid',
  'CredentialsUnavailable',
  'ChartUnavailable',
  'ChartInvalid',
  'RenderFailed',
  'Forbidden',
  'ObjectConflict',
  'DataAtRisk',
  'ChangedByHand',
  'ApplyFailed',
  'InstallFailed',
  'UpgradeFailed',
  'RollbackFailed',
  'UninstallFailed',
  'LimitExceeded',
  'InternalError',
] as const;

export type FailureReason = (typeof FAILURE_REASONS)[number];

export interface FailureDetails {
  /** The rights whose absence caused it. */
  needs?: Permission[];
  /** The kind whose absence caused it. */
  needsKind?: { apiVersion: string; kind: string };
  /** The objects whose data it would have lost. */
  atRisk?: ObjectRef[];
  /** What Helm, Tiller, the API server or a hook said. It may quote values, so Events and logs never show it. */
  said?: string;
  /** False only if no Secret can be among what `said` quotes. */
  secretInputs?: boolean;
  /** Whether the chart's templates hold this text word for word, so that it is no value. */
  inChart?: (text: string) => boolean;
  /** How long a server asked us to wait. An earlier attempt fails without asking it. */
  retryAfterMs?: number;
  /** Which of the sandbox's limits was passed. */
  limit?: string;
  /** The attempt changed the release before it failed, which disturbs what is running. */
  disruptive?: boolean;
  /** What it disturbed has been rolled back, or that has been tried. */
  undone?: boolean;
  /** The API server, or a webhook behind it, could not answer. Nobody refused anything. */
  outage?: boolean;
}

/** Something a tenant should hear about. Its message goes into status, Events and logs, so it holds no values. */
export class ReleaseFailure extends Error {
  override readonly name = 'ReleaseFailure';
  readonly reason: FailureReason;
  readonly details: FailureDetails;

  constructor(reason: FailureReason, message: string, details: FailureDetails = {}) {
    super(message);
    this.reason = reason;
    this.details = details;
  }

  with({
    reason = this.reason,
    message = this.message,
    ...details
  }: FailureDetails & { reason?: FailureReason; message?: string }): ReleaseFailure {
    return new ReleaseFailure(reason, message, { ...this.details, ...details });
  }
}
