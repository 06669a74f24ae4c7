import { Command } from 'commander';
import type { ServingOptions } from '../webhook/run.ts';
import { withRuntimeOptions } from './options.ts';
import type { RuntimeOptions } from './runtime.ts';
import { withServingOptions } from './serving-options.ts';

export function webhookCommand(): Command {
  return withServingOptions(withRuntimeOptions(new Command('webhook'), 8080))
    .description('Serve admission reviews. Run any number of replicas.')
    .action(async (options: RuntimeOptions & ServingOptions) => {
      const [{ withRuntime }, { runWebhook }] = await Promise.all([
        import('./runtime.ts'),
        import('../webhook/run.ts'),
      ]);
      await withRuntime('webhook', options, (runtime) => runWebhook(runtime, options, {}));
    });
}
