import { dirname, resolve } from 'node:path';
import { listAt, textAt, valueAt } from '../../../naming/field-values.ts';
import { quote } from '../../../naming/quote.ts';
import { goGlob } from '../../read/globs.ts';
import type { Manifests } from '../../read/manifests.ts';
import { locate } from '../../read/paths.ts';
import type { Problem, Skip } from '../../report.ts';
import { isUnresolved } from '../placeholders.ts';
import { isRemote, type Repository, withoutCredentials } from '../repository.ts';
import { HIDDEN } from './masking.ts';
import { type Fields, type Helmfile, isFields, ORIGIN, parseHelmfile } from './parse.ts';
import { type HelmfileRelease, type Layers, releaseOf } from './release.ts';

/** What an including file passes down. */
interface Parent {
  selectors: string[];
  layers: Layers;
}

/** What one `helmfile apply` would install: the releases of a file, its bases, and the helmfiles that it includes. */
export class Run {
  readonly releases: HelmfileRelease[] = [];
  readonly skipped: Skip[] = [];
  readonly problems: Problem[] = [];
  /** The real paths of the files that were read. */
  readonly files = new Set<string>();
  readonly #included = new Set<string>();
  readonly #parsed: Map<string, Helmfile>;
  readonly #manifests: Manifests;
  readonly #repository: Repository;

  /** `parsed` is shared by all runs, so that each file is parsed once. */
  constructor(parsed: Map<string, Helmfile>, manifests: Manifests, repository: Repository) {
    this.#parsed = parsed;
    this.#manifests = manifests;
    this.#repository = repository;
  }

  include(file: string, parent: Parent = { selectors: [], layers: [] }): void {
    const id = JSON.stringify([file, parent.selectors]);
    if (this.#included.has(id)) return;
    this.#included.add(id);
    const parts = this.#partsOf(file).map((part) => [...this.#basesOf(part, file), part]);
    const layers = [...parent.layers, ...parts.flat()];
    this.#addReleases(this.#listIn(parts, 'releases'), { ...parent, layers }, file);
    for (const item of this.#listIn(parts, 'helmfiles')) {
      const written = isFields(item) ? (item[ORIGIN].conditional ? HIDDEN : item['path']) : item;
      const inherits = listAt(item, 'inherits').map(String);
      const passed = {
        selectors: valueAt(item, 'selectors') ? [valueAt(item, 'selectors')].flat().map(String) : parent.selectors,
        layers: layers.map((layer) => Object.fromEntries(inherits.map((key) => [key, layer[key]]))),
      };
      for (const child of this.#find(written, file)) this.include(child, passed);
    }
  }

  /** `helmfile build` prints each file that it read as one document, with its bases merged in. */
  includeBuilt(file: string): void {
    for (const part of this.#partsOf(file)) {
      this.#addReleases(this.#listIn([[part]], 'releases'), { selectors: [], layers: [part] }, file);
    }
  }

  #addReleases(items: unknown[], { layers, selectors }: Parent, real: string): void {
    const file = this.#manifests.shown(real);
    for (const item of items) {
      if (!isFields(item)) {
        if (isUnresolved(item)) this.#skip(real, 'Template', 'a template writes some of its releases.');
        else this.problems.push({ file, message: 'a release must be a map, with a name and a chart' });
        continue;
      }
      const release = releaseOf(item, layers, selectors);
      if (release === undefined) continue;
      if (release.name === '') {
        this.problems.push({ ...release.place, message: 'this release has no name' });
      } else if (release.unknown === undefined && release.kubeContexts.some(isUnresolved)) {
        // Whichever context it is, it is the same for all the releases of this file.
        this.releases.push({ ...release, kubeContexts: [`that of ${file}`] });
        this.#skip(real, 'Template', 'a template hides its kubeContext, so its releases meet only each other.');
      } else {
        this.releases.push(release);
      }
    }
  }

  #partsOf(file: string): Fields[] {
    const helmfile = this.#parsed.get(file) ?? parseHelmfile(this.#manifests.shown(file), this.#manifests.textOf(file));
    this.#parsed.set(file, helmfile);
    this.files.add(file);
    this.skipped.push(...helmfile.skipped);
    this.problems.push(...helmfile.problems);
    return helmfile.problems.length > 0 ? [] : helmfile.parts;
  }

  /** helmfile does not let a base have bases of its own. */
  #basesOf(part: Fields, file: string): Fields[] {
    const bases = this.#listIn([[part]], 'bases').flatMap((path) => this.#find(path, file));
    return bases.flatMap((base) => this.#partsOf(base));
  }

  /** A part's list follows those of its bases, and together they replace the list of an earlier part. */
  #listIn(parts: Fields[][], key: string): unknown[] {
    const holders = parts.map((layers) => layers.filter((it) => [it[key] ?? []].flat().length > 0));
    const [last = [], ...replaced] = holders.filter((layers) => layers.length > 0).toReversed();
    for (const layer of replaced.flat()) {
      const message = `helmfile replaces the ${key} of this document with those after a later ---.`;
      this.skipped.push({ ...layer[ORIGIN].place, reason: 'NotApplied', message });
    }
    return last.flatMap((layer) => {
      if (Array.isArray(layer[key]) || isUnresolved(layer[key])) return layer[key];
      this.problems.push({ ...layer[ORIGIN].place, message: `${key} is not a list; start each item with "- "` });
      return [];
    });
  }

  /** The files that a path or a glob in `from` stands for. If there are none, it says why. */
  #find(written: unknown, from: string): string[] {
    const path = textAt({ written }, 'written') ?? '';
    if (isUnresolved(path)) return this.#skip(from, 'Template', 'a template decides on a file that it includes.');
    const folder = dirname(from);
    const found = path === '' ? [] : goGlob(path, folder).flatMap((it) => locate(resolve(folder, it)) ?? []);
    const inside = found.filter(({ real }) => this.#repository.contains(real));
    if (inside.length < found.length) {
      this.#skip(from, 'NotFollowed', `${quote(path)} is outside the repository.`);
    } else if (found.length === 0 && isRemote(path)) {
      this.#skip(from, 'Remote', `${quote(withoutCredentials(path))} is remote, and nothing is fetched.`);
    } else if (found.length === 0) {
      this.#skip(from, 'NotFollowed', `${quote(path)} matches no file.`);
    }
    return inside
      .flatMap((it) => (it.isFolder ? this.#manifests.children(it.real).filter(isStateFile) : it))
      .map(({ real }) => real)
      .filter((real) => this.#repository.contains(real) && !this.#manifests.excludes(real));
  }

  #skip(file: string, reason: Skip['reason'], message: string): [] {
    this.skipped.push({ file: this.#manifests.shown(file), reason, message });
    return [];
  }
}

/** Of a folder, helmfile reads these. */
function isStateFile({ name, isFolder }: { name: string; isFolder: boolean }): boolean {
  return !isFolder && /\.ya?ml(\.gotmpl)?$/.test(name);
}
