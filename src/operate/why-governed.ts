import { EVENTS } from '../api/built-in.ts';
import { RELEASE_CLAIMS, type ReleaseClaim } from '../api/release-claim.ts';
import { partiesOf } from '../claims/claim.ts';
import { hasCode } from '../kube/errors.ts';
import { kubectl, shellWord } from '../naming/commands.ts';
import { textAt } from '../naming/field-values.ts';
import { isSuspended, keysOf, refTo } from '../naming/governed-kind.ts';
import { describeHolder, holderId } from '../naming/holder.ts';
import { claimNameOf } from '../naming/key.ts';
import { quote } from '../naming/quote.ts';
import type { Session } from './session.ts';
import { conditionsOf, type Owner, toolOf } from './tools.ts';
import type { Problem, Why } from './why.ts';

/** These conditions mean trouble when they are True, and the others when they are not. */
const BAD_NEWS = /^(Stalled|Failed|Drifted)$|(Error|Warning)$/;
/** These say what a controller is doing, and mean no trouble either way. */
const NEUTRAL = ['Reconciling', 'Remediated', 'JobCreated'];

/** What another controller says of its object, and whether another object holds its name. */
export async function whyGoverned(owner: Owner, session: Session): Promise<Why> {
  const { kind, object } = owner;
  const { namespace = '', name } = object.metadata;
  const describe = kubectl('describe', [refTo(kind, object)]);
  const conditions = conditionsOf(object).filter(({ type }) => !NEUTRAL.includes(type));
  const unwell = conditions.filter(({ type, status }) => (status === 'True') === BAD_NEWS.test(type));
  const problems = unwell.map(({ type, status, reason, message, since }): Problem => {
    const next = /helm-tenancy\.dev" denied/.test(message)
      ? 'helm-tenancy refused one of its writes. The message ends in the way on.'
      : `The message is from ${toolOf(owner)}, which has more: ${describe}`;
    return { type, status: status === 'False' || status === 'Unknown' ? status : 'True', reason, message, since, next };
  });
  const idle = (reason: string, message: string) =>
    problems.push({ type: 'Ready', status: 'Unknown', reason, message, next: `See: ${describe}` });
  if (isSuspended(kind, object)) idle('Suspended', 'Its controller has been told to leave it alone.');
  else if (conditions.length === 0) idle('NotSeen', 'Its controller has not reported on it.');
  const conflict = await conflictOf(owner, session);
  if (conflict !== undefined) {
    const release = shellWord(kind.releasesOf(object)[0]?.name ?? name);
    const next = `See who has the name: helm-tenancy who ${release} -n ${namespace}`;
    problems.unshift({ type: 'Claimed', status: 'False', reason: 'Conflict', ...conflict, next });
  }
  const well = conditions.filter((it) => !unwell.includes(it) && it.message).map(({ message }) => message);
  return { namespace, name, object: holderId(kind, object.metadata), problems, well };
}

async function conflictOf(
  { kind, object }: Owner,
  { kube, signal }: Session,
): Promise<Pick<Problem, 'message' | 'since'> | undefined> {
  const { namespace, uid } = object.metadata;
  try {
    for (const key of keysOf(kind, object)) {
      const claim = await kube.get<ReleaseClaim>(RELEASE_CLAIMS, { name: claimNameOf(key) }, signal);
      if (claim && !partiesOf(claim.spec).includes(holderId(kind, object.metadata)))
        return { message: `Release name ${quote(key.releaseName)} is held by ${describeHolder(claim.spec.holder)}.` };
    }
    return undefined;
  } catch (error) {
    if (!hasCode(error, 403, 404)) throw error;
  }
  // A tenant may not read claims. The reconciler's Event says the same, and outlasts the conflict by up to an hour.
  const fieldSelector = `involvedObject.uid=${uid},reason=Conflict`;
  const event = (await kube.list(EVENTS, { namespace, fieldSelector }, signal)).at(-1);
  return event && { message: `As of ${textAt(event, 'lastTimestamp')}, ${textAt(event, 'message')}` };
}
