import { type Command, InvalidArgumentError, Option } from 'commander';

const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'];

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) < least || Number(text) > most) {
      throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
    }
    return Number(text);
  };
}

/** For a flag that may be given several times. */
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const portNumber = wholeNumber(1, 65535);

export function withClusterOptions(command: Command): Command {
  return command
    .option('--kubeconfig <file>', "kubeconfig to use (default: KUBECONFIG, ~/.kube/config, or the pod's account)")
    .option('--context <name>', 'kubeconfig context to use');
}

export function withRuntimeOptions(command: Command, healthPort: number): Command {
  return withClusterOptions(command)
    .option('--namespace <name>', "helm-tenancy's own namespace (default: the pod's or the context's)")
    .addOption(
      new Option('--log-level <level>', 'audit lines are written at every level').choices(LOG_LEVELS).default('info'),
    )
    .option('--health-host <address>', 'address for probes and metrics (default: all, IPv4 and IPv6)')
    .option('--health-port <port>', 'port for probes and metrics', portNumber, healthPort);
}
