import { globSync } from 'node:fs';
import { basename, join } from 'node:path';
import { listAt, textAt } from '../../naming/field-values.ts';
import { type Entry, objectIdOf } from '../read/documents.ts';
import { type Listing, readFile } from '../read/files.ts';
import type { Manifests } from '../read/manifests.ts';
import { locate } from '../read/paths.ts';
import type { Skip } from '../report.ts';
import { typeIn } from './context.ts';
import { asJson } from './recipe.ts';

/** Kinds that make governed objects in ways that the files do not settle. Each gives the reason, or none if it makes none. */
export const INDIRECT: Record<string, (value: Entry['value']) => string | undefined> = {
  'addons.cluster.x-k8s.io/HelmChartProxy': () =>
    'it makes a HelmReleaseProxy for each cluster that its selector finds.',
  'fleet.cattle.io/GitRepo': () => 'Fleet makes its Bundles from fleet.yaml files.',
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

/** Files that hide what they would apply. */
export function opaqueSkips(file: string, manifests: Manifests): Skip[] {
  const skip = (reason: Skip['reason'], message: string): Skip[] => [{ file: manifests.shown(file), reason, message }];
  if (/^fleet\.ya?ml$/.test(basename(file)))
    return skip('NotFollowed', 'the Bundle that Fleet makes of this folder is not judged.');
  if (/^helmfile\.ya?ml$/.test(basename(file))) return skip('NotFollowed', "helmfile's releases are not judged.");
  const dependencies = manifests.in(file).flatMap(({ value }) => listAt(value, 'dependencies'));
  if (dependencies.some((chart) => textAt(chart, 'name') === 'argocd-apps')) {
    return skip('Template', 'this chart makes Applications from its values. Pipe helm template to check.');
  }
  const encrypted = manifests.in(file).some(({ value }) => textAt(value, 'kind')?.startsWith('ENC['));
  return encrypted ? skip('Unresolved', 'it is encrypted, kinds and all.') : [];
}

/** The files in charts' templates, and the hidden ones, that have an object of one of these kinds. */
export function unreadSkips({ templates, hidden }: Listing, kinds: string[], manifests: Manifests): Skip[] {
  const filesAt = (path: string): string[] =>
    locate(path)?.isFolder
      ? globSync('**/*.{yaml,yml,tpl}', { cwd: path })
          .sort()
          .map((it) => join(path, it))
      : [path];
  const skipsIn = (top: string, reason: Skip['reason'], message: (kind: string) => string): Skip[] =>
    filesAt(top).flatMap((path) => {
      const file = locate(path);
      if (!file || file.isFolder || manifests.hasRead(file.real) || manifests.excludes(file.real)) return [];
      const found = firstKindIn(file.real, kinds);
      return found ? { file: manifests.shown(file.real), line: found.line, reason, message: message(found.kind) } : [];
    });
  return [
    ...templates.flatMap((folder) =>
      skipsIn(
        folder,
        'Template',
        (kind) => `this chart template makes objects of kind ${kind}. Pipe helm template to check.`,
      ),
    ),
    ...hidden.flatMap((path) =>
      skipsIn(path, 'NotApplied', (kind) => `this ${kind} is in a hidden file or folder. Name that to have it judged.`),
    ),
  ];
}

function firstKindIn(file: string, kinds: string[]): { kind: string; line: number } | undefined {
  try {
    const found = readFile(file)
      .split('\n')
      .map((line, index) => ({ kind: /^kind:\s*["']?(\w+)/.exec(line)?.[1] ?? '', line: index + 1 }));
    return found.find(({ kind }) => kinds.includes(kind));
  } catch {
    // Other tools keep all sorts of things in hidden folders, and what cannot be read cannot be applied.
    return undefined;
  }
}
