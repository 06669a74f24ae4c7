import type { KubeObject } from '../../api/object.ts';
import type { ChartFiles } from '../../charts/archive.ts';
import { literalYaml } from '../../manifest/literal-yaml.ts';
import type { Draft } from '../engine.ts';
import { annotationsOf } from '../notes.ts';

/**
 * A chart whose templates are `objects`, word for word. A template can give something else each time it is rendered,
 * so this is how what we checked is what Tiller installs.
 */
export function frozenChart(draft: Draft, objects: KubeObject[], marks: Record<string, string>): ChartFiles {
  const { metadata, defaultValues, notes } = draft.chart;
  const annotations = { ...annotationsOf(draft), ...marks };
  const texts: [string, string][] = [
    ['Chart.yaml', literalYaml({ ...metadata, dependencies: undefined, annotations })],
    ['values.yaml', literalYaml(defaultValues ?? {})],
    ['templates/NOTES.txt', notes.replace(/\{+/g, (braces) => `{{ "${braces}" }}`)],
    // Helm orders objects of one kind by file name.
    ...Array.from(objects, (object, index): [string, string] => [
      `templates/${String(index).padStart(5, '0')}-${object.kind.toLowerCase().replace(/\W/g, '')}.yaml`,
      literalYaml(object),
    ]),
  ];
  return new Map(texts.map(([path, text]) => [path, Buffer.from(text)]));
}
