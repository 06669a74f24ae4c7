import type { HelmRelease } from '../api/helm-release.ts';
import type { KubeObject } from '../api/object.ts';
import { lacksOf } from '../deployer/rights.ts';
import { waysToClusterAdmin } from './grant/dangers.ts';
import { rightsBesides } from './grant/needs.ts';
import { grantObjects } from './grant/objects.ts';
import { reachOf } from './grant/reach.ts';
import { allowedBy, fewest } from './grant/right-set.ts';
import { type HelmSession, withRelease } from './helm-session.ts';
import { rightsOfRole, usualRights } from './usual-rights.ts';

/** The RBAC that this release needs beyond the deployer's usual role. It does not count on any other grant. */
export function grant(object: HelmRelease, session: HelmSession): Promise<KubeObject[]> {
  return withRelease(object, session, async (release) => {
    const { deployer } = release;
    const { needs, objects } = await reachOf(release, session);
    const asked = (await lacksOf(needs, deployer)).map(({ permission }) => permission);
    const needed = [...asked, ...rightsBesides(objects, release.request.options)];
    const held = allowedBy(await usualRights(deployer));
    const rights = fewest(needed.filter((right) => !held(right)));

    const bindable = await Promise.all(
      rights.filter(({ verb }) => verb === 'bind').map((it) => rightsOfRole(it, deployer)),
    );
    const ways = waysToClusterAdmin([...rights, ...bindable.flat()]);
    if (ways.length > 0) {
      const everyone = `everyone who can create a pod or a HelmRelease in ${object.metadata.namespace}`;
      session.warn(`this grant amounts to cluster-admin, for ${everyone}. It lets them ${ways.join('; ')}.`);
    }
    return grantObjects(object, rights);
  });
}
