import { CRDS } from '../api/built-in.ts';
import type { KubeObject, Resource } from '../api/object.ts';
import type { KubeClient } from '../kube/client.ts';
import { Discovery } from '../kube/discovery.ts';
import type { Adapter } from '../naming/adapter.ts';

interface Crd extends KubeObject {
  spec: {
    names: { kind: string; plural: string };
    scope: string;
    versions: { name: string; served: boolean; storage: boolean }[];
  };
  status?: { conditions?: { type: string; status: string }[] | null };
}

/** `absent` is certain: no object of the kind exists. Under `unserved` they may, and cannot be read. */
export type Location = Resource | 'absent' | 'unserved';

/** Reads the CRD live. Discovery would not do, because it is silent about a CRD that serves no version. */
export async function locateKind(kube: KubeClient, kind: Adapter, signal: AbortSignal): Promise<Location> {
  const { group } = kind;
  if (group === '') {
    return (
      (await new Discovery(kube).findLive({ apiVersion: kind.version ?? 'v1', kind: kind.kind }, signal)) ?? 'absent'
    );
  }
  for (const name of await crdNames(kube, kind, signal)) {
    const crd = await kube.get<Crd>(CRDS, { name }, signal);
    const established = crd?.status?.conditions?.some(
      ({ type, status }) => type === 'Established' && status === 'True',
    );
    if (crd?.spec.names.kind !== kind.kind || !established) continue;
    const served = crd.spec.versions.filter(({ name, served }) => served && (kind.version ?? name) === name);
    // The stored version needs no conversion webhook, which might be down.
    const version = (served.find(({ storage }) => storage) ?? served[0])?.name;
    if (version === undefined) return 'unserved';
    return {
      group,
      version,
      kind: kind.kind,
      plural: crd.spec.names.plural,
      namespaced: crd.spec.scope === 'Namespaced',
    };
  }
  return 'absent';
}

export function groupOfCrd(name: string): string {
  return name.slice(name.indexOf('.') + 1);
}

async function crdNames(kube: KubeClient, { group, plural }: Adapter, signal: AbortSignal): Promise<string[]> {
  if (plural !== undefined) return [`${plural}.${group}`];
  const crds = await kube.list(CRDS, { metadataOnly: true }, signal);
  return crds.map(({ metadata }) => metadata.name).filter((name) => groupOfCrd(name) === group);
}
