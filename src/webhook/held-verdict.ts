import { adoptionOf } from '../api/helm-release.ts';
import type { Refusal } from '../claims/reserve.ts';
import type { Release } from '../naming/adapter.ts';
import { shellWord } from '../naming/commands.ts';
import { isOurKind, keysOfRelease } from '../naming/governed-kind.ts';
import { HAND_OVER_ANNOTATION } from '../naming/hand-over.ts';
import { describeHolderTo, parseHolder } from '../naming/holder.ts';
import { CLUSTER_WIDE, describeScope, sameKey } from '../naming/key.ts';
import { quote } from '../naming/quote.ts';
import { describeRelease } from '../policy/name-rules.ts';
import type { GovernedWrite } from './context.ts';
import { deny, type Verdict } from './verdict.ts';

/** Says which name, how it was derived, who holds it and what to do. */
export function heldVerdict(
  { write, kind }: GovernedWrite,
  releases: Release[],
  refusal: Refusal,
  /** `storageAlone`: its other keys are free. `named`: the requester may learn who the holder is. */
  { storageAlone, named }: { storageAlone: boolean; named: boolean },
): Verdict {
  const { key, holder, reservedForMs, obstacle, livesIn } = refusal;
  const { namespace = '' } = write.object.metadata;
  const release = releases.find((it) => keysOfRelease(it).some((own) => sameKey(own, key)));
  const name = release ? describeRelease(release) : `release name ${quote(key.releaseName)}`;
  // Our kind's names are cluster-wide, so it would mislead to name the namespace whose key happened to come first.
  const where = describeScope(release?.clusterWide ? { ...key, scope: CLUSTER_WIDE } : key);
  const held = `${name}${where} is held by ${describeHolderTo(namespace, holder, named)}`;
  const details = { holder, releaseName: key.releaseName };
  if (livesIn !== undefined) {
    const problem = `A release cannot be handed over to another namespace: it would keep running in ${livesIn}, and this object would install a second copy`;
    return deny(
      'HandOverElsewhere',
      `${held}. ${problem}. Choose a successor that installs into ${livesIn}, or use another release name.`,
      details,
    );
  }
  if (obstacle !== undefined) {
    const problem = 'which names this object as its successor but would uninstall the release when deleted';
    return deny('HandOverNotReady', `${held}, ${problem}. ${obstacle}.`, details);
  }
  const vacate =
    parseHolder(holder).namespace === namespace
      ? `delete that object first, or hand the release over with the annotation ${HAND_OVER_ANNOTATION}`
      : 'ask its owner to delete that object';
  const lapse =
    reservedForMs === undefined
      ? ''
      : ` If it was never stored or is already gone, the name is free in ${Math.ceil(reservedForMs / 1000)} s.`;
  const { nameField, storageField } = kind.wording;
  const rename = `${nameField} to another name`;
  const [cause, change] = storageAlone
    ? [" Only Helm's records would be shared.", `${storageField} to another namespace or ${rename}`]
    : ['', rename];
  const perNamespace =
    isOurKind(kind) && key.scope === CLUSTER_WIDE && adoptionOf(write.object.metadata)
      ? ' If each namespace has a release of this name, a cluster admin can set clusterWideNames: false for this kind.'
      : '';
  const who = `To see who has the name: helm-tenancy who ${shellWord(key.releaseName.slice(0, 100))}${namespace && ` -n ${namespace}`}`;
  return deny('NameHeld', `${held}.${cause} Set ${change}, or ${vacate}.${lapse}${perNamespace} ${who}`, {
    ...details,
    advice: `${held}, so the two may overwrite each other. If they are meant to be separate, set ${change}.`,
  });
}
