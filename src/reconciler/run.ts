import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { LEASE_NAME } from '../api/installation.ts';
import { backoff, pause } from '../async/pause.ts';
import { KubeClient } from '../kube/client.ts';
import type { Credentials } from '../kube/credentials.ts';
import { KubeError, messageOf } from '../kube/errors.ts';
import { Transport } from '../kube/transport.ts';
import { Fence } from '../replicas/fence.ts';
import { Replica } from '../replicas/replica.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { assemble, type ControllersOptions } from './controllers.ts';

export interface ReconcilerOptions {
  controllers: ControllersOptions;
  healthPort: number;
  gracePeriod: number;
}

/** Reconciles until `runtime.stopping` aborts. Rejects, with no worker left, if it loses the Lease. */
export async function runReconciler(runtime: Runtime, options: ReconcilerOptions): Promise<void> {
  const { kube, log, namespace, stopping } = runtime;
  const stopRequested = once(stopping, 'abort');
  const { engine, workDirectory } = options.controllers;
  // No token can fence Tiller, so it has one reconciler. Without an engine there is nothing to fence.
  const fence = engine.name === 'helm' ? await openFence(runtime, join(workDirectory, 'tokens')) : undefined;
  const identity = `${hostname()}:${options.healthPort}_${randomBytes(4).toString('hex')}`;
  const replica = new Replica({ kube, log, lease: { namespace, name: LEASE_NAME }, identity, fence });
  // A rolling update goes on to the pod that holds the Lease only once the one that waits for it is ready.
  for (const event of ['slots', 'standby'] as const) replica.once(event, runtime.markReady);
  // The controllers have connections of their own, so that no number of tenants' calls can make a renewal wait.
  const controllers = assemble(
    connected(runtime, fence?.credentials(runtime.credentials)),
    replica,
    options.controllers,
  );
  await replica.join(stopping);
  if (stopping.aborted) return replica.leave();

  const drained = new AbortController();
  const leaseKept = replica.keep(drained.signal);
  // It starts, works and drains. Losing the Lease cuts any of those short.
  try {
    await Promise.race([controllers.start(), stopRequested, leaseKept]);
    replica.become('working');
    await Promise.race([stopRequested, leaseKept]);
    replica.become('leaving');
    await Promise.race([controllers.stop(), pause(options.gracePeriod * 1000, drained.signal), leaseKept]);
  } finally {
    drained.abort();
    await leaseKept.catch(() => undefined);
    replica.term.end('the reconciler was shut down, and its --grace-period ran out');
    await controllers.stop();
  }
  await replica.leave();
}

async function openFence(
  { kube, log, namespace, stopping }: Runtime,
  tokenDirectory: string,
): Promise<Fence | undefined> {
  for (let failures = 1; !stopping.aborted; failures += 1) {
    try {
      return await Fence.open(kube, namespace, tokenDirectory, stopping);
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
      log.warn({ error: messageOf(error) }, 'could not review our rights');
      await pause(backoff(failures, 200, 3000), stopping);
    }
  }
  return undefined;
}

function connected(runtime: Runtime, credentials: Credentials = runtime.credentials): Runtime {
  const transport = new Transport(credentials);
  runtime.stopped.addEventListener('abort', () => void transport.close());
  return { ...runtime, credentials, kube: new KubeClient(transport) };
}
