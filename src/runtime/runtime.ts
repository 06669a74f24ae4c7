import { setMaxListeners } from 'node:events';
import type { LevelWithSilent } from 'pino';
import { KubeClient } from '../kube/client.ts';
import { type Credentials, loadCredentials } from '../kube/credentials.ts';
import type { KubeconfigChoice } from '../kube/kubeconfig.ts';
import { Transport } from '../kube/transport.ts';
import { type Audit, auditTo } from '../telemetry/audit.ts';
import { serveHealth } from '../telemetry/health.ts';
import { createLogger, type Logger } from '../telemetry/log.ts';
import { Metrics } from '../telemetry/metrics.ts';

export interface RuntimeOptions extends KubeconfigChoice {
  namespace?: string;
  logLevel: LevelWithSilent;
  healthHost?: string;
  healthPort: number;
}

/** What a long-running command is given. */
export interface Runtime {
  kube: KubeClient;
  credentials: Credentials;
  /** Our own namespace. */
  namespace: string;
  log: Logger;
  audit: Audit;
  metrics: Metrics;
  /** Aborts on SIGTERM or SIGINT: finish what is running. */
  stopping: AbortSignal;
  /** Aborts once the command has returned. For the watches it needs to the end. */
  stopped: AbortSignal;
  markReady: () => void;
}

export async function withRuntime(
  component: string,
  options: RuntimeOptions,
  run: (runtime: Runtime) => Promise<void>,
): Promise<void> {
  const log = createLogger(component, options.logLevel);
  const credentials = loadCredentials(options);
  const transport = new Transport(credentials);
  const stopping = new AbortController();
  const stopped = new AbortController();
  // Every call in flight listens on a signal, so Node's warning at ten says nothing here.
  setMaxListeners(0);
  setMaxListeners(0, stopping.signal, stopped.signal);
  // Not `once`: execa ends the process, and Helm with it, when it finds no other listener for the signal.
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => stopping.abort());

  const metrics = new Metrics();
  let ready = false;
  const health = await serveHealth({
    host: options.healthHost,
    port: options.healthPort,
    isReady: () => ready,
    stopping: stopping.signal,
    metrics,
  });
  try {
    await run({
      kube: new KubeClient(transport),
      credentials,
      namespace: options.namespace ?? credentials.namespace ?? 'helm-tenancy',
      log,
      audit: auditTo(log, (record) => metrics.count(record)),
      metrics,
      stopping: stopping.signal,
      stopped: stopped.signal,
      markReady() {
        if (!ready) log.info('ready');
        ready = true;
      },
    });
    log.info('stopped');
  } finally {
    stopped.abort();
    health.close().closeAllConnections();
    await transport.close();
  }
}
