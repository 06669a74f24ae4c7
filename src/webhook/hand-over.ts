import { handOverOffer } from '../claims/holder-check.ts';
import { textAt } from '../naming/field-values.ts';
import { HAND_OVER_ANNOTATION, HAND_OVER_FIELD, HAND_OVER_FORMS, offersHandOver } from '../naming/hand-over.ts';
import type { GovernedWrite } from './context.ts';
import { deny, type Verdict } from './verdict.ts';

/** Its successor may already run the release, so a holder that offers it must go on keeping it. */
export function unsafeHandOver({ kind, write: { object, oldObject } }: GovernedWrite): Verdict | undefined {
  if (oldObject === undefined || !offersHandOver(oldObject) || !offersHandOver(object)) return undefined;
  // Once it is being deleted, a finalizer that goes is its controller finishing.
  if (oldObject.metadata.deletionTimestamp !== undefined) return undefined;
  if (!kind.keepsRelease(oldObject) || kind.keepsRelease(object)) return undefined;
  return deny(
    'HandOverNotReady',
    'this object is handing its release over, and after this change deleting it would uninstall the release. ' +
      `Delete it as it is, or call the hand-over off: delete the successor and remove ${HAND_OVER_ANNOTATION}.` +
      (kind.wording.deleteCaution === undefined ? '' : ` ${kind.wording.deleteCaution}.`),
  );
}

/** Tells whoever writes the annotation why it will not work yet, or what could still undo it. */
export function handOverWarnings({ kind, write: { object, oldObject } }: GovernedWrite): string[] {
  const annotation = textAt(object, ...HAND_OVER_FIELD);
  if (annotation === undefined || annotation === textAt(oldObject, ...HAND_OVER_FIELD)) return [];
  const offer = handOverOffer({ kind, object });
  if (offer === undefined) return [`${HAND_OVER_ANNOTATION} has no effect: write ${HAND_OVER_FORMS}.`];
  const { deleteCaution } = kind.wording;
  if (offer.obstacle === undefined) return deleteCaution === undefined ? [] : [`${deleteCaution}.`];
  return [
    `${HAND_OVER_ANNOTATION} has no effect while deleting the object would uninstall its release. ${offer.obstacle}.`,
  ];
}
