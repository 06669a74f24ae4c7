import type { Resource } from '../api/object.ts';
import type { Claim } from '../claims/claim.ts';
import type { Memo, Topic } from '../deployer/context.ts';
import type { Access, Credentials } from '../kube/credentials.ts';
import type { RecordEvent } from '../kube/events.ts';
import type { MonitorState } from '../monitor/monitor.ts';
import type { Limit, Limits, Size } from '../sandbox/limits.ts';
import type { Wait } from '../sandbox/sandbox.ts';
import type { AuditRecord } from '../telemetry/audit.ts';
import type { TillerAddress } from '../tiller/client.ts';

// What the main process and a worker say to each other. The main process sends only what a pass cannot read by itself,
// and gets back only text that is cut to a fixed length, and digests in place of names.

/** Sent once, when the worker has started. */
export interface WorkerSettings {
  size: Size;
  limits: Limits;
  engine: { name: 'helm' | 'none' } | { name: 'tiller'; address: TillerAddress };
  helmBin: string;
  workDirectory: string;
  /** Its programs' private folders, which are removed when it ends. */
  runsDirectory: string;
  ownNamespace: string;
  connection: Omit<Credentials, 'access'>;
}

export interface Job {
  id: number;
  /** `owns` only asks whether the object already has its release. */
  task: 'reconcile' | 'monitor' | 'owns';
  /** From a cache, so it only says which object to read. */
  object: { namespace: string; name: string; uid?: string };
  /** The spec of the TenancyPolicy in force, as JSON. */
  policy: string;
  /** The object's claims, which have just been settled. */
  claims: Claim[];
  memo: Memo;
  monitored: MonitorState;
  /** The limit over which the last job of this kind took a large worker down. */
  exceeded?: Limit;
}

export interface JobResult {
  /** Left out when only a change calls for another job. */
  nextLookMs?: number;
  /** The other kind of job is due. */
  alsoDue?: 'reconcile' | 'monitor';
  /** The pass ended at a hook or a workload, so someone is waiting for the next. */
  isUnderWay?: boolean;
  /** It was cut off, and has to be done again. */
  interrupted?: boolean;
  /** It needs a larger worker. */
  outgrown?: Limit;
  /** An error that is not the release's doing. */
  fault?: string;
  owns?: boolean;
  memo?: Memo;
  monitored?: MonitorState;
}

/** Objects of one kind in one namespace, by `objectKey`. */
export interface Interest {
  resource: Resource;
  namespace: string | undefined;
  labelSelector?: string;
  keys: string[];
}

/** What a worker may ask of the main process, for the job of that id. */
export interface MainCalls {
  ready(): void;
  access(refused: boolean): Promise<Access>;
  /** Resolves to the keys that may have changed since the last call under this topic. */
  watch(id: number, topic: Topic, interests: Interest[]): Promise<string[]>;
  /** Rejects if the job may no longer act. */
  remember(id: number, memo: Memo): void;
  waiting(id: number, wait: Wait | undefined): void;
  recordEvent: RecordEvent;
  audit(record: AuditRecord): void;
  log(fields: Record<string, string>, message: string): void;
  count(metric: 'limitHit' | 'fault', label: string): void;
}

/** Why a job is to end: `deleted` ends only what changes nothing, and `stopping` keeps it from starting more. */
export type Cause = 'aborted' | 'deleted' | 'stopping';

export interface WorkerCalls {
  configure(settings: WorkerSettings): Promise<void>;
  run(job: Job): Promise<JobResult>;
  end(id: number, cause: Cause): void;
}
