import { Command } from 'commander';
import type { WebhookOptions } from '../webhook/run.ts';
import { portNumber, wholeNumber, withRuntimeOptions } from './options.ts';
import type { RuntimeOptions } from './runtime.ts';

export function webhookCommand(): Command {
  return withRuntimeOptions(new Command('webhook'), 8080)
    .description('Serve admission reviews. Run any number of replicas.')
    .option('--host <address>', 'address to serve reviews on', '0.0.0.0')
    .option('--port <port>', 'port to serve reviews on', portNumber, 8443)
    .option('--service <name>', 'the Service in front of the webhook, for its certificate', 'helm-tenancy')
    .option('--shutdown-delay <seconds>', 'keep serving this long after SIGTERM', wholeNumber(0, 300), 5)
    .action(async (options: RuntimeOptions & WebhookOptions) => {
      const [{ withRuntime }, { runWebhook }] = await Promise.all([
        import('./runtime.ts'),
        import('../webhook/run.ts'),
      ]);
      await withRuntime('webhook', options, (runtime) => runWebhook(runtime, options));
    });
}
