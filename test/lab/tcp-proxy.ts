import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { Transform } from 'node:stream';
import { freePort } from './ports.ts';

/** Sits between the product and the API server, to count connections and to break them. */
export class TcpProxy {
  port = 0;
  connections = 0;
  /** While set, new connections are reset. */
  refusing = false;
  /** Holds back what the product sends, by this long. */
  delayMs = 0;
  readonly #pairs = new Set<[Socket, Socket]>();
  readonly #server = createServer({ noDelay: true });

  async listen(upstreamPort: number): Promise<this> {
    this.#server.on('connection', (client) => {
      if (this.refusing) return void client.resetAndDestroy();
      this.connections += 1;
      const pair: [Socket, Socket] = [client, connect({ host: '127.0.0.1', port: upstreamPort, noDelay: true })];
      this.#pairs.add(pair);
      for (const socket of pair) {
        socket.on('error', () => undefined);
        socket.on('close', () => {
          this.#pairs.delete(pair);
          for (const end of pair) end.destroy();
        });
      }
      const delay = new Transform({
        transform: (chunk, _, done) => {
          if (this.delayMs > 0) setTimeout(done, this.delayMs, null, chunk);
          else done(null, chunk);
        },
      });
      client.pipe(delay).pipe(pair[1]).pipe(client);
    });
    this.port = await freePort();
    await once(this.#server.listen(this.port, '127.0.0.1'), 'listening');
    return this;
  }

  /** The open connections stay open and carry nothing more, as behind a NAT that has forgotten them. */
  silence(): void {
    for (const socket of [...this.#pairs].flat()) socket.unpipe().pause();
  }

  cut(): void {
    for (const [client] of this.#pairs) client.destroy();
  }

  close(): void {
    this.cut();
    this.#server.close();
  }
}
