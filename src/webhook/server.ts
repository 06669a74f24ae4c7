import type { Server } from 'node:https';
import { type FastifyError, type FastifyInstance, fastify } from 'fastify';
import type { ServingTls } from '../certs/serving.ts';
import { type Admission, admit, type Phase } from './admit.ts';
import type { GuardAddress } from './guards/guard.ts';
import { parseReview } from './review.ts';

/**
 * The API server takes 3 MiB from a client and may escape each byte as six, which makes 18 MiB. A patch adds the
 * stored object to that, and the review carries the old object as well.
 */
export const MAX_REVIEW_BYTES = 32 * 1024 * 1024;

const PATHS: [string, Phase][] = [
  ['/mutate', 'mutate'],
  ['/validate', 'validate'],
  ['/validate/:token/:webhook', 'validate'],
];

export function buildServer(admission: Admission, tls: ServingTls): FastifyInstance<Server> {
  const app = fastify({
    https: { ...tls, requestCert: tls.ca !== undefined, rejectUnauthorized: tls.ca !== undefined },
    bodyLimit: MAX_REVIEW_BYTES,
    // Tenants' objects may contain such keys, and we never merge them into anything.
    onProtoPoisoning: 'ignore',
    onConstructorPoisoning: 'ignore',
    // Above Go's 90 s idle limit, so that the API server is the one to close.
    keepAliveTimeout: 120_000,
    requestTimeout: 35_000,
    return503OnClosing: false,
  });

  for (const [path, phase] of PATHS) {
    app.post<{ Querystring: { timeout?: unknown }; Params: Partial<GuardAddress> }>(path, {
      async handler(request, reply) {
        const review = parseReview(request.body);
        // With a uid to echo, a denial shows its message to the user. An HTTP error would not.
        if ('problem' in review && review.uid === undefined) reply.code(400);
        const { token, webhook } = request.params;
        const guard = token !== undefined && webhook !== undefined ? { token, webhook } : undefined;
        return admit(admission, { phase, guard, callerAddress: request.ip }, review, budgetMs(request.query.timeout));
      },
      errorHandler(error: FastifyError, request, reply) {
        const problem =
          error.statusCode === 413
            ? `it is larger than ${MAX_REVIEW_BYTES / 1024 / 1024} MiB`
            : 'its body is not JSON sent as application/json';
        // Fastify would hang up, and a caller that is still sending would see a broken pipe instead of the reason.
        reply.removeHeader('connection');
        const refusal = admit(admission, { phase, callerAddress: request.ip }, { problem, uid: undefined }, 0);
        void refusal.then((body) => reply.code(error.statusCode ?? 400).send(body));
      },
    });
  }
  return app;
}

/** The API server rounds the time it will wait up to a second, so we answer more than a second early. */
function budgetMs(timeout: unknown): number {
  const seconds = typeof timeout === 'string' ? Number(/^(\d{1,2})s$/.exec(timeout)?.[1] ?? 10) : 10;
  return Math.max(Math.min(seconds, 30) * 1000 - 1200, 500);
}
