import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const SLOWEST = [
  'applying',
  'helm4',
  'isolation',
  'fault-run',
  'guards',
  'resilience',
  'replicas',
  'tiller',
  'tiller-releases',
  'governed-kinds',
  'package',
  'certificates',
  'install-routes',
];

/** Vitest goes by file size, and some of the longest runs come from the shortest files. */
class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number =>
      (moduleId.includes('/e2e/') ? 0 : 2) + (SLOWEST.some((name) => moduleId.endsWith(`/${name}.test.ts`)) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

// A test that needs a cluster goes in test/e2e. Any other goes in the folder named like the one in src that it tests.
export default defineConfig({
  test: {
    // Each end-to-end file boots a cluster of its own. With more than one for each core, they starve each other.
    maxWorkers: Math.min(availableParallelism(), 4),
    maxConcurrency: 4,
    testTimeout: 360_000,
    hookTimeout: 360_000,
    execArgv: ['--import=./test/lab/leave-nothing.ts'],
    // Node runs our TypeScript by itself, and faster.
    experimental: { viteModuleRunner: false, nodeLoader: false },
    sequence: { sequencer: SlowestFirst },
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{e2e,node}/**'],
          env: { UNIT_TEST: 'true' },
          // Files share a process: loading the modules anew for each would take a third of the time.
          isolate: false,
        },
      },
      { extends: true, test: { name: 'e2e', include: ['test/e2e/**/*.test.ts'] } },
    ],
  },
});
