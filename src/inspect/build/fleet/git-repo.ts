import { basename, join, posix, relative } from 'node:path';
import { listAt, textAt } from '../../../naming/field-values.ts';
import { quote } from '../../../naming/quote.ts';
import type { Entry } from '../../read/documents.ts';
import { goGlob, splitAtWildcard } from '../../read/globs.ts';
import type { Manifests } from '../../read/manifests.ts';
import { isWithin, locate } from '../../read/paths.ts';
import type { Applied, Context, Follower } from '../context.ts';
import { folderInSource } from '../source.ts';
import { bundleOf } from './bundle.ts';

const FLEET_FILES = ['fleet.yaml', 'fleet.yml'];

interface BundleSource {
  /** From the top of the repository. Fleet names the Bundle after it. */
  path: string;
  /** The real path of its fleet.yaml, if it has one. */
  file: string | undefined;
}

export const GIT_REPO: Follower = {
  type: 'fleet.cattle.io/GitRepo',
  leadsOn: () => true,
  follow(gitRepo, context) {
    const { spec } = gitRepo.value;
    const paths = listAt(spec, 'paths').map(String);
    const sources =
      listAt(spec, 'bundles').length > 0
        ? listAt(spec, 'bundles').flatMap((bundle) => listedBundle(gitRepo, bundle, context))
        : (paths.length > 0 ? paths : ['.']).flatMap((path) => bundlesAt(gitRepo, path, context));
    return sources.map(({ path, file }): Entry => {
      const [options] = file === undefined ? [] : context.read(file);
      const id = posix.join(textAt(gitRepo.value, 'metadata', 'name') ?? '', path);
      const value = bundleOf(gitRepo.value, id, options?.value, context);
      return { value, place: options?.place ?? gitRepo.place, declaration: path };
    });
  },
};

/** A Kubernetes object may be in a file of that name too. */
export function isFleetFile(file: string, entries: Entry[]): boolean {
  return FLEET_FILES.includes(basename(file)) && !entries.some(({ value }) => 'apiVersion' in value && 'kind' in value);
}

function folderOf(gitRepo: Applied, path: string, context: Context): string | undefined {
  const url = textAt(gitRepo.value, 'spec', 'repo');
  return folderInSource(gitRepo, { path: path || '.', url, isOurs: gitRepo.root.repository?.isAt(url) }, context);
}

/** An item of `spec.bundles` is one Bundle, and may keep its options in a file of another name. */
function listedBundle(gitRepo: Applied, bundle: unknown, context: Context): BundleSource[] {
  const [base = '.', options] = [textAt(bundle, 'base'), textAt(bundle, 'options')];
  const folder = folderOf(gitRepo, base, context);
  if (folder === undefined) return [];
  if (options === undefined) return [{ path: fromTop(base), file: fleetFileIn(folder) }];
  const file = locate(join(folder, options));
  if (file?.isFolder === false) return [{ path: fromTop(base, options.replace(/\.[^./]*$/, '')), file: file.real }];
  context.skip('NotFollowed', `its options file ${quote(options)} is not in this checkout.`);
  return [];
}

/** Each folder with a fleet.yaml is a Bundle, and so is the path itself if any YAML file is in none of those. */
function bundlesAt(gitRepo: Applied, pattern: string, context: Context): BundleSource[] {
  const { manifests } = context.recipes;
  const { literal, rest } = splitAtWildcard(pattern);
  const start = folderOf(gitRepo, literal, context);
  if (start === undefined) return [];
  const matches = (rest === '' ? ['.'] : goGlob(rest, start)).map((it) => join(start, it));
  const folders = matches.filter((it) => locate(it)?.isFolder && isWithin(locate(it)?.real ?? '', start));
  if (folders.length === 0) context.skip('NotFollowed', `its path ${quote(pattern)} matches no folder.`);
  return folders
    .filter((folder) => !manifests.excludes(folder))
    .flatMap((folder) => [
      ...(fleetFileIn(folder) !== undefined || hasLooseYaml(folder, manifests) ? [folder] : []),
      ...foldersBelow(folder, manifests).filter((it) => fleetFileIn(it) !== undefined),
    ])
    .map((folder) => ({ path: fromTop(literal, relative(start, folder)), file: fleetFileIn(folder) }))
    .filter(({ file }) => file === undefined || !manifests.excludes(file));
}

function fromTop(...parts: string[]): string {
  return posix.resolve('/', ...parts).slice(1);
}

function fleetFileIn(folder: string): string | undefined {
  return FLEET_FILES.map((name) => locate(join(folder, name))).find((found) => found?.isFolder === false)?.real;
}

/** Fleet follows no link to a folder. */
function subfoldersOf(folder: string, manifests: Manifests): string[] {
  return manifests.children(folder).flatMap((it) => (it.isFolder && it.real === join(folder, it.name) ? it.real : []));
}

function foldersBelow(folder: string, manifests: Manifests): string[] {
  return subfoldersOf(folder, manifests).flatMap((it) => [it, ...foldersBelow(it, manifests)]);
}

function hasLooseYaml(folder: string, manifests: Manifests): boolean {
  return (
    manifests.children(folder).some(({ name, isFolder }) => !isFolder && /\.ya?ml$/.test(name)) ||
    subfoldersOf(folder, manifests).some((it) => fleetFileIn(it) === undefined && hasLooseYaml(it, manifests))
  );
}
