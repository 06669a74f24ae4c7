import { FINALIZER, HELM_RELEASES } from '../api/helm-release.ts';
import { isRecord } from '../api/object.ts';
import { valueAt } from '../naming/field-values.ts';
import { defaultReleaseName, effectiveReleaseName, explicitReleaseName } from '../naming/release-name.ts';
import { changedByPatch } from './changed-by.ts';
import type { Write } from './review.ts';
import { allow, deny, type Verdict } from './verdict.ts';

/** Runs before schema validation, so whatever else is malformed is left for the API server to explain. */
export function mutate(write: Write): Verdict {
  if (write.kind.group !== HELM_RELEASES.group || write.kind.kind !== HELM_RELEASES.kind) return allow('NotGoverned');

  const { object } = write;
  // An object from helm-crd's time may hold one already, and must still be able to lose its finalizer.
  if (isRecord(valueAt(object, 'spec', 'values')) && !isRecord(valueAt(write.oldObject, 'spec', 'values'))) {
    const message = 'spec.values is YAML text, and this is a map. Write it under spec.valuesObject, or as "values: |".';
    return deny('ValuesNotText', message);
  }
  const patch = changedByPatch(write);
  const releaseName = explicitReleaseName(object) ?? impliedName(write);
  if (releaseName !== undefined && isRecord(object['spec']) && (object['spec']['releaseName'] ?? '') === '') {
    patch.push({ op: 'add', path: '/spec/releaseName', value: releaseName });
  }

  // A replace may leave deletionTimestamp out, so the old object is the one to ask.
  const terminating = write.oldObject?.metadata.deletionTimestamp !== undefined;
  const finalizers: unknown = object.metadata.finalizers ?? [];
  if (!terminating && Array.isArray(finalizers) && !finalizers.includes(FINALIZER)) {
    patch.push({ op: 'add', path: '/metadata/finalizers', value: [...(finalizers as unknown[]), FINALIZER] });
  }
  return allow(patch.length > 0 ? 'Defaulted' : 'Unchanged', { releaseName, patch });
}

/** Undefined under generateName, where the object has no name yet and keeps an implicit release name. */
function impliedName({ object, oldObject, namespace }: Write): string | undefined {
  if (oldObject !== undefined) return effectiveReleaseName(oldObject).name;
  const { name } = object.metadata;
  return typeof name === 'string' && name !== '' && namespace ? defaultReleaseName(namespace, name) : undefined;
}
