import { basename, dirname, resolve } from 'node:path';
import { textAt } from '../../../naming/field-values.ts';
import { quote } from '../../../naming/quote.ts';
import type { ListedFile } from '../../read/files.ts';
import type { Manifests } from '../../read/manifests.ts';
import type { Skip } from '../../report.ts';
import type { EntryPoint, Reading } from '../reading.ts';
import { Repository } from '../repository.ts';
import type { Helmfile } from './parse.ts';
import type { HelmfileRelease } from './release.ts';
import { Run } from './run.ts';
import { isManifest } from './shape.ts';

export interface ListedHelmfile extends ListedFile {
  helmfile: Helmfile;
}

/** One entry point for each helmfile, or folder `helmfile.d`, that no other includes. `files` has their bases too. */
export async function helmfileEntryPoints(
  listed: ListedHelmfile[],
  manifests: Manifests,
): Promise<Reading & { files: Set<string> }> {
  const parsed = new Map(listed.map(({ real, helmfile }) => [real, helmfile]));
  const repositories = new Map<string, Repository>();
  const runs: { top: string; files: ListedHelmfile[]; run: Run; repository: Repository }[] = [];
  for (const [top, files] of Map.groupBy(listed, ({ real }) => topOf(real))) {
    const folder = files[0]?.folder ?? resolve(dirname(top));
    const repository = repositories.get(folder) ?? (await Repository.around(folder, []));
    repositories.set(folder, repository);
    const run = new Run(parsed, manifests, repository);
    for (const file of files) {
      if (isBuildOutput(file)) run.includeBuilt(file.real);
      else run.include(file.real);
    }
    runs.push({ top, files, run, repository });
  }
  // Of helmfiles that include each other, the first is kept.
  const roots = new Set(runs);
  for (const one of runs.toReversed()) {
    const isIncluded = ({ run }: typeof one): boolean => one.files.every(({ real }) => run.files.has(real));
    if (roots.values().some((other) => other !== one && isIncluded(other))) roots.delete(one);
  }

  manifests.problems.push(...[...roots].flatMap(({ run }) => run.problems));
  const entryPoints = [...roots].map(
    ({ top, run, repository }): EntryPoint => ({
      name: manifests.shown(top),
      // The file clusters/NAME.yaml stands for a cluster as the folder clusters/NAME does.
      clusterFolder: repository.clusterFolderOf(`${top.replace(/\.ya?ml(\.gotmpl)?$/, '')}/helmfile.yaml`),
      controllerObjects: new Set(),
      objects: [],
      releases: run.releases.filter(({ unknown }) => unknown === undefined),
    }),
  );
  return {
    entryPoints,
    skipped: [...roots].flatMap(({ run }) => [...run.skipped, ...unknownSkips(run.releases)]),
    files: new Set([...parsed].flatMap(([file, helmfile]) => (isManifest(helmfile) ? [] : file))),
  };
}

function topOf(file: string): string {
  return basename(dirname(file)) === 'helmfile.d' ? dirname(file) : file;
}

function isBuildOutput({ folder, helmfile }: ListedHelmfile): boolean {
  return folder === undefined && helmfile.parts.every((part) => textAt(part, 'filepath') !== undefined);
}

function unknownSkips(releases: HelmfileRelease[]): Skip[] {
  const idOf = ({ namespace, name }: HelmfileRelease): string => `${namespace ?? ''}/${name}`;
  const byId = Map.groupBy(releases, idOf);
  return releases.flatMap((release): Skip[] => {
    const { name, place, declaration, unknown } = release;
    if (unknown === undefined) return [];
    const namesakes = unknown === 'its name' || unknown === 'its namespace' ? [] : byId.get(idOf(release));
    const rival = namesakes?.find((other) => other.declaration !== declaration)?.place;
    const subject = unknown === 'its name' ? 'this release' : `release ${quote(name)}`;
    const warning = rival ? ` It may collide with the one at ${rival.file}:${rival.line}.` : '';
    const message = `${subject}: a template or a value decides ${unknown}.${warning}`;
    return [{ ...place, reason: 'Template', message }];
  });
}
