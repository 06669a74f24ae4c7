import { connect } from 'node:tls';
import { reviewOf } from '../lab/reviews.ts';
import { type Arm, routeOf } from './arms.ts';
import { defaulted, release } from './releases.ts';

const CONNECTIONS = 16;

/** A mutating review and an ordinary update. */
export function noWriteCalls(arm: Arm): { path: string; review: object }[] {
  const stored = defaulted('ours', 'app');
  const resource = { group: 'helm.bitnami.com', version: 'v1', resource: 'helmreleases' };
  const complete = (review: ReturnType<typeof reviewOf>) => ({
    ...review,
    request: { ...review.request, resource, name: 'app' },
  });
  const reviews = {
    mutate: reviewOf(release('ours', 'app')),
    validate: reviewOf({ ...stored, spec: { ...stored.spec, version: '2' } }, stored),
  };
  return Object.entries(reviews).map(([phase, review]) => ({
    path: `${routeOf(arm, phase)}?timeout=15s`,
    review: complete(review),
  }));
}

/** Reviews answered per second. On bare sockets, so that the client is not what limits the fastest arm. */
export async function reviewsPerSecond(
  port: number,
  calls: { path: string; review: object }[],
  count: number,
): Promise<number> {
  const requests = calls.map(({ path, review }) => {
    const body = JSON.stringify(review);
    return Buffer.from(
      `POST ${path} HTTP/1.1\r\nHost: bench\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
    );
  });
  let sent = 0;
  const drive = (resolve: () => void, reject: (error: Error) => void): void => {
    const socket = connect({ host: '127.0.0.1', port, rejectUnauthorized: false }).setNoDelay().setEncoding('latin1');
    const next = () => (sent < count ? socket.write(requests[sent++ % requests.length]!) : socket.end(resolve));
    let answer = '';
    socket.setTimeout(30_000, () => socket.destroy(new Error('no answer')));
    socket.on('secureConnect', next).on('error', reject);
    socket.on('data', (chunk: string) => {
      answer += chunk;
      const head = answer.indexOf('\r\n\r\n');
      if (head === -1 || answer.length < head + 4 + Number(/content-length: (\d+)/i.exec(answer)?.[1])) return;
      if (!answer.includes('"allowed":true')) socket.destroy(new Error(`not allowed: ${answer}`));
      answer = '';
      next();
    });
  };
  const started = performance.now();
  await Promise.all(Array.from({ length: CONNECTIONS }, () => new Promise<void>(drive)));
  return count / ((performance.now() - started) / 1000);
}
