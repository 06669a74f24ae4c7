import { dirname, posix } from 'node:path';
import type { KubeObject } from '../../../api/object.ts';
import { fluxClusterOf } from '../../../naming/adapters/flux.ts';
import { listAt, textAt, valueAt } from '../../../naming/field-values.ts';
import type { Entry } from '../../read/documents.ts';
import { ancestorsOf, isWithin } from '../../read/paths.ts';
import { type Applied, type Context, dataOf, type Follower, type Reference } from '../context.ts';
import { merged } from '../merged.ts';
import { editsOf, kustomizationIn } from '../recipes.ts';
import { folderInSource } from '../source.ts';
import { substitute, type Variables } from './substitute.ts';

export const ARTIFACT_GENERATOR = 'source.extensions.fluxcd.io/ArtifactGenerator';
export const FLUX_SOURCE_GROUP = 'source.toolkit.fluxcd.io';
/** The name of the source that `flux bootstrap` makes for the repository that it is run on. */
const BOOTSTRAP = 'flux-system';
const SUBSTITUTE_MARK = 'kustomize.toolkit.fluxcd.io/substitute';

export const FLUX_KUSTOMIZATION: Follower = {
  type: 'kustomize.toolkit.fluxcd.io/Kustomization',
  leadsOn: () => true,
  needs: (object) => [sourceOf(object, valueAt(object.value, 'spec', 'sourceRef')), ...variableSourcesOf(object)],
  destination: ({ value }) => fluxClusterOf({ metadata: {}, ...value } as KubeObject),
  async follow(object, context) {
    const spec = valueAt(object.value, 'spec');
    const folder = folderOf(object, sourceOf(object, valueAt(spec, 'sourceRef')), textAt(spec, 'path') ?? '.', context);
    if (folder === undefined) return [];
    const entries = await buildFolder(object, folder, context);
    const variables = variablesOf(object, context);
    const always = textAt(spec, 'postBuild', 'substituteStrategy') === 'Always';
    const substitutes = variables.values.size > 0 || always;
    const common = { metadata: valueAt(spec, 'commonMetadata') ?? {} };
    return entries.map(({ value, place }) => ({
      value: merged(substitutes && !optsOut(value) ? substitute(value, variables) : value, common),
      place,
    }));
  },
};

/** The Flux Operator's stand-in for `flux bootstrap`. */
export const FLUX_INSTANCE: Follower = {
  type: 'fluxcd.controlplane.io/FluxInstance',
  leadsOn: (value) => textAt(value, 'spec', 'sync', 'path') !== undefined,
  follow(object, context) {
    const path = textAt(object.value, 'spec', 'sync', 'path');
    const folder = path && folderInSource(object, { path, isOurs: true }, context);
    return folder ? buildFolder(object, folder, context) : [];
  },
};

function optsOut(value: Entry['value']): boolean {
  return ['labels', 'annotations'].some((it) => textAt(value, 'metadata', it, SUBSTITUTE_MARK) === 'disabled');
}

function buildFolder({ value: { spec }, place }: Applied, folder: string, context: Context): Promise<Entry[]> {
  const { recipes } = context;
  const edits = editsOf(spec, textAt(spec, 'targetNamespace'), folder);
  // With no kustomization, Flux takes every YAML file below the folder, and every subfolder that has one.
  const isBase = (path: string): boolean => kustomizationIn(path) !== undefined;
  const contents = (): string[] =>
    recipes.manifests.below(folder, isBase).filter((it) => /\.ya?ml$/.test(it) || isBase(it));
  return context.build(recipes.edited(folder, edits) ?? recipes.generated(folder, contents(), edits, place));
}

function sourceOf({ value }: Entry, reference: unknown): Reference {
  return {
    type: `${FLUX_SOURCE_GROUP}/${textAt(reference, 'kind') ?? 'GitRepository'}`,
    namespace: textAt(reference, 'namespace') ?? textAt(value, 'metadata', 'namespace'),
    name: textAt(reference, 'name'),
  };
}

function folderOf(object: Applied, source: Reference, path: string, context: Context): string | undefined {
  const { repository, file } = object.root;
  if (source.type.endsWith('/ExternalArtifact')) {
    const origin = artifactOrigin(source, path, context);
    if (origin !== undefined) return folderOf(object, origin.source, origin.path, context);
  }
  const url = textAt(context.find(source)?.value, 'spec', 'url');
  const isOurs = source.name === BOOTSTRAP || repository?.isAt(url);
  if (source.type.endsWith('/GitRepository')) return folderInSource(object, { path, url, isOurs }, context);
  // An artifact or a bucket may have been packed from any folder of the repository.
  const tops = ancestorsOf(dirname(file)).filter((it) => repository?.tops.some((top) => isWithin(it, top)));
  return folderInSource(object, { path, url, isOurs, tops: tops.toReversed() }, context);
}

/** Where an ArtifactGenerator copies a path from. Only copies of whole folders are understood. */
function artifactOrigin(
  artifact: Reference,
  path: string,
  context: Context,
): { source: Reference; path: string } | undefined {
  const wanted = posix.resolve('/', path);
  for (const generator of context.all(ARTIFACT_GENERATOR)) {
    const made = listAt(generator.value, 'spec', 'artifacts').find((it) => textAt(it, 'name') === artifact.name);
    for (const copy of listAt(made, 'copy').toReversed()) {
      const [, alias, from = ''] = /^@([^/]+)\/([^*]*)\*\*$/.exec(textAt(copy, 'from') ?? '') ?? [];
      const to = posix.resolve('/', textAt(copy, 'to')?.replace(/^@artifact/, '') ?? '');
      const source = listAt(generator.value, 'spec', 'sources').find((it) => textAt(it, 'alias') === alias);
      if (source === undefined || textAt(source, 'kind') === 'ExternalArtifact' || !isWithin(wanted, to)) continue;
      return { source: sourceOf(generator, source), path: posix.join(from, posix.relative(to, wanted)) };
    }
  }
  return undefined;
}

function variableSourcesOf({ value }: Applied): (Reference & { optional: boolean })[] {
  return listAt(value, 'spec', 'postBuild', 'substituteFrom').map((source) => ({
    type: textAt(source, 'kind') ?? '',
    namespace: textAt(value, 'metadata', 'namespace'),
    name: textAt(source, 'name') ?? '',
    optional: valueAt(source, 'optional') === true,
  }));
}

function variablesOf(object: Applied, context: Context): Variables {
  const sources = variableSourcesOf(object).map((source) => ({ ...source, found: context.find(source) }));
  const inline = Object.entries(valueAt(object.value, 'spec', 'postBuild', 'substitute') ?? {});
  const pairs = [...sources.flatMap(({ found }) => (found ? Object.entries(dataOf(found)) : [])), ...inline];
  return {
    values: new Map(pairs.map(([name, value]) => [name, String(value ?? '').replaceAll('\n', '')])),
    complete: sources.every(({ found, optional }) => found !== undefined || optional),
  };
}
