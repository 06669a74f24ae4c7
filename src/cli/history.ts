import { Command } from 'commander';
import { readCluster } from './cluster.ts';
import { type OutputOptions, outputOption, print } from './output.ts';
import { type RecordOptions, withRecordOptions, withRecords } from './session.ts';

export function historyCommand(): Command {
  return withRecordOptions(new Command('history'))
    .description("List a HelmRelease's revisions, with their outcome and the person whose edit caused each.")
    .argument('<name>', 'the HelmRelease')
    .addOption(outputOption())
    .action(async (name: string, options: RecordOptions & OutputOptions) => {
      const { history, describeHistory } = await import('../operate/history.ts');
      const { getHelmRelease } = await import('../operate/session.ts');
      const revisions = await readCluster(options, (cluster) =>
        withRecords(cluster, options, async (session) => history(await getHelmRelease(name, session), session)),
      );
      print({ revisions }, () => describeHistory(revisions), options);
    });
}
