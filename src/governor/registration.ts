import { isDeepStrictEqual } from 'node:util';
import { VALIDATING_WEBHOOKS } from '../api/built-in.ts';
import { GOVERNED_CONFIGURATION_NAME as GOVERNED, WEBHOOK_CONFIGURATION_NAME as SHIPPED } from '../api/installation.ts';
import type { KubeClient } from '../kube/client.ts';
import { messageOf } from '../kube/errors.ts';
import { Reflector } from '../kube/reflector.ts';
import type { Logger } from '../telemetry/log.ts';
import {
  type WebhookConfiguration as Configuration,
  guardConfig,
  guardTokenIn,
  newGuardToken,
  type Webhook,
} from './guard-path.ts';

interface Written {
  /** The webhooks as we sent them. */
  json: string;
  /** The same with the API server's defaults. */
  stored: Configuration;
  /** The webhooks that we found in their place, if this write only put ours back. */
  undid?: Webhook[];
}

/**
 * Fills the webhook configuration that the manifests ship empty, so that GitOps has no field to fight over.
 * Its address and caBundle are copied from the configuration that they ship whole, whoever keeps that current.
 */
export class Registration {
  readonly #kube: KubeClient;
  readonly #shipped: Reflector<Configuration>;
  readonly #governed: Reflector<Configuration>;
  readonly #log: Logger;
  #written: Written | undefined;
  #token: string | undefined;

  constructor(kube: KubeClient, log: Logger) {
    const follow = (name: string): Reflector<Configuration> =>
      new Reflector({
        kube,
        log,
        resource: VALIDATING_WEBHOOKS,
        selection: { fieldSelector: `metadata.name=${name}` },
      });
    this.#kube = kube;
    this.#log = log;
    this.#shipped = follow(SHIPPED);
    this.#governed = follow(GOVERNED);
  }

  async start(signal: AbortSignal): Promise<void> {
    for (const reflector of [this.#shipped, this.#governed]) void reflector.run(signal);
    await Promise.all([this.#shipped.synced, this.#governed.synced]);
  }

  /** Makes no call if nothing has changed. Resolves to the reason if the webhooks are not registered. */
  async ensure(webhooks: object[], guards: { name: string }[], signal: AbortSignal): Promise<string | undefined> {
    const governed = this.#governed.get({ name: GOVERNED });
    if (governed === undefined) return missing(GOVERNED);
    const shipped = this.#shipped.get({ name: SHIPPED })?.webhooks?.[0]?.clientConfig;
    // A bundle that was wiped is about to be restored, and until then ours is still good.
    const caBundle = shipped?.caBundle ?? governed.webhooks?.[0]?.clientConfig.caBundle;
    const usable = shipped !== undefined && caBundle !== undefined;
    // A new token would leave the guards open until every API server had it, so one that is registered stays.
    const token = (this.#token ??= guardTokenIn(governed) ?? newGuardToken());
    const clientConfig = { ...shipped, caBundle };
    const addressed = [
      ...webhooks.map((it) => ({ ...it, clientConfig })),
      ...guards.map((it) => ({ ...it, clientConfig: guardConfig(clientConfig, token, it.name) })),
    ];
    try {
      await this.#write(governed, usable ? addressed : [], signal);
    } catch (error) {
      return `could not write ValidatingWebhookConfiguration ${GOVERNED}: ${messageOf(error)}`;
    }
    if (usable) return undefined;
    return shipped === undefined ? missing(SHIPPED) : 'the webhook has not published its caBundle. Check that it runs.';
  }

  async #write(live: Configuration, value: object[], signal: AbortSignal): Promise<void> {
    const json = JSON.stringify(value);
    const { metadata, webhooks } = live;
    const last =
      this.#written?.json === json && this.#written.stored.metadata.uid === metadata.uid ? this.#written : undefined;
    if (last !== undefined && (metadata.generation ?? 0) <= (last.stored.metadata.generation ?? 0)) return;
    // A platform may exempt its own namespaces from every webhook, as AKS does, and would undo each write of ours.
    if (last !== undefined && isDeepStrictEqual(webhooks, last.undid) && onlyNarrowed(webhooks, last.stored.webhooks)) {
      this.#log.warn({ name: GOVERNED }, 'something keeps exempting namespaces from our webhooks; its change stays');
      this.#written = { ...last, stored: { ...last.stored, metadata } };
      return;
    }
    const patch = [{ op: 'add' as const, path: '/webhooks', value }];
    const stored = await this.#kube.patch<Configuration>(VALIDATING_WEBHOOKS, metadata, patch, signal);
    this.#written = { json, stored, undid: last && webhooks };
  }
}

/** Whether `live` differs from `ours` only by more requirements in namespace selectors. */
function onlyNarrowed(live: Webhook[] = [], ours: Webhook[] = []): boolean {
  const withOurRequirements = (webhook: Webhook, index: number): Webhook => {
    const own = ours[index]?.namespaceSelector?.matchExpressions ?? [];
    const found = webhook.namespaceSelector?.matchExpressions ?? [];
    const matchExpressions = own.filter((requirement) => found.some((it) => isDeepStrictEqual(it, requirement)));
    return { ...webhook, namespaceSelector: { ...webhook.namespaceSelector, matchExpressions } };
  };
  return isDeepStrictEqual(live.map(withOurRequirements), ours.map(withOurRequirements));
}

function missing(name: string): string {
  return `ValidatingWebhookConfiguration ${name} is missing. Apply helm-tenancy's manifests again.`;
}
