import { ReleaseFailure } from '../../api/failure.ts';
import { Batcher } from '../../async/batcher.ts';
import { packChart } from '../../charts/archive.ts';
import type { ReadYaml } from '../../manifest/objects.ts';
import { digest } from '../../naming/digest.ts';
import type { HelmProgram } from './program.ts';

const TEMPLATE =
  '{{ range $id, $text := .Files.Glob "doc-*" }}\n{{ $id }}: {{ toString $text | fromYaml | toJson | b64enc }}{{ end }}';

/** Has Helm parse the documents that only its own parser takes. Those that are asked for together share one run. */
export function yamlReader(helm: HelmProgram, signal: AbortSignal): ReadYaml {
  const batcher = new Batcher(async (_key, documents: string[]) => {
    const files = new Map([
      ['Chart.yaml', Buffer.from('{apiVersion: v2, name: reader, version: 1.0.0}')],
      ['templates/json.yaml', Buffer.from(TEMPLATE)],
      ...documents.map((text) => [nameOf(text), Buffer.from(text)] as const),
    ]);
    const run = {
      doing: 'reading YAML',
      args: ['template', './chart.tgz'],
      files: { 'chart.tgz': await packChart(files) },
    };
    const lines = new TextDecoder().decode(await helm.run(run, signal)).matchAll(/^(doc-\w+): (.*)$/gm);
    return new Map(lines.map(([, name, base64 = '']) => [name, Buffer.from(base64, 'base64').toString()]));
  });

  return async (document) => {
    const json = (await batcher.ask('', document)).get(nameOf(document)) || 'null';
    // fromYaml reports a failure as a map with this one key.
    if (json.startsWith('{"Error":'))
      throw new ReleaseFailure('RenderFailed', 'one of its documents is not valid YAML');
    return JSON.parse(json) as unknown;
  };
}

function nameOf(document: string): string {
  return `doc-${digest(document, 32)}`;
}
