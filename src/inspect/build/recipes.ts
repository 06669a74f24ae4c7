import { basename, join } from 'node:path';
import { listAt, textAt, valueAt } from '../../naming/field-values.ts';
import type { Manifests } from '../read/manifests.ts';
import { locate } from '../read/paths.ts';
import type { Place } from '../report.ts';
import { Draft } from './draft.ts';
import type { Recipe, Settings } from './recipe.ts';

const FILE_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export function kustomizationIn(folder: string): string | undefined {
  return FILE_NAMES.map((name) => locate(join(folder, name))).find((found) => found?.isFolder === false)?.real;
}

export function isKustomization(file: string): boolean {
  return FILE_NAMES.includes(basename(file));
}

/** What a Flux Kustomization's spec, or an Application's `kustomize` options, change in the kustomization of a folder. */
export function editsOf(options: unknown, namespace: string | undefined, folder: string): Settings {
  const ignoresMissing = valueAt(options, 'ignoreMissingComponents') === true;
  return {
    namespace,
    namePrefix: textAt(options, 'namePrefix'),
    nameSuffix: textAt(options, 'nameSuffix'),
    patches: listAt(options, 'patches'),
    components: listAt(options, 'components').filter((it) => !ignoresMissing || locate(join(folder, String(it)))),
  };
}

/** Finds the kustomization of each folder, and reads it once. */
export class Recipes {
  readonly manifests: Manifests;
  /** Undefined while the folder is being read, which is how a cycle shows. */
  readonly #byFolder = new Map<string, Recipe | undefined>();

  constructor(manifests: Manifests) {
    this.manifests = manifests;
  }

  /** Undefined for a folder with no kustomization. */
  of(folder: string): Recipe | undefined {
    if (!this.#byFolder.has(folder)) {
      this.#byFolder.set(folder, undefined).set(folder, this.edited(folder, {}));
    }
    return this.#byFolder.get(folder);
  }

  /** As `of`, changed as Flux and Argo CD do before they build: lists grow, and other settings are replaced. */
  edited(folder: string, edits: Settings): Recipe | undefined {
    const file = kustomizationIn(folder);
    if (file === undefined) return undefined;
    const { value = {}, place = { file: this.manifests.shown(file), line: 1 } } = this.manifests.in(file)[0] ?? {};
    return new Draft(this, folder, place, [file]).complete(withEdits(value, edits));
  }

  /** For a folder with no kustomization. */
  generated(folder: string, resources: string[], edits: Settings, place: Place): Recipe {
    return new Draft(this, folder, place, []).complete(withEdits({ resources }, edits));
  }
}

function withEdits(settings: Settings, edits: Settings): Settings {
  const changed = Object.entries(edits)
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([field, value]) => [field, Array.isArray(value) ? [...listAt(settings, field), ...value] : value]);
  return { ...settings, ...Object.fromEntries(changed) };
}
