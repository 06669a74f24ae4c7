import { MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS } from '../api/built-in.ts';
import { GOVERNED_CONFIGURATION_NAME, WEBHOOK_CONFIGURATION_NAME } from '../api/installation.ts';
import type { KubeObject } from '../api/object.ts';
import type { KubeClient, PatchOperation } from '../kube/client.ts';

const CONFIGURATIONS = [
  [MUTATING_WEBHOOKS, WEBHOOK_CONFIGURATION_NAME],
  [VALIDATING_WEBHOOKS, WEBHOOK_CONFIGURATION_NAME],
  // The reconciler copies the bundle into this one too, but a rotation must not depend on its being up.
  [VALIDATING_WEBHOOKS, GOVERNED_CONFIGURATION_NAME],
] as const;

interface Configuration extends KubeObject {
  webhooks?: { name: string; clientConfig: { caBundle?: string } }[];
}

/** Makes our webhook configurations trust `bundle`. Resolves to whether they did already. */
export async function injectCaBundle(kube: KubeClient, bundle: string, signal: AbortSignal): Promise<boolean> {
  let wasInPlace = true;
  const value = Buffer.from(bundle).toString('base64');
  for (const [resource, name] of CONFIGURATIONS) {
    const address = { name };
    const configuration = await kube.get<Configuration>(resource, address, signal);
    const patch = (configuration?.webhooks ?? []).flatMap(({ name, clientConfig }, index): PatchOperation[] =>
      clientConfig.caBundle === value
        ? []
        : [
            { op: 'test', path: `/webhooks/${index}/name`, value: name },
            { op: 'add', path: `/webhooks/${index}/clientConfig/caBundle`, value },
          ],
    );
    if (patch.length === 0) continue;
    wasInPlace = false;
    await kube.patch(resource, address, patch, signal);
  }
  return wasInPlace;
}
