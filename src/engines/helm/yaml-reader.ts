import { packChart } from '../../charts/archive.ts';
import { EngineError } from '../engine.ts';
import type { HelmProgram } from './program.ts';

export type ReadYaml = (document: string, signal: AbortSignal) => Promise<unknown>;

/** Parses one YAML document with Helm's own parser, which accepts looser indentation than the YAML standard does. */
export function helmYamlReader(helm: HelmProgram): ReadYaml {
  return async (document, signal) => {
    const chart = new Map([
      ['Chart.yaml', Buffer.from('{apiVersion: v2, name: reader, version: 1.0.0}')],
      ['document', Buffer.from(document)],
      ['templates/json.yaml', Buffer.from('json: {{ .Files.Get "document" | fromYaml | toJson | b64enc }}')],
    ]);
    const output = await helm.run(
      { args: ['template', './chart.tgz'], files: { 'chart.tgz': await packChart(chart) } },
      signal,
    );
    const json = Buffer.from(/^json: (.*)$/m.exec(output)?.[1] ?? '', 'base64').toString();
    // fromYaml reports a failure as a map with this one key.
    if (json.startsWith('{"Error":')) throw new EngineError('one of its documents is not valid YAML');
    return JSON.parse(json) as unknown;
  };
}
