import { join, posix } from 'node:path';
import { listAt, textAt, valueAt } from '../../../naming/field-values.ts';
import { quote } from '../../../naming/quote.ts';
import { gitGlob, goGlob } from '../../read/globs.ts';
import { locate } from '../../read/paths.ts';
import type { Applied, Context } from '../context.ts';
import { withoutCredentials } from '../repository.ts';
import type { Parameters } from './parameters.ts';
import { normalizedName } from './template-functions.ts';

export function gitParameters(
  { root }: Applied,
  options: unknown,
  goTemplate: boolean,
  context: Context,
): Parameters[] {
  const url = textAt(options, 'repoURL') ?? '';
  if (root.repository === undefined) {
    context.skip('NotFollowed', 'its git generator is run only when check is given a folder.');
    return [];
  }
  const wantsFolders = listAt(options, 'directories').length > 0;
  const rules = listAt(options, wantsFolders ? 'directories' : 'files');
  const isOurs = root.repository.isAt(url);
  const tops = isOurs === false ? [] : root.repository.tops;
  const found = tops.map((top) => matching(top, rules, wantsFolders)).find((paths) => paths.length > 0) ?? [];
  if (found.length === 0) {
    const source = quote(withoutCredentials(url));
    if (isOurs === false) context.skip('Remote', `its git generator reads ${source}, and nothing is fetched.`);
    else context.skip('Generator', 'its git generator matches nothing in this checkout.');
  }

  const { manifests } = context.recipes;
  const prefix = textAt(options, 'pathParamPrefix');
  const describe = (folder: string, filename?: string): Parameters => {
    const own = pathParameters(folder, filename, goTemplate);
    return prefix === undefined ? own : { [prefix]: own };
  };
  return found
    .filter(({ real }) => root.repository?.contains(real) && !manifests.excludes(real))
    .flatMap(({ path, real }): Parameters[] => {
      if (wantsFolders) return [describe(path)];
      // An empty file still makes an Application.
      const contents = manifests.in(real).map(({ value }) => value);
      const about = describe(posix.dirname(path), posix.basename(path));
      return (contents.length > 0 ? contents : [{}]).map((content) => ({ ...content, ...about }));
    });
}

function matching(top: string, rules: unknown[], wantsFolders: boolean): { path: string; real: string }[] {
  const paths = (exclude: boolean): string[] =>
    rules
      .filter((rule) => (valueAt(rule, 'exclude') === true) === exclude)
      .map((rule) => posix.resolve('/', textAt(rule, 'path') ?? '').slice(1))
      .flatMap((pattern) => (wantsFolders ? goGlob(pattern, top) : gitGlob(pattern, top)));
  return [...new Set(paths(false)).difference(new Set(paths(true)))].sort().flatMap((path) => {
    const found = locate(join(top, path));
    return found?.isFolder === wantsFolders ? { path, real: found.real } : [];
  });
}

function pathParameters(path: string, filename: string | undefined, goTemplate: boolean): Parameters {
  const basename = posix.basename(path);
  const segments = path.split('/');
  const names = {
    basename,
    basenameNormalized: normalizedName(basename),
    ...(filename && { filename, filenameNormalized: normalizedName(filename) }),
  };
  if (goTemplate) return { path: { path, segments, ...names } };
  return Object.fromEntries([
    ['path', path],
    ...Object.entries(names).map(([key, value]) => [`path.${key}`, value]),
    ...segments.map((segment, index) => [`path[${index}]`, segment]),
  ]);
}
