import { Counter } from '@prometheus-io/client';
import { LRUCache } from 'lru-cache';
import { NAMESPACES } from '../api/built-in.ts';
import { type ObjectMeta, typeMetaOf } from '../api/object.ts';
import type { WouldBeRefusal } from '../api/refusal-log.ts';
import { Batcher } from '../async/batcher.ts';
import { pause } from '../async/pause.ts';
import type { Holders } from '../claims/holder-check.ts';
import { ignoring, messageOf } from '../kube/errors.ts';
import { textAt } from '../naming/field-values.ts';
import { holderId } from '../naming/holder.ts';
import { startOf } from '../naming/quote.ts';
import { governedKind, type Policy } from '../policy/policy.ts';
import { tenantOf } from '../policy/tenant.ts';
import { addToLog } from '../records/refusal-log.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { boundedLabels, MAX_NAMESPACES } from '../telemetry/namespace-labels.ts';
import type { AdmissionRequest } from './review.ts';
import type { Verdict } from './verdict.ts';

/** A write that was refused, or that Enforce would have refused. */
export interface Refusal {
  request: AdmissionRequest;
  verdict: Verdict;
  /** Whether it came to a guard's path, which only the API server knows. */
  authentic: boolean;
}

/** The pauses before each look for an admitted object. They add up to the 34 s that a write may take. */
const ARRIVAL_MS = [250, 1750, 8000, 24_000];
/** Anyone can post reviews, so the work that they leave behind needs a bound. */
const MAX_PENDING = 1000;

/** Counts refusals by tenant, and logs those that were let through. All of it happens after the review is answered. */
export class Refusals {
  readonly #runtime: Runtime;
  readonly #holders: Holders;
  readonly #policy: () => Policy;
  readonly #counter: Counter<'namespace' | 'tenant' | 'reason' | 'mode'>;
  readonly #bounded = boundedLabels();
  readonly #namespaces: LRUCache<string, { metadata?: ObjectMeta }>;
  readonly #logs: Batcher<WouldBeRefusal, void>;
  #pending = 0;

  constructor(runtime: Runtime, holders: Holders, policy: () => Policy) {
    const { kube, metrics, stopped } = runtime;
    [this.#runtime, this.#holders, this.#policy] = [runtime, holders, policy];
    this.#counter = new Counter({
      name: 'helm_tenancy_refusals_total',
      help: 'Writes that were refused under Enforce, or let through under Warn or Audit.',
      labelNames: ['namespace', 'tenant', 'reason', 'mode'],
      registers: [metrics.registry],
    });
    this.#namespaces = new LRUCache<string, { metadata?: ObjectMeta }>({
      max: MAX_NAMESPACES,
      ttl: 60_000,
      async fetchMethod(name) {
        const found = await kube.getMetadata(NAMESPACES, { name }, stopped).catch(ignoring(400));
        return { metadata: found && { name, labels: found.labels } };
      },
    });
    this.#logs = new Batcher((namespace, entries) => addToLog(kube, namespace, entries.toReversed(), stopped));
  }

  note(refusal: Refusal): void {
    if (this.#pending >= MAX_PENDING) return;
    this.#pending += 1;
    void this.#record(factsOf(refusal, this.#policy(), this.#runtime.kube.clock.now()))
      .catch((error: unknown) => this.#runtime.log.warn({ error: messageOf(error) }, 'could not record a refusal'))
      .finally(() => (this.#pending -= 1));
  }

  async #record({ namespace, entry, isLogged, unproven }: ReturnType<typeof factsOf>): Promise<void> {
    if (!(await this.#count(namespace, entry)) || !isLogged) return;
    if (unproven === undefined || (await this.#arrives(unproven))) await this.#logs.ask(namespace, entry);
  }

  /** Resolves to whether the namespace exists. A name that a review made up gets no series. */
  async #count(namespace: string, { reason, mode }: WouldBeRefusal): Promise<boolean> {
    const metadata = (await this.#namespaces.fetch(namespace))?.metadata;
    const labels = this.#bounded(metadata && { namespace, tenant: tenantOf(metadata, this.#policy()) });
    this.#counter.inc({ ...labels, reason, mode });
    return metadata !== undefined;
  }

  /** A review that anyone could have posted is believed once an object with its uid is stored, which no stranger knows. */
  async #arrives({ id, uid }: { id: string; uid: string }): Promise<boolean> {
    const { stopped } = this.#runtime;
    for (const wait of ARRIVAL_MS) {
      await pause(wait, stopped);
      const live = await this.#holders.read(id, stopped);
      if (live !== undefined && live.object.metadata.uid === uid) return true;
    }
    return false;
  }
}

/** A copy of bounded size. A slice of a string would keep the whole of it in memory. */
function factsOf({ request, verdict, authentic }: Refusal, policy: Policy, now: number) {
  const { reason, otherReasons, mode = 'Enforce', releaseName = '', helm } = verdict;
  const object = request.object ?? request.oldObject;
  const [name = '', uid = ''] = ['name', 'uid'].map((field) => textAt(object, 'metadata', field)?.slice(0, 253));
  const ref = { ...typeMetaOf(request.kind), namespace: request.namespace, name };
  // A cluster-scoped object counts for the namespace that it installs into.
  const target = object && governedKind(policy, request.kind)?.releasesOf(object)[0]?.target.slice(0, 63);
  const entry: WouldBeRefusal = {
    releaseName: startOf(releaseName, 100),
    time: new Date(now).toISOString().replace(/\.\d+/, ''),
    reason,
    otherReasons,
    mode,
    user: startOf(request.userInfo.username ?? '', 256),
    action: helm?.action ?? request.operation.toLowerCase(),
    object: helm ? undefined : ref,
  };
  return structuredClone({
    namespace: request.namespace || target || '',
    entry,
    isLogged: verdict.verdict === 'allowed' && !request.dryRun,
    unproven: authentic ? undefined : { id: holderId(request.kind, ref), uid },
  });
}
