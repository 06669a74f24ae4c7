import { pause } from '../async/pause.ts';
import { Holders } from '../claims/holder-check.ts';
import { kubeClaimStore } from '../claims/kube-store.ts';
import type { Topic } from '../deployer/context.ts';
import { Governor } from '../governor/governor.ts';
import { ClaimKeeper } from '../keeper/claim-keeper.ts';
import { conflictReporter } from '../keeper/conflicts.ts';
import { KubeClient } from '../kube/client.ts';
import { eventRecorder } from '../kube/events.ts';
import { Transport } from '../kube/transport.ts';
import type { Replica } from '../replicas/replica.ts';
import { keepReports } from '../reports/reports.ts';
import { PolicySource } from '../runtime/policy-source.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { ReconcilerMetrics } from '../telemetry/reconciler-metrics.ts';
import { registerGauges } from './gauges.ts';
import type { WorkerSettings } from './protocol.ts';
import { ReleaseController } from './release-controller.ts';
import { Subscriptions } from './subscriptions.ts';
import { WorkerPool } from './worker-pool.ts';

export interface ControllersOptions
  extends Omit<WorkerSettings, 'size' | 'runsDirectory' | 'ownNamespace' | 'connection'> {
  maxWatches: number;
  concurrency: number;
}

export interface Controllers {
  /** Resolves once they have seen every object, and can take on slots. */
  start(): Promise<void>;
  /** Starts nothing more, and resolves when running work has ended. */
  stop(): Promise<void>;
}

/** Every replica watches everything, so that it can take over at once. The replica says what each may write. */
export function assemble(runtime: Runtime, replica: Replica, options: ControllersOptions): Controllers {
  const { kube, log, audit, namespace, stopping, stopped } = runtime;
  const { maxWatches, concurrency, ...settings } = options;
  const metrics = new ReconcilerMetrics(runtime.metrics.registry);
  const watches = new Transport(runtime.credentials, { sharedWatches: true });
  stopped.addEventListener('abort', () => void watches.close());
  const wake = (uid: string, topic: Topic): void => controller.notify(uid, topic);
  const subscriptions = new Subscriptions({ kube: new KubeClient(watches), maxWatches, stopped, wake });
  const policy = new PolicySource(kube, log, { underTiller: options.engine.name === 'tiller' });
  const recordEvent = eventRecorder(kube, log);
  const role = { term: () => replica.term.signal, leads: () => replica.leads };

  const keeper: ClaimKeeper = new ClaimKeeper({
    kube,
    log,
    ...role,
    ledger: { store: kubeClaimStore(kube), checkHolder: new Holders(kube, policy).check },
    recordEvent,
    audit,
    onStart: (waitedMs) => metrics.waited('claims', waitedMs),
    reportConflict: conflictReporter(recordEvent, kube, () => policy.current),
    onHolderChange: ({ releaseName }) => controller.wake(releaseName),
    ownsRelease: (holder, _key, signal) => controller.ownsRelease(holder, signal),
  });
  const governor = new Governor({ kube, log, namespace, policy, keeper, ...role });
  const { access, ...connection } = runtime.credentials;
  const pool = new WorkerPool({
    settings: { ...settings, ownNamespace: namespace, connection },
    concurrency,
    onStart: (queue, waitedMs) => metrics.waited(queue, waitedMs),
    calls: {
      access,
      recordEvent,
      audit,
      log: (fields, message) => log.info(fields, message),
      count: (metric, label) => metrics[metric](label),
    },
  });
  const controller: ReleaseController = new ReleaseController({
    kube,
    log,
    pool,
    subscriptions,
    policy,
    replica,
    stopping,
    engine: options.engine.name,
    keepClaims: (object, signal) => Promise.all(governor.keysOfOurs(object).map((key) => keeper.keep(key, signal))),
    isContested: (object) => governor.keysOfOurs(object).some((key) => keeper.isContested(key)),
    onChange: (current, previous) => governor.observeOurs(current, previous),
  });
  policy.onChange(() => controller.review(undefined, { thorough: true }));
  replica.on('slots', (changed) => controller.review(changed));
  replica.on('leads', () => keeper.sweep());

  return {
    async start() {
      await Promise.all([pool.start(), policy.start(stopped), controller.watch(stopped)]);
      await governor.start(stopping, stopped);
      const crdOf = governor.crdOf.bind(governor);
      void keepReports({ kube, log, keeper, policy: () => policy.current, crdOf, ...role }, stopping);
      registerGauges(runtime, { replica, keeper, controller, scheduler: pool.scheduler, subscriptions });
      // Admission is closed until every object has its claims, so those come before any release.
      while (keeper.queueDepth > 0 && !keeper.complete && !stopping.aborted) await pause(100, stopping);
    },
    stop: () => Promise.all([controller.stop(), keeper.stop()]).then(() => pool.close()),
  };
}
