import { randomBytes } from 'node:crypto';
import { EVENTS } from '../api/built-in.ts';
import type { KubeObject } from '../api/object.ts';
import type { Logger } from '../telemetry/log.ts';
import type { KubeClient } from './client.ts';
import { messageOf } from './errors.ts';

export interface Happening {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

export type RecordEvent = (about: KubeObject, happening: Happening) => Promise<void>;

/** Events are a courtesy: a failure to write one never fails the work it tells of. */
export function eventRecorder(kube: KubeClient, log: Logger): RecordEvent {
  return async ({ apiVersion, kind, metadata: { namespace, name, uid } }, { type, reason, message }) => {
    const now = new Date(kube.clock.now()).toISOString();
    const prefix = name.slice(0, 200).replace(/[-.]+$/, '');
    const event = {
      metadata: { namespace: namespace ?? 'default', name: `${prefix}.${randomBytes(8).toString('hex')}` },
      involvedObject: { apiVersion, kind, namespace, name, uid },
      source: { component: 'helm-tenancy' },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
      type,
      reason,
      message,
    };
    await kube.create(EVENTS, event, AbortSignal.timeout(5000)).catch((error: unknown) => {
      log.debug({ reason, error: messageOf(error) }, 'could not record an Event');
    });
  };
}
