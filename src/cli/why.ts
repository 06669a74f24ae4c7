import { Command } from 'commander';
import { type KubectlOptions, readCluster, withKubectlOptions } from './cluster.ts';
import { type OutputOptions, outputOption, print } from './output.ts';
import { sessionOf, surveyFor } from './session.ts';

export function whyCommand(): Command {
  return withKubectlOptions(new Command('why'))
    .description('Say why a release is not Ready, Healthy or in sync, and what to do next.')
    .argument('<name>', "the HelmRelease, or another controller's object")
    .addOption(outputOption())
    .action(async (name: string, options: KubectlOptions & OutputOptions) => {
      const { whyNamed, describeWhy } = await import('../operate/why.ts');
      await readCluster(options, async (cluster) => {
        const answer = await whyNamed(name, sessionOf(cluster), () => surveyFor(cluster, cluster.namespace));
        print(answer, describeWhy, options);
      });
    });
}
