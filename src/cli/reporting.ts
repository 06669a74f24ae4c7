import { Command, Option } from 'commander';
import type { Format } from '../inspect/check/output.ts';
import type { Report } from '../inspect/report.ts';
import { messageOf } from '../kube/errors.ts';
import type { Policy } from '../policy/policy.ts';
import { VERSION } from './version.ts';

export interface ReportOptions {
  policy?: string;
  format: Format;
  strict?: boolean;
}

export function progress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\u001b[K${text}`);
}

/** A command that exits with 0 when clean, 1 on findings and 2 on anything unusable, its own arguments included. */
export function reportingCommand(name: string): Command {
  return new Command(name)
    .option('--policy <file>', 'a TenancyPolicy to judge by')
    .addOption(
      new Option('-o, --format <format>', 'how to print the findings')
        .choices(['text', 'json', 'sarif'])
        .default('text'),
    )
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2));
}

export async function printReport(
  options: ReportOptions,
  make: (policy: Policy | undefined) => Promise<Report>,
): Promise<void> {
  const [{ readPolicy }, { exitCodeOf, formatReport }] = await Promise.all([
    import('../inspect/check/policy-file.ts'),
    import('../inspect/check/output.ts'),
  ]);
  try {
    const policy = options.policy === undefined ? undefined : await readPolicy(options.policy);
    const report = await make(policy).finally(() => progress(''));
    console.log(formatReport(report, options.format, VERSION));
    process.exitCode = exitCodeOf(report, options.strict);
  } catch (error) {
    console.error(`helm-tenancy: ${messageOf(error)}`);
    process.exitCode = 2;
  }
}
