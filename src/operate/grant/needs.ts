import { CLUSTER_ROLES, PODS } from '../../api/built-in.ts';
import { lackOf } from '../../deployer/rights.ts';
import { runsOnce } from '../../manifest/health.ts';
import { isHook } from '../../manifest/hooks.ts';
import { binds, isRbac, type Right, rightsIn, rightToBind } from '../../manifest/rbac.ts';
import type { Located } from '../../manifest/refs.ts';

/** What it takes to manage these objects, beside the verbs on each. */
export function rightsBesides(objects: Located[], { wait }: { wait: boolean }): Right[] {
  const rbac = objects.filter(isRbac);
  // Without these, a hook that has ended is noticed only at the next poll.
  const watching = objects
    .filter(({ object, ref }) => isHook(object) && runsOnce(ref))
    .flatMap(({ resource, ref }) =>
      resource ? ['list', 'watch'].map((verb) => lackOf(verb, resource, ref).permission) : [],
    );
  return [
    ...watching,
    ...rbac.flatMap((located) => rightsToHandOut(located, rbac)),
    ...(wait ? objects.flatMap(rightsToAwait) : []),
  ];
}

/**
 * RBAC lets nobody hand out more than they hold, so the deployer gets what the chart's roles allow. The other way is
 * `escalate`, which cannot be limited by name on a create, and so amounts to cluster-admin.
 */
function rightsToHandOut(located: Located, rbac: Located[]): Right[] {
  const bind = rightToBind(located);
  if (bind === undefined) {
    const escalate = { verb: 'escalate', group: CLUSTER_ROLES.group, resource: CLUSTER_ROLES.plural };
    return isAggregated(located) ? [escalate] : rightsIn(located.object, located.ref.namespace);
  }
  // Hooks are created by weight and name, so there a binding may come before its role.
  const role = isHook(located.object) ? undefined : rbac.find((it) => binds(located, it));
  return role === undefined || isAggregated(role) ? [bind] : [];
}

/** Such a role can gather any right at all, so holding rights is not enough to create it. */
function isAggregated({ object }: Located): boolean {
  return Boolean(object['aggregationRule']);
}

/** A failed wait is explained from the pods. */
function rightsToAwait({ ref: { kind, namespace } }: Located): Right[] {
  const hasPods = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ReplicationController'].includes(kind);
  return hasPods ? [{ verb: 'list', group: PODS.group, resource: PODS.plural, namespace }] : [];
}
