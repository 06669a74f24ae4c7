import { secretText } from '../kube/secret-data.ts';
import { isOurs } from '../manifest/ownership.ts';
import { type Located, refId } from '../manifest/refs.ts';
import { valueAt } from '../naming/field-values.ts';
import { changedKeys, withLiveValues, withoutStringData } from '../plan/body.ts';
import type { Content } from '../plan/revision.ts';
import { liveAt, type Snapshot } from '../plan/snapshot.ts';

/**
 * A chart that generates a password does so anew at each rendering, while the volume of an earlier attempt at the
 * install may have the old one. So a Secret keeps the live value of each key that a second rendering draws differently.
 * Certificates are left to change, since other objects hold their issuer.
 */
export async function withGeneratedKept(
  content: Content,
  snapshot: Snapshot,
  renderAgain: () => Promise<Content>,
): Promise<Content> {
  const changing = content.objects.flatMap((located) => {
    const live = liveAt(snapshot, located.ref);
    const keys = live && isOurs(live, snapshot.owner) ? changedKeys(located.object, live) : [];
    return live && keys.length > 0 ? [{ located, live, keys }] : [];
  });
  if (changing.length === 0) return content;

  const again = new Map(
    (await renderAgain()).objects.map(({ ref, object }) => [refId(ref), withoutStringData(object)]),
  );
  const replacements = new Map<Located, Located>();
  for (const { located, live, keys } of changing) {
    const object = withoutStringData(located.object);
    const isGenerated = (key: string): boolean =>
      valueAt(object, 'data', key) !== valueAt(again.get(refId(located.ref)), 'data', key);
    const stay = keys.filter((key) => isGenerated(key) && !secretText(live, key)?.includes('-----BEGIN '));
    replacements.set(located, {
      ...located,
      object: withLiveValues(
        object,
        live,
        stay.map((key) => ['data', key]),
      ),
    });
  }
  return { ...content, secretInputs: true, objects: content.objects.map((it) => replacements.get(it) ?? it) };
}
