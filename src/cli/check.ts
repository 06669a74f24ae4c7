import type { Command } from 'commander';
import type { KubeconfigChoice } from '../kube/kubeconfig.ts';
import { readCluster } from './cluster.ts';
import { repeated, withClusterOptions } from './options.ts';
import { printReport, progress, type ReportOptions, reportingCommand } from './reporting.ts';

interface CheckOptions extends ReportOptions, KubeconfigChoice {
  namespace: string;
  build: boolean;
  exclude?: string[];
  repoUrl?: string[];
  oneCluster?: boolean;
  againstCluster?: boolean;
}

export function checkCommand(): Command {
  const command = reportingCommand('check')
    .description(
      'Find release names that collide in a repository, as kustomize, Flux, Argo CD, Fleet and helmfile would apply it.',
    )
    .argument('[path...]', 'files or folders, or - for standard input')
    .option('-n, --namespace <name>', 'the namespace of objects that name none', 'default')
    .option('--strict', 'exit with 1 if anything is skipped, or there is nothing to check')
    .option('--exclude <glob>', 'leave out these files or folders (repeatable)', repeated)
    .option('--no-build', 'judge each file as it is written, and all as one cluster')
    .option('--one-cluster', 'judge all entry points together')
    .option('--repo-url <url>', 'another address of this repository, beside its Git remotes (repeatable)', repeated)
    .option('--against-cluster', "also judge against a live cluster's claims");
  return withClusterOptions(command).action(async (paths: string[], options: CheckOptions) => {
    if (paths.length === 0 && process.stdin.isTTY) command.error('error: name a file or folder, or pipe manifests in');
    if (!options.againstCluster && (options.kubeconfig ?? options.context) !== undefined) {
      command.error('error: --kubeconfig and --context need --against-cluster');
    }
    const [{ check }, { namespaceName }] = await Promise.all([
      import('../inspect/check/check.ts'),
      import('../api/fields.ts'),
    ]);
    const { namespace, build, exclude = [], repoUrl: repoUrls = [], oneCluster = false } = options;
    if (!namespaceName.safeParse(namespace).success) command.error('error: --namespace is not a valid namespace name');
    const settings = {
      paths: paths.length > 0 ? paths : ['-'],
      namespace,
      build,
      exclude,
      repoUrls,
      oneCluster,
      progress,
    };
    await printReport(options, async (policy) => {
      if (!options.againstCluster) return check({ ...settings, policy });
      return readCluster(options, (connection) => check({ ...settings, policy, connection, context: options.context }));
    });
  });
}
