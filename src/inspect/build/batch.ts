import { textAt } from '../../naming/field-values.ts';
import type { Entry } from '../read/documents.ts';
import type { Manifests } from '../read/manifests.ts';
import { type Recipe, treeOf } from './recipe.ts';
import type { Stage } from './stage.ts';

/**
 * Starting kustomize costs as much as building about a hundred objects, so one run builds a batch of recipes.
 * It compares each object with every other, so a much larger batch costs more than it saves.
 */
const MAX_OBJECTS = 300;
/** kustomize applies these last and to all that it has built, so they would reach the objects of other recipes. */
const GLOBAL_FIELDS = ['vars', 'configurations', 'crds'];
const TAG_TYPE = { apiVersion: 'helm-tenancy.dev/v1', kind: 'BatchTag' };
const TAGGED = /^(.*)_recipe-(\d+)$/s;

/** Sorts builds into those that can share a run. */
export function batchesOf<T extends { recipe: Recipe }>(builds: T[], manifests: Manifests): T[][] {
  const batches: T[][] = [];
  let open: { builds: T[]; objects: number } | undefined;
  for (const build of builds) {
    const tree = treeOf(build.recipe);
    const objects = tree.flatMap(({ resources }) => resources).flatMap((file) => manifests.in(file)).length;
    if (objects > MAX_OBJECTS || tree.some(({ settings }) => GLOBAL_FIELDS.some((field) => field in settings))) {
      batches.push([build]);
      continue;
    }
    if (open === undefined || open.objects + objects > MAX_OBJECTS) {
      open = { builds: [], objects: 0 };
      batches.push(open.builds);
    }
    open.builds.push(build);
    // The tag is an object too.
    open.objects += objects + 1;
  }
  return batches;
}

/**
 * Stages one kustomization that includes all the recipes, and returns its name. Two recipes may make the same object,
 * which kustomize refuses, so each is wrapped to have its number added to every apiVersion. That runs after all the
 * recipe's own steps, and changes neither a generated name's hash nor the order of the recipe's objects.
 */
export function stageBatch(recipes: Recipe[], stage: Stage): string {
  // An index past the last part appends one.
  const everyApiVersion = { select: {}, fieldPaths: ['apiVersion'], options: { delimiter: '_', index: 1000 } };
  const wrappers = recipes.map((recipe, index) => {
    const tag = stage.addObject({ ...TAG_TYPE, metadata: { name: `recipe-${index}` } });
    return stage.addKustomization({
      resources: [`../${stage.addRecipe(recipe)}`, `../${tag}`],
      replacements: [{ source: { kind: TAG_TYPE.kind, fieldPath: 'metadata.name' }, targets: [everyApiVersion] }],
    });
  });
  return stage.addKustomization({ resources: wrappers.map((name) => `../${name}`) });
}

/** From a batch's output, what the recipe at `index` would have given by itself. */
export function objectsOfRecipe(output: Entry['value'][], index: number): Entry['value'][] {
  return output.flatMap((value) => {
    const [, apiVersion, number] = TAGGED.exec(textAt(value, 'apiVersion') ?? '') ?? [];
    return Number(number) === index && value['kind'] !== TAG_TYPE.kind ? { ...value, apiVersion } : [];
  });
}
