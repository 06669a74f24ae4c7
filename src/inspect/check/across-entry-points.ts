import { describeHolder } from '../../naming/holder.ts';
import { type Key, keyId } from '../../naming/key.ts';
import { quote } from '../../naming/quote.ts';
import type { EntryPoint } from '../build/reading.ts';
import type { Skip } from '../report.ts';
import { mayShare, type Subject } from './findings.ts';
import { ADOPT_ADVICE, isInHelmfile, takesOver } from './helmfile-releases.ts';
import type { Judgement } from './judge.ts';

/** One subject's use of one key. */
interface Use {
  entryPoint: EntryPoint;
  subject: Subject;
  key: Key;
}

/** The names that are used twice, where that is not known to be a collision. */
export function sharedNameSkips(judgements: Judgement[]): Skip[] {
  const uses = judgements.flatMap(({ entryPoint, subjects }) =>
    subjects.flatMap((subject) => subject.keys.map((key) => ({ entryPoint, subject, key }))),
  );
  return [...notCompared(uses), ...bootstrapped(uses)];
}

/** Names that would collide if two entry points went to one cluster, where nothing shows that they do not. */
function notCompared(uses: Use[]): Skip[] {
  const firsts = new Map(uses.toReversed().map((use) => [keyId(use.key), use]));
  return uses.flatMap(({ entryPoint, subject, key }): Skip[] => {
    const first = firsts.get(keyId(key));
    if (first === undefined || first.entryPoint === entryPoint || mayShare(first.subject, subject)) return [];
    if (areDifferentClusters(first.entryPoint, entryPoint)) return [];
    if (isInHelmfile(subject) && takesOver(first.subject)) return [];
    const message =
      `in ${entryPoint.name} it has the release name ${quote(key.releaseName)}, as ` +
      `${describeHolder(first.subject.holder)} has in ${first.entryPoint.name}. ` +
      'If the two go to one cluster, they collide; --one-cluster judges them so.';
    return [{ ...subject.place, object: subject.holder, reason: 'NotCompared', message }];
  });
}

/** The releases of helmfiles that an object takes over without saying so. */
function bootstrapped(uses: Use[]): Skip[] {
  // A kubeContext is a name in somebody's kubeconfig, and may be that of any cluster in the files.
  const nameOf = ({ key }: Use): string => `${key.scope}/${key.releaseName}`;
  const successors = Map.groupBy(
    uses.filter(({ subject }) => takesOver(subject) && !subject.adopts),
    nameOf,
  );
  return uses
    .filter(({ subject }) => isInHelmfile(subject))
    .flatMap((use) =>
      (successors.get(nameOf(use)) ?? [])
        .filter(({ entryPoint }) => !areDifferentClusters(entryPoint, use.entryPoint))
        .map(({ subject: { holder, place } }): Skip => {
          const message = `it is taken to bootstrap ${describeHolder(holder)} (${place?.file}:${place?.line}). ${ADOPT_ADVICE}`;
          return { ...use.subject.place, object: use.subject.holder, reason: 'Bootstrap', message };
        }),
    );
}

function areDifferentClusters(a: EntryPoint, b: EntryPoint): boolean {
  if (a === b) return false;
  if (a.clusterFolder !== undefined && b.clusterFolder !== undefined && a.clusterFolder !== b.clusterFolder)
    return true;
  return !a.controllerObjects.isDisjointFrom(b.controllerObjects);
}
