import type { ObjectMeta } from '../../api/object.ts';
import type { ListedObject, Summary } from '../../api/release-summary.ts';
import { mayNameHolder } from '../../claims/reveal.ts';
import { consentOn, RESOURCE_POLICY } from '../../manifest/data.ts';
import { annotatedRelease } from '../../manifest/ownership.ts';
import { describeRef, distinctRefs, refId } from '../../manifest/refs.ts';
import { annotateCommand } from '../../naming/commands.ts';
import { HAND_OVER_ANNOTATION } from '../../naming/hand-over.ts';
import { releaseNameProblem } from '../../naming/release-name.ts';
import { type StoredRelease, sameRelease, storedReleaseId } from '../../naming/stored-release.ts';
import { marksOn, newestOf, objectsOf } from '../../records/summary.ts';
import { allow, deny, quote, type Verdict } from '../verdict.ts';
import { type Command, isVisible } from './review.ts';

interface Held {
  object: ListedObject;
  owner: StoredRelease;
}

const MOST_NAMED = 3;

const offerTo = ({ namespace, name }: StoredRelease): string => `${namespace}/${name}`;

/** Refuses a revision that would take another release's object, which the uninstall of either would then delete. */
export async function guardObjects(command: Command): Promise<Verdict | undefined> {
  const { context, policy, signal, action, listing, release } = command;
  if (listing === undefined || action === 'uninstall') return undefined;
  const held: Held[] = [];
  for await (const found of heldAmong(command, distinctRefs([...listing.hooks, ...listing.objects]))) {
    if ((await isVisible(command, found.object)) && held.push(found) === MOST_NAMED) break;
  }
  if (held[0] === undefined) {
    const unread = `helm-tenancy could not check ${listing.unread} of the objects, which are not standard YAML.`;
    return allow('ObjectsFree', { warnings: listing.unread > 0 ? [unread] : undefined });
  }
  const describe = async ({ object, owner }: Held): Promise<string> => {
    const named = await mayNameHolder({ ...context, policy, signal }, release.namespace, owner.namespace);
    return `${describeRef(object)} belongs to ${named ? `release ${quote(offerTo(owner))}` : 'a release outside this namespace'}`;
  };
  const objects = held.map(({ object }) => object);
  return deny(
    'ObjectHeld',
    `release ${quote(release.name)} would take over what is not its own: ` +
      `${(await Promise.all(held.map(describe))).join(', and ')}. Give the chart other names, or have the owner hand ` +
      'each over, and then drop it from its own chart: ' +
      annotateCommand(objects, `${HAND_OVER_ANNOTATION}=${offerTo(release)}`, `${RESOURCE_POLICY}=keep`),
    { holder: storedReleaseId(held[0].owner) },
  );
}

async function* heldAmong(command: Command, objects: ListedObject[]): AsyncGenerator<Held> {
  const { live, release } = command;
  const unreadable: ListedObject[] = [];
  for (const [object, found] of await live.read(objects)) {
    if (found === 'unreadable') unreadable.push(object);
    if (found === 'unreadable' || found === undefined) continue;
    const owner = annotatedRelease(found);
    if (!owner || sameRelease(owner, release) || found.annotations?.[HAND_OVER_ANNOTATION] === offerTo(release))
      continue;
    if (await stillHolds(command, { object, owner }, found)) yield { object, owner };
  }
  yield* listedByOthers(command, unreadable);
}

/** Helm's annotations stay on an object that its release has dropped, or that has outlived its release. */
async function stillHolds(
  { context, live, signal }: Command,
  { object, owner }: Held,
  found: ObjectMeta,
): Promise<boolean> {
  if (releaseNameProblem(owner.name) !== undefined || owner.namespace === '') return true;
  const summary = (await context.summaries.read(owner, signal))?.spec;
  const newest = newestOf(summary);
  if (summary && newest && !newest.partial && (summary.deployed || summary.neverDeployed))
    return lists(summary, object);
  return consentOn(found) !== 'keep' || (await live.find(owner)).length > 0;
}

/** For Secrets and the other kinds that we may not read, the summaries of the releases nearby say whose they are. */
async function* listedByOthers(command: Command, objects: ListedObject[]): AsyncGenerator<Held> {
  const { context, live, signal, release, summary: own } = command;
  // If two releases list such an object, it stays this one's until this one has handed it over.
  const wanted = objects.filter((it) => !own || !lists(own, it) || marksOn(it, own)[HAND_OVER_ANNOTATION]);
  for (const [namespace, nearby] of Map.groupBy(wanted, (it) => it.namespace ?? release.namespace)) {
    for (const { metadata, spec } of await context.summaries.list({ namespace }, signal)) {
      const owner = { namespace, name: metadata.name };
      const theirs = new Set(objectsOf(spec).map(refId));
      const held = nearby.filter(
        (it) => theirs.has(refId(it)) && spec.liveMarks?.[refId(it)]?.[HAND_OVER_ANNOTATION] !== offerTo(release),
      );
      if (held.length === 0 || sameRelease(owner, release) || !(await live.showsRunning(owner, spec))) continue;
      yield* held.map((object) => ({ object, owner }));
    }
  }
}

function lists(summary: Summary, object: ListedObject): boolean {
  const id = refId(object);
  return objectsOf(summary).some((it) => refId(it) === id);
}
