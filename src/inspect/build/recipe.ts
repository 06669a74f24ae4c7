import { digest } from '../../naming/digest.ts';
import type { Place, Skip } from '../report.ts';

export type Settings = Record<string, unknown>;

/**
 * A kustomization that kustomize can build without fetching or running anything. Every path in it has been found on
 * disk and replaced by the name of a staged copy, and whatever could not be is left out.
 */
export interface Recipe {
  /** Equal for recipes that build the same. */
  id: string;
  folder: string;
  settings: Settings;
  place: Place;
  /** Its own resource files, and the other files that it reads, by real path. */
  resources: string[];
  inputs: string[];
  bases: Recipe[];
  /** Some resource of it or of a base was left out. */
  incomplete: boolean;
  skipped: Skip[];
}

export function stagedName(role: 'resource' | 'input', file: string): string {
  return `${role}-${digest(file, 24)}`;
}

/** The recipe and its bases, each once. */
export function treeOf(recipe: Recipe, tree = new Set<Recipe>()): Recipe[] {
  tree.add(recipe);
  for (const base of recipe.bases) if (!tree.has(base)) treeOf(base, tree);
  return [...tree];
}

export function filesOf(recipe: Recipe): string[] {
  return treeOf(recipe).flatMap(({ resources, inputs }) => [...resources, ...inputs]);
}

/** JSON is YAML. Integers past 2^53 are read as BigInt, and no name depends on their last digits. */
export function asJson(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) => (typeof item === 'bigint' ? Number(item) : item));
}
