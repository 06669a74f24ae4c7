import { dirname, sep } from 'node:path';
import { textAt } from '../../naming/field-values.ts';
import { type Entry, objectIdOf } from '../read/documents.ts';
import type { ListedFile } from '../read/files.ts';
import { ancestorsOf } from '../read/paths.ts';
import { apply, FOLLOWERS, type Tools, writtenIn } from './apply.ts';
import { type Root, typeIn } from './context.ts';
import { filesOf } from './recipe.ts';
import { isKustomization, kustomizationIn, type Recipes } from './recipes.ts';
import type { Repository } from './repository.ts';

/** The kustomizations and files that no kustomization includes. */
export function rootsAmong(files: ListedFile[], repositories: Map<string, Repository>, recipes: Recipes): Root[] {
  const all = files.map(({ real, folder }): Root => {
    const repository = repositories.get(folder ?? '');
    return {
      file: real,
      repository,
      recipe: repository && isKustomization(real) ? recipes.of(dirname(real)) : undefined,
    };
  });
  const included = new Set(
    all.flatMap(({ file, recipe }) => (recipe ? filesOf(recipe).filter((other) => other !== file) : [])),
  );
  const built = new Set(all.flatMap(({ file, recipe }) => (recipe ? dirname(file) : [])));
  return all.filter((root) => {
    if (root.repository === undefined) return true;
    if (included.has(root.file)) return false;
    if (root.recipe !== undefined) return textAt(root.recipe.settings, 'kind') !== 'Component';
    // A file that the kustomization beside it leaves out is switched off, unless it is the kind that is applied by hand.
    return !built.has(dirname(root.file)) || leadsOn(root, recipes);
  });
}

/** The roots that somebody applies by hand, since no Flux or Argo CD object does. */
export async function topmost(roots: Root[], tools: Tools): Promise<Root[]> {
  const tops = new Set<Root>();
  const reachedBy = new Map<string, Set<Root>>();
  const isReached = (path: string, except?: Root): boolean =>
    (reachedBy.get(path) ?? new Set<Root>()).values().some((top) => top !== except && tops.has(top));
  const kustomizations = new Map<string, string | undefined>();
  const kustomizationOf = (folder: string): string | undefined => {
    if (!kustomizations.has(folder)) kustomizations.set(folder, kustomizationIn(folder));
    return kustomizations.get(folder);
  };
  // A root inside a kustomization that is applied is either applied with it or switched off.
  const isCovered = (root: Root): boolean =>
    [root.file, ...ancestorsOf(dirname(root.file)).map(kustomizationOf)].some((it) => it && isReached(it, root));

  // The top is mostly a plain file, and following those first spares a second build of all that is below it.
  const leading = roots.filter((root) => root.repository !== undefined && leadsOn(root, tools.recipes));
  for (const wave of [leading.filter(({ recipe }) => !recipe), leading.filter(({ recipe }) => recipe)]) {
    const uncovered = wave.filter((root) => !isCovered(root));
    for (const root of uncovered) tops.add(root);
    const follow = async (root: Root): Promise<void> => {
      const { reached } = await apply([root], tools);
      for (const path of reached) reachedBy.set(path, (reachedBy.get(path) ?? new Set<Root>()).add(root));
    };
    await Promise.all(uncovered.map(follow));
  }
  // Of roots that apply each other, one is enough.
  for (const root of [...tops].reverse()) if (isCovered(root)) tops.delete(root);

  return roots.flatMap((root) => {
    if (tops.has(root) || root.repository === undefined) return root;
    return isCovered(root) ? [] : { ...root, leftOutOf: ancestorsOf(dirname(root.file)).find((it) => isReached(it)) };
  });
}

/** Sorts roots into the sets that go to one cluster. */
export function byCluster(roots: Root[], recipes: Recipes): Root[][] {
  const homeOf = ({ file, recipe, repository, leftOutOf }: Root): string => {
    if (leftOutOf !== undefined) return recipe ? file : `left out of ${leftOutOf}`;
    return repository?.clusterFolderOf(file) ?? (recipe ? file : '');
  };
  return [...Map.groupBy(roots, homeOf).values()].flatMap((group) => splitAlternatives(group, recipes));
}

/** One cluster has one Kustomization or Application of a name, so folders that each define it are for different ones. */
function splitAlternatives(roots: Root[], recipes: Recipes, depth = 0): Root[][] {
  const branches = Map.groupBy(roots, ({ file, repository }) => repository && dirname(file).split(sep)[depth]);
  const parts = [...branches].map(([name, branch]) =>
    name === undefined ? [branch] : splitAlternatives(branch, recipes, depth + 1),
  );
  const whole = parts.filter((part) => part.length === 1).flat();
  if (whole.length < 2) return parts.flat();
  const names = whole.flatMap((branch) => [
    ...new Set(branch.flatMap((root) => controllerObjectsIn(writtenIn(root, recipes)))),
  ]);
  if (new Set(names).size < names.length) return parts.flat();
  return [whole.flat(), ...parts.filter((part) => part.length > 1).flat()];
}

export function controllerObjectsIn(entries: Entry[]): string[] {
  return entries.flatMap(({ value }) => (FOLLOWERS.has(typeIn(value)) ? objectIdOf(value) : []));
}

function leadsOn(root: Root, recipes: Recipes): boolean {
  return writtenIn(root, recipes).some(({ value }) => FOLLOWERS.get(typeIn(value))?.leadsOn(value));
}
