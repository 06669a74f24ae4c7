import { servedBy } from '../manifest/crds.ts';
import { groupKindOf } from '../manifest/kinds.ts';
import { binds, isRbac } from '../manifest/rbac.ts';
import { refId } from '../manifest/refs.ts';
import { type ApplyStep, type Plan, stepsOf } from './step.ts';

const QUOTAS = ['/ResourceQuota', '/LimitRange'];
const POD_NEEDS = ['/ServiceAccount', 'scheduling.k8s.io/PriorityClass', 'node.k8s.io/RuntimeClass'];

/** The objects that would change, without those on which the API server cannot rule until an earlier step is done. */
export function stepsToTry(plan: Plan): ApplyStep[] {
  const changing = stepsOf(plan, 'apply').filter(({ index, unchanged }) => index !== undefined && !unchanged);
  const ofKinds = (kinds: string[]): ApplyStep[] => changing.filter(({ ref }) => kinds.includes(groupKindOf(ref)));
  const kinds = new Set(
    changing.flatMap(({ object }) => servedBy(object)).map(({ group, kind }) => `${group}/${kind}`),
  );
  const namespaces = new Set(ofKinds(['/Namespace']).flatMap(({ ref, live }) => (live ? [] : [ref.name])));
  const quotas = new Set(ofKinds(QUOTAS).map(({ ref }) => ref.namespace));
  const rbac = changing.filter(isRbac);
  const hasPodNeeds = ofKinds(POD_NEEDS).length > 0;
  const awaited = new Set(stepsOf(plan, 'await-gone').map(({ ref }) => refId(ref)));

  const hasToWait = (step: ApplyStep): boolean => {
    const { ref } = step;
    const kind = groupKindOf(ref);
    if (kinds.has(kind) || namespaces.has(ref.namespace ?? '') || awaited.has(refId(ref))) return true;
    if (isRbac(step)) return rbac.some((role) => binds(step, role));
    const counted = step.live === undefined || kind === '/PersistentVolumeClaim';
    return (kind === '/Pod' && hasPodNeeds) || (counted && quotas.has(ref.namespace) && !QUOTAS.includes(kind));
  };
  return changing.filter((step) => !hasToWait(step));
}

/** Whether the revision has a webhook of its own. If that is down, only the revision itself may be able to mend it. */
export function hasOwnWebhook({ managed }: Plan): boolean {
  return managed.some(({ ref }) => ref.kind.endsWith('WebhookConfiguration'));
}
