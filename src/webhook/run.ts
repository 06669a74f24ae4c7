import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { CertificateKeeper } from '../certs/keeper.ts';
import { FirstSyncRecord } from '../claims/first-sync.ts';
import { liveHolderCheck } from '../claims/holder-check.ts';
import { kubeClaimStore } from '../claims/kube-store.ts';
import type { Runtime } from '../cli/runtime.ts';
import { OUR_KIND } from '../naming/governed-kind.ts';
import { PolicySource } from '../policy/source.ts';
import type { Admission } from './admit.ts';
import { mutate } from './mutate.ts';
import { buildServer } from './server.ts';
import { validate } from './validate.ts';

export interface WebhookOptions {
  host: string;
  port: number;
  service: string;
  shutdownDelay: number;
}

// Longer than the timeoutSeconds we register, so no review that the API server still waits for is cut off.
const CLOSE_DEADLINE_MS = 16_000;

/** Serves reviews until `runtime.stopping` aborts, then drains. */
export async function runWebhook(runtime: Runtime, options: WebhookOptions): Promise<void> {
  const { kube, log, audit, namespace, stopping, stopped } = runtime;
  const stopRequested = once(stopping, 'abort');
  const kinds = [OUR_KIND];
  const policy = new PolicySource(kube, log);
  const firstSync = new FirstSyncRecord(kube, namespace, log);
  const certificates = new CertificateKeeper({ kube, log, namespace, service: options.service });

  const starting = Promise.all([certificates.start(stopped), policy.start(stopped), firstSync.start(stopped)]);
  const [keyPair] = (await Promise.race([starting, stopRequested.then(() => undefined)])) ?? [];
  if (keyPair === undefined) return;

  const context = {
    kube,
    ledger: { store: kubeClaimStore(kube), checkHolder: liveHolderCheck(kube, () => kinds) },
    policy: () => policy.current,
    firstSyncDone: () => firstSync.covers(kinds),
  };
  const admission: Admission = {
    handlers: { mutate, validate: (write, signal) => validate(context, write, signal) },
    audit,
    log,
  };
  const app = buildServer(admission, keyPair);
  certificates.onRenewal((renewed) => app.server.setSecureContext(renewed));
  // Moves callers to another replica, and keeps close() from waiting on a connection that was busy when it began.
  app.addHook('onSend', (_request, reply, payload, done) => {
    if (stopping.aborted) reply.header('connection', 'close');
    done(null, payload);
  });

  await app.listen({ host: options.host, port: options.port });
  runtime.markReady();
  await stopRequested;
  await setTimeout(options.shutdownDelay * 1000);
  await Promise.race([app.close(), setTimeout(CLOSE_DEADLINE_MS, undefined, { ref: false })]);
}
