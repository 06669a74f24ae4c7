import { DEPLOYER, deployerUser } from '../../api/deployer.ts';
import type { HelmRelease, Permission } from '../../api/helm-release.ts';
import { Deployer, type Rights } from '../../deployer/deployer.ts';
import { requestOf } from '../../deployer/request.ts';
import { selfMay } from '../../kube/access-review.ts';
import { Discovery } from '../../kube/discovery.ts';
import { ignoring } from '../../kube/errors.ts';
import { allowedBy } from '../grant/right-set.ts';
import type { HelmSession } from '../helm-session.ts';
import { usualRights } from '../usual-rights.ts';

/** The deployer's rights, as nearly as the user's own allow. */
export async function deployerRights(
  object: HelmRelease,
  { kube, signal, warn, policy }: HelmSession,
): Promise<Rights> {
  const { namespace } = object.metadata;
  const request = requestOf(object, policy);
  const [own, acting] = [{ kube, own: kube }, kube.as(deployerUser(namespace))];
  const impersonate = { verb: 'impersonate', group: '', resource: 'serviceaccounts', namespace, name: DEPLOYER };
  const helmStorage = { verb: 'list', group: '', resource: 'secrets', namespace };
  const hasRole = (await selfMay(kube, impersonate, signal))
    ? await selfMay(acting, helmStorage, signal).catch(ignoring(403))
    : undefined;
  if (hasRole === undefined)
    warn(`you may not act as ${deployerUser(namespace)}, so the chart is checked against your rights and not its.`);
  if (hasRole !== false) return hasRole ? { kube: acting, own: kube } : own;

  // The deployer gets its role with the namespace's first HelmRelease. Grants may be there before that.
  const usual = await usualRights(new Deployer(request, own, new Discovery(kube), signal));
  const isUsual = allowedBy(usual);
  const may = async (permission: Permission): Promise<boolean> => {
    if (await selfMay(acting, permission, signal)) return true;
    if (permission.namespace !== namespace) return false;
    // A tenant cannot read that role, and most likely has the same one.
    return usual.length > 0 ? isUsual(permission) : selfMay(kube, permission, signal);
  };
  return { ...own, may };
}
