import { isDeepStrictEqual } from 'node:util';
import { deployerUser } from '../../api/deployer.ts';
import { type FailureReason, ReleaseFailure } from '../../api/failure.ts';
import {
  CHANGED_BY_ANNOTATION,
  type Condition,
  findCondition,
  HELM_RELEASES,
  type HelmRelease,
  type HelmReleaseStatus,
} from '../../api/helm-release.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Waiting } from '../../deployer/context.ts';
import type { Deployer } from '../../deployer/deployer.ts';
import type { ReleaseRequest } from '../../deployer/request.ts';
import { EngineUnavailable } from '../../engines/engine-error.ts';
import type { PatchOperation } from '../../kube/client.ts';
import { KubeError } from '../../kube/errors.ts';
import type { RecordEvent } from '../../kube/events.ts';
import { holderId } from '../../naming/holder.ts';
import type { Notice } from '../../plan/step.ts';
import { type Audit, type ChartId, millisecondsSince, type ReleaseRecord } from '../../telemetry/audit.ts';
import type { ReconcilerMetrics } from '../../telemetry/reconciler-metrics.ts';
import { bounded, publicMessageOf, wholeTextOf } from './compose.ts';
import { dropError, ERROR_KEY, errorSecretName, storeError } from './error-secret.ts';
import { asFailure, describeFault } from './failures.ts';
import type { Outcome } from './outcomes.ts';
import {
  oneLine,
  type Readiness,
  type StatusFields,
  withObserved,
  withoutWaiting,
  withReadiness,
  withWaiting,
} from './status.ts';

export interface ReportServices {
  recordEvent: RecordEvent;
  audit: Audit;
  log: (fields: Record<string, string>, message: string) => void;
  metrics: Pick<ReconcilerMetrics, 'limitHit' | 'fault'>;
}

/** Everything that changes a tenant's release: its Event's reason on success, and Ready's on failure. */
const ACTIONS = {
  'apply-crds': ['CRDsApplied', 'ApplyFailed'],
  install: ['Installed', 'InstallFailed'],
  upgrade: ['Upgraded', 'UpgradeFailed'],
  adopt: ['Adopted', 'ApplyFailed'],
  migrate: ['RecordMigrated', 'ApplyFailed'],
  repair: ['DriftRepaired', 'ApplyFailed'],
  unlock: ['Unlocked', 'ApplyFailed'],
  rollback: ['RolledBack', 'RollbackFailed'],
  restore: ['Restored', 'ApplyFailed'],
  discard: ['Discarded', 'UninstallFailed'],
  uninstall: ['Uninstalled', 'UninstallFailed'],
  'clean-up': ['CleanedUp', 'UninstallFailed'],
} as const;

/** A change that is stopped for one of these would have harmed data or someone else's object, which auditors ask about. */
const REFUSALS: FailureReason[] = ['DataAtRisk', 'ObjectConflict', 'AdoptionUnsafe', 'ReleaseNotOwned'];

/** `done` is the message on success. */
type Deed = { action: keyof typeof ACTIONS; chart: ChartId; done: string };

/** The only writer of a HelmRelease's status, Events and audit records. */
export class Reporter {
  readonly #request: ReleaseRequest;
  readonly #services: ReportServices;
  readonly #deployer: Deployer;
  #status: HelmReleaseStatus | undefined;

  constructor(request: ReleaseRequest, services: ReportServices, deployer: Deployer) {
    this.#request = request;
    this.#services = services;
    this.#deployer = deployer;
    this.#status = request.object.status;
  }

  /** As last written. */
  get status(): Readonly<HelmReleaseStatus> {
    return this.#status ?? {};
  }

  progress(message: string, fields?: StatusFields): Promise<void> {
    return this.settle({ readiness: { status: 'Unknown', reason: 'Progressing', message }, fields, observed: [] });
  }

  /** Writes an outcome. Bad news is also an Event, once for each time that it changes the status. */
  async settle({ readiness, fields, observed, waiting, gone }: Outcome): Promise<void> {
    if (gone) return;
    const before = this.status;
    if (readiness?.status === 'True' && before.failures !== undefined)
      await dropError(this.#request.object, this.#deployer);
    const shown = readiness && { ...readiness, message: await this.#statusMessage(readiness) };
    if (readiness !== undefined || this.#status !== undefined) {
      await this.#write((object, now) => {
        const next = {
          ...object,
          status: { ...(shown ? withReadiness(object, shown, now) : object.status), ...fields },
        };
        if (observed !== undefined) next.status = withObserved(next, observed, now);
        return waiting ? withWaiting(next, waiting.reason, waiting.message, now) : withoutWaiting(next);
      });
    }
    for (const { type, status, reason, message } of observed ?? []) {
      const was = findCondition(before, type)?.status;
      const worsened =
        type === 'Drifted'
          ? status === 'True' && was !== 'True'
          : status === 'False' && was === 'True' && reason !== 'InProgress';
      if (worsened) await this.warn(type === 'Drifted' ? 'DriftDetected' : 'Unhealthy', message);
    }

    const failureIn = (status: HelmReleaseStatus) => [findCondition(status, 'Ready'), status.failures, status.cleanup];
    if (readiness?.status !== 'False' || isDeepStrictEqual(failureIn(before), failureIn(this.status))) return;
    const [reason, message] = [readiness.reason, oneLine(readiness.message)];
    const limit = readiness.failure?.details.limit;
    if (limit !== undefined) this.#services.metrics.limitHit(limit);
    const isNew = !isDeepStrictEqual(findCondition(before, 'Ready'), findCondition(this.status, 'Ready'));
    if (isNew && REFUSALS.includes(reason) && !readiness.failure?.details.disruptive)
      this.audit({}, { action: 'refuse', outcome: 'failed', reason, message, durationMs: 0 });
    this.#services.log({ object: this.#holder, reason, message }, 'not ready');
    await this.warn(reason, message);
  }

  /**
   * Shows an error that is not the release's doing, and is retried. It changes Ready only where there is no result to
   * keep: one of our own, for a spec that is neither deployed nor stalled.
   */
  async fault(error: unknown, { isMonitor = false } = {}): Promise<void> {
    const reason =
      error instanceof EngineUnavailable
        ? 'TillerUnavailable'
        : error instanceof KubeError
          ? 'ApiError'
          : 'InternalError';
    this.#services.metrics.fault(reason);
    const current = (type: string): Condition | undefined => {
      const found = findCondition(this.#status, type);
      return found?.observedGeneration === this.#request.object.metadata.generation ? found : undefined;
    };
    const hasResult = isMonitor || current('Ready')?.status === 'True' || current('Stalled') !== undefined;
    if (reason === 'InternalError' && !hasResult) {
      const message = `helm-tenancy failed, and will try again: ${describeFault(error)}. If this stays, tell a cluster admin.`;
      return this.settle({ readiness: { status: 'False', reason, message } });
    }
    if (current('Waiting')?.reason === reason) return;
    const isNew = findCondition(this.#status, 'Waiting') === undefined;
    const message = `${describeFault(error)}. This is retried until ${reason === 'TillerUnavailable' ? 'Tiller answers' : 'it works'}.`;
    await this.#write((object, now) => withWaiting(object, reason, message, now));
    if (isNew) await this.warn(reason, message);
  }

  /** Leaves an Event, and an audit record if the notice has an action. */
  async tell({ action, ...happening }: Notice, chart: ChartId = this.status): Promise<void> {
    const { reason, message } = happening;
    if (action !== undefined) this.audit(chart, { action, outcome: 'succeeded', reason, message, durationMs: 0 });
    await this.#services.recordEvent(this.#request.object, { ...happening, message: oneLine(message) });
  }

  warn(reason: string, message: string, about: KubeObject = this.#request.object): Promise<void> {
    return this.#services.recordEvent(about, { type: 'Warning', reason, message: oneLine(message) });
  }

  /** Runs a change, and leaves an audit record and an Event of it once it has ended. One that has to wait has not. */
  async perform(
    { action, chart, done }: Deed,
    run: () => Promise<Waiting | undefined | void>,
  ): Promise<Waiting | undefined> {
    const [reason, failed] = ACTIONS[action];
    const started = performance.now();
    const result = await run().catch(asFailure('ApplyFailed'));
    const durationMs = millisecondsSince(started);
    if (result instanceof ReleaseFailure) {
      const failure = result.reason === 'ApplyFailed' ? result.with({ reason: failed }) : result;
      this.audit(chart, {
        action,
        outcome: 'failed',
        reason: failure.reason,
        message: publicMessageOf(failure),
        durationMs,
      });
      throw failure;
    }
    if (result !== undefined) return result;
    this.audit(chart, { action, outcome: 'succeeded', reason, message: done, durationMs });
    await this.tell({ type: 'Normal', reason, message: done });
    return undefined;
  }

  audit(
    { chartVersion, chartDigest }: ChartId,
    record: Omit<ReleaseRecord, 'audit' | 'object' | 'releaseName' | 'user' | keyof ChartId>,
  ): void {
    const { name, namespace } = this.#request.owner.release;
    const changedBy = this.#request.object.metadata.annotations?.[CHANGED_BY_ANNOTATION]?.slice(0, 256);
    const about = {
      object: this.#holder,
      releaseName: name,
      chartVersion: chartVersion?.slice(0, 256),
      chartDigest,
      user: deployerUser(namespace),
      changedBy,
    };
    this.#services.audit({ audit: 'release', ...about, ...record, message: oneLine(record.message) });
  }

  get #holder(): string {
    return holderId(HELM_RELEASES, this.#request.object.metadata);
  }

  /** What may quote a Secret goes into a Secret, and the status points there. */
  async #statusMessage(readiness: Readiness): Promise<string> {
    const failure = readiness.status === 'False' ? readiness.failure : undefined;
    const said = failure?.details.said;
    if (failure === undefined || said === undefined) return readiness.message;
    const whole = wholeTextOf(failure);
    if (whole !== undefined) return whole;
    const { object } = this.#request;
    const read = `kubectl get secret ${errorSecretName(object)} -n ${object.metadata.namespace} -o jsonpath={.data.${ERROR_KEY}} | base64 -d`;
    const stored = await storeError(object, bounded(said), this.#deployer);
    return `${readiness.message}. ${stored ? `The whole error may quote a Secret. Read it with: ${read}` : 'The rest may quote a Secret.'}`;
  }

  async #write(next: (object: HelmRelease, now: number) => HelmReleaseStatus): Promise<void> {
    const kube = this.#deployer.own;
    const object = { ...this.#request.object, status: this.#status };
    // Through JSON to drop undefined fields, so that it compares equal to what the server holds.
    const status = JSON.parse(JSON.stringify(next(object, kube.clock.now()))) as HelmReleaseStatus;
    if (isDeepStrictEqual(status, this.#status)) return;
    const { namespace, name, uid } = object.metadata;
    const operations: PatchOperation[] = [
      { op: 'test', path: '/metadata/uid', value: uid },
      { op: 'add', path: '/status', value: status },
    ];
    await kube.patch(HELM_RELEASES, { namespace, name, subresource: 'status' }, operations, this.#deployer.signal);
    this.#status = status;
  }
}
