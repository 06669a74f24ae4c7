import type { Server } from 'node:https';
import { setTimeout } from 'node:timers/promises';
import type { FastifyInstance } from 'fastify';

// Longer than the timeoutSeconds we register, so no review that the API server still waits for is cut off.
const CLOSE_DEADLINE_MS = 16_000;
const QUIET_MS = 500;

/** Gives a function that keeps serving for `delayMs`, while the Service stops sending to us, and then closes. */
export function drainable(app: FastifyInstance<Server>, stopping: AbortSignal): (delayMs: number) => Promise<void> {
  let inFlight = 0;
  app.addHook('onRequest', (_request, reply, done) => {
    inFlight += 1;
    reply.raw.on('close', () => {
      inFlight -= 1;
    });
    done();
  });
  // Moves callers to another replica.
  app.addHook('onSend', (_request, reply, payload, done) => {
    if (stopping.aborted) reply.header('connection', 'close');
    done(null, payload);
  });

  return async (delayMs) => {
    await setTimeout(delayMs);
    const closed = app.close();
    const deadline = performance.now() + CLOSE_DEADLINE_MS;
    const isBusy = (): boolean => inFlight > 0 && performance.now() < deadline;
    do await setTimeout(QUIET_MS);
    while (isBusy());
    // The API server dials spare connections that it may never use, and Node does not count those as idle.
    app.server.closeAllConnections();
    await Promise.race([closed, setTimeout(QUIET_MS)]);
  };
}
