import type { Logger } from './log.ts';

/** On the record of the write with which anyone's Helm begins a command, which each command has exactly one of. */
export interface HelmCommand {
  action: 'install' | 'upgrade' | 'rollback' | 'uninstall';
  revision: number;
  chartName?: string;
  chartVersion?: string;
}

export interface AdmissionRecord extends Partial<HelmCommand> {
  audit: 'admission';
  phase: 'mutate' | 'validate';
  requestUid?: string;
  user?: string;
  /** Who posted the review. Any address but an API server's means that it is forged, `user` included. */
  callerAddress?: string;
  operation?: string;
  /** group/kind/namespace/name. The name is empty while `generateName` has not produced one. */
  object?: string;
  releaseName?: string;
  verdict: 'allowed' | 'denied' | 'unavailable';
  reason: string;
  /** Who has the name, when that is why it was denied. */
  holder?: string;
  /** Absent where it depends on a namespace's labels, and there was no objection to read them for. */
  mode?: string;
  /** On an UPDATE: the names of the fields of the spec that differ. */
  changed?: string[];
  dryRun: boolean;
  durationMs: number;
}

/** Which chart an action was about, as far as that is known. */
export interface ChartId {
  chartVersion?: string;
  chartDigest?: string;
}

export interface ReleaseRecord extends ChartId {
  audit: 'release';
  action: string;
  object: string;
  releaseName: string;
  /** The identity the action ran as. */
  user: string;
  /** The person whose edit caused it, as the webhook saw them. */
  changedBy?: string;
  outcome: 'succeeded' | 'failed';
  reason: string;
  message: string;
  durationMs: number;
}

export interface ClaimRecord {
  audit: 'claim';
  action: 'freed' | 'handed-over' | 'contested';
  releaseName: string;
  scope: string;
  cluster: string;
  /** Who had the name until now. One that is contested still has it. */
  holder: string;
  /** Who has it from now on. */
  successor?: string;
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
