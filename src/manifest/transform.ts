import { isRecord, type KubeObject, splitTypeMeta } from '../api/object.ts';
import { markLabels, type OwnerMark } from '../naming/owner-mark.ts';
import { type Path, slotsAt } from '../policy/path-expression.ts';
import type { ReleasePolicy } from '../policy/release-policy.ts';
import { matchesType } from '../policy/type-expression.ts';
import { rewriteImage } from './images.ts';

/** Adds owner labels and rewrites images, in place, if the object's type is listed. Any other is left as it is. */
export function transform(
  object: KubeObject,
  owner: OwnerMark,
  policy: Pick<ReleasePolicy, 'transforms' | 'imageRewrites'>,
): void {
  const type = splitTypeMeta(object);
  const rules = policy.transforms.filter((rule) => matchesType(rule.type, type));
  if (rules.length === 0) return;

  for (const path of [['metadata', 'labels'], ...rules.flatMap((rule) => rule.labels)]) {
    const field = path.at(-1) ?? '';
    for (const parent of labelParents(object, path.slice(0, -1)).filter(isRecord)) {
      const labels = Object.hasOwn(parent, field) ? (parent[field] ?? {}) : {};
      if (isRecord(labels)) parent[field] = { ...labels, ...markLabels(owner) };
    }
  }

  // Two rules may name one field, and a mirror's own name must not be rewritten again.
  const slots = rules.flatMap((rule) => rule.images).flatMap((path) => slotsAt(object, path));
  for (const { parent, field, image } of slots.map((slot) => ({ ...slot, image: slot.parent[slot.field] }))) {
    if (typeof image === 'string') parent[field] = rewriteImage(image, policy.imageRewrites);
  }
}

/** The policy refuses a path that names a selector, but a `*` can still reach one. */
function labelParents(root: unknown, [step, ...rest]: Path): unknown[] {
  if (step === undefined) return [root];
  return slotsAt(root, [step])
    .filter(({ field }) => !/selector$/i.test(field))
    .flatMap(({ parent, field }) => labelParents(parent[field], rest));
}
