import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { LOCAL_CLUSTER } from '../../naming/key.ts';
import { type Entry, objectIdOf } from '../read/documents.ts';
import { ancestorsOf, isWithin } from '../read/paths.ts';
import type { Skip } from '../report.ts';
import { APPLICATION, withDetectedCharts } from './argo-cd/application.ts';
import { APPLICATION_SET } from './argo-cd/application-set.ts';
import { type Applied, type Context, clusterFrom, isReferredTo, type Reference, type Root, typeIn } from './context.ts';
import { GIT_REPO } from './fleet/git-repo.ts';
import { FLUX_INSTANCE, FLUX_KUSTOMIZATION } from './flux/kustomization.ts';
import type { Kustomize } from './kustomize.ts';
import { asJson, filesOf, type Recipe, treeOf } from './recipe.ts';
import type { Recipes } from './recipes.ts';

export const FOLLOWERS = new Map(
  [FLUX_KUSTOMIZATION, FLUX_INSTANCE, APPLICATION, APPLICATION_SET, GIT_REPO].map((it) => [it.type, it]),
);

/** Objects that apply each other with variables that keep changing would never end. Real chains are 3 to 6 long. */
const MAX_ROUNDS = 64;
const MAX_OBJECTS = 200_000;

export interface Tools {
  recipes: Recipes;
  kustomize: Kustomize;
  /** Every object in the files that were asked for, as it is written, by type. */
  written: Map<string, (Entry & { file: string })[]>;
  /** The policy's `clusterAliases`. */
  aliases: Map<string, string>;
}

export interface Outcome {
  objects: Applied[];
  skipped: Skip[];
  /** The folders that were built and the files that were read on behalf of a Flux, Argo CD or Fleet object. */
  reached: Set<string>;
}

export function writtenIn({ file, recipe }: Root, { manifests }: Recipes): Entry[] {
  return (recipe ? treeOf(recipe).flatMap(({ resources }) => resources) : [file]).flatMap((it) => manifests.in(it));
}

/** What is in the clusters once these roots have been applied, and the controllers have done what they are told. */
export async function apply(roots: Root[], tools: Tools): Promise<Outcome> {
  const builds = await Promise.all(
    roots.map(async (root) => {
      const { entries, skipped } = root.recipe
        ? await tools.kustomize.build(root.recipe)
        : { entries: writtenIn(root, tools.recipes), skipped: [] };
      return { root, skipped, objects: entries.map((entry) => ({ ...entry, root, cluster: LOCAL_CLUSTER })) };
    }),
  );
  const start = builds.flatMap(({ objects }) => objects);
  const first = await new Rollout(tools).run(start);
  const managesItself = roots.some(({ file }) => first.reached.has(file));
  const outcome = managesItself ? await new Rollout(tools).run(asReapplied(start, first)) : first;
  return {
    objects: outcome.objects.map(withDetectedCharts),
    skipped: [...builds.flatMap(({ skipped }) => skipped), ...outcome.skipped],
    reached: outcome.reached,
  };
}

/** A root that manages itself ends up as its controller applies it, perhaps in another namespace than it was written. */
function asReapplied(start: Applied[], { objects, reached }: Outcome): Applied[] {
  const originOf = ({ value, place }: Applied): string => `${typeIn(value)} ${place.file}:${place.line}`;
  const latest = new Map(objects.filter(({ cluster }) => cluster === LOCAL_CLUSTER).map((it) => [originOf(it), it]));
  return start.map((object) => (reached.has(object.root.file) ? (latest.get(originOf(object)) ?? object) : object));
}

/** Follows Flux, Argo CD and Fleet objects, round by round, until nothing new is applied. */
class Rollout {
  readonly #tools: Tools;
  readonly #outcome: Outcome = { objects: [], skipped: [], reached: new Set() };
  readonly #seen = new Set<string>();
  readonly #byType = new Map<string, Applied[]>();

  constructor(tools: Tools) {
    this.#tools = tools;
  }

  async run(start: Applied[]): Promise<Outcome> {
    let pending = this.#add(start);
    for (let round = 0; pending.length > 0 && round < MAX_ROUNDS && this.#seen.size < MAX_OBJECTS; round += 1) {
      // The objects that lack least go first, since they may apply what the others lack.
      const byLack = Map.groupBy(pending, (object) => this.#lacking(object));
      const now = new Set(byLack.get(Math.min(...byLack.keys())));
      const applied = await Promise.all([...now].map((object) => this.#follow(object)));
      pending = [...pending.filter((object) => !now.has(object)), ...this.#add(applied.flat())];
    }
    for (const object of pending) {
      this.#contextOf(object).skip('NotFollowed', 'the objects that lead to it apply each other without end.');
    }
    return this.#outcome;
  }

  /** Returns the new objects that are to be followed. */
  #add(objects: Applied[]): Applied[] {
    return objects.filter((object) => {
      const { value, place, cluster } = object;
      const id = asJson([cluster, place, value]);
      // Objects with generateName, in a list on one line, are alike in all of that.
      if (this.#seen.has(id) && !objectIdOf(value).endsWith('/')) return false;
      this.#seen.add(id);
      this.#outcome.objects.push(object);
      const type = typeIn(value);
      if (!this.#byType.has(type)) this.#byType.set(type, []);
      this.#byType.get(type)?.push(object);
      return FOLLOWERS.has(type);
    });
  }

  #lacking(object: Applied): number {
    const needs = FOLLOWERS.get(typeIn(object.value))?.needs?.(object) ?? [];
    return needs.filter((need) => !this.#applied(object, need.type).some((it) => isReferredTo(it, need))).length;
  }

  async #follow(object: Applied): Promise<Applied[]> {
    const follower = FOLLOWERS.get(typeIn(object.value));
    const reference = follower?.destination?.(object) ?? LOCAL_CLUSTER;
    const cluster = clusterFrom(object.cluster, this.#tools.aliases.get(reference) ?? reference);
    const entries = (await follower?.follow(object, this.#contextOf(object))) ?? [];
    return entries.map((entry) => ({ ...entry, cluster, root: object.root }));
  }

  #contextOf(object: Applied): Context {
    return {
      recipes: this.#tools.recipes,
      build: (recipe) => this.#build(recipe),
      read: (file) => this.#read(file, object),
      all: (type) => [
        ...this.#applied(object, type),
        ...this.#written(object, type).filter(({ file }) => !this.#outcome.reached.has(file)),
      ],
      find: (reference) =>
        this.#applied(object, reference.type).findLast((it) => isReferredTo(it, reference)) ??
        this.#nearest(object, reference),
      skip: (reason, message) => {
        this.#outcome.skipped.push({ ...object.place, object: objectIdOf(object.value), reason, message });
      },
    };
  }

  async #build(recipe: Recipe): Promise<Entry[]> {
    for (const file of [recipe.folder, ...filesOf(recipe)]) this.#outcome.reached.add(file);
    const { entries, skipped } = await this.#tools.kustomize.build(recipe);
    this.#outcome.skipped.push(...skipped);
    return entries;
  }

  #read(file: string, object: Applied): Entry[] {
    if (!object.root.repository?.contains(file)) {
      this.#contextOf(object).skip('NotFollowed', 'a file that it names is outside the repository.');
      return [];
    }
    this.#outcome.reached.add(file);
    return this.#tools.recipes.manifests.in(file);
  }

  #applied({ cluster }: Applied, type: string): Applied[] {
    return this.#byType.get(type)?.filter((other) => other.cluster === cluster) ?? [];
  }

  /** People apply sources and variables by hand too. Those in another cluster's folder are not this one's. */
  #written({ root }: Applied, type: string): (Entry & { file: string })[] {
    const own = root.repository?.clusterFolderOf(root.file);
    const all = this.#tools.written.get(type) ?? [];
    return own === undefined ? all : all.filter(({ file }) => (root.repository?.clusterFolderOf(file) ?? own) === own);
  }

  /** Undefined if two that differ are equally near. */
  #nearest(object: Applied, reference: Reference): Entry | undefined {
    const candidates = this.#written(object, reference.type).filter((it) => isReferredTo(it, reference));
    for (const folder of ancestorsOf(dirname(object.root.file))) {
      const [first, ...others] = candidates.filter(({ file }) => isWithin(file, folder));
      if (first !== undefined)
        return others.every(({ value }) => isDeepStrictEqual(value, first.value)) ? first : undefined;
    }
    return undefined;
  }
}
