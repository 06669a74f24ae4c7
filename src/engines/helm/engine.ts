import type { KubeClient } from '../../kube/client.ts';
import type { Credentials } from '../../kube/credentials.ts';
import { markLabels } from '../../naming/owner-mark.ts';
import {
  type Engine,
  EngineError,
  invalidValues,
  type Plan,
  type ReleaseRef,
  type RunOptions,
  type Source,
} from '../engine.ts';
import { INPUTS_KEY } from '../frozen-chart.ts';
import { packPlan, withoutTemplates } from './chart-files.ts';
import { deployerKubeconfig } from './kubeconfig.ts';
import { type HelmProgram, type HelmRun, KUBECONFIG_FILE, type OpenEngine } from './program.ts';
import { RecordLists } from './record-lists.ts';
import { HelmRecords } from './records.ts';
import { readDryRun, readTemplateOutput } from './release-json.ts';
import { unparsedValues, valuesFiles } from './values-files.ts';

type Inputs = Pick<Source, 'values' | 'origins'> & { archive: Uint8Array };
type Command = HelmRun & Pick<RunOptions, 'cleared'>;

// Loading them is half of a small run, and Helm then leaves all but a List's items for the API server to validate.
const NO_SCHEMAS = '--disable-openapi-validation';
const RENDERING = 'rendering the chart';

export function helmEngines(kube: KubeClient, credentials: Credentials): OpenEngine {
  const lists = new RecordLists(kube);
  return (helm) => helmEngine(helm, kube, credentials, lists);
}

function helmEngine(helm: HelmProgram, kube: KubeClient, credentials: Credentials, lists: RecordLists): Engine {
  const { sandbox } = helm;
  const records = new HelmRecords(kube, lists, sandbox);

  async function run(release: ReleaseRef, { cleared, ...command }: Command, signal: AbortSignal): Promise<Uint8Array> {
    const files = { ...command.files, [KUBECONFIG_FILE]: await deployerKubeconfig(credentials, release, cleared) };
    const args = [...command.args, `--namespace=${release.namespace}`];
    return helm.run({ ...command, args, files }, signal);
  }

  async function runOn(release: ReleaseRef, inputs: Inputs, command: Command, signal: AbortSignal) {
    const values = valuesFiles(inputs.values);
    const files = { ...values, 'chart.tgz': inputs.archive };
    const args = [
      ...command.args,
      release.name,
      './chart.tgz',
      ...Object.keys(values).map((name) => `--values=${name}`),
    ];
    return run(release, { ...command, args, files }, signal).catch((error: unknown) => {
      const said = error instanceof EngineError ? error.message : '';
      const unparsed = unparsedValues(said);
      throw unparsed ? invalidValues(inputs, unparsed.index, unparsed.line) : error;
    });
  }

  /**
   * Server-side apply would take over an object that appeared since our check, where a create fails. It also stops at a
   * field that someone has changed, and Helm 4 goes on with it for a release that was installed that way.
   */
  async function clientSide(signal: AbortSignal): Promise<string[]> {
    return (await helm.major(signal)) === 3 ? [] : ['--server-side=false'];
  }

  /** A command that changes the release, with the flags that they all take. */
  async function changing(args: string[], options: RunOptions, signal: AbortSignal): Promise<Command> {
    const { wait, hooks, timeoutSeconds, inputBytes, cleared = [] } = options;
    const waitFlags = !wait ? [] : (await helm.major(signal)) === 3 ? ['--wait'] : ['--wait=legacy'];
    // Helm applies its timeout to each of hooks, workloads and hooks again.
    const change = { inputBytes, waits: wait || hooks, seconds: 3 * timeoutSeconds + 60 };
    return { doing: `helm ${args[0]}`, args: [...args, ...waitFlags, `--timeout=${timeoutSeconds}s`], change, cleared };
  }

  async function apply(release: ReleaseRef, plan: Plan, command: Command, signal: AbortSignal): Promise<void> {
    const labels = Object.entries(labelsOf(plan)).map((pair) => pair.join('='));
    const args = [...command.args, `--labels=${labels.join(',')}`, NO_SCHEMAS];
    const archive = await packPlan(sandbox, { ...plan, values: [] });
    await runOn(release, { archive, values: plan.values }, { ...command, args }, signal);
  }

  async function template(release: ReleaseRef, inputs: Inputs, flags: string[], signal: AbortSignal) {
    const { gitVersion } = await kube.call<{ gitVersion: string }>({ method: 'GET', path: '/version', signal });
    const args = ['template', `--kube-version=${gitVersion}`, ...flags];
    return readTemplateOutput(sandbox, await runOn(release, inputs, { doing: RENDERING, args }, signal));
  }

  return {
    history: (release, signal) => records.history(release, signal),
    content: (release, revision, signal) => records.content(release, revision, signal),
    unlock: (release, revision, signal) =>
      records.markFailed(release, revision, 'Interrupted before it finished', signal),
    markFailed: (release, revision, signal) =>
      records.markFailed(release, revision, 'Its workloads did not become ready', signal),
    mark: (release, revision, marks, signal) => records.relabel(release, revision, labelsOf(marks), signal),
    rewrite: (release, revision, { objects }, signal) => records.rewrite(release, revision, objects, signal),
    forget: (release, signal) => records.deleteAll(release, signal),

    async render(release, source, mode, signal) {
      const inputs = { ...source, archive: source.chart.archive };
      if (mode === 'offline') return template(release, inputs, [], signal);
      const args = [mode, '--dry-run=server', '--skip-crds', NO_SCHEMAS, '--output=json'];
      if (mode === 'upgrade') args.push('--reset-values');
      // Whose an object is, is for our own check to say. Helm would stop at the release's own Namespace.
      if (await helm.canTakeOwnership(signal)) args.push('--take-ownership');
      return readDryRun(sandbox, await runOn(release, inputs, { doing: RENDERING, args }, signal));
    },

    async renderCrds(release, source, signal) {
      if (!source.chart.hasCrds) return undefined;
      const archive = await withoutTemplates(sandbox, source.chart.archive);
      return (await template(release, { ...source, archive }, ['--include-crds'], signal)).manifest;
    },

    async install(release, plan, options, signal) {
      await apply(release, plan, await changing(['install', ...(await clientSide(signal))], options, signal), signal);
    },

    async upgrade(release, plan, options, signal) {
      const args = [
        'upgrade',
        '--reset-values',
        `--history-max=${options.historyLimit}`,
        ...(await clientSide(signal)),
      ];
      await apply(release, plan, await changing(args, options, signal), signal);
    },

    async rollback(release, revision, options, signal) {
      const args = [
        'rollback',
        release.name,
        String(revision),
        `--history-max=${options.historyLimit}`,
        ...(await clientSide(signal)),
      ];
      await run(release, await changing(args, options, signal), signal);
    },

    async uninstall(release, options, signal) {
      await run(release, await changing(['uninstall', release.name], options, signal), signal);
    },
  };
}

function labelsOf({ owner, inputs }: Pick<Plan, 'owner' | 'inputs'>): Record<string, string> {
  return { ...markLabels(owner), [INPUTS_KEY]: inputs };
}
