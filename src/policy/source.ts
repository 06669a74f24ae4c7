import type { KubeObject } from '../api/object.ts';
import { POLICY_NAME, TENANCY_POLICIES } from '../api/tenancy-policy.ts';
import type { KubeClient } from '../kube/client.ts';
import { messageOf } from '../kube/errors.ts';
import { Reflector } from '../kube/reflector.ts';
import type { Logger } from '../telemetry/log.ts';
import { compilePolicy, type Policy } from './policy.ts';

/** Follows the cluster's TenancyPolicy. An invalid one leaves the last good one in force. */
export class PolicySource {
  readonly #reflector: Reflector<KubeObject>;
  readonly #listeners: (() => void)[] = [];
  #current = compilePolicy(undefined);

  constructor(kube: KubeClient, log: Logger) {
    this.#reflector = new Reflector({
      kube,
      log,
      resource: TENANCY_POLICIES,
      selection: { fieldSelector: `metadata.name=${POLICY_NAME}` },
      onChange: (object) => {
        try {
          this.#current = compilePolicy(object?.['spec']);
        } catch (error) {
          log.error({ error: messageOf(error) }, 'the TenancyPolicy is invalid; keeping the last good one');
          return;
        }
        log.info({ generation: object?.metadata.generation }, 'policy loaded');
        for (const listener of this.#listeners) listener();
      },
    });
  }

  get current(): Policy {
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
}
