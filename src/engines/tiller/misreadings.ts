import { ReleaseFailure } from '../../api/failure.ts';
import { isRecord, type KubeObject } from '../../api/object.ts';
import { isKept } from '../../manifest/ownership.ts';

/** Where Tiller would read documents otherwise than we do, so that our checks of them do not hold. */
export interface Misreadings {
  /** Go's decoders match field names in any case. A ConfigMap with `Items` is a list to Tiller, which creates those. */
  field: string | undefined;
  /** A purge looks for the resource policy on a List alone, and deletes an item that asks to be kept. */
  keptItem: boolean;
}

const FIELDS = ['apiVersion', 'kind', 'metadata', 'items'];
const METADATA_FIELDS = ['name', 'annotations'];

export function misreadingsOf(documents: unknown[]): Misreadings {
  return {
    field: documents.flatMap(misspeltFields)[0],
    keptItem: documents.some((document) => hasKeptItem(document) && !asksToBeKept(document)),
  };
}

export function checkSpelling({ field }: Misreadings, source: string): void {
  if (field === undefined) return;
  throw new ReleaseFailure(
    'RenderFailed',
    `${source} has an object with a field "${field}", which Tiller and Kubernetes read differently. ` +
      'Nothing was changed. Spell it as Kubernetes does.',
  );
}

function misspeltFields(document: unknown): string[] {
  if (!isRecord(document)) return [];
  const own = [...lookalikes(document, FIELDS), ...lookalikes(document['metadata'], METADATA_FIELDS)];
  return [...own, ...itemsOf(document).flatMap(misspeltFields)];
}

function lookalikes(value: unknown, fields: string[]): string[] {
  // With the u flag this folds as Go does, where "ſ" is an "s".
  const anyCase = new RegExp(`^(${fields.join('|')})$`, 'iu');
  return Object.keys(isRecord(value) ? value : {}).filter((key) => anyCase.test(key) && !fields.includes(key));
}

function itemsOf(document: unknown): unknown[] {
  return isRecord(document) && Array.isArray(document['items']) ? document['items'] : [];
}

function asksToBeKept(value: unknown): boolean {
  return isRecord(value) && isRecord(value['metadata']) && isKept(value as KubeObject);
}

function hasKeptItem(document: unknown): boolean {
  return itemsOf(document).some((item) => asksToBeKept(item) || hasKeptItem(item));
}
