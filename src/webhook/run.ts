import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import type { Runtime } from '../cli/runtime.ts';
import { type HandlerOptions, startHandlers } from './handlers.ts';
import { buildServer } from './server.ts';
import { servingCertificate, type TlsOptions } from './tls.ts';

export interface ServingOptions extends TlsOptions {
  host: string;
  port: number;
  shutdownDelay: number;
}

// Longer than the timeoutSeconds we register, so no review that the API server still waits for is cut off.
const CLOSE_DEADLINE_MS = 16_000;

/** Serves reviews until `runtime.stopping` aborts, then drains. */
export async function runWebhook(runtime: Runtime, options: ServingOptions, deciding: HandlerOptions): Promise<void> {
  const { log, audit, stopping, stopped } = runtime;
  const stopRequested = once(stopping, 'abort');
  const certificates = servingCertificate(runtime, options);
  const starting = Promise.all([certificates.start(stopped), startHandlers(runtime, deciding)]);
  const started = await Promise.race([starting, stopRequested.then(() => undefined)]);
  if (started === undefined) return;

  const [tls, handlers] = started;
  const app = buildServer({ handlers, audit, log }, tls);
  certificates.onChange((renewed) => app.server.setSecureContext(renewed));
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
