import type { ChartFiles } from '../charts/archive.ts';
import type { Plan } from './engine.ts';
import { literalYaml } from './literal-yaml.ts';

export const INPUTS_KEY = 'helm-tenancy.dev/inputs';
export const PREEXISTING_KEY = 'helm-tenancy.dev/preexisting';

/**
 * A chart whose templates are the plan's objects, word for word. A template can give something else each time it is
 * rendered, and Helm 3 shows no hooks to a post-renderer, so this is how what we checked is what gets installed.
 */
export function frozenChart({ rendering, objects, preexisting }: Plan): ChartFiles {
  const annotations = { ...(rendering.metadata['annotations'] as object), [PREEXISTING_KEY]: preexisting.join(',') };
  const texts: [string, string][] = [
    ['Chart.yaml', literalYaml({ ...rendering.metadata, dependencies: undefined, annotations })],
    ['values.yaml', literalYaml(rendering.defaultValues ?? {})],
    ['templates/NOTES.txt', rendering.notes.replace(/\{+/g, (braces) => `{{ "${braces}" }}`)],
    // Helm orders objects of one kind by file name.
    ...objects.map((object, index): [string, string] => [
      `templates/${String(index).padStart(5, '0')}-${object.kind.toLowerCase().replace(/\W/g, '')}.yaml`,
      literalYaml(object),
    ]),
  ];
  return new Map(texts.map(([path, text]) => [path, Buffer.from(text)]));
}

export function preexistingIn(chartAnnotations: Record<string, string> = {}): string[] {
  return chartAnnotations[PREEXISTING_KEY]?.split(',').filter(Boolean) ?? [];
}
