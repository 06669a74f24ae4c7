import { SECRETS } from '../api/built-in.ts';
import { subjectMay } from '../kube/access-review.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Release } from '../naming/adapter.ts';
import { isUsableNamespace, namespacesOf, releasesLeft } from '../naming/governed-kind.ts';
import { describeScope, LOCAL_CLUSTER } from '../naming/key.ts';
import { quote } from '../naming/quote.ts';
import { describeRelease } from '../policy/name-rules.ts';
import { claimNames } from './claim-names.ts';
import type { GovernedWrite, WebhookContext } from './context.ts';
import { deny, type Verdict, withWarnings } from './verdict.ts';

/** Decides on another controller's object. */
export async function validateGoverned(context: WebhookContext, it: GovernedWrite): Promise<Verdict> {
  const verdict = await claimNames(context, it, (added) => checkRights(context.kube, it, added));
  return verdict.verdict === 'allowed' ? withWarnings(verdict, renameWarnings(it)) : verdict;
}

/** Otherwise anyone could hold `cert-manager` in its namespace before its owner arrived. */
async function checkRights(
  kube: KubeClient,
  { write, kind, signal }: GovernedWrite,
  added: Release[],
): Promise<Verdict | undefined> {
  const { userInfo, object, resource } = write;
  const own = object.metadata.namespace;
  // Whoever may put a Helm record there, or an object of this kind, could have the name anyway.
  const proofs = [
    { group: SECRETS.group, resource: SECRETS.plural },
    ...(own !== undefined && resource !== undefined ? [{ group: kind.group, resource: resource.resource }] : []),
  ];
  const reviewed = new Set([own, '']);
  for (const release of added.filter(({ cluster }) => cluster === LOCAL_CLUSTER)) {
    for (const namespace of namespacesOf(release).filter((it) => !reviewed.has(it) && isUsableNamespace(it))) {
      reviewed.add(namespace);
      const answers = proofs.map((proof) =>
        subjectMay(kube, userInfo, { ...proof, verb: 'create', namespace }, signal),
      );
      if ((await Promise.all(answers)).includes(true)) continue;
      return deny(
        'TargetNamespaceForbidden',
        `${describeRelease(release)} would be held in namespace ${namespace}, where ${quote(userInfo.username ?? '')} ` +
          `may not create ${proofs.map(({ resource }) => resource).join(' or ')}. ` +
          'Use another namespace, or ask an admin of that one for the edit role there.',
        { releaseName: release.name },
      );
    }
  }
  return undefined;
}

function renameWarnings({ kind, write: { object, oldObject } }: GovernedWrite): string[] {
  if (oldObject === undefined) return [];
  const [before, after] = [kind.releasesOf(oldObject), kind.releasesOf(object)];
  const [dropped] = releasesLeft(kind, oldObject, object);
  if (dropped === undefined || after.length < before.length) return [];

  const { cluster, target: scope, name: releaseName } = dropped;
  const old = `release ${quote(releaseName)}${describeScope({ cluster, scope: isUsableNamespace(scope) ? scope : '', releaseName })}`;
  const stranded = after.every((release) => release.cluster !== cluster);
  const effect = stranded ? 'the old release may stay in the old cluster, with no owner' : kind.wording.onRename;
  return [`this renames or moves ${old}: ${effect}.`];
}
