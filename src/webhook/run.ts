import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { CertificateKeeper } from '../certs/keeper.ts';
import type { Runtime } from '../cli/runtime.ts';
import { type HandlerOptions, startHandlers } from './handlers.ts';
import { buildServer } from './server.ts';

export interface ServingOptions {
  host: string;
  port: number;
  service: string;
  shutdownDelay: number;
}

// Longer than the timeoutSeconds we register, so no review that the API server still waits for is cut off.
const CLOSE_DEADLINE_MS = 16_000;

/** Serves reviews until `runtime.stopping` aborts, then drains. */
export async function runWebhook(runtime: Runtime, options: ServingOptions, deciding: HandlerOptions): Promise<void> {
  const { kube, log, audit, namespace, stopping, stopped } = runtime;
  const stopRequested = once(stopping, 'abort');
  const certificates = new CertificateKeeper({ kube, log, namespace, service: options.service });
  const starting = Promise.all([certificates.start(stopped), startHandlers(runtime, deciding)]);
  const started = await Promise.race([starting, stopRequested.then(() => undefined)]);
  if (started === undefined) return;

  const [keyPair, handlers] = started;
  const app = buildServer({ handlers, audit, log }, keyPair);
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
