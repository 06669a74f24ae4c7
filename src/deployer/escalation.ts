import { ReleaseFailure } from '../api/failure.ts';
import type { Permission } from '../api/helm-release.ts';
import { hasCode } from '../kube/errors.ts';
import { binds, isRbac, rightsIn, rightToBind } from '../manifest/rbac.ts';
import { describeRef, type Located } from '../manifest/refs.ts';
import type { Deployer } from './deployer.ts';

const MAX_REVIEWS = 200;

/**
 * Nobody may create a role, or bind one, with rights that they lack. No access review shows that; a dry run does.
 * Under Helm the API server has the last word, so a dry run that proves nothing is let through. Where the engine bypasses RBAC, the dry
 * run is the last word: a binding to a role that does not exist yet would otherwise be Tiller's to create.
 */
export async function checkEscalation(
  objects: Located[],
  engineBypassesRbac: boolean,
  deployer: Deployer,
): Promise<void> {
  const rbac = objects.filter(isRbac);
  for (const located of rbac) {
    const { object, resource, ref } = located;
    // Such a role gets its own turn in this loop.
    const bindsOwnRole = rbac.some((role) => binds(located, role));
    if (resource === undefined || (bindsOwnRole && !engineBypassesRbac)) continue;
    await deployer.kube.dryRunCreate(resource, ref.namespace, object, deployer.signal).catch(async (error: unknown) => {
      // Escalation is checked before the name is, so "already exists" is a pass.
      if (hasCode(error, 409) || (bindsOwnRole && hasCode(error, 404))) return;
      if (!engineBypassesRbac && hasCode(error, 400, 404, 422, 500)) return;
      if (!hasCode(error, 400, 403, 404, 422, 500)) throw error;
      // The other answers quote the object, which may hold values.
      const said = hasCode(error, 403, 404) ? error.message : 'it is invalid, or could not be checked';
      throw new ReleaseFailure(
        'Forbidden',
        `${describeRef(ref)} would grant more than the deployer holds. Nothing was applied. ` +
          `${deployer.grantAdvice}. The API server said: ${said}`,
        { needs: await firstLack(located, deployer) },
      );
    });
  }
}

/** One right whose arrival is worth another try at once. */
async function firstLack(located: Located, deployer: Deployer): Promise<Permission[] | undefined> {
  const bind = rightToBind(located);
  const rights = bind ? [bind] : rightsIn(located.object, located.ref.namespace);
  // An access review takes a subresource in a field of its own, which a Permission lacks.
  const plain = rights.filter(({ url, resource }) => url === undefined && !resource.includes('/'));
  for (const right of plain.slice(0, MAX_REVIEWS)) {
    if (!(await deployer.may(right))) return [right];
  }
  return undefined;
}
