import { Command } from 'commander';
import { type KubectlOptions, readCluster, withKubectlOptions } from './cluster.ts';
import { type OutputOptions, outputOption, print } from './output.ts';
import { surveyFor } from './session.ts';

export function whoCommand(): Command {
  return withKubectlOptions(new Command('who'))
    .description('Say who holds a release name, in which scopes, since when, and who else wants it.')
    .argument('<release>', 'the release name')
    .addOption(outputOption())
    .action(async (release: string, options: KubectlOptions & OutputOptions) => {
      const { who, describeWho } = await import('../operate/who.ts');
      await readCluster(options, async (cluster) => {
        print(await who(release, await surveyFor(cluster, cluster.namespace)), describeWho, options);
      });
    });
}
