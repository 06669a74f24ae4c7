import type { ObjectMeta } from '../../api/object.ts';
import type { ListedObject, Summary } from '../../api/release-summary.ts';
import { mapConcurrently } from '../../async/map-concurrently.ts';
import { mayNameHolder } from '../../claims/reveal.ts';
import { consentOn } from '../../manifest/data.ts';
import { annotatedRelease } from '../../manifest/ownership.ts';
import { refId } from '../../manifest/refs.ts';
import { HAND_OVER_ANNOTATION } from '../../naming/hand-over.ts';
import { quote } from '../../naming/quote.ts';
import { releaseNameProblem } from '../../naming/release-name.ts';
import { type StoredRelease, sameRelease } from '../../naming/stored-release.ts';
import { marksOn, newestOf, objectsListedIn } from '../../records/summary.ts';
import type { Command } from './review.ts';

// Which of a release's objects another release has.

export interface Held {
  object: ListedObject;
  owner: StoredRelease;
}

export const offerTo = ({ namespace, name }: StoredRelease): string => `${namespace}/${name}`;

export async function describeOwner({ context, policy, signal, release }: Command, { owner }: Held): Promise<string> {
  const named = await mayNameHolder({ ...context, policy, signal }, release.namespace, owner.namespace);
  return named ? `release ${quote(offerTo(owner))}` : 'a release outside this namespace';
}

/** The first of these objects that another release has too, whichever of the two its annotations name. */
export async function firstShared(command: Command, objects: ListedObject[]): Promise<Held | undefined> {
  for await (const held of heldAmong(command, objects)) return held;
  for await (const held of listedByOthers(command, objects)) return held;
  return undefined;
}

export async function* heldAmong(command: Command, objects: ListedObject[]): AsyncGenerator<Held> {
  const { live, release, summary: own } = command;
  const unreadable: ListedObject[] = [];
  for (const [object, found] of await live.read(objects)) {
    if (found === 'unreadable') unreadable.push(object);
    if (found === 'unreadable' || found === undefined) continue;
    const owner = annotatedRelease(found);
    if (!owner || sameRelease(owner, release) || found.annotations?.[HAND_OVER_ANNOTATION] === offerTo(release))
      continue;
    if (await stillHolds(command, { object, owner }, found)) yield { object, owner };
  }
  // If two releases list an object that we may not read, it stays this one's until this one has handed it over.
  const isNew = (it: ListedObject) => !own || !lists(own, it) || marksOn(it, own)[HAND_OVER_ANNOTATION] !== undefined;
  for await (const held of listedByOthers(command, unreadable.filter(isNew))) if (!held.isOffered) yield held;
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

/** Goes by the summaries of the releases nearby, so it needs no right to read the objects. */
async function* listedByOthers(
  command: Command,
  objects: ListedObject[],
): AsyncGenerator<Held & { isOffered: boolean }> {
  const { context, live, signal, release } = command;
  for (const [namespace, nearby] of Map.groupBy(objects, (it) => it.namespace ?? release.namespace)) {
    const atHome = await context.summaries.list({ namespace }, signal);
    const visiting = await mapConcurrently(context.index.withSecretsIn(namespace), (it) =>
      context.summaries.read(it, signal),
    );
    for (const { metadata, spec } of [...atHome, ...visiting.filter((it) => it !== undefined)]) {
      const owner = { namespace: metadata.namespace ?? '', name: metadata.name };
      const theirs = new Set(objectsListedIn(spec).map(refId));
      const held = nearby.filter((it) => theirs.has(refId(it)));
      if (held.length === 0 || sameRelease(owner, release) || !(await live.showsRunning(owner, spec))) continue;
      const isOffered = (it: ListedObject) => spec.liveMarks?.[refId(it)]?.[HAND_OVER_ANNOTATION] === offerTo(release);
      yield* held.map((object) => ({ object, owner, isOffered: isOffered(object) }));
    }
  }
}

function lists(summary: Summary, object: ListedObject): boolean {
  const id = refId(object);
  return objectsListedIn(summary).some((it) => refId(it) === id);
}
