import type { KubeObject } from '../api/object.ts';
import { POLICY_NAME, TENANCY_POLICIES, type TenancyPolicyStatus } from '../api/tenancy-policy.ts';
import type { KubeClient } from '../kube/client.ts';
import { messageOf } from '../kube/errors.ts';
import { Reflector } from '../kube/reflector.ts';
import { compilePolicy, type Policy } from '../policy/policy.ts';
import type { Logger } from '../telemetry/log.ts';

export interface TenancyPolicy extends KubeObject {
  status?: TenancyPolicyStatus;
}

type LastGood = TenancyPolicyStatus['lastGood'];

const ADDRESS = { name: POLICY_NAME };

/** Follows the cluster's TenancyPolicy. An invalid one leaves the last good one in force. */
export class PolicySource {
  readonly underTiller: boolean;
  readonly #kube: KubeClient;
  readonly #log: Logger;
  readonly #reflector: Reflector<TenancyPolicy>;
  readonly #listeners: (() => void)[] = [];
  #current = compilePolicy(undefined);
  #lastGood: LastGood;
  #problem: string | undefined;

  constructor(kube: KubeClient, log: Logger, { underTiller = false } = {}) {
    this.underTiller = underTiller;
    this.#kube = kube;
    this.#log = log;
    this.#reflector = new Reflector({
      kube,
      log,
      resource: TENANCY_POLICIES,
      selection: { fieldSelector: `metadata.name=${POLICY_NAME}` },
      onChange: (object, previous) => this.#follow(object, previous),
    });
  }

  get current(): Policy {
    return this.#current;
  }

  /** The stored policy as last seen, what is wrong with it, and the spec that is in force. */
  get seen(): { object: TenancyPolicy | undefined; problem: string | undefined; lastGood: LastGood } {
    return { object: this.#reflector.get(ADDRESS), problem: this.#problem, lastGood: this.#lastGood };
  }

  /** The current policy, after a live read has shown that no newer one is on its way to us. Rejects otherwise. */
  async confirmed(signal: AbortSignal): Promise<Policy> {
    const live = await this.#kube.get(TENANCY_POLICIES, ADDRESS, signal);
    if (!sameSpec(live, this.#reflector.get(ADDRESS))) throw new Error('the TenancyPolicy has just changed');
    return this.#current;
  }

  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Resolves once the policy has been read, and follows it until `signal` aborts. */
  start(signal: AbortSignal): Promise<void> {
    void this.#reflector.run(signal);
    return this.#reflector.synced;
  }

  #follow(object: TenancyPolicy | undefined, previous: TenancyPolicy | undefined): void {
    if (object?.metadata.uid !== previous?.metadata.uid) this.#lastGood = undefined;
    if (!sameSpec(object, previous)) {
      this.#problem = this.#load({
        generation: object?.metadata.generation ?? 0,
        spec: JSON.stringify(object?.['spec'] ?? {}),
      });
      if (this.#problem !== undefined) {
        this.#log.error({ error: this.#problem }, 'the TenancyPolicy is invalid; keeping the last good one');
      }
    }
    // The reconciler keeps a copy in the status, for a process that starts after the invalid one was stored.
    const recorded = object?.status?.lastGood;
    if (this.#problem !== undefined && recorded && recorded.generation > (this.#lastGood?.generation ?? 0)) {
      this.#load(recorded);
    }
  }

  /** Puts a spec in force, or says why not. */
  #load(candidate: NonNullable<LastGood>): string | undefined {
    try {
      this.#current = compilePolicy(JSON.parse(candidate.spec), this);
    } catch (error) {
      return messageOf(error);
    }
    this.#lastGood = candidate;
    this.#log.info({ generation: candidate.generation }, 'policy loaded');
    for (const listener of this.#listeners) listener();
    return undefined;
  }
}

function sameSpec(a: KubeObject | undefined, b: KubeObject | undefined): boolean {
  return a?.metadata.uid === b?.metadata.uid && a?.metadata.generation === b?.metadata.generation;
}
