import type { KubeObject } from '../../api/object.ts';
import { mapConcurrently } from '../../async/map-concurrently.ts';
import type { RenderMode } from '../../engines/engine.ts';
import { asRefusal, EngineError } from '../../engines/engine-error.ts';
import { allObjects, isHook } from '../../manifest/hooks.ts';
import { ownershipOf } from '../../manifest/ownership.ts';
import { among, describeAll, distinctRefs, type Located, refId, refOf, refsOf, without } from '../../manifest/refs.ts';
import { needsOf } from '../../plan/needs.ts';
import { standings } from '../../plan/ownership.ts';
import type { Need } from '../../plan/step.ts';
import { desiredOf } from '../../releases/desired.ts';
import { type Proposal, propose } from '../../releases/propose.ts';
import { historyOf, liveRevisions, type OpenedRelease } from '../../releases/release.ts';
import { fetchSource, render, servedWith } from '../../releases/render.ts';
import { publicMessageOf, wholeTextOf } from '../../releases/report/compose.ts';
import type { Session } from '../session.ts';

/** Every object that a release touches over its life, and what it does to each. */
export interface Reach {
  needs: Need[];
  objects: Located[];
}

export async function reachOf(release: OpenedRelease, { warn }: Session): Promise<Reach> {
  const { request, deployer } = release;
  const { metadata, status } = request.object;
  const history = await historyOf(release);
  const proposal =
    metadata.deletionTimestamp === undefined ? await propose(await desiredOf(release), history, release) : undefined;
  if (proposal?.failure !== undefined && allObjects(proposal.draft).length === 0)
    throw new Error(wholeTextOf(proposal.failure) ?? publicMessageOf(proposal.failure));
  const next = proposal ? await managedBy(proposal, release, warn) : [];

  // A rollback puts back what an upgrade drops, and the status knows of what neither lists any more.
  const earlier = proposal?.snapshot.earlier ?? (await liveRevisions(history, release));
  const all = [...next, ...earlier.flatMap((it) => allObjects(it, { test: request.object.spec?.test === true }))];
  const placed = without(status?.placed?.map((ref) => ({ ref })) ?? [], all);
  const outside = distinctRefs(refsOf([...all, ...placed])).filter(
    ({ namespace, name }) => namespace !== deployer.namespace && name !== '',
  );
  const live = await mapConcurrently(outside, (ref) => deployer.read(ref));
  // The tenant chooses the chart and can edit Helm's record, so neither vouches for an object. Only its marks do.
  const standingOf = standings({ owner: request.owner, earlier: [] });
  const isPlacedHook = (it: KubeObject) =>
    isHook(it) &&
    ownershipOf(it, request.owner) === 'unmarked' &&
    status?.placed?.some((ref) => refId(ref) === refId(refOf(it)));
  const present = live.flatMap((it) => it ?? []);
  const others = present
    .filter((it) => standingOf(it) === 'foreign' && !isPlacedHook(it))
    .map((it) => ({ ref: refOf(it) }));
  if (others.length > 0) warn(`${describeAll(others)} exists and is not this release's, so no right on it is granted.`);

  const objects = without(all, others);
  const plan = { steps: [], last: [], conflicts: [], managed: objects };
  const left = without(
    among(
      placed,
      present.map((it) => ({ ref: refOf(it) })),
    ),
    others,
  );
  return {
    objects,
    needs: [...needsOf({ crds: proposal?.snapshot.crds }, plan), { objects: left, verbs: ['get', 'delete'] }],
  };
}

/**
 * The chart's objects as they would be applied now, and at the upgrade after that. A name counts only if an offline
 * rendering gives it too. Any other is random, or came from a `lookup` that ran with the user's rights: naming it in
 * a role would be of no use, or would show the tenant what that lookup found.
 */
async function managedBy(
  { plan, snapshot, source }: Proposal,
  release: OpenedRelease,
  warn: Session['warn'],
): Promise<Located[]> {
  const { deployer } = release;
  const crds = snapshot.crds?.objects ?? [];
  const [chart, offline] = [
    source ?? (await fetchSource(await desiredOf(release), release)),
    await servedWith(crds, deployer),
  ];
  const renderOffline = async (action: RenderMode['action']): Promise<Located[]> => {
    const content = await render(chart, { action, offline }, crds, release).catch(asRefusal);
    // A chart that cannot do without `lookup` gives nothing.
    return content instanceof EngineError ? [] : allObjects(content, snapshot.rules);
  };
  const later = await renderOffline('upgrade');
  let unsteady = without(plan.managed, later).filter(
    ({ ref, object }) => ref.namespace !== deployer.namespace && !('generateName' in object.metadata),
  );
  if (unsteady.length > 0) unsteady = without(unsteady, await renderOffline('install'));
  if (unsteady.length > 0)
    warn(
      `the name of ${describeAll(unsteady)} changes between renderings, so the rights on its kind are not limited by name.`,
    );

  const rendered = [...plan.managed, ...later];
  const unserved = rendered.filter(({ resource }) => resource === undefined);
  if (unserved.length > 0)
    warn(`the cluster does not serve the kind of ${describeAll(unserved)}. Run this again once it does.`);
  const unlisted = new Set(
    rendered.flatMap(({ ref }) => ref.namespace ?? []).filter((it) => !snapshot.rules.namespaces.includes(it)),
  );
  if (unlisted.size > 0) warn(`the release also needs ${[...unlisted].join(', ')} in spec.targetNamespaces.`);
  return rendered.map((it) => (unsteady.includes(it) ? { ...it, ref: { ...it.ref, name: '' } } : it));
}
