import { Command } from 'commander';
import { hasCode } from '../kube/errors.ts';
import { type KubectlOptions, readCluster, withKubectlOptions } from './cluster.ts';
import { type OutputOptions, outputOption, print } from './output.ts';
import { surveyFor } from './session.ts';

interface ListOptions extends KubectlOptions, OutputOptions {
  allNamespaces?: boolean;
  tenant?: string;
}

export function listCommand(): Command {
  return withKubectlOptions(new Command('list'))
    .description('List the releases of every tool, with their owner, their state and whether they hold data.')
    .option('-A, --all-namespaces', 'in every namespace')
    .option('--tenant <name>', "in this tenant's namespaces, by the policy's tenantLabel")
    .addOption(outputOption())
    .action(async (options: ListOptions) => {
      const { list, describeList } = await import('../operate/list.ts');
      const everywhere = options.allNamespaces || options.tenant !== undefined;
      const releases = await readCluster(options, async (cluster) =>
        list(await surveyFor(cluster, everywhere ? undefined : cluster.namespace), options.tenant),
      ).catch((error: unknown) => {
        if (!everywhere || !hasCode(error, 403)) throw error;
        throw new Error('you may not list the releases of every namespace. Pass -n with one of yours');
      });
      print({ releases }, () => describeList(releases), options);
    });
}
