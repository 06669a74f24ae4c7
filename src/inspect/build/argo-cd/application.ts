import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { isRecord, type KubeObject } from '../../../api/object.ts';
import { argoClusterOf, sourcesOf } from '../../../naming/adapters/argo-cd.ts';
import { textAt, valueAt } from '../../../naming/field-values.ts';
import { quote } from '../../../naming/quote.ts';
import { matchesAny } from '../../../policy/glob.ts';
import type { Entry } from '../../read/documents.ts';
import { type Applied, type Context, type Follower, typeIn } from '../context.ts';
import type { Recipe } from '../recipe.ts';
import { editsOf, kustomizationIn } from '../recipes.ts';
import { folderInSource } from '../source.ts';

const TOOLS = ['helm', 'kustomize', 'plugin', 'directory'] as const;
type Tool = (typeof TOOLS)[number];

export const APPLICATION: Follower = {
  type: 'argoproj.io/Application',
  leadsOn: (value) => pathSourcesOf(value).length > 0,
  destination: ({ value }) => argoClusterOf(value as KubeObject),
  async follow(application, context) {
    const recipes = pathSourcesOf(application.value).flatMap((source) => recipeOf(application, source, context) ?? []);
    const entries = (await Promise.all(recipes.map((recipe) => context.build(recipe)))).flat();
    const namespace = textAt(application.value, 'spec', 'destination', 'namespace');
    return entries.map(({ value, place }) => {
      const { metadata } = value;
      const placed = isRecord(metadata) && !metadata['namespace'] && { metadata: { ...metadata, namespace } };
      return { value: { ...value, ...placed }, place };
    });
  },
};

function pathSourcesOf(application: Entry['value']): Record<string, unknown>[] {
  return sourcesOf(application as KubeObject)
    .map(({ source }) => source)
    .filter(isRecord)
    .filter((source) => textAt(source, 'path') !== undefined && textAt(source, 'chart') === undefined);
}

/** Argo CD finds a chart in a path by itself. With `helm` written out, that source's release is judged too. */
export function withDetectedCharts(object: Applied): Applied {
  const { repository } = object.root;
  if (typeIn(object.value) !== APPLICATION.type || repository === undefined) return object;
  const value = structuredClone(object.value);
  for (const source of pathSourcesOf(value)) {
    const folder = repository.folderAt(textAt(source, 'path') ?? '', repository.isAt(textAt(source, 'repoURL')));
    if (folder !== undefined && toolOf(source, folder) === 'helm') source['helm'] ??= {};
  }
  return { ...object, value };
}

/** Argo CD drops a tool's block if all its options are unset, except a plugin's. */
function chosenTool(source: unknown): Tool | undefined {
  const isSet = (value: unknown): boolean =>
    typeof value === 'object' && value !== null ? Object.values(value).some(isSet) : Boolean(value);
  return TOOLS.find((tool) => (tool === 'plugin' ? isRecord : isSet)(valueAt(source, tool)));
}

function toolOf(source: unknown, folder: string): Tool {
  const chosen = chosenTool(source);
  if (chosen !== undefined) return chosen;
  if (kustomizationIn(folder) !== undefined) return 'kustomize';
  return existsSync(join(folder, 'Chart.yaml')) ? 'helm' : 'directory';
}

function recipeOf(application: Applied, source: unknown, context: Context): Recipe | undefined {
  // What a chart holds is no more known in a path than in a chart repository. Its own release is judged.
  if (chosenTool(source) === 'helm') return undefined;
  const [path = '', url] = [textAt(source, 'path'), textAt(source, 'repoURL')];
  const folder = folderInSource(application, { path, url, isOurs: application.root.repository?.isAt(url) }, context);
  if (folder === undefined) return undefined;
  if (existsSync(join(folder, '.argocd-source.yaml'))) {
    context.skip('NotFollowed', 'the overrides in .argocd-source.yaml are not applied.');
  }
  switch (toolOf(source, folder)) {
    case 'helm':
      return undefined;
    case 'plugin':
      context.skip('Plugin', `its path ${quote(path)} is built by a plugin, which is not run.`);
      return undefined;
    case 'kustomize': {
      const options = valueAt(source, 'kustomize');
      const recipe = context.recipes.edited(folder, editsOf(options, textAt(options, 'namespace'), folder));
      if (recipe === undefined)
        context.skip('BuildFailed', 'it asks for kustomize, and its path has no kustomization.');
      return recipe;
    }
    case 'directory':
      return context.recipes.generated(
        folder,
        filesIn(folder, valueAt(source, 'directory'), context),
        {},
        application.place,
      );
  }
}

function filesIn(folder: string, options: unknown, context: Context): string[] {
  const [include, exclude] = [textAt(options, 'include') ?? '*', textAt(options, 'exclude') ?? ''];
  const { manifests } = context.recipes;
  const all =
    valueAt(options, 'recurse') === true
      ? manifests.below(folder)
      : manifests.children(folder).flatMap(({ real, isFolder }) => (isFolder ? [] : real));
  const files = all.filter((file) => {
    const path = relative(folder, file);
    return matchesAny(alternativesOf(include), path) && !matchesAny(alternativesOf(exclude), path);
  });
  if (files.some((file) => file.endsWith('.jsonnet'))) context.skip('Template', 'its Jsonnet files are not evaluated.');
  return files.filter((file) => /\.(ya?ml|json)$/.test(file));
}

/** Argo CD's `*` crosses folders, as the policy's does. It also has `{a,b}`. */
function alternativesOf(pattern: string): string[] {
  const [, before, choices, after] = /^([^{]*)\{([^{}]*)\}([^{]*)$/.exec(pattern) ?? [];
  return choices?.split(',').map((choice) => `${before}${choice}${after}`) ?? [pattern];
}
