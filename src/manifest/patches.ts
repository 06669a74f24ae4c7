import { applyPatch, type Operation } from 'rfc6902';
import { apply as mergePatch } from 'tiny-merge-patch';
import { ReleaseFailure } from '../api/failure.ts';
import type { HelmReleaseSpec } from '../api/helm-release.ts';
import type { KubeObject } from '../api/object.ts';
import { textAt } from '../naming/field-values.ts';
import { matchesGlob } from '../policy/glob.ts';
import { type Manifest, mapManifest, objectsOf } from './hooks.ts';
import { objectsIn } from './objects.ts';
import type { Rendered } from './refs.ts';
import { inSpecField, typeMatcher } from './spec-types.ts';

type Patches = NonNullable<HelmReleaseSpec['patches']>;

/** Applies spec.patches, in order, to a chart's objects and hooks. */
export function patched(manifest: Manifest<Rendered>, patches: Patches): Manifest<Rendered> {
  return patches.reduce((before, { type, name = '*', patch }, index) => {
    const field = `spec.patches[${index}]`;
    const isOfType = inSpecField(field, () => typeMatcher(type));
    const matches = ({ object }: Rendered): boolean => isOfType(object) && matchesGlob(name, object.metadata.name);
    if (![...before.objects, ...objectsOf(before.hooks)].some(matches))
      throw new ReleaseFailure('RenderFailed', `${field} matches no object of the chart. Check its type and name.`);
    const patchOne = (it: Rendered): Rendered[] =>
      matches(it) ? objectsIn([{ value: withPatch(it.object, patch, field), source: it.source }]) : [it];
    return mapManifest(before, (objects) => objects.flatMap(patchOne));
  }, manifest);
}

function withPatch(object: KubeObject, patch: unknown, field: string): unknown {
  if (!Array.isArray(patch)) return mergePatch(object, structuredClone(patch));
  const copy = structuredClone(object);
  for (const [index, operation] of patch.entries()) {
    if (isOperation(operation) && wasApplied(operation, copy)) continue;
    const message = `operation ${index} of ${field} cannot be applied to ${object.kind} ${object.metadata.name}. Check its op and path.`;
    throw new ReleaseFailure('RenderFailed', message);
  }
  return copy;
}

/** The library's own messages quote values, and it throws for a path that leads through a number or a text. */
function wasApplied(operation: Operation, object: KubeObject): boolean {
  try {
    return applyPatch(object, [operation])[0] === null;
  } catch {
    return false;
  }
}

function isOperation(value: unknown): value is Operation {
  const isPointer = (name: string): boolean => textAt(value, name)?.startsWith('/') === true;
  return isPointer('path') && (!['move', 'copy'].includes(textAt(value, 'op') ?? '') || isPointer('from'));
}
