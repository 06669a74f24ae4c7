import { apiVersionOf, type Resource } from '../../api/object.ts';
import { CHART_ROOT, packChart, unpackChart } from '../../charts/archive.ts';
import type { Credentials } from '../../kube/credentials.ts';
import { helmRecord, manifestIn } from '../../manifest/helm-record.ts';
import { hookOf, isHook } from '../../manifest/hooks.ts';
import { objectsIn, parseManifest, readObjects } from '../../manifest/objects.ts';
import type { Rendered } from '../../manifest/refs.ts';
import {
  bareDetails,
  type Engine,
  type EngineContext,
  type Rendering,
  type RenderMode,
  type Source,
} from '../engine.ts';
import { EngineError, invalidValues } from '../engine-error.ts';
import { kubeconfigFor } from './kubeconfig.ts';
import { KUBECONFIG_FILE } from './program.ts';
import { detailsIn } from './record.ts';
import { unparsedValues, valuesFiles } from './values-files.ts';
import { yamlReader } from './yaml-reader.ts';

const TEMPLATE_FILE = new RegExp(`^${CHART_ROOT}templates/`);

/** Renders by Helm's dry run, as the deployer, so that `lookup` sees what the deployer may. */
export function helmRenderer(context: EngineContext, credentials: Credentials): Pick<Engine, 'render' | 'renderCrds'> {
  const { helm, deployer, untilDeleted: signal } = context;
  const { release } = context.request.owner;
  const readYaml = yamlReader(helm, signal);

  async function run(command: string[], source: Source, archive = source.chart.archive): Promise<string> {
    const values = valuesFiles(source.values);
    const files = { ...values, 'chart.tgz': archive, [KUBECONFIG_FILE]: await kubeconfigFor(deployer, credentials) };
    const flags = [...Object.keys(values).map((name) => `--values=${name}`), `--namespace=${release.namespace}`];
    const args = [...command, release.name, './chart.tgz', ...flags];
    const output = await helm.run({ doing: 'rendering the chart', args, files }, signal).catch((error: unknown) => {
      const unparsed = unparsedValues(error instanceof EngineError ? error.message : '');
      throw unparsed ? invalidValues(source, unparsed.index, unparsed.line) : error;
    });
    return new TextDecoder().decode(output);
  }

  async function template(flags: string[], source: Source, archive?: Uint8Array): Promise<string> {
    const { gitVersion } = await deployer.own.call<{ gitVersion: string }>({ method: 'GET', path: '/version', signal });
    return run(['template', `--kube-version=${gitVersion}`, ...flags], source, archive);
  }

  async function offline(source: Source, action: RenderMode['action'], served: Resource[]): Promise<Rendering> {
    const apis = new Set(served.flatMap((it) => [apiVersionOf(it), `${apiVersionOf(it)}/${it.kind}`]));
    const flags = [...(action === 'upgrade' ? ['--is-upgrade'] : []), ...[...apis].map((it) => `--api-versions=${it}`)];
    const documents = (await parseManifest(await template(flags, source), readYaml)).map((it) => objectsIn([it]));
    const areHooks = ([first]: Rendered[]): boolean => first !== undefined && isHook(first.object);
    return {
      objects: documents.filter((it) => !areHooks(it)).flat(),
      hooks: documents.filter(areHooks).map((objects) => hookOf(objects)),
      chart: bareDetails(source),
      values: source.values,
    };
  }

  return {
    async render(source, { action, offline: served }) {
      if (served !== undefined) return offline(source, action, served);
      // Whose an object is, is for the plan to say, and whether it is valid, for the API server.
      const unchecked = ['--take-ownership', '--disable-openapi-validation'];
      const command = [action, '--dry-run=server', '--skip-crds', ...unchecked, '--output=json'];
      const record = helmRecord.parse(
        JSON.parse(await run(action === 'upgrade' ? [...command, '--reset-values'] : command, source)),
      );
      return { ...(await manifestIn(record, readYaml)), ...detailsIn(record) };
    },

    async renderCrds(source) {
      if (!source.chart.hasCrds) return [];
      const files = await unpackChart(source.chart.archive);
      const archive = await packChart(new Map(files.entries().filter(([path]) => !TEMPLATE_FILE.test(path))));
      return readObjects(await template(['--include-crds'], source, archive), readYaml);
    },
  };
}
