import type { Command } from 'commander';
import { type KubectlOptions, readCluster, withKubectlOptions } from './cluster.ts';
import { printReport, progress, type ReportOptions, reportingCommand } from './reporting.ts';

export function scanCommand(): Command {
  return withKubectlOptions(reportingCommand('scan'), { help: 'only this namespace (default: every one)' })
    .description(
      'Find duplicates, would-be refusals, unowned releases and shared objects in a cluster. Changes nothing.',
    )
    .action(async (options: ReportOptions & KubectlOptions) => {
      const { scan } = await import('../inspect/scan/scan.ts');
      await printReport(options, (policy) =>
        readCluster(options, ({ kube, signal }) =>
          scan({ kube, signal, policy, progress, namespace: options.namespace }),
        ),
      );
    });
}
