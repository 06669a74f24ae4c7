import { isRecord } from '../../../src/api/object.ts';
import { packChart } from '../../../src/charts/archive.ts';
import type { HelmProgram } from '../../../src/engines/helm/program.ts';
import { coalesce, type ValuesTree } from '../../../src/engines/tiller/values.ts';
import { messageOf } from '../../../src/kube/errors.ts';
import { parseLikeGo } from '../../../src/manifest/go-yaml.ts';
import type { Table } from '../../../src/manifest/values.ts';
import type { Chart, Config } from '../../../src/tiller/messages.ts';
import { soon } from '../tenant.ts';

export interface ReleaseOptions {
  Name: string;
  Namespace: string;
  Revision: number;
  IsInstall: boolean;
  IsUpgrade: boolean;
}

/** Resolves to each template's output, by path. */
export type RenderTemplates = (
  chart: Chart,
  values: Config | null,
  release: ReleaseOptions,
) => Promise<[string, string][]>;

function readValues(config: Config | null): Table {
  const parsed = parseLikeGo(config?.raw ?? '');
  if (parsed === undefined) throw new Error('error converting YAML to JSON: yaml: malformed');
  if (parsed.value !== null && !isRecord(parsed.value)) throw new Error('error unmarshaling JSON: not a map');
  return parsed.value ?? {};
}

function treeOf({ metadata, values, dependencies }: Chart): ValuesTree {
  return { name: metadata.name, defaults: readValues(values), subcharts: dependencies.map(treeOf) };
}

function templatesOf(chart: Chart, root: string, Values: Table): { path: string; text: string; scope: object }[] {
  const Chart = Object.fromEntries(
    Object.entries(chart.metadata).map(([key, value]) => [key[0]!.toUpperCase() + key.slice(1), value]),
  );
  return [
    ...chart.dependencies.flatMap((it) =>
      templatesOf(it, `${root}/charts/${it.metadata.name}`, Values[it.metadata.name] as Table),
    ),
    ...chart.templates.map(({ name, data }) => ({
      path: `${root}/${name}`,
      text: data.toString(),
      scope: { Values, Chart, Template: { Name: `${root}/${name}`, BasePath: `${root}/templates` } },
    })),
  ];
}

/**
 * Borrows Helm 3's template engine and nothing else of it: each template becomes a partial, and is included with the
 * scope that Tiller would give it. `.Files` is the top chart's everywhere, and `.Capabilities` is Helm 3's default.
 */
export function templateRenderer(helm: HelmProgram): RenderTemplates {
  return async (chart, config, release) => {
    const tree = treeOf(chart);
    const values = coalesce(config === null ? { ...tree, defaults: {} } : tree, readValues(config));
    const all = templatesOf(chart, chart.metadata.name, values);
    const outputs = all.filter(({ path }) => !/\/_[^/]*$/.test(path));
    if (!all.some(({ text }) => text.includes('{{'))) return outputs.map(({ path, text }) => [path, text]);

    const scopes = outputs.map(({ scope }) => ({ ...scope, Release: { ...release, Service: 'Tiller' } }));
    const files: [string, string | Buffer][] = [
      ...chart.files
        .filter(({ name }) => !/^(requirements\.|charts\/)/.test(name))
        .map(({ name, data }): [string, Buffer] => [name, data]),
      ['Chart.yaml', '{apiVersion: v2, name: host, version: 1.0.0}'],
      ['values.yaml', JSON.stringify({ scopes })],
      ...all.map(({ text }, index): [string, string] => [`templates/_${index}`, text]),
      [
        'templates/_names',
        all
          .map(
            ({ path }, index) =>
              `{{ define ${JSON.stringify(path)} }}{{ include "host/templates/_${index}" . }}{{ end }}`,
          )
          .join(''),
      ],
      [
        'templates/outputs.yaml',
        `outputs:{{ range .Values.scopes }}
- "{{ include .Template.Name (set (set . "Files" $.Files) "Capabilities" $.Capabilities) | b64enc }}"{{ end }}`,
      ],
    ];
    const archive = await packChart(new Map(files.map(([name, content]) => [name, Buffer.from(content)])));
    const printed = await helm
      .run({ doing: 'rendering', args: ['template', './chart.tgz'], files: { 'chart.tgz': archive } }, soon())
      .catch((error: unknown) => {
        const message = messageOf(error);
        const path = all[Number(/host\/templates\/_(\d+)/.exec(message)?.[1])]?.path ?? outputs[0]?.path;
        throw new Error(`${message.startsWith('parse error') ? 'parse' : 'render'} error in "${path}": ${message}`);
      });
    return [...new TextDecoder().decode(printed).matchAll(/^- "(.*)"$/gm)].map(([, encoded], index) => [
      outputs[index]!.path,
      Buffer.from(encoded!, 'base64').toString().replaceAll('<no value>', ''),
    ]);
  };
}
