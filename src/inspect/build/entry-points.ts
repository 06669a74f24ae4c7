import { dirname } from 'node:path';
import { LOCAL_CLUSTER } from '../../naming/key.ts';
import { type Entry, objectIdOf } from '../read/documents.ts';
import type { ListedFile } from '../read/files.ts';
import type { Manifests } from '../read/manifests.ts';
import { ancestorsOf, isWithin } from '../read/paths.ts';
import type { Skip } from '../report.ts';
import { apply, FOLLOWERS, type Tools } from './apply.ts';
import { type Root, typeIn } from './context.ts';
import { ARTIFACT_GENERATOR, FLUX_SOURCE_GROUP } from './flux/kustomization.ts';
import { Kustomize } from './kustomize.ts';
import type { EntryPoint, Reading } from './reading.ts';
import { filesOf } from './recipe.ts';
import { isKustomization, Recipes } from './recipes.ts';
import { Repository } from './repository.ts';
import { byCluster, controllerObjectsIn, rootsAmong, topmost } from './roots.ts';
import { INDIRECT, unfollowedSkips } from './unseen.ts';

export interface BuildOptions {
  /** Whether check has something to say about such an object. */
  isJudged: (value: Entry['value']) => boolean;
  aliases: Map<string, string>;
  repoUrls: string[];
  oneCluster: boolean;
  progress: (text: string) => void;
}

const SUPPORTING_TYPES = ['Namespace', 'ConfigMap', 'Secret', ARTIFACT_GENERATOR, ...Object.keys(INDIRECT)];

/** Every object as it is written, as if all went to one cluster. */
export function readPlainly(files: ListedFile[], manifests: Manifests): Reading {
  const objects = files
    .flatMap(({ real }) => manifests.in(real))
    .map((entry) => ({ ...entry, cluster: LOCAL_CLUSTER }));
  const message = 'what it applies is not followed under --no-build.';
  const skipped = objects
    .filter(({ value }) => FOLLOWERS.get(typeIn(value))?.leadsOn(value))
    .map(({ value, place }): Skip => ({ ...place, object: objectIdOf(value), reason: 'NotFollowed', message }));
  return {
    entryPoints: [{ name: '.', controllerObjects: new Set(), objects, releases: [] }],
    skipped: [...files.flatMap(({ real }) => unfollowedSkips(real, manifests)), ...skipped],
  };
}

/** The objects as kustomize, Flux, Argo CD and Fleet would apply them. */
export async function buildEntryPoints(
  files: ListedFile[],
  manifests: Manifests,
  options: BuildOptions,
): Promise<Reading> {
  const { isJudged, aliases, repoUrls, oneCluster, progress } = options;
  const counts = (value: Entry['value']): boolean => isJudged(value) || FOLLOWERS.has(typeIn(value));
  const matters = (value: Entry['value']): boolean =>
    counts(value) || SUPPORTING_TYPES.includes(typeIn(value)) || typeIn(value).startsWith(FLUX_SOURCE_GROUP);

  const repositories = new Map<string, Repository>();
  for (const folder of new Set(files.flatMap(({ folder }) => folder ?? []))) {
    repositories.set(folder, await Repository.around(folder, repoUrls));
  }
  const written = files.flatMap(({ real }) => manifests.in(real).map((entry) => ({ ...entry, file: real })));
  const tools: Tools = {
    recipes: new Recipes(manifests),
    kustomize: new Kustomize(manifests, matters, progress),
    written: Map.groupBy(written, ({ value }) => typeIn(value)),
    aliases,
  };
  try {
    const roots = (await topmost(rootsAmong(files, repositories, tools.recipes), tools)).filter(
      ({ file, recipe }) => recipe !== undefined || manifests.in(file).some(({ value }) => matters(value)),
    );
    const groups = oneCluster ? [roots] : byCluster(roots, tools.recipes);
    const outcomes = await Promise.all(groups.map(async (group) => ({ group, ...(await apply(group, tools)) })));
    const followed = new Set([
      ...roots.flatMap(({ recipe }) => (recipe ? filesOf(recipe) : [])),
      ...outcomes.flatMap(({ reached }) => [...reached]),
    ]);
    const used = followed.union(new Set(roots.map(({ file }) => file)));
    const unused = written.filter(({ file, value }) => !used.has(file) && counts(value));
    return {
      entryPoints: outcomes.map(({ group, objects }) => ({
        ...describe(group, manifests),
        controllerObjects: new Set(controllerObjectsIn(objects)),
        objects,
        releases: [],
      })),
      skipped: [
        ...files.flatMap(({ real }) => (followed.has(real) ? [] : unfollowedSkips(real, manifests))),
        ...outcomes.flatMap(({ skipped }) => skipped),
        ...unused.map(notApplied),
        ...files.filter(({ real, folder }) => folder === undefined && isKustomization(real)).map(notBuilt),
      ],
    };
  } finally {
    tools.kustomize.close();
  }
}

function describe(roots: Root[], manifests: Manifests): Pick<EntryPoint, 'name' | 'clusterFolder'> {
  const [first] = roots;
  if (first === undefined) return { name: '.' };
  const clusterFolder = first.repository?.clusterFolderOf(first.file);
  const common = ancestorsOf(dirname(first.file)).find((folder) => roots.every(({ file }) => isWithin(file, folder)));
  // What flux bootstrap writes stands for the folder that it is in.
  return { name: manifests.shown(common?.replace(/\/flux-system$/, '') ?? '.'), clusterFolder };
}

function notApplied({ value, place }: Entry): Skip {
  const message = 'no kustomization that is built includes it, so it is taken not to be applied.';
  return { ...place, object: objectIdOf(value), reason: 'NotApplied', message };
}

function notBuilt({ path }: ListedFile): Skip {
  return {
    file: path,
    reason: 'NotFollowed',
    message: 'a kustomization is built only when check is given its folder.',
  };
}
