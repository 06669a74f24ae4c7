import type { Logger } from './log.ts';

/** On the record of the write with which anyone's Helm begins a command, which each command has exactly one of. */
export interface HelmCommand {
  /** Only on the one record with which anyone's Helm begins a command, as are the fields below. */
  action: 'install' | 'upgrade' | 'rollback' | 'uninstall';
  revision: number;
  chartName?: string;
  chartVersion?: string;
}

export interface AdmissionRecord extends Partial<HelmCommand> {
  audit: 'admission';
  phase: 'mutate' | 'validate';
  /** From the API server's request, as are `user`, `operation` and `dryRun`. */
  requestUid?: string;
  user?: string;
  /** Who posted the review. Any address but that of an API server, or of its proxy, means that it is forged, `user` included. */
  callerAddress?: string;
  operation?: string;
  /** group/kind/namespace/name. The name is empty while `generateName` has not produced one. */
  object?: string;
  releaseName?: string;
  /** `unavailable` is a 503. An allowed write can still fail to be stored. */
  verdict: 'allowed' | 'denied' | 'unavailable';
  /** A reason code. Under Warn and Audit, it is the one that Enforce would have refused the write for. */
  reason: string;
  /** The further objections to a command of Helm's that Warn or Audit let through. */
  otherReasons?: string[];
  /** Who has the name, when that is the objection, even where the policy hides that from tenants. */
  holder?: string;
  /** Enforce, Warn or Audit. Absent on a delete, and on a write with no objection whose mode depends on its namespace. */
  mode?: string;
  /** On an UPDATE: the names of the fields of the spec that differ. */
  changed?: string[];
  /** On a DELETE: the object had the annotation `helm-tenancy.dev/allow-delete`. */
  allowDelete?: true;
  dryRun: boolean;
  durationMs: number;
}

/** Which chart an action was about, as far as that is known. */
export interface ChartId {
  chartVersion?: string;
  /** `sha256:` and the hash of the chart's archive. Absent for a revision that was made by hand. */
  chartDigest?: string;
}

export interface ReleaseRecord extends ChartId {
  audit: 'release';
  /**
   * `install`, `upgrade`, `rollback`, `uninstall`, `adopt`, `apply-crds`, `delete-data`, `recreate`, `take-object`,
   * `repair` (drift), `restore` and `clean-up` (objects in other namespaces), `unlock` (a pending revision), `discard`
   * (what was left of a release), `migrate` (retired APIs in a record), `wait` and `test` (when those fail), `by-hand`
   * (someone else ran Helm), `refuse` (a change was stopped to spare data, or what is not the release's) or `abandon` (a clean-up was given up).
   */
  action: string;
  object: string;
  releaseName: string;
  /** The identity the action ran as. */
  user: string;
  /** Who last changed the spec, or began or ended a rollback. Under GitOps it is the tool's account. */
  changedBy?: string;
  outcome: 'succeeded' | 'failed';
  /** The Event's, as is `message`. */
  reason: string;
  message: string;
  durationMs: number;
}

export interface ClaimRecord {
  audit: 'claim';
  /** `contested` means that one more stored object uses the name. A refused attempt is an admission record. */
  action: 'freed' | 'handed-over' | 'contested';
  releaseName: string;
  /** The namespace in which the name is unique, or `*` for the whole cluster. */
  scope: string;
  cluster: string;
  /** Who had the name until now. One that is contested still has it. */
  holder: string;
  /** Who has it from now on. */
  successor?: string;
  /** The other stored objects that use the name. */
  rivals?: string[];
}

export type AuditRecord = AdmissionRecord | ReleaseRecord | ClaimRecord;
export type Audit = (record: AuditRecord) => void;

/** Audit lines have an `audit` field, and are written whatever the log level. */
export function auditTo(log: Logger, count: Audit): Audit {
  const always = log.child({}, { level: 'info' });
  return (record) => {
    always.info(record);
    count(record);
  };
}

export function millisecondsSince(start: number): number {
  return Math.round((performance.now() - start) * 100) / 100;
}
