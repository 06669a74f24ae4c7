import { once } from 'node:events';
import { createServer, type Server } from 'node:http';

export interface HealthOptions {
  host: string;
  port: number;
  isReady: () => boolean;
}

/** Plain HTTP on its own port, so that probes need no certificate. */
export async function serveHealth({ host, port, isReady }: HealthOptions): Promise<Server> {
  const server = createServer((request, response) => {
    if (request.url === '/healthz') response.end('ok\n');
    else if (request.url !== '/readyz') response.writeHead(404).end('not found\n');
    else if (isReady()) response.end('ready\n');
    else response.writeHead(503).end('not ready\n');
  });
  await once(server.listen(port, host), 'listening');
  return server;
}
