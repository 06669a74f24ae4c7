import { MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS } from '../api/built-in.ts';
import type { KubeObject } from '../api/object.ts';
import type { KubeClient, PatchOperation } from '../kube/client.ts';

const CONFIGURATION_NAME = 'helm-tenancy';

interface Configuration extends KubeObject {
  webhooks?: { name: string; clientConfig: { caBundle?: string } }[];
}

/** Makes both webhook configurations trust `bundle`. One that does not exist yet is left for the next round. */
export async function injectCaBundle(kube: KubeClient, bundle: string, signal: AbortSignal): Promise<void> {
  const value = Buffer.from(bundle).toString('base64');
  const address = { name: CONFIGURATION_NAME };
  for (const resource of [MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS]) {
    const configuration = await kube.get<Configuration>(resource, address, signal);
    const patch = (configuration?.webhooks ?? []).flatMap(({ name, clientConfig }, index): PatchOperation[] =>
      clientConfig.caBundle === value
        ? []
        : [
            { op: 'test', path: `/webhooks/${index}/name`, value: name },
            { op: 'add', path: `/webhooks/${index}/clientConfig/caBundle`, value },
          ],
    );
    if (patch.length > 0) await kube.patch(resource, address, patch, signal);
  }
}
