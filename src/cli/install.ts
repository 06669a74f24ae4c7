import { Command, Option } from 'commander';
import type { HelmRelease } from '../api/helm-release.ts';
import { messageOf } from '../kube/errors.ts';
import type { Following } from '../operate/follow.ts';
import type { ValuesFlags } from '../operate/values-flags.ts';
import { type Cluster, changeCluster, type KubectlOptions, withKubectlOptions } from './cluster.ts';
import { type FollowOptions, followingOf, printResult, withFollowOptions } from './following.ts';
import { repeated } from './options.ts';
import { displayed, print } from './output.ts';
import { type HelmOptions, readInput, withHelm, withHelmOptions } from './session.ts';

interface ChartOptions extends KubectlOptions, FollowOptions {
  repo?: string;
  version?: string;
  values?: string[];
  set?: string[];
  setString?: string[];
  dryRun?: boolean;
  wait?: boolean;
}

export function installCommand(): Command {
  return withChartOptions(withKubectlOptions(new Command('install')))
    .description('Create a HelmRelease.')
    .argument('<chart>', "the chart's name, or its oci:// URL")
    .option('--name <name>', "of the HelmRelease (default: generated from the chart's)")
    .option('--release-name <name>', 'of the Helm release (default: namespace-name)')
    .action(async (chart: string, options: ChartOptions & { name?: string; releaseName?: string }) => {
      const { install } = await import('../operate/install.ts');
      await store('created', options, (values, session) => install({ ...options, chart, values }, session));
    });
}

export function upgradeCommand(): Command {
  return withChartOptions(withHelmOptions(new Command('upgrade')))
    .description("Change a HelmRelease's repository, version or values.")
    .argument('<name>', 'the HelmRelease')
    .addOption(new Option('--reuse-values', 'merge the given values into spec.values').conflicts('resetValues'))
    .option('--reset-values', 'drop spec.values, even if no others are given')
    .action(
      async (name: string, options: ChartOptions & HelmOptions & { reuseValues?: boolean; resetValues?: boolean }) => {
        const [{ upgrade }, { getHelmRelease }] = await Promise.all([
          import('../operate/upgrade.ts'),
          import('../operate/session.ts'),
        ]);
        await store('configured', options, async (values, session) => {
          const stored = await getHelmRelease(name, session);
          const edited = await upgrade(stored, { ...options, values }, session);
          if (options.dryRun && options.output === 'text') await printDiff(stored, edited, options, session);
          return edited;
        });
      },
    );
}

/** The dry run itself has passed, so one whose user has no Helm still succeeds. */
async function printDiff(
  stored: HelmRelease,
  edited: HelmRelease,
  options: HelmOptions,
  session: Following & Cluster,
): Promise<void> {
  const { describeDiffs, diffOfEdit } = await import('../operate/diff.ts');
  await withHelm(session, options, (helm) => diffOfEdit(stored, edited, helm)).then(
    (diff) => console.log(displayed(describeDiffs([diff]))),
    (error: unknown) => session.warn(`cannot tell what would change: ${messageOf(error)}`),
  );
}

function withChartOptions(command: Command): Command {
  return withFollowOptions(command)
    .option('--repo <url>', "the chart's repository")
    .option('--version <version>', "the chart's version, or a range")
    .option('-f, --values <file>', 'a values file, or - for standard input; later ones win', repeated)
    .option('--set <key=value>', 'values, as for Helm: a.b=1,c[0]=x,d={y,z}', repeated)
    .option('--set-string <key=value>', 'the same, with every value as text', repeated)
    .addOption(new Option('--dry-run', 'ask the API server, and store nothing').conflicts('wait'))
    .option('--wait', 'show progress, and exit with 0 only if it becomes Ready');
}

async function store(
  verb: string,
  options: ChartOptions,
  write: (values: ValuesFlags, session: Following & Cluster) => Promise<HelmRelease>,
): Promise<void> {
  const { values: paths = [], set = [], setString = [] } = options;
  const files = await Promise.all(paths.map(async (origin) => ({ origin, text: await readInput(origin) })));
  await changeCluster(options, async (cluster) => {
    const session = { ...cluster, ...followingOf(cluster, options) };
    const object = await write({ files, set, setString }, session);
    const done = `HelmRelease ${object.metadata.namespace}/${object.metadata.name} ${verb}${options.dryRun ? ' (dry run)' : ''}`;
    if (!options.wait) return print(object, () => done, options);
    session.progress(done);
    const { follow } = await import('../operate/follow.ts');
    await printResult(await follow(object, session), session, options);
  });
}
