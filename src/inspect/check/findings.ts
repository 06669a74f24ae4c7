import { adoptionOf } from '../../api/helm-release.ts';
import { firstOfEach } from '../../api/lists.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Mode } from '../../api/tenancy-policy.ts';
import { isStorageKey, keepingAdvice, keysOfRelease } from '../../naming/governed-kind.ts';
import { HAND_OVER_ANNOTATION } from '../../naming/hand-over.ts';
import { describeHolder } from '../../naming/holder.ts';
import {
  CLUSTER_WIDE,
  describeScope,
  distinctKeys,
  type Key,
  keyId,
  LOCAL_CLUSTER,
  sameKey,
} from '../../naming/key.ts';
import { type Assessment, assess } from '../../policy/assess.ts';
import type { NamespaceLookup } from '../../policy/modes.ts';
import { describeRelease } from '../../policy/name-rules.ts';
import type { Policy } from '../../policy/policy.ts';
import { clusterFrom } from '../build/context.ts';
import type { Finding, Place, Skip } from '../report.ts';

export interface Subject extends Assessment {
  /** Absent for an object that is in the cluster. */
  place?: Place;
  /** As in an `Entry`. */
  declaration?: string;
  /** It has the annotation that lets it take over a release with no owner. */
  adopts?: boolean;
}

export interface Placed extends Pick<Subject, 'place' | 'declaration'> {
  object: KubeObject;
  /** Where the object is stored, as seen from the cluster that is being judged. */
  cluster?: string;
}

export type KeyHolder = Pick<Subject, 'holder' | 'successor' | 'place' | 'declaration' | 'adopts'>;

const LEVELS: Record<Mode, Finding['level']> = { Enforce: 'error', Warn: 'warning', Audit: 'note' };

export function subjectsOf(policy: Policy, objects: Placed[], namespaces: NamespaceLookup): Subject[] {
  return objects.flatMap(({ object, place, declaration, cluster = LOCAL_CLUSTER }) => {
    const assessment = assess(policy, object, namespaces);
    if (assessment === undefined) return [];
    const subject = { ...assessment, place, declaration, adopts: adoptionOf(object.metadata) !== false };
    if (cluster === LOCAL_CLUSTER) return subject;
    const releases = subject.releases.map((it) => ({ ...it, cluster: clusterFrom(cluster, it.cluster) }));
    return { ...subject, releases, keys: distinctKeys(releases.flatMap(keysOfRelease)) };
  });
}

/**
 * What admission would say if the subjects arrived in this order, with the keys in `held` already taken.
 * For `stored` ones, a rename is no harmless fix.
 */
export function findingsOf(
  subjects: Subject[],
  { stored = false, held = new Map<string, KeyHolder>() } = {},
): Finding[] {
  const holders = new Map(held);
  const findings: Finding[] = [];
  for (const subject of subjects) {
    const about = { object: subject.holder, ...subject.place };
    const caution = stored ? ` It stays editable as it is. If you rename it, ${subject.kind.wording.onRename}.` : '';
    for (const violation of subject.violations) {
      findings.push({ ...violation, message: violation.message + caution, level: LEVELS[subject.mode], ...about });
    }

    const taken = subject.keys.flatMap((key) => {
      const first = holders.get(keyId(key)) ?? subject;
      holders.set(keyId(key), first);
      return mayShare(first, subject) ? [] : { key, first };
    });
    const takenKeys = taken.map(({ key }) => key);
    // Two objects often share several keys, and that is one collision.
    const collisions = firstOfEach(taken, ({ key, first }) => `${first.holder} ${key.releaseName}`);
    for (const { key, first } of collisions) {
      const remedy = stored ? storedRemedy(subject) : remedyFor(subject, takenKeys, first);
      findings.push({
        reason: 'NameHeld',
        releaseName: key.releaseName,
        message: `${heldMessage(subject, key, first, stored)} ${remedy}`,
        holder: { object: first.holder, ...first.place },
        level: LEVELS[subject.mode],
        ...about,
      });
    }
  }
  return findings;
}

export function selectorSkips(subjects: Subject[]): Skip[] {
  const message = 'a selector or a group chooses its clusters, so it was compared only with objects that choose alike.';
  return subjects
    .filter(({ releases }) => releases.some(({ bySelector }) => bySelector))
    .map(({ place, holder }) => ({ ...place, object: holder, reason: 'Selector', message }));
}

/** One object may be written down twice, as in a base and its overlay. */
export function mayShare(a: KeyHolder, b: KeyHolder): boolean {
  if (a.holder === b.holder) return !a.declaration || !b.declaration || a.declaration === b.declaration;
  return a.successor === b.holder || b.successor === a.holder;
}

function heldMessage({ releases }: Subject, key: Key, { holder, place }: KeyHolder, stored: boolean): string {
  const release = releases.find((it) => keysOfRelease(it).some((own) => sameKey(own, key)));
  const scope = describeScope(release?.clusterWide ? { ...key, scope: CLUSTER_WIDE } : key);
  const where = place ? ` (${place.file}:${place.line})` : stored ? '' : ' in the cluster';
  return `${release ? describeRelease(release) : key.releaseName}${scope} is also used by ${describeHolder(holder)}${where}.`;
}

function remedyFor({ kind, releases }: Subject, taken: Key[], { place }: KeyHolder): string {
  const { nameField, storageField } = kind.wording;
  const handOver =
    place === undefined ? `, or have that object hand the release over with ${HAND_OVER_ANNOTATION}` : '';
  const rename = `${nameField} to another name${handOver}.`;
  const storageAlone = taken.every((key) => releases.some((release) => isStorageKey(release, key)));
  return storageField !== undefined && storageAlone
    ? `Only Helm's records would be shared. Set ${storageField} to another namespace or ${rename}`
    : `Set ${rename}`;
}

function storedRemedy({ kind }: Subject): string {
  const toKeep = keepingAdvice(kind);
  return `Renaming or deleting either can uninstall the shared release.${toKeep ? ` Before you delete this one, ${toKeep}.` : ''}`;
}
