import { isDeepStrictEqual } from 'node:util';
import { NAMESPACES } from '../api/built-in.ts';
import { deployerUser, grantCommand } from '../api/deployer.ts';
import { HELM_RELEASES, helmReleaseSpec } from '../api/helm-release.ts';
import { isRecord, type KubeObject } from '../api/object.ts';
import { subjectMay } from '../kube/access-review.ts';
import type { KubeClient } from '../kube/client.ts';
import { quote } from '../naming/quote.ts';
import type { Write } from './review.ts';
import { deny, type Verdict } from './verdict.ts';

/**
 * Whoever changes a spec decides what lands in its target namespaces, so every change is reviewed against the
 * person who makes it. Resolves to a refusal, or to warnings about grants the deployer still lacks.
 */
export async function reviewTargets(
  kube: KubeClient,
  write: Write,
  deployerRole: string,
  signal: AbortSignal,
): Promise<Verdict | { warnings?: string[] }> {
  const { namespace = '' } = write.object.metadata;
  const spec = specOf(write.object);
  if (spec['targetNamespaces'] === undefined) return {};
  if (write.oldObject !== undefined && isDeepStrictEqual(spec, specOf(write.oldObject))) return {};
  const listed = helmReleaseSpec.shape.targetNamespaces.safeParse(spec['targetNamespaces']);
  if (!listed.success) return deny('BadReview', 'spec.targetNamespaces is not a list of at most 32 namespace names.');

  const targets = [...new Set(listed.data)].filter((target) => target !== namespace);
  const findings = await Promise.all(targets.map((target) => reviewTarget(kube, write, target, signal)));
  const refusal = findings.find((finding) => typeof finding === 'object');
  if (refusal !== undefined) return refusal;
  const warnings = targets
    .filter((_, index) => findings[index] === 'ungranted')
    .map((target) => `an admin of ${target} must let this chart in: ${grantCommand(namespace, deployerRole, target)}`);
  return { warnings };
}

async function reviewTarget(
  kube: KubeClient,
  { userInfo, object }: Write,
  target: string,
  signal: AbortSignal,
): Promise<Verdict | 'granted' | 'ungranted'> {
  const { namespace = '' } = object.metadata;
  const creating = { verb: 'create', namespace: target };
  // Rights first, so that the answer does not tell a stranger which namespaces exist.
  if (
    !(await subjectMay(
      kube,
      userInfo,
      { ...creating, group: HELM_RELEASES.group, resource: HELM_RELEASES.plural },
      signal,
    ))
  ) {
    return deny(
      'TargetNamespaceForbidden',
      `spec.targetNamespaces lists ${quote(target)}, where ${quote(userInfo.username ?? '')} may not create HelmReleases, ` +
        'or which does not exist. Take it off that list, or ask an admin of that namespace for the edit role there.',
    );
  }
  const found = await kube.get(NAMESPACES, { name: target }, signal);
  if (found === undefined || found.metadata.deletionTimestamp !== undefined) {
    const state = found === undefined ? 'does not exist' : 'is being deleted';
    return deny(
      'TargetNamespaceMissing',
      `spec.targetNamespaces lists ${quote(target)}, which ${state}. Create it, or take it off that list.`,
    );
  }
  const deployer = {
    username: deployerUser(namespace),
    groups: ['system:serviceaccounts', `system:serviceaccounts:${namespace}`, 'system:authenticated'],
  };
  // The chart is not rendered yet, so ConfigMaps stand for whatever it holds.
  const granted = await subjectMay(kube, deployer, { ...creating, group: '', resource: 'configmaps' }, signal);
  return granted ? 'granted' : 'ungranted';
}

/** Without releaseName, which cannot change but may be filled in by an update that touches nothing else. */
function specOf({ spec }: KubeObject): Record<string, unknown> {
  return isRecord(spec) ? { ...spec, releaseName: undefined } : {};
}
