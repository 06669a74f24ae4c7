// Stands in for kube-proxy: node forwarder.ts CLUSTER_IP PORT BACKEND_PORT[:HEALTH_PORT]...
import { connect, createServer, type Socket } from 'node:net';
import { setTimeout } from 'node:timers/promises';

const [host, port, ...listed] = process.argv.slice(2);
const backends = listed.map((it) => it.split(':')).map(([serving, health]) => ({ serving, health, unready: false }));
type Backend = (typeof backends)[number];
let next = 0;

function forward(client: Socket, candidates: Backend[]): void {
  const [backend, ...rest] = candidates;
  if (backend === undefined) {
    client.resetAndDestroy();
    return;
  }
  const upstream = connect({ host: '127.0.0.1', port: Number(backend.serving), noDelay: true });
  upstream.once('error', () => forward(client, rest));
  upstream.once('connect', () => {
    upstream.removeAllListeners('error').on('error', () => client.destroy());
    client.on('close', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  });
}

async function watchReadiness(backend: Backend): Promise<never> {
  for (;;) {
    const answer = await fetch(`http://127.0.0.1:${backend.health}/readyz`, { method: 'HEAD' }).catch(() => undefined);
    backend.unready = answer?.ok === false;
    await setTimeout(500);
  }
}

createServer({ noDelay: true }, (client) => {
  client.on('error', () => client.destroy());
  next = (next + 1) % backends.length;
  const inTurn = [...backends.slice(next), ...backends.slice(0, next)];
  // As with kube-proxy, a replica that is shutting down gets new connections only when there is no other.
  forward(
    client,
    inTurn.toSorted((a, b) => Number(a.unready) - Number(b.unready)),
  );
}).listen({ host, port: Number(port), backlog: 4096 });

if (backends.length > 1) await Promise.all(backends.map(watchReadiness));
