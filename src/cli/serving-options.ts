import type { Command } from 'commander';
import { portNumber, wholeNumber } from './options.ts';

export function withServingOptions(command: Command): Command {
  return command
    .option('--host <address>', 'address to serve reviews on', '0.0.0.0')
    .option('--port <port>', 'port to serve reviews on', portNumber, 8443)
    .option('--service <name>', 'the Service in front of the webhook, for its certificate', 'helm-tenancy')
    .option('--shutdown-delay <seconds>', 'keep serving this long after SIGTERM', wholeNumber(0, 300), 5);
}
