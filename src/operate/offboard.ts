import { namespaceName } from '../api/fields.ts';
import { HELM_RELEASES, type HelmRelease, type ObjectRef } from '../api/helm-release.ts';
import { ignoring, messageOf } from '../kube/errors.ts';
import { isCrd, isSecret, isStatefulSet } from '../manifest/kinds.ts';
import { isKept } from '../manifest/ownership.ts';
import { describeRef } from '../manifest/refs.ts';
import { isOurKind } from '../naming/governed-kind.ts';
import { describeHolder, parseHolder } from '../naming/holder.ts';
import { describeScope, type Key } from '../naming/key.ts';
import { quote } from '../naming/quote.ts';
import type { Policy } from '../policy/policy.ts';
import { type Found, type Grant, type Holdings, holdingsOf } from './offboard/holdings.ts';
import { installationNamespace, type Session } from './session.ts';

/** `stays` says why it is not removed. */
type Item<T> = T & { stays?: string };

export interface Offboarding {
  namespace: string;
  grants: Item<ObjectRef & { shared: boolean }>[];
  objects: Item<ObjectRef>[];
  names: Item<Key & { holder: string }>[];
  removed: boolean;
  /** What could not be removed. */
  errors: string[];
}

/** Lists what a namespace has elsewhere and, with `remove`, removes it. Nothing inside it is uninstalled. */
export async function offboard(
  namespace: string,
  { remove, policy }: { remove: boolean; policy: Policy },
  session: Session,
): Promise<Offboarding> {
  if (!namespaceName.safeParse(namespace).success) throw new Error(`${quote(namespace)} is not a namespace's name`);
  if (namespace.startsWith('kube-') || namespace === (await installationNamespace(session)))
    throw new Error(`${namespace} is no tenant: the cluster depends on its grants`);
  const holdings = await holdingsOf(namespace, policy, session);
  const guarded = holdings.helmReleases
    .filter(({ spec }) => spec?.protect === true)
    .map(({ metadata }) => metadata.name);
  if (remove && guarded.length > 0)
    throw new Error(`nothing was removed, because ${guarded.join(', ')} has spec.protect. Turn that off first`);
  return {
    namespace,
    grants: holdings.grants.map(({ ref, others }) => ({ ...ref, shared: others.length > 0 })),
    objects: holdings.objects.map((it) => ({ ...it.ref, stays: whyItStays(it, holdings) })),
    names: holdings.claims.map(({ spec: { cluster, scope, releaseName, holder } }) => {
      const stays = isOurKind(parseHolder(holder))
        ? undefined
        : 'deleting its holder may uninstall it, so it goes with the namespace';
      return { cluster, scope, releaseName, holder, stays };
    }),
    errors: remove ? await removeAll(holdings, session) : [],
    removed: remove,
  };
}

function whyItStays({ live }: Found, { data, objects }: Holdings): string | undefined {
  if (isCrd(live)) return "deleting it would delete every tenant's objects of that kind";
  if (data.has(live)) return 'it may hold data';
  // A StatefulSet that holds no data still leaves its claims behind.
  const leavesData = (it: Found): boolean =>
    it.ref.namespace === live.metadata.namespace && (data.has(it.live) || isStatefulSet(it.live));
  if (isSecret(live) && objects.some(leavesData)) return 'it may hold the password of data that stays';
  return isKept(live) ? 'it is marked helm.sh/resource-policy: keep' : undefined;
}

/**
 * Grants go first, or the reconciler would put the objects back. The HelmReleases go last, and only if all else has,
 * so that a second run can still read their status.
 */
async function removeAll(holdings: Holdings, session: Session): Promise<string[]> {
  const { grants, objects, helmReleases } = holdings;
  const { kube, signal } = session;
  const errors: string[] = [];
  const attempt = (what: string, step: Promise<unknown>) =>
    step.catch(ignoring(404)).catch((error: unknown) => errors.push(`${what}: ${messageOf(error)}`));

  for (const grant of grants) await attempt(describeRef(grant.ref), revoke(grant, session));
  for (const { resource, ref, live } of objects.filter((it) => whyItStays(it, holdings) === undefined))
    await attempt(describeRef(ref), kube.delete(resource, { ...ref, uid: live.metadata.uid }, signal));
  if (errors.length > 0) return errors;
  for (const object of helmReleases) await attempt(`HelmRelease ${object.metadata.name}`, orphan(object, session));
  return errors;
}

function revoke({ resource, live: { metadata }, others }: Grant, { kube, signal }: Session): Promise<unknown> {
  if (others.length === 0) return kube.delete(resource, metadata, signal);
  const patch = { metadata: { resourceVersion: metadata.resourceVersion }, subjects: others };
  return kube.mergePatch(resource, metadata, patch, signal);
}

async function orphan({ metadata: { namespace, name, uid } }: HelmRelease, { kube, signal }: Session): Promise<void> {
  const patch = { metadata: { uid }, spec: { deletionPolicy: 'Orphan' } };
  await kube.mergePatch(HELM_RELEASES, { namespace, name }, patch, signal);
  await kube.delete(HELM_RELEASES, { namespace, name, uid }, signal);
}

export function describeOffboarding({ namespace, grants, objects, names, removed, errors }: Offboarding): string {
  const section = <T>(title: string, items: Item<T>[], describe: (item: T) => string): string[] =>
    items.length === 0
      ? []
      : [`${title}:`, ...items.map((it) => `  ${describe(it)}${it.stays ? ` (stays: ${it.stays})` : ''}`)];
  const lines = [
    ...section('Grants', grants, (it) => `${describeRef(it)}${it.shared ? ' (shared: its other subjects stay)' : ''}`),
    ...section('Objects', objects, describeRef),
    ...section(
      'Names',
      names,
      (it) => `${quote(it.releaseName)}${describeScope(it)}, held by ${describeHolder(it.holder)}`,
    ),
  ];
  if (lines.length === 0) return `${namespace} has nothing outside itself.`;
  if (errors.length > 0)
    return [...lines, 'Not removed:', ...errors.map((it) => `  ${it}`), 'Mend that, and run this again.'].join('\n');
  const ending = removed
    ? `Removed, and the HelmReleases of ${namespace} too. What runs inside it was left alone.`
    : `Nothing was changed. --yes removes these and the HelmReleases of ${namespace}, and leaves alone what runs inside it.`;
  return [...lines, ending].join('\n');
}
