import type { ObjectRef, Permission } from './helm-release.ts';
import type { TypeMeta } from './object.ts';

/** Every reason for which a HelmRelease can be Ready=False, with what docs/reference/reasons.md says of it. */
export const FAILURES = {
  Conflict: 'Another object holds the name. Delete this one, which leaves the release alone, and use another name.',
  ReleaseNotOwned: "A release of this name exists and is not this object's. Adopt it, or use another name.",
  AdoptionUnsafe: 'Adopting it would lose what the message lists, or it is not at rest. Nothing was changed.',
  DependencyNotReady: 'It waits for a release in `dependsOn`.',
  DependencyCycle: 'It waits for itself, by way of `dependsOn`. Remove one of the entries.',
  InvalidSpec: 'Correct the field that the message names.',
  TargetNamespaceMissing: 'Recreate the target and grant it again, or take it off `targetNamespaces`.',
  ValuesUnavailable: 'Create the `valuesFrom` source, or mark it `optional`.',
  ValuesInvalid: 'Fix the YAML at the line given.',
  CredentialsUnavailable: 'Create the Secret or key that `auth` names.',
  ChartUnavailable: 'The repository, chart or version cannot be had, or a download passed a limit.',
  ChartInvalid: 'The archive is not a usable chart.',
  RenderFailed: 'A template, the values schema or a patch failed, or a kind is not served. Nothing was applied.',
  Forbidden: 'The chart needs rights that the deployer lacks. An admin prints them with `helm-tenancy grant`.',
  ObjectConflict: "The change would overwrite an object that the release does not own. Rename the chart's.",
  DataAtRisk: 'The change would delete data, and was stopped. Undo it, mark the object `keep`, or allow the delete.',
  ChangedByHand: 'Someone has upgraded the release by hand to another chart. Roll that back, or change the spec.',
  ApplyFailed: 'The API server, or a webhook behind it, refused a CRD, a restored object or a record.',
  InstallFailed: 'Fix the cause. What the attempt created stays, and the next attempt goes on from there.',
  UpgradeFailed: 'Fix the cause. The dry run refused it, or it was rolled back, unless `onFailure` is `Retry`.',
  RollbackFailed: 'The upgrade and its rollback both failed. Fix the spec, and the next upgrade starts from there.',
  UninstallFailed: "The message says what is left. The delete is retried until the policy's `cleanupDeadline`.",
  LimitExceeded: 'The release needs too much memory or time. The message names the limit and its flag.',
  InternalError: 'helm-tenancy itself failed, as on a full disk. It tries again for as long as it takes.',
};

export type FailureReason = keyof typeof FAILURES;
export const FAILURE_REASONS = Object.keys(FAILURES) as FailureReason[];

export interface FailureDetails {
  /** The rights whose absence caused it. */
  needs?: Permission[];
  /** The kind whose absence caused it. */
  needsKind?: TypeMeta;
  /** The objects whose data it would have lost. */
  atRisk?: ObjectRef[];
  /** The claims that would have gone with those. */
  claimsAtRisk?: ObjectRef[];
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
