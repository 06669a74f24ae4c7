import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command, Option } from 'commander';
import type { Runtime, RuntimeOptions } from '../runtime/runtime.ts';
import { DEFAULT_LIMITS } from '../sandbox/limits.ts';
import { wholeNumber, withRuntimeOptions } from './options.ts';
import { hostAndPort, type TillerTlsOptions, tillerAddress, withTillerTlsOptions } from './tiller-options.ts';

interface ReconcileOptions extends RuntimeOptions, TillerTlsOptions {
  engine: 'helm' | 'tiller' | 'none';
  host: string;
  helmBin: string;
  workDir: string;
  concurrency: number;
  gracePeriod: number;
  memory: number;
  runMemory: number;
  runTimeout: number;
  maxWatches: number;
}

export function reconcileCommand(): Command {
  return withTillerTlsOptions(withRuntimeOptions(new Command('reconcile'), 8081))
    .description('Keep claims true and drive Helm. Several divide the namespaces among themselves.')
    .addOption(
      new Option('--engine <name>', 'what installs HelmReleases').choices(['helm', 'tiller', 'none']).default('helm'),
    )
    .addOption(
      new Option('--host <host:port>', "Tiller's address; giving it makes tiller the default engine")
        .env('HELM_HOST')
        .argParser(hostAndPort)
        .default('127.0.0.1:44134')
        .implies({ engine: 'tiller' }),
    )
    .option('--home <folder>', "accepted for helm-crd's sake, and not used")
    .option('--helm-bin <path>', 'the Helm program, 3.17 or later', 'helm')
    .addOption(
      new Option(
        '--work-dir <folder>',
        "for downloads and Helm's temporary files; no other reconciler may use it",
      ).default(join(tmpdir(), 'helm-tenancy'), '$TMPDIR/helm-tenancy'),
    )
    .option('--concurrency <n>', 'releases worked on at once; one tenant gets half at most', wholeNumber(1, 256), 12)
    .option(
      '--memory <MiB>',
      "for the reconciler and its children: the pod's limit less its work folder",
      wholeNumber(512, 1_048_576),
      DEFAULT_LIMITS.memoryMiB,
    )
    .option('--run-memory <MiB>', 'for one pass over a release', wholeNumber(256, 65_536), DEFAULT_LIMITS.runMemoryMiB)
    .option(
      '--run-timeout <seconds>',
      'for one pass, without its waits',
      wholeNumber(1, 3600),
      DEFAULT_LIMITS.runSeconds,
    )
    .option(
      '--max-watches <n>',
      "on releases' values and objects; the rest are polled",
      wholeNumber(0, 100_000),
      20_000,
    )
    .option('--grace-period <seconds>', 'time that running passes get after SIGTERM', wholeNumber(0, 86_400), 110)
    .action(async (options: ReconcileOptions) => {
      const { withRuntime } = await import('../runtime/runtime.ts');
      await withRuntime('reconciler', options, (runtime) => reconcile(runtime, options));
    });
}

async function reconcile(runtime: Runtime, options: ReconcileOptions): Promise<void> {
  const { runReconciler } = await import('../reconciler/run.ts');
  const { engine: name, maxWatches, concurrency } = options;
  const controllers = {
    engine: name === 'tiller' ? { name, address: tillerAddress(options.host, options) } : { name },
    // Helm runs in a folder of its own, where a relative path would mean something else.
    helmBin: options.helmBin.includes('/') ? resolve(options.helmBin) : options.helmBin,
    workDirectory: resolve(options.workDir),
    limits: { memoryMiB: options.memory, runMemoryMiB: options.runMemory, runSeconds: options.runTimeout },
    maxWatches,
    concurrency,
  };
  await runReconciler(runtime, { ...options, controllers });
}
