import { CLUSTER_ROLES, ROLE_BINDINGS, ROLES } from '../api/built-in.ts';
import { DEPLOYER } from '../api/deployer.ts';
import type { Deployer } from '../deployer/deployer.ts';
import { ignoring } from '../kube/errors.ts';
import { type Right, rightsIn } from '../manifest/rbac.ts';

/** What the deployer's binding in its own namespace gives it, or will give it. */
export async function usualRights(deployer: Deployer): Promise<Right[]> {
  const { namespace } = deployer;
  type Binding = { roleRef: { kind: string; name: string } };
  const binding = await deployer.get<Binding>(ROLE_BINDINGS, { namespace, name: DEPLOYER }).catch(ignoring(403));
  const { kind, name } = binding?.roleRef ?? { kind: CLUSTER_ROLES.kind, name: deployer.role };
  return rightsOfRole({ resource: `${kind.toLowerCase()}s`, namespace, name }, deployer);
}

/** Empty for a role that does not exist, or that the user may not read. */
export async function rightsOfRole(
  { resource, namespace, name = '' }: Pick<Right, 'resource' | 'namespace' | 'name'>,
  deployer: Deployer,
): Promise<Right[]> {
  const type = resource === ROLES.plural ? ROLES : CLUSTER_ROLES;
  const role = await deployer.get(type, { namespace, name }).catch(ignoring(400, 403));
  return role === undefined ? [] : rightsIn(role, namespace);
}
