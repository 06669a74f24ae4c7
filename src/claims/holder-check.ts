import { CRDS } from '../api/built-in.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode } from '../kube/errors.ts';
import type { GovernedKind } from '../naming/governed-kind.ts';
import { parseHolder } from '../naming/holder.ts';
import { claimNameOf } from '../naming/key.ts';
import type { HolderCheck } from './claim.ts';

export function liveHolderCheck(kube: KubeClient, kinds: () => GovernedKind[]): HolderCheck {
  return async (holderId, key, signal) => {
    const holder = parseHolder(holderId);
    const kind = kinds().find(({ resource }) => resource.group === holder.group && resource.kind === holder.kind);
    if (kind === undefined) throw new Error(`cannot tell whether ${holderId} exists: its kind is not governed`);

    const { resource } = kind;
    try {
      const object = await kube.get(resource, holder, signal);
      const uses = object !== undefined && kind.keysOf(object).map(claimNameOf).includes(claimNameOf(key));
      return uses ? 'uses-key' : 'let-go';
    } catch (error) {
      // A 404 that does not name the object may only mean that this version is not served.
      const crd = { name: `${resource.plural}.${resource.group}` };
      if (hasCode(error, 404) && (await kube.get(CRDS, crd, signal)) === undefined) return 'let-go';
      throw error;
    }
  };
}
