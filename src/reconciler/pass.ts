import { deployerUser } from '../api/deployer.ts';
import { type FailureReason, ReleaseFailure } from '../api/failure.ts';
import { durationSeconds } from '../api/fields.ts';
import { HELM_RELEASES, type HelmRelease, helmReleaseSpec } from '../api/helm-release.ts';
import type { FetchChart } from '../charts/fetcher.ts';
import { type Engine, EngineError, type ReleaseRef, type RunOptions } from '../engines/engine.ts';
import type { ReadYaml } from '../engines/helm/yaml-reader.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import { hasCode, KubeError, messageOf } from '../kube/errors.ts';
import type { RecordEvent } from '../kube/events.ts';
import { holderId } from '../naming/holder.ts';
import { markOf, type OwnerMark } from '../naming/owner-mark.ts';
import { effectiveReleaseName } from '../naming/release-name.ts';
import type { ReleasePolicy } from '../policy/release-policy.ts';
import { type Audit, millisecondsSince } from '../telemetry/audit.ts';
import type { Logger } from '../telemetry/log.ts';
import { redact } from './redact.ts';
import { nextStatus, oneLine, type Readiness, type StatusFields, writeStatus } from './status.ts';
import type { Subscriptions } from './subscriptions.ts';

/** What every pass shares. */
export interface Services {
  kube: KubeClient;
  /** Undefined under `--engine none`. */
  engine: Engine | undefined;
  discovery: Discovery;
  fetchChart: FetchChart;
  readYaml: ReadYaml;
  subscriptions: Subscriptions;
  recordEvent: RecordEvent;
  audit: Audit;
  log: Logger;
  ownNamespace: string;
  policy(): ReleasePolicy;
  /** Aborts at shutdown: start nothing more. */
  stopping: AbortSignal;
}

export interface Signals {
  /** Aborts when we may no longer act at all. */
  signal: AbortSignal;
  /** Aborts when the object is deleted during the pass. */
  deleted: AbortSignal;
}

/** One look at one HelmRelease, which has just been read live. */
export interface Pass extends Omit<Services, 'policy'>, Signals {
  object: HelmRelease;
  namespace: string;
  release: ReleaseRef;
  mark: OwnerMark;
  options: RunOptions;
  policy: ReleasePolicy;
  /** The client for everything that is done on the tenant's behalf. */
  deployer: KubeClient;
}

export type EnginePass = Pass & { engine: Engine };

export function beginPass(services: Services, object: HelmRelease, signals: Signals): Pass {
  const { namespace } = object.metadata;
  // Field by field, because an object whose spec is otherwise invalid must still be able to uninstall.
  const { wait, timeout, historyLimit } = helmReleaseSpec.shape;
  return {
    ...services,
    ...signals,
    object,
    namespace,
    release: { name: effectiveReleaseName(object).name, namespace },
    mark: markOf(object),
    options: {
      wait: wait.safeParse(object.spec?.wait).data ?? false,
      timeoutSeconds: Math.min(durationSeconds(timeout.safeParse(object.spec?.timeout).data ?? '5m'), 3600),
      historyLimit: historyLimit.safeParse(object.spec?.historyLimit).data ?? 10,
    },
    policy: services.policy(),
    deployer: services.kube.as(deployerUser(namespace)),
  };
}

/** For whatever waits on workloads: nobody should sit out spec.timeout to delete a release. */
export function untilDeleted({ signal, deleted }: Signals): AbortSignal {
  return AbortSignal.any([signal, deleted]);
}

/** Sets Ready. A failure is also an Event, once for each time it changes the status. */
export async function report(pass: Pass, readiness: Readiness, fields: StatusFields = {}): Promise<void> {
  const { kube, object, signal } = pass;
  const changed = await writeStatus(kube, object, nextStatus(object, readiness, fields, kube.clock.now()), signal);
  if (!changed || readiness.status !== 'False') return;
  const { reason } = readiness;
  const message = oneLine(readiness.message);
  pass.log.info({ object: holderId(HELM_RELEASES, object.metadata), reason, message }, 'not ready');
  await pass.recordEvent(object, { type: 'Warning', reason, message });
}

/** A refusal by the engine or the API server, as a failure free of `values`. Faults that may pass are left as they are. */
export function asFailure(error: unknown, reason: FailureReason, values: string[] = []): unknown {
  if (!(error instanceof EngineError || hasCode(error, 400, 403, 413, 422) || isWebhooksDoing(error))) return error;
  const message = redact(error.message, values);
  const denied = / is forbidden: User "/.test(error.message) && ['RenderFailed', 'ApplyFailed'].includes(reason);
  return new ReleaseFailure(denied ? 'Forbidden' : reason, message);
}

/** Someone else's webhook can be down for days, and can deny with any code. Only the status would tell the tenant. */
function isWebhooksDoing(error: unknown): error is KubeError {
  return error instanceof KubeError && /(failed calling|admission|conversion) webhook/.test(error.message);
}

export interface Step {
  action: string;
  /** The Event on success. */
  done: { reason: string; message: string };
  failed: FailureReason;
  values?: string[];
}

/** Runs something that changes a tenant's release, and leaves an audit record and an Event of it. */
export async function perform(pass: Pass, step: Step, run: () => Promise<void>): Promise<void> {
  const started = performance.now();
  const audit = (outcome: 'succeeded' | 'failed', reason: string, message: string): void =>
    pass.audit({
      audit: 'release',
      action: step.action,
      object: holderId(HELM_RELEASES, pass.object.metadata),
      releaseName: pass.release.name,
      user: deployerUser(pass.namespace),
      outcome,
      reason,
      message: oneLine(message),
      durationMs: millisecondsSince(started),
    });
  try {
    await run();
  } catch (error) {
    const failure = asFailure(error, step.failed, step.values);
    audit('failed', failure instanceof ReleaseFailure ? failure.reason : 'Interrupted', messageOf(failure));
    throw failure;
  }
  audit('succeeded', step.done.reason, step.done.message);
  await pass.recordEvent(pass.object, { type: 'Normal', ...step.done });
}
