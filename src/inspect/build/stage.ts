import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { digest } from '../../naming/digest.ts';
import { textAt } from '../../naming/field-values.ts';
import type { Entry } from '../read/documents.ts';
import type { Manifests } from '../read/manifests.ts';
import type { Place } from '../report.ts';
import { asJson, type Recipe, type Settings, stagedName, treeOf } from './recipe.ts';

/** Carries an object's file and line through the build. An annotation would not survive a patch of all annotations. */
const PLACE_FIELD = 'helmTenancyPlace';

/** A temporary folder with all that kustomize may read. Each `add` returns the name of what it wrote there. */
export class Stage {
  readonly #manifests: Manifests;
  readonly #matters: (value: Entry['value']) => boolean;
  readonly #written = new Set<string>();
  #folder: string | undefined;

  constructor(manifests: Manifests, matters: (value: Entry['value']) => boolean) {
    this.#manifests = manifests;
    this.#matters = matters;
  }

  pathOf(name: string): string {
    return join((this.#folder ??= mkdtempSync(join(tmpdir(), 'helm-tenancy-'))), name);
  }

  addRecipe(recipe: Recipe): string {
    for (const { id, settings, resources, inputs } of treeOf(recipe)) {
      this.addKustomization(settings, id);
      for (const file of inputs) this.#once(stagedName('input', file), (path) => copyFileSync(file, path));
      for (const file of resources) {
        this.#once(stagedName('resource', file), (path) => writeFileSync(path, this.#withPlaces(file)));
      }
    }
    return recipe.id;
  }

  addKustomization(settings: Settings, name = digest(asJson(settings), 24)): string {
    return this.#once(name, (folder) => {
      mkdirSync(folder);
      writeFileSync(join(folder, 'kustomization.yaml'), asJson(settings));
    });
  }

  addObject(value: Entry['value']): string {
    return this.#once(digest(asJson(value), 24), (path) => writeFileSync(path, asJson(value)));
  }

  /** A built object with the place where it was written. A generated one gets its recipe's. */
  entryOf({ [PLACE_FIELD]: place, ...value }: Entry['value'], recipe: Recipe): Entry {
    return { value, place: (place as Place | undefined) ?? recipe.place };
  }

  /** Puts the user's own paths in place of the staged ones. */
  withOriginalPaths(text: string, recipe: Recipe): string {
    const originals = new Map<string, string>();
    for (const { id, place, resources, inputs } of treeOf(recipe)) {
      originals.set(id, place.file);
      for (const file of resources) originals.set(stagedName('resource', file), this.#manifests.shown(file));
      for (const file of inputs) originals.set(stagedName('input', file), this.#manifests.shown(file));
    }
    const staged = /[^\s'"]*\/((?:resource-|input-)?[\da-f]{24})\b/g;
    return text.replace(staged, (path, name: string) => originals.get(name) ?? path);
  }

  remove(): void {
    if (this.#folder !== undefined) rmSync(this.#folder, { recursive: true, force: true });
  }

  #once(name: string, write: (path: string) => void): string {
    if (!this.#written.has(name)) write(this.pathOf(name));
    this.#written.add(name);
    return name;
  }

  /** A document that is no object, such as a chart's values, would fail the whole build. */
  #withPlaces(file: string): string {
    return this.#manifests
      .in(file)
      .filter(({ value }) => this.#matters(value) || (textAt(value, 'kind') && textAt(value, 'metadata', 'name')))
      .map(({ value, place }) => `---\n${asJson({ ...value, [PLACE_FIELD]: place })}\n`)
      .join('');
  }
}
