import type { KubeObject } from '../../api/object.ts';
import { valueAt } from '../../naming/field-values.ts';

const CONTENTS = new Map([
  ['Namespace', 'everything in it would be deleted'],
  ['PersistentVolume', 'this volume would be deleted'],
  ['PersistentVolumeClaim', 'this claim would be deleted, and by default its volume with it'],
]);

/** What deleting this object would lose, if anything. */
export function lossOnDelete(object: KubeObject): string | undefined {
  return deletesClaims(object, 'whenDeleted')
    ? 'its volume claims would be deleted with it'
    : CONTENTS.get(object.kind);
}

/** What changing the live object into `after` would lose, if anything. */
export function lossOnChange(live: KubeObject, after: KubeObject): string | undefined {
  const [from, to] = [live, after].map((it) => Number(valueAt(it, 'spec', 'replicas'))) as [number, number];
  return to < from && deletesClaims(after, 'whenScaled')
    ? `the volume claims of ${from - to} of its pods would be deleted`
    : undefined;
}

function deletesClaims(object: KubeObject, when: 'whenDeleted' | 'whenScaled'): boolean {
  const templates = valueAt(object, 'spec', 'volumeClaimTemplates');
  const policy = valueAt(object, 'spec', 'persistentVolumeClaimRetentionPolicy', when);
  return object.kind === 'StatefulSet' && policy === 'Delete' && Array.isArray(templates) && templates.length > 0;
}
