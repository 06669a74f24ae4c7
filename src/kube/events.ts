import { hash, randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { EVENTS } from '../api/built-in.ts';
import type { KubeObject } from '../api/object.ts';
import type { Logger } from '../telemetry/log.ts';
import type { KubeClient } from './client.ts';
import { ignoring, messageOf } from './errors.ts';

export interface Happening {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

export type RecordEvent = (about: KubeObject, happening: Happening) => Promise<void>;

interface Written {
  name: string;
  message: string;
  count: number;
}

/** As in client-go: beyond this many messages for one object and reason, the newest Event stands for the rest. */
const MAX_SIMILAR = 10;

/** A repeat raises its Event's count. Events are a courtesy: a failure to write one never fails the work it tells of. */
export function eventRecorder(kube: KubeClient, log: Logger): RecordEvent {
  const written = new LRUCache<string, Written[]>({ max: 4096 });

  async function record({ apiVersion, kind, metadata }: KubeObject, happening: Happening, signal: AbortSignal) {
    const { namespace = 'default', name, uid } = metadata;
    const now = kube.clock.timestamp();
    const key = `${uid} ${happening.type} ${happening.reason}`;
    const message = hash('sha256', happening.message);
    const similar = written.get(key) ?? [];
    const same = similar.find((it) => it.message === message) ?? similar[MAX_SIMILAR - 1];
    if (same !== undefined) {
      Object.assign(same, { message, count: same.count + 1 });
      const fields = Object.entries({ count: same.count, lastTimestamp: now, message: happening.message });
      const operations = fields.map(([field, value]) => ({ op: 'add', path: `/${field}`, value }) as const);
      // The Event may have expired.
      if (await kube.patch(EVENTS, { namespace, name: same.name }, operations, signal).catch(ignoring(404))) return;
    }
    const created = {
      name: `${name.slice(0, 200).replace(/[-.]+$/, '')}.${randomBytes(8).toString('hex')}`,
      message,
      count: 1,
    };
    written.set(key, [...similar.filter((it) => it !== same), created]);
    const event = {
      metadata: { namespace, name: created.name },
      involvedObject: { apiVersion, kind, namespace: metadata.namespace, name, uid },
      source: { component: 'helm-tenancy' },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
      ...happening,
    };
    await kube.create(EVENTS, event, signal);
  }

  return (about, happening) =>
    record(about, happening, AbortSignal.timeout(5000)).catch((error: unknown) => {
      log.debug({ reason: happening.reason, error: messageOf(error) }, 'could not record an Event');
    });
}
