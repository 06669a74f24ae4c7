// Stands in for kube-proxy: node forwarder.ts CLUSTER_IP PORT BACKEND_PORT...
import { connect, createServer, type Socket } from 'node:net';

const [host, port, ...backends] = process.argv.slice(2);
let next = 0;

function forward(client: Socket, candidates: string[]): void {
  const [backend, ...rest] = candidates;
  if (backend === undefined) {
    client.resetAndDestroy();
    return;
  }
  const upstream = connect({ host: '127.0.0.1', port: Number(backend), noDelay: true });
  upstream.once('error', () => forward(client, rest));
  upstream.once('connect', () => {
    upstream.removeAllListeners('error').on('error', () => client.destroy());
    client.on('close', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  });
}

createServer({ noDelay: true }, (client) => {
  client.on('error', () => client.destroy());
  next = (next + 1) % backends.length;
  forward(client, [...backends.slice(next), ...backends.slice(0, next)]);
}).listen({ host, port: Number(port), backlog: 4096 });
