import { ADOPT_ANNOTATION } from '../../api/helm-release.ts';
import { LEAVES_OLD_RELEASE } from '../../naming/adapter.ts';
import { ARGO_CD } from '../../naming/adapters/argo-cd.ts';
import { FLUX } from '../../naming/adapters/flux.ts';
import { listAt } from '../../naming/field-values.ts';
import { type GovernedKind, sameType } from '../../naming/governed-kind.ts';
import { parseHolder } from '../../naming/holder.ts';
import { keyId, LOCAL_CLUSTER } from '../../naming/key.ts';
import type { NamespaceLookup } from '../../policy/modes.ts';
import type { Policy } from '../../policy/policy.ts';
import type { HelmfileRelease } from '../build/helmfile/release.ts';
import type { Finding } from '../report.ts';
import { findingsOf, type KeyHolder, type Subject, subjectsOf } from './findings.ts';

/** No cluster has this kind. It lets a helmfile's release be judged by the rules for objects. */
const HELMFILE_RELEASE: GovernedKind = {
  id: 'helmfile/Release',
  group: 'helmfile',
  kind: 'Release',
  releasesOf: ({ spec, metadata: { name, namespace = '' } }) =>
    listAt(spec, 'clusters').map((cluster) => ({
      name,
      origin: 'from releases[].name',
      explicit: true,
      cluster: String(cluster),
      target: namespace,
      storage: namespace,
      tenant: namespace,
    })),
  inputs: [],
  keepsRelease: () => false,
  writers: () => [],
  wording: { nameField: 'releases[].name', onRename: `helmfile ${LEAVES_OLD_RELEASE}` },
};

export const ADOPT_ADVICE = `Give that object the annotation ${ADOPT_ANNOTATION}: "true" to say that it takes over.`;

export function helmfileSubjects(
  releases: HelmfileRelease[],
  standard: { policy: Policy; namespace: string; context: string | undefined },
  namespaces: NamespaceLookup,
): Subject[] {
  const clusterOf = (context: string): string =>
    context === '' || context === standard.context ? LOCAL_CLUSTER : `kubeContext:${context}`;
  const objects = releases.map(({ name, namespace = standard.namespace, kubeContexts, place, declaration }) => {
    const spec = { clusters: [...new Set(kubeContexts.map(clusterOf))] };
    const object = { apiVersion: 'helmfile/v1', kind: HELMFILE_RELEASE.kind, metadata: { name, namespace }, spec };
    return { object, place, declaration };
  });
  return subjectsOf({ ...standard.policy, kinds: [HELMFILE_RELEASE] }, objects, namespaces);
}

export function isInHelmfile({ kind }: Subject): boolean {
  return kind === HELMFILE_RELEASE;
}

/** Whether a helmfile's release of the same name only bootstraps the one that this object then manages. */
export function takesOver({ holder, adopts }: KeyHolder): boolean {
  return adopts === true || [FLUX, ARGO_CD].some((kind) => sameType(kind, parseHolder(holder)));
}

/** `held` has the keys that a live cluster's claims hold. */
export function helmfileFindings(releases: Subject[], objects: Subject[], held: Map<string, KeyHolder>): Finding[] {
  const inFiles = objects.toReversed().flatMap((object) => object.keys.map((key) => [keyId(key), object] as const));
  const holders = [...new Map<string, KeyHolder>([...inFiles, ...held])];
  return findingsOf(releases, { held: new Map(holders.filter(([, holder]) => !takesOver(holder))) });
}
