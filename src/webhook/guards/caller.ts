import { hash } from 'node:crypto';
import { VALIDATING_WEBHOOKS } from '../../api/built-in.ts';
import { GOVERNED_CONFIGURATION_NAME } from '../../api/installation.ts';
import { guardTokenIn, type WebhookConfiguration } from '../../governor/guard-path.ts';
import type { KubeClient } from '../../kube/client.ts';

/**
 * Anyone who reaches our port can post a review, and the guards both learn from reviews and tell of what they know.
 * So they answer only a caller who has the token from their registration, which is read again when it may be new.
 */
export function callerCheck(kube: KubeClient): (token: string, signal: AbortSignal) => Promise<boolean> {
  // Digests, so that the time that a comparison takes says nothing of the token.
  let known: string | undefined;
  return async (token, signal) => {
    const digest = hash('sha256', token);
    if (digest === known) return true;
    const address = { name: GOVERNED_CONFIGURATION_NAME };
    const registered = guardTokenIn(await kube.get<WebhookConfiguration>(VALIDATING_WEBHOOKS, address, signal));
    known = registered && hash('sha256', registered);
    return digest === known;
  };
}
