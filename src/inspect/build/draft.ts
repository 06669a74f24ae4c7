import { basename, resolve, sep } from 'node:path';
import { isRecord } from '../../api/object.ts';
import { digest } from '../../naming/digest.ts';
import { listAt, textAt, valueAt } from '../../naming/field-values.ts';
import { quote } from '../../naming/quote.ts';
import { readEntries } from '../read/documents.ts';
import type { Manifests } from '../read/manifests.ts';
import { gitRootsOf, isWithin, locate } from '../read/paths.ts';
import type { Place, Skip } from '../report.ts';
import { asJson, type Recipe, type Settings, stagedName } from './recipe.ts';
import { isRemote, withoutCredentials } from './repository.ts';

const RESOURCE_FIELDS = ['resources', 'bases', 'components'];
const GENERATOR_FIELDS = ['configMapGenerator', 'secretGenerator'];
const PLUGIN_FIELDS = ['generators', 'transformers'];
/** The fields that name no file, and pass as they are. */
const PLAIN_FIELDS = [
  ...['apiVersion', 'kind', 'namespace', 'namePrefix', 'nameSuffix', 'labels', 'commonLabels', 'commonAnnotations'],
  ...['generatorOptions', 'images', 'replicas', 'vars'],
];
const PATH_FIELDS = ['configurations', 'crds'];
const PATH_ITEM_FIELDS = ['replacements', 'patchesJson6902'];
/** The old field comes first in kustomize too. */
const PATCH_FIELDS = ['patchesStrategicMerge', 'patches'];
const CHART_FIELDS = ['helmCharts', 'helmChartInflationGenerator'];
const LIST_FIELDS = [
  RESOURCE_FIELDS,
  GENERATOR_FIELDS,
  PLUGIN_FIELDS,
  PATH_FIELDS,
  PATH_ITEM_FIELDS,
  PATCH_FIELDS,
  CHART_FIELDS,
].flat();
/** These change no name. */
const IGNORED_FIELDS = [
  'metadata',
  'buildMetadata',
  'sortOptions',
  'openapi',
  'validators',
  'helmGlobals',
  'imageTags',
];
const FILE_KEYS = ['path', 'paths', 'files', 'env', 'envs', 'replacements', 'targetfilepath'];

/** Where a draft finds its files and its bases. */
interface Library {
  manifests: Manifests;
  of(folder: string): Recipe | undefined;
}

/** Go reads keys in any case, and a URL under `Path` would be fetched. */
function withPlainFileKeys(item: Settings): Settings {
  const plain = (key: string): string => FILE_KEYS.find((it) => it.toUpperCase() === key.toUpperCase()) ?? key;
  return Object.fromEntries(Object.entries(item).map(([key, value]) => [plain(key), value]));
}

/** One kustomization on its way to being a recipe: each field is passed, pointed at staged copies, or left out. */
export class Draft {
  readonly #library: Library;
  /** No controller reads outside its checkout, and a pull request must not get CI's files into a finding. */
  readonly #boundary: string;
  readonly #parts: Omit<Recipe, 'id' | 'settings'>;

  constructor(library: Library, folder: string, place: Place, inputs: string[]) {
    this.#library = library;
    this.#boundary = gitRootsOf(folder).at(-1) ?? sep;
    this.#parts = { folder, place, inputs, resources: [], bases: [], incomplete: false, skipped: [] };
  }

  complete(written: Settings): Recipe {
    const settings: Settings = { resources: [] };
    for (const [field, value] of Object.entries(written)) {
      if (value === null || IGNORED_FIELDS.includes(field)) continue;
      if (PLAIN_FIELDS.includes(field)) settings[field] = value;
      else if (!LIST_FIELDS.includes(field)) this.#leaveOut('BuildFailed', `the field ${quote(field)} is unknown.`);
      else if (!Array.isArray(value)) this.#leaveOut('BuildFailed', `${field} is not a list.`);
    }
    const convert = (fields: string[], each: (item: unknown) => unknown, into?: string): void => {
      for (const field of fields) {
        const items = listAt(written, field).flatMap((item) => each(item) ?? []);
        if (items.length > 0) settings[into ?? field] = [...listAt(settings, into ?? field), ...items];
      }
    };
    // Generators and patches come after the resources, because they go by whether any was left out.
    convert(CHART_FIELDS, (chart) => this.#chart(chart));
    convert(RESOURCE_FIELDS, (path) => this.#resource(String(path)));
    convert(PLUGIN_FIELDS, (source) => this.#plugins(String(source)));
    convert(PATH_FIELDS, (path) => this.#input(String(path)));
    convert(PATH_ITEM_FIELDS, (item) => this.#withPath(item));
    convert(GENERATOR_FIELDS, (generator) => this.#generator(generator));
    convert(PATCH_FIELDS, (patch) => this.#patches(patch), 'patches');
    return { ...this.#parts, settings, id: digest(asJson([this.#parts.place, settings]), 24) };
  }

  #chart(chart: unknown): undefined {
    const name = textAt(chart, 'name') ?? textAt(chart, 'chartName') ?? '';
    return this.#leaveOut('Template', `the objects of the chart ${quote(name)} are not rendered.`);
  }

  #resource(path: string): string | undefined {
    const found = this.#find(path);
    if (found === undefined || this.#library.manifests.excludes(found.real)) {
      this.#parts.incomplete = true;
      return undefined;
    }
    if (!found.isFolder) {
      this.#parts.resources.push(found.real);
      return `../${stagedName('resource', found.real)}`;
    }
    const base = this.#library.of(found.real);
    if (base === undefined)
      return this.#leaveOut('BuildFailed', `${quote(path)} has no kustomization, or includes itself.`);
    this.#parts.bases.push(base);
    this.#parts.incomplete ||= base.incomplete;
    return `../${base.id}`;
  }

  #input(path: string): string | undefined {
    const found = this.#find(path);
    if (found?.isFolder) return this.#leaveOut('BuildFailed', `${quote(path)} is a folder, where a file is needed.`);
    if (found !== undefined) this.#parts.inputs.push(found.real);
    return found && `../${stagedName('input', found.real)}`;
  }

  #withPath(written: unknown): unknown {
    if (!isRecord(written)) return written;
    const item = withPlainFileKeys(written);
    if (!item['path']) return item;
    const path = this.#input(textAt(item, 'path') ?? '');
    return path && { ...item, path };
  }

  #patches(written: unknown): unknown[] {
    const patch = typeof written !== 'string' ? written : { [written.includes('\n') ? 'patch' : 'path']: written };
    const staged = this.#withPath(patch);
    if (staged === undefined) return [];
    if (!this.#parts.incomplete || valueAt(patch, 'target') !== undefined) return [staged];
    // Its object may be among those left out. Only a patch with a target is allowed to match nothing.
    return this.#documents(textAt(patch, 'path') ?? textAt(patch, 'patch') ?? '').map((value) => ({
      patch: asJson(value),
      target: {
        kind: value['kind'],
        name: textAt(value, 'metadata', 'name')?.replaceAll('.', '[.]'),
        namespace: textAt(value, 'metadata', 'namespace'),
      },
    }));
  }

  #generator(written: unknown): unknown {
    if (!isRecord(written)) return undefined;
    const generator = withPlainFileKeys(written);
    // One that merges needs an object which may be among those left out.
    const needsBase = ['merge', 'replace'].includes(textAt(generator, 'behavior') ?? '');
    if (needsBase && this.#parts.incomplete) return undefined;
    const { env, ...rest } = generator;
    const envs = [...listAt(generator, 'envs'), ...(env ? [env] : [])].map((path) => this.#input(String(path)));
    const files = listAt(generator, 'files').map((source) => {
      const [, key, path = ''] = /^(?:([^=]*)=)?(.*)$/s.exec(String(source)) ?? [];
      const staged = this.#input(path);
      return staged && `${key ?? basename(path)}=${staged}`;
    });
    return [...envs, ...files].includes(undefined) ? undefined : { ...rest, envs, files };
  }

  /** Of plugins, only kustomize's own transformers run. They are passed inline. */
  #plugins(source: string): string[] {
    if (!source.includes('\n') && this.#input(source) === undefined) return [];
    return this.#documents(source)
      .map(withPlainFileKeys)
      .flatMap((plugin) => {
        const kind = textAt(plugin, 'kind') ?? '';
        if (plugin['apiVersion'] !== 'builtin' || !kind.endsWith('Transformer') || 'targetfilepath' in plugin) {
          return this.#leaveOut('Plugin', `the plugin ${quote(kind)} is not run.`) ?? [];
        }
        const paths = 'paths' in plugin && listAt(plugin, 'paths').flatMap((it) => this.#input(String(it)) ?? []);
        const replacements =
          'replacements' in plugin && listAt(plugin, 'replacements').flatMap((it) => this.#withPath(it) ?? []);
        const staged = this.#withPath({ ...plugin, ...(paths && { paths }), ...(replacements && { replacements }) });
        return staged === undefined ? [] : asJson(staged);
      });
  }

  /** `source` is a path, or the YAML itself. */
  #documents(source: string): Settings[] {
    const file = locate(resolve(this.#parts.folder, source));
    const entries = file ? this.#library.manifests.in(file.real) : readEntries('', source, []);
    return entries.map(({ value }) => value);
  }

  #find(path: string): ReturnType<typeof locate> {
    const found = locate(resolve(this.#parts.folder, path));
    if (found !== undefined) {
      if (isWithin(found.real, this.#boundary)) return found;
      return this.#leaveOut('BuildFailed', `${quote(path)} is outside the repository.`);
    }
    return isRemote(path)
      ? this.#leaveOut('Remote', `${quote(withoutCredentials(path))} is remote, and nothing is fetched.`)
      : this.#leaveOut('BuildFailed', `${quote(path)} does not exist.`);
  }

  #leaveOut(reason: Skip['reason'], why: string): undefined {
    this.#parts.incomplete = true;
    this.#parts.skipped.push({ ...this.#parts.place, reason, message: `${why} The rest is built without it.` });
    return undefined;
  }
}
