import { pause } from '../async/pause.ts';
import { chartFetcher } from '../charts/fetcher.ts';
import { Holders } from '../claims/holder-check.ts';
import { kubeClaimStore } from '../claims/kube-store.ts';
import type { HelmProgram, OpenEngine } from '../engines/helm/program.ts';
import { Governor } from '../governor/governor.ts';
import { ClaimKeeper } from '../keeper/claim-keeper.ts';
import { conflictReporter } from '../keeper/conflicts.ts';
import { Discovery } from '../kube/discovery.ts';
import { eventRecorder } from '../kube/events.ts';
import { followedReleases } from '../releases/monitor/followed.ts';
import type { Shared } from '../releases/reconcile.ts';
import type { Replica } from '../replicas/replica.ts';
import { keepReports } from '../reports/reports.ts';
import { PolicySource } from '../runtime/policy-source.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Limits } from '../sandbox/limits.ts';
import { Sandboxes } from '../sandbox/sandboxes.ts';
import { ReconcilerMetrics } from '../telemetry/reconciler-metrics.ts';
import { registerGauges } from './gauges.ts';
import { ReleaseController } from './release-controller.ts';
import { ownsRelease } from './release-owner.ts';
import { Subscriptions } from './subscriptions.ts';

export interface WorkerOptions {
  /** Undefined under `--engine none`. */
  engines: ((connection: Pick<Runtime, 'kube' | 'credentials'>) => OpenEngine) | undefined;
  helm: HelmProgram;
  limits: Limits;
  /** Where children get their private folders. */
  runsDirectory: string;
  maxWatches: number;
  concurrency: number;
}

export interface Workers {
  /** Resolves once they have seen every object, and can take on slots. */
  start(): Promise<void>;
  /** Starts nothing more, and resolves when running work has ended. */
  stop(): Promise<void>;
}

/** Every replica watches everything, so that it can take over at once. The replica says what each may write. */
export function assemble(runtime: Runtime, replica: Replica, options: WorkerOptions): Workers {
  const { kube, log, audit, namespace, stopping, stopped } = runtime;
  const { helm, maxWatches } = options;
  const metrics = new ReconcilerMetrics(runtime.metrics.registry);
  const sandboxes = new Sandboxes(options.limits, options.runsDirectory, (waitedMs) =>
    metrics.waited('memory', waitedMs),
  );
  const subscriptions = new Subscriptions({ kube, maxWatches, stopped, wake: (name) => controller.wake(name) });
  const policy = new PolicySource(kube, log);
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
    ownsRelease: (holder, key, signal) => ownsRelease(holder, key, services, signal),
  });
  const governor = new Governor({ kube, log, namespace, policy, keeper, ...role });
  const services: Shared = {
    kube,
    openEngine: options.engines?.(runtime),
    metrics,
    subscriptions,
    followed: followedReleases(),
    helm,
    audit,
    log,
    recordEvent,
    ownNamespace: namespace,
    policy: () => policy.current,
    discovery: new Discovery(kube),
    fetchChart: chartFetcher(),
    keepClaims: (object, signal) => Promise.all(governor.keysOfOurs(object).map((key) => keeper.keep(key, signal))),
  };
  const controller = new ReleaseController({
    services,
    sandboxes,
    replica,
    onStart: (lane, waitedMs) => metrics.waited(lane, waitedMs),
    stopping,
    concurrency: options.concurrency,
    onChange: (current, previous) => governor.observeOurs(current, previous),
  });
  policy.onChange(() => controller.review());
  replica.on('slots', (changed) => controller.review(changed));
  replica.on('leads', () => keeper.sweep());

  return {
    async start() {
      await Promise.all([sandboxes.clearLeftovers(), policy.start(stopped), controller.watch(stopped)]);
      await governor.start(stopping, stopped);
      const crdOf = governor.crdOf.bind(governor);
      void keepReports({ kube, log, keeper, policy: () => policy.current, crdOf, ...role }, stopping);
      registerGauges(runtime, { replica, keeper, controller, sandboxes, subscriptions });
      // Admission is closed until every object has its claims, so those come before any release.
      while (keeper.queueDepth > 0 && !keeper.complete && !stopping.aborted) await pause(100, stopping);
    },
    stop: () => Promise.all([controller.stop(), keeper.stop()]).then(() => sandboxes.close()),
  };
}
