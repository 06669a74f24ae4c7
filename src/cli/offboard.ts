import { Command } from 'commander';
import { changeCluster, type KubectlOptions, readCluster, withKubectlOptions } from './cluster.ts';
import { type OutputOptions, outputOption, print } from './output.ts';
import { policyOf, sessionOf } from './session.ts';

export function offboardCommand(): Command {
  return withKubectlOptions(new Command('offboard'), { help: 'if given, it must be the same namespace' })
    .description('List the grants, objects and names that a leaving tenant has outside its namespace.')
    .argument('<namespace>', "the tenant's namespace, which may be gone already")
    .option('--yes', 'remove them')
    .addOption(outputOption())
    .action(async (namespace: string, options: KubectlOptions & OutputOptions & { yes?: boolean }) => {
      if ((options.namespace ?? namespace) !== namespace)
        throw new Error(`-n says ${options.namespace}, and the argument ${namespace}`);
      const { offboard, describeOffboarding } = await import('../operate/offboard.ts');
      const remove = options.yes === true;
      const report = await (remove ? changeCluster : readCluster)(options, async (cluster) => {
        const session = sessionOf(cluster);
        return offboard(namespace, { remove, policy: await policyOf({}, session) }, session);
      });
      print(report, describeOffboarding, options);
      if (report.errors.length > 0) process.exitCode = 1;
    });
}
