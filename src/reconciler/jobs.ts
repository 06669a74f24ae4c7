import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { deployerUser, releaseExtra } from '../api/deployer.ts';
import { ReleaseFailure } from '../api/failure.ts';
import { namespaceName } from '../api/fields.ts';
import { findCondition, HELM_RELEASES, type HelmRelease, type ObjectRef } from '../api/helm-release.ts';
import { Interrupted } from '../async/interrupted.ts';
import { chartFetcher } from '../charts/fetcher.ts';
import { bindDeployer } from '../deployer/binding.ts';
import type { Topic } from '../deployer/context.ts';
import { Deployer } from '../deployer/deployer.ts';
import { requestOf } from '../deployer/request.ts';
import type { OpenEngine } from '../engines/engine.ts';
import { helmEngines } from '../engines/helm/engine.ts';
import { KubeClient } from '../kube/client.ts';
import type { Credentials } from '../kube/credentials.ts';
import { Discovery } from '../kube/discovery.ts';
import { hasCode, KubeError } from '../kube/errors.ts';
import { Transport } from '../kube/transport.ts';
import { type Located, type Named, objectKey } from '../manifest/refs.ts';
import { monitor } from '../monitor/monitor.ts';
import { holderId } from '../naming/holder.ts';
import { markIn, OWNER_NAMESPACE_LABEL } from '../naming/owner-mark.ts';
import type { Notice } from '../plan/step.ts';
import { compilePolicy, type Policy } from '../policy/policy.ts';
import { isLikelyOwner } from '../releases/decide/state.ts';
import { reconcile, type Standby } from '../releases/reconcile.ts';
import { openRelease, type Pass, type Tools } from '../releases/release.ts';
import { asFailure, describeFault } from '../releases/report/failures.ts';
import { LOOK_AGAIN } from '../releases/report/outcomes.ts';
import { Reporter, type ReportServices } from '../releases/report/reporter.ts';
import { limitExceeded, Outgrown } from '../sandbox/limits.ts';
import { Sandbox, type Wait } from '../sandbox/sandbox.ts';
import type { Cause, Interest, Job, JobResult, MainCalls, WorkerSettings } from './protocol.ts';

type Main = {
  [Name in keyof MainCalls]: (...args: Parameters<MainCalls[Name]>) => Promise<Awaited<ReturnType<MainCalls[Name]>>>;
};
type Signals = Record<Cause, AbortSignal>;

/** A worker's side of its jobs: it reads the object live, gives it to a controller, and reports how that ended. */
export class Jobs {
  readonly #settings: WorkerSettings;
  readonly #main: Main;
  readonly #kube: KubeClient;
  readonly #discovery: Discovery;
  readonly #tools: Tools | undefined;
  readonly #policies = new LRUCache<string, Policy>({ max: 1, memoMethod: (spec) => compilePolicy(JSON.parse(spec)) });

  private constructor(
    settings: WorkerSettings,
    main: Main,
    credentials: Credentials,
    openEngine: OpenEngine | undefined,
  ) {
    this.#settings = settings;
    this.#main = main;
    this.#kube = new KubeClient(new Transport(credentials));
    this.#discovery = new Discovery(this.#kube);
    this.#tools = openEngine && {
      ...settings,
      openEngine,
      fetchChart: chartFetcher(join(settings.workDirectory, 'charts')),
    };
  }

  static async open(settings: WorkerSettings, main: Main): Promise<Jobs> {
    const credentials = { ...settings.connection, access: (refused = false) => main.access(refused) };
    const { engine } = settings;
    if (engine.name !== 'tiller')
      return new Jobs(settings, main, credentials, engine.name === 'helm' ? helmEngines(credentials) : undefined);
    const [{ TillerClient }, { tillerEngines }] = await Promise.all([
      import('../tiller/client.ts'),
      import('../engines/tiller/engine.ts'),
    ]);
    return new Jobs(settings, main, credentials, tillerEngines(new TillerClient(engine.address)));
  }

  async run(job: Job, signals: Signals): Promise<JobResult> {
    let pass: Pass | Standby | undefined;
    try {
      const object = await this.#kube.get<HelmRelease>(HELM_RELEASES, job.object, signals.aborted);
      // Its successor has an event of its own coming, and its own claims to settle.
      if (object === undefined || object.metadata.uid !== (job.object.uid ?? object.metadata.uid)) return {};
      pass = this.#passOver(object, job, signals);
      return { ...(await this.#do(job, pass)), memo: job.memo };
    } catch (error) {
      const { memo } = job;
      const outgrown = error instanceof Outgrown ? error.limit : isOutOfMemory(error) ? 'memory' : undefined;
      if (outgrown !== undefined) return { outgrown, memo };
      if (error instanceof Interrupted || signals.aborted.aborted) return { interrupted: true, memo };
      // The status may be out of reach for the same reason.
      if (job.task !== 'owns')
        await pass?.reporter.fault(error, { isMonitor: job.task === 'monitor' }).catch(() => undefined);
      // A revision that an outage has left failed uses up no attempt.
      return { fault: describeFault(error), memo: { ...memo, attempt: undefined } };
    }
  }

  async #do(job: Job, pass: Pass | Standby): Promise<JobResult> {
    const { object } = pass.request;
    if (job.task === 'owns') return { owns: 'engine' in pass && (await ownsRelease(pass)) };
    if (job.task === 'reconcile') {
      const rival = job.claims.find(({ holder }) => holder !== holderId(HELM_RELEASES, object.metadata));
      const outcome = await reconcile(pass, rival);
      await pass.reporter.settle(outcome);
      const isUnderWay = outcome.readiness?.reason === 'Progressing';
      const isAtRest =
        !isUnderWay && outcome !== LOOK_AGAIN && !outcome.waiting && !outcome.gone && outcome.observed === undefined;
      return { nextLookMs: outcome.nextLookMs, isUnderWay, alsoDue: isAtRest ? 'monitor' : undefined };
    }
    const ready = findCondition(object.status, 'Ready');
    const isIdle =
      object.metadata.deletionTimestamp !== undefined || object.spec?.suspend === true || ready?.reason === 'Conflict';
    if (isIdle || !('engine' in pass)) return {};
    const { state, needsPass, ...outcome } = await monitor(
      pass,
      job.monitored,
      async (objects) => new Set(await this.#watch(job, 'objects', objects, pass.deployer)),
    );
    if (!needsPass || outcome.observed) await pass.reporter.settle(outcome);
    return { nextLookMs: outcome.nextLookMs, monitored: state, alsoDue: needsPass ? 'reconcile' : undefined };
  }

  #passOver(object: HelmRelease, job: Job, { aborted, deleted, stopping }: Signals): Pass | Standby {
    const [main, kube, { limits, size, runsDirectory }] = [this.#main, this.#kube, this.#settings];
    const request = requestOf(object, this.#policies.memo(job.policy));
    const { release } = request.owner;
    const rights = { kube: kube.as(deployerUser(release.namespace), releaseExtra(release)), own: kube };
    const deployer = new Deployer(request, rights, this.#discovery, aborted);
    const reporter = new Reporter(request, this.#reportServices, deployer);
    if (this.#tools === undefined) return { request, deployer, reporter };

    const onWaiting = (wait: Wait | undefined): void => void main.waiting(job.id, wait);
    const context = {
      request,
      deployer,
      memo: job.memo,
      // The worker has a low priority already, which its programs inherit.
      sandbox: new Sandbox({ limits, size, workDirectory: runsDirectory, niceness: 0, onWaiting }),
      watch: async (topic: Topic, refs: ObjectRef[]) => {
        await this.#watch(
          job,
          topic,
          refs.map((ref) => ({ ref })),
          deployer,
        );
      },
      tell: (notice: Notice) => reporter.tell(notice),
      status: () => reporter.status,
      untilDeleted: AbortSignal.any([aborted, deleted]),
      remember: () =>
        main.remember(job.id, job.memo).catch(() => Promise.reject(new Interrupted('the Lease is not held'))),
    };
    const predecessor = job.claims.find((claim) => claim.predecessor)?.predecessor;
    const exceeded = job.exceeded && limitExceeded('working on this release', job.exceeded, limits);
    return { ...openRelease(context, this.#tools), reporter, stopping, predecessor, exceeded };
  }

  get #reportServices(): ReportServices {
    const main = this.#main;
    return {
      recordEvent: ({ apiVersion, kind, metadata: { namespace, name, uid } }, happening) =>
        main.recordEvent({ apiVersion, kind, metadata: { namespace, name, uid } }, happening),
      audit: (record) => void main.audit(record),
      log: (fields, message) => void main.log(fields, message),
      metrics: {
        limitHit: (limit) => void main.count('limitHit', limit),
        fault: (reason) => void main.count('fault', reason),
      },
    };
  }

  async #watch(
    { id }: Job,
    topic: Topic,
    objects: (Named & Partial<Located>)[],
    deployer: Deployer,
  ): Promise<string[]> {
    const interests = new Map<string, Interest>();
    for (const { ref, object, resource: known } of objects) {
      const { namespace } = ref;
      const resource = known ?? (await deployer.discovery.find(ref, deployer.signal));
      if (resource === undefined || (namespace !== undefined && !namespaceName.safeParse(namespace).success)) continue;
      // Elsewhere there may be very many of a kind. A type that is not on the transform list has no labels to select by.
      const isLabelled = namespace !== deployer.namespace && markIn(object?.metadata.labels) !== undefined;
      const labelSelector = isLabelled ? `${OWNER_NAMESPACE_LABEL}=${deployer.namespace}` : undefined;
      const group = JSON.stringify([resource, namespace, labelSelector]);
      if (!interests.has(group)) interests.set(group, { resource, namespace, labelSelector, keys: [] });
      interests.get(group)?.keys.push(objectKey(ref));
    }
    const changed = await this.#main.watch(id, topic, [...interests.values()]);
    const watched = new Set(interests.values().flatMap(({ keys }) => keys));
    // An object whose kind is not served has no watch, and may be back.
    return [...changed, ...objects.map(({ ref }) => objectKey(ref)).filter((key) => !watched.has(key))];
  }
}

/** For the keeper, when several objects want one claim: whether this one already has the release. */
async function ownsRelease({ engine, deployer, request }: Pass): Promise<boolean> {
  const history = await engine
    .history()
    // Records are read as the deployer, whose binding a restored namespace may not have yet.
    .catch((error: unknown) =>
      hasCode(error, 403) ? bindDeployer(deployer).then(() => engine.history()) : Promise.reject(error),
    )
    .catch(asFailure('Forbidden'));
  return !(history instanceof ReleaseFailure) && isLikelyOwner(history, request.owner.mark);
}

/** V8 has the RangeError for a stack, string or buffer that cannot grow. zlib has no type for it. */
function isOutOfMemory(error: unknown): boolean {
  const cause = error instanceof KubeError ? error.cause : error;
  return (
    cause instanceof RangeError ||
    (!(cause instanceof KubeError) && /out of memory|insufficient memory|ENOMEM/.test(String(cause)))
  );
}
