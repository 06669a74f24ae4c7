import { globSync } from 'node:fs';
import { join } from 'node:path';
import { listAt, textAt } from '../../naming/field-values.ts';
import { type Entry, objectIdOf } from '../read/documents.ts';
import { type Listing, readFile } from '../read/files.ts';
import type { Manifests } from '../read/manifests.ts';
import { locate } from '../read/paths.ts';
import type { Skip } from '../report.ts';
import { typeIn } from './context.ts';
import { isFleetFile } from './fleet/git-repo.ts';
import { asHelmfile } from './helmfile/shape.ts';
import { otherToolSkips } from './other-tools.ts';
import { asJson } from './recipe.ts';
import { isKustomization } from './recipes.ts';

/** Kinds that make governed objects in ways that the files do not settle. Each gives the reason, or none if it makes none. */
export const INDIRECT: Record<string, (value: Entry['value']) => string | undefined> = {
  'addons.cluster.x-k8s.io/HelmChartProxy': () =>
    'it makes a HelmReleaseProxy for each cluster that its selector finds.',
  'fluxcd.controlplane.io/ResourceSet': (value) =>
    /HelmRelease|Kustomization/.test(asJson(value)) ? 'it makes Flux objects from a template.' : undefined,
  'k0s.k0sproject.io/ClusterConfig': (value) =>
    listAt(value, 'spec', 'extensions', 'helm', 'charts').length > 0
      ? 'k0s makes a Chart for each of its charts.'
      : undefined,
};

export function indirectSkips({ value, place }: Entry): Skip[] {
  const type = typeIn(value);
  const why = Object.hasOwn(INDIRECT, type) ? INDIRECT[type]?.(value) : undefined;
  if (why === undefined) return [];
  return [{ ...place, object: objectIdOf(value), reason: 'NotFollowed', message: `${why} Those are not judged.` }];
}

/** For a file that no build and no GitRepo has read: the releases that one would have found in it. */
export function unfollowedSkips(real: string, manifests: Manifests): Skip[] {
  const entries = manifests.in(real);
  const skip = (message: string): Skip[] => [{ file: manifests.shown(real), reason: 'NotFollowed', message }];
  if (isFleetFile(real, entries)) {
    return skip("no GitRepo that is followed leads here, so this Bundle's name and clusters are not known.");
  }
  const hasCharts = isKustomization(real) && entries.some(({ value }) => listAt(value, 'helmCharts').length > 0);
  return hasCharts ? skip('the releases of its helmCharts are not judged.') : [];
}

/** Files that hide what they would apply. */
export function opaqueSkips(file: string, manifests: Manifests): Skip[] {
  const skip = (reason: Skip['reason'], message: string): Skip[] => [{ file: manifests.shown(file), reason, message }];
  const dependencies = manifests.in(file).flatMap(({ value }) => listAt(value, 'dependencies'));
  if (dependencies.some((chart) => textAt(chart, 'name') === 'argocd-apps')) {
    return skip('Template', 'this chart makes Applications from its values. Pipe helm template to check.');
  }
  const encrypted = manifests.in(file).some(({ value }) => textAt(value, 'kind')?.startsWith('ENC['));
  return encrypted ? skip('Unresolved', 'it is encrypted, kinds and all.') : [];
}

/** Says so if a template has an object of one of these kinds. */
export function templateSkips(file: string, text: string, kinds: string[]): Skip[] {
  const found = firstKindIn(text, kinds);
  if (found === undefined) return [];
  const message = `this template makes objects of kind ${found.kind}. Pipe the result to check.`;
  return [{ file, line: found.line, reason: 'Template', message }];
}

/** The files in charts' templates, and the hidden ones, that declare releases or have an object of one of these kinds. */
export function unreadSkips({ templates, hidden }: Listing, kinds: string[], manifests: Manifests): Skip[] {
  const inTemplates = unreadIn(templates, manifests).flatMap(({ file, text }): Skip[] => {
    const found = firstKindIn(text, kinds);
    if (found === undefined) return [];
    const message = `this chart template makes objects of kind ${found.kind}. Pipe helm template to check.`;
    return [{ file, line: found.line, reason: 'Template', message }];
  });
  const inHidden = unreadIn(hidden, manifests).flatMap(({ file, text }): Skip[] => {
    const found = firstKindIn(text, kinds);
    const what = found?.kind ?? (asHelmfile(file, text) ? 'helmfile' : isFleetFile(file, []) && 'Fleet folder');
    if (!what) return otherToolSkips(file, text);
    const message = `this ${what} is in a hidden file or folder. Name that to have it judged.`;
    return [{ file, line: found?.line, reason: 'NotApplied', message }];
  });
  return [...inTemplates, ...inHidden];
}

function unreadIn(paths: string[], manifests: Manifests): { file: string; text: string }[] {
  const filesAt = (path: string): string[] =>
    locate(path)?.isFolder
      ? globSync('**/*.{yaml,yml,tpl,gotmpl,tf}', { cwd: path })
          .sort()
          .map((it) => join(path, it))
      : [path];
  return paths.flatMap(filesAt).flatMap((path) => {
    const file = locate(path);
    if (!file || file.isFolder || manifests.hasRead(file.real) || manifests.excludes(file.real)) return [];
    try {
      return { file: manifests.shown(file.real), text: readFile(file.real) };
    } catch {
      // Other tools keep all sorts of things in hidden folders, and what cannot be read cannot be applied.
      return [];
    }
  });
}

function firstKindIn(text: string, kinds: string[]): { kind: string; line: number } | undefined {
  return text
    .split('\n')
    .map((line, index) => ({ kind: /^kind:\s*["']?(\w+)/.exec(line)?.[1] ?? '', line: index + 1 }))
    .find(({ kind }) => kinds.includes(kind));
}
