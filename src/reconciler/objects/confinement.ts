import { deployerUser, grantCommand } from '../../api/deployer.ts';
import { ReleaseFailure } from '../../api/failure.ts';
import type { ObjectRef, Permission } from '../../api/helm-release.ts';
import type { Resource } from '../../api/object.ts';
import { selfMay } from '../../kube/access-review.ts';
import { pathOf } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import type { Pass } from '../pass.ts';
import { describeRef, describeRefs, type Located } from './located.ts';

const RBAC = 'rbac.authorization.k8s.io';
/** What Helm does to an object over its life. */
export const HELM_VERBS = ['create', 'get', 'patch', 'delete'];

export interface Lack {
  ref: ObjectRef;
  permission: Permission;
}

/** The deployer may have rights in a namespace for another release's sake; this one still has to list it. */
export function checkNamespaces(objects: Located[], reachable: string[]): void {
  const outside = objects
    .map(({ ref }) => ref)
    .filter(({ namespace }) => namespace !== undefined && !reachable.includes(namespace));
  const [first] = outside;
  if (first === undefined) return;
  throw new ReleaseFailure(
    'Forbidden',
    `the chart places ${describeRefs(outside)} outside this release's namespaces. Nothing was applied. ` +
      `To allow it, list ${first.namespace} in spec.targetNamespaces and have an admin there run: ` +
      grantCommand(reachable[0] ?? '', 'edit', first.namespace),
  );
}

export function lackOf(verb: string, resource: Resource, ref: ObjectRef): Lack {
  // RBAC cannot limit a create by name.
  const name = verb === 'create' || ref.name === '' ? undefined : ref.name;
  return {
    ref,
    permission: { verb, group: resource.group, resource: resource.plural, namespace: ref.namespace, name },
  };
}

/** The API server would refuse these too, but only once Helm was halfway through. */
export async function checkRights(pass: Pass, wanted: { objects: Located[]; verbs: string[] }[]): Promise<void> {
  const answers = new Map<string, Promise<boolean>>();
  const may = (permission: Permission): Promise<boolean> => {
    const id = JSON.stringify(permission);
    const answer = answers.get(id) ?? selfMay(pass.deployer, permission, pass.signal);
    answers.set(id, answer);
    return answer;
  };
  const lacks: Lack[] = [];
  for (const { objects, verbs } of wanted) {
    for (const { resource, ref } of objects) {
      if (resource === undefined) continue;
      const needed = verbs.map((verb) => lackOf(verb, resource, ref));
      const held = await Promise.all(
        needed.map(async ({ permission }) => (await may({ ...permission, name: undefined })) || may(permission)),
      );
      const lack = needed.find((_, index) => !held[index]);
      if (lack !== undefined) lacks.push(lack);
    }
  }
  if (lacks.length > 0) throw forbidden(pass, lacks, 'Nothing was applied.');
}

export function forbidden({ namespace, policy }: Pass, lacks: Lack[], consequence: string): ReleaseFailure {
  const [first] = lacks;
  if (first === undefined) throw new RangeError('no missing right to report');
  const { verb, group, resource, namespace: target } = first.permission;
  const where = target === undefined ? 'at cluster scope' : `in ${target}`;
  // The built-in admin role adds Roles and RoleBindings to edit. What else a namespace lacks, no built-in role has.
  const role =
    target === undefined ? 'ROLE' : group === RBAC ? 'admin' : target === namespace ? 'ROLE' : policy.deployerRole;
  const refs = lacks.map(({ ref }) => ref);
  return new ReleaseFailure(
    'Forbidden',
    `${deployerUser(namespace)} may not manage ${describeRefs(refs)}. ${consequence} ` +
      `It needs to ${verb} ${resource}${group && `.${group}`} ${where}, which an admin grants with: ` +
      `${grantCommand(namespace, role, target)}${role === 'ROLE' ? ' (ROLE is a ClusterRole with that right)' : ''}`,
    lacks.slice(0, 20).map(({ permission }) => permission),
  );
}

/** Nobody may create a role, or bind one, with rights that they lack. No access review shows that; a dry run does. */
export async function checkEscalation(pass: Pass, objects: Located[]): Promise<void> {
  const rbac = objects.filter(({ resource }) => resource?.group === RBAC);
  const ownRoles = new Set(rbac.map(({ ref }) => describeRef(ref)));
  for (const { object, resource, ref } of rbac) {
    const { kind, name = '' } = (object['roleRef'] ?? {}) as { kind?: string; name?: string };
    const bound =
      kind && describeRef({ apiVersion: '', kind, name, namespace: kind === 'Role' ? ref.namespace : undefined });
    if (resource === undefined || (bound && ownRoles.has(bound))) continue;
    const path = `${pathOf(resource, { namespace: ref.namespace })}?dryRun=All`;
    await pass.deployer.call({ method: 'POST', path, body: object, signal: pass.signal }).catch((error: unknown) => {
      // Any other refusal is either harmless, like "already exists", or Helm's to report.
      if (hasCode(error, 400, 404, 409, 422)) return;
      if (!hasCode(error, 403)) throw error;
      throw new ReleaseFailure(
        'Forbidden',
        `${describeRef(ref)} would grant more than the deployer holds. Nothing was applied. An admin can grant it those rights with: ` +
          `${grantCommand(pass.namespace, 'ROLE', ref.namespace)}. The API server said: ${error.message}`,
      );
    });
  }
}
