import { HELM_RELEASES } from '../api/helm-release.ts';
import type { KubeObject, Resource } from '../api/object.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode } from '../kube/errors.ts';
import { type GovernedKind, isOurKind, keepingAdvice, keysOf, targetOf, typeOf } from '../naming/governed-kind.ts';
import { successorOf } from '../naming/hand-over.ts';
import { type Holder, parseHolder } from '../naming/holder.ts';
import { type Key, sameKey } from '../naming/key.ts';
import { governedKind } from '../policy/policy.ts';
import type { PolicySource } from '../runtime/policy-source.ts';
import type { HandOverOffer, HolderCheck } from './claim.ts';
import { locateKind } from './locate-kind.ts';

export interface LiveHolder {
  kind: GovernedKind;
  object: KubeObject;
}

/** Reads the objects that claims name. Every answer is certain: when in doubt, it rejects. */
export class Holders {
  readonly #kube: KubeClient;
  readonly #policy: PolicySource;
  readonly #lastServed = new Map<string, Resource>();

  constructor(kube: KubeClient, policy: PolicySource) {
    this.#kube = kube;
    this.#policy = policy;
  }

  readonly check: HolderCheck = async (id, key, signal) => {
    const user = await this.userOf(id, key, signal);
    const offer = user && handOverOffer(user);
    return user && { offer: offer && { ...offer, target: targetOf(user.kind, user.object, key) } };
  };

  /** The holder, if it exists and uses the key. */
  async userOf(id: string, key: Key, signal: AbortSignal): Promise<LiveHolder | undefined> {
    const holder = parseHolder(id);
    const policy = this.#policy.current;
    const kind = governedKind(policy, holder);
    if (kind !== undefined) {
      const object = await this.#read(kind, holder, signal);
      if (object === undefined) return undefined;
      if (keysOf(kind, object).some((used) => sameKey(used, key))) return { kind, object };
    }
    // "Not governed" and "uses other keys" hold only under this policy, and a newer one may have made the claim.
    if ((await this.#policy.confirmed(signal)) !== policy) throw new Error('the TenancyPolicy has just changed');
    return undefined;
  }

  /** The object that a holder's id names, whichever keys it uses now. */
  async read(id: string, signal: AbortSignal): Promise<LiveHolder | undefined> {
    const kind = governedKind(this.#policy.current, parseHolder(id));
    const object = kind && (await this.#read(kind, parseHolder(id), signal));
    return kind && object && { kind, object };
  }

  #read(kind: GovernedKind, holder: Holder, signal: AbortSignal): Promise<KubeObject | undefined> {
    return readHolder(this.#kube, kind, holder, signal, this.#lastServed);
  }
}

/** Undefined only if it is surely gone. `lastServed` remembers each kind's version, which saves reading its CRD. */
export async function readHolder(
  kube: KubeClient,
  kind: GovernedKind,
  holder: Holder,
  signal: AbortSignal,
  lastServed = new Map<string, Resource>(),
): Promise<KubeObject | undefined> {
  const known = isOurKind(kind) ? HELM_RELEASES : lastServed.get(kind.id);
  if (known !== undefined && known.namespaced === (holder.namespace !== '')) {
    try {
      return await kube.get(known, holder, signal);
    } catch (error) {
      // A 404 that does not name the object may only mean that this version is not served.
      if (!hasCode(error, 404)) throw error;
    }
  }
  const location = await locateKind(kube, kind, signal);
  if (location === 'absent') return undefined;
  if (location === 'unserved') throw new Error(`the CRD of ${typeOf(kind)} serves no version that can be read`);
  lastServed.set(kind.id, location);
  // Only a forged review gives a holder the wrong scope, and its claim must not last for ever.
  if (location.namespaced !== (holder.namespace !== '')) return undefined;
  return kube.get(location, holder, signal);
}

export function handOverOffer({ kind, object }: LiveHolder): HandOverOffer | undefined {
  const successor = successorOf(kind, object);
  if (successor === undefined) return undefined;
  if (kind.keepsRelease(object)) return { successor };
  const toKeep = keepingAdvice(kind);
  return {
    successor,
    obstacle: toKeep === undefined ? 'Its kind has no way to keep a release' : `On that object, ${toKeep}`,
  };
}
