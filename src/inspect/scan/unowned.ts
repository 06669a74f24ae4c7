import { ADOPT_ANNOTATION } from '../../api/helm-release.ts';
import { isOurKind } from '../../naming/governed-kind.ts';
import { quote } from '../../naming/quote.ts';
import type { Policy } from '../../policy/policy.ts';
import type { LatestRecord } from '../../records/stored-releases.ts';
import type { Finding } from '../report.ts';

export function unownedFindings(
  releases: LatestRecord[],
  ownerOf: (release: LatestRecord) => unknown,
  policy: Policy,
): Finding[] {
  const namesakes = Map.groupBy(releases, ({ store, name }) => `${store}/${name}`);
  const clusterWide = policy.kinds.some((kind) => isOurKind(kind) && kind.clusterWideNames !== false);
  const unowned = releases.filter((release) => !ownerOf(release));
  return unowned.map(({ store, namespace, name }) => {
    const held = store === 'Helm' && policy.guards.unowned;
    const twice = store === 'Helm' && clusterWide && (namesakes.get(`Helm/${name}`)?.length ?? 0) > 1;
    const message =
      `no object owns the ${store} release ${quote(name)}, whose records are in ${namespace}.` +
      (held ? ` An object that names it is refused, unless it has the annotation ${ADOPT_ANNOTATION}.` : '') +
      (twice
        ? ' Another namespace has one of this name, so to adopt both, set clusterWideNames: false for our kind.'
        : '');
    return { reason: 'Unowned', level: 'note', releaseName: name, namespace, message };
  });
}
