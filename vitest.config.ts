import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const SLOWEST = [
  'helm3',
  'helm4',
  'short-run',
  'tiller',
  'governed-kinds',
  'package',
  'certificates',
  'install-routes',
];

/** Vitest goes by file size, and some of the longest runs come from the shortest files. */
class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number =>
      SLOWEST.some((name) => moduleId.endsWith(`/${name}.test.ts`)) ? 0 : /\/(e2e|faults|lab)\//.test(moduleId) ? 1 : 2;
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    // Each end-to-end file boots a cluster of its own, and spends much of its time waiting.
    maxWorkers: 3,
    maxConcurrency: 4,
    testTimeout: 180_000,
    hookTimeout: 180_000,
    include: ['test/**/*.test.ts'],
    sequence: { sequencer: SlowestFirst },
  },
});
