import { VOLUME_CLAIMS } from '../api/built-in.ts';
import type { KubeObject, ObjectMeta, OwnerReference } from '../api/object.ts';
import { mapConcurrently } from '../async/map-concurrently.ts';
import type { KubeClient } from './client.ts';
import type { Discovery } from './discovery.ts';
import { ignoring } from './errors.ts';

/** A PersistentVolumeClaim, and the objects whose deletion would take it along. */
export interface VolumeClaim {
  metadata: ObjectMeta;
  /** Its owners, and theirs in turn. */
  ownerUids: string[];
}

export interface OwnedClaim extends VolumeClaim {
  /** The same owners, by kind and name too. */
  owners: OwnerReference[];
}

/** Operators nest two or three deep. Tenants write owner references, so the walk needs an end. */
const MAX_DEPTH = 8;

/** A claim that a pod owns is an ephemeral volume, which goes at every restart, so a pod does not count. */
export function ownersOfClaim({ ownerReferences = [] }: ObjectMeta): OwnerReference[] {
  return ownerReferences.filter((it) => it.apiVersion !== 'v1' || it.kind !== 'Pod');
}

export function isEphemeral(claim: ObjectMeta): boolean {
  return ownersOfClaim(claim).length < (claim.ownerReferences?.length ?? 0);
}

/**
 * The claims in a namespace, or in all, read as metadata. An owner that `kube` may not read is still listed, but its
 * own owners are not.
 */
export async function listVolumeClaims(
  { kube, discovery }: { kube: KubeClient; discovery: Discovery },
  within: string | undefined,
  signal: AbortSignal,
): Promise<OwnedClaim[]> {
  const parents = new Map<string, Promise<OwnerReference[]>>();
  async function readParents(owner: OwnerReference, namespace: string | undefined): Promise<OwnerReference[]> {
    const resource = await discovery.find(owner, signal);
    const live =
      resource &&
      (await kube.getMetadata(resource, { namespace, name: owner.name }, signal).catch(ignoring(400, 403, 404)));
    return live?.uid === owner.uid ? (live.ownerReferences ?? []) : [];
  }

  async function withOwners({ metadata }: KubeObject): Promise<OwnedClaim> {
    const all = new Map<string, OwnerReference>();
    let owners = ownersOfClaim(metadata);
    for (let depth = 0; depth < MAX_DEPTH && owners.length > 0; depth += 1) {
      const next: OwnerReference[] = [];
      for (const owner of owners) {
        if (all.has(owner.uid)) continue;
        all.set(owner.uid, owner);
        const reading = parents.get(owner.uid) ?? readParents(owner, metadata.namespace);
        parents.set(owner.uid, reading);
        next.push(...(await reading));
      }
      owners = next;
    }
    return { metadata, ownerUids: [...all.keys()], owners: [...all.values()] };
  }

  return mapConcurrently(await kube.list(VOLUME_CLAIMS, { namespace: within, metadataOnly: true }, signal), withOwners);
}
