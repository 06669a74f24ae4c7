import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command, Option } from 'commander';
import { wholeNumber, withRuntimeOptions } from './options.ts';
import type { Runtime, RuntimeOptions } from './runtime.ts';

interface ReconcileOptions extends RuntimeOptions {
  engine: 'helm' | 'none';
  helmBin: string;
  workDir: string;
  concurrency: number;
  gracePeriod: number;
}

export function reconcileCommand(): Command {
  return withRuntimeOptions(new Command('reconcile'), 8081)
    .description('Keep claims true and drive Helm. Run exactly one.')
    .addOption(new Option('--engine <name>', 'what installs HelmReleases').choices(['helm', 'none']).default('helm'))
    .option('--helm-bin <path>', 'the Helm 3 or 4 program', 'helm')
    .option('--work-dir <folder>', "a private folder for Helm's temporary files", join(tmpdir(), 'helm-tenancy'))
    .option('--concurrency <n>', 'releases worked on at once; one namespace gets half at most', wholeNumber(1, 256), 12)
    .option(
      '--grace-period <seconds>',
      'time that running Helm commands get after SIGTERM',
      wholeNumber(0, 86_400),
      110,
    )
    .action(async (options: ReconcileOptions) => {
      const { withRuntime } = await import('./runtime.ts');
      await withRuntime('reconciler', options, (runtime) => reconcile(runtime, options));
    });
}

async function reconcile(runtime: Runtime, options: ReconcileOptions): Promise<void> {
  const [{ runReconciler }, { HelmProgram }, { helmEngine }] = await Promise.all([
    import('../reconciler/run.ts'),
    import('../engines/helm/program.ts'),
    import('../engines/helm/engine.ts'),
  ]);
  // Helm runs in a folder of its own, where a relative path would mean something else.
  const helm = new HelmProgram(
    options.helmBin.includes('/') ? resolve(options.helmBin) : options.helmBin,
    resolve(options.workDir),
  );
  const engine = options.engine === 'helm' ? helmEngine(helm, runtime.kube, runtime.credentials) : undefined;
  await runReconciler(runtime, { ...options, engine, helm });
}
