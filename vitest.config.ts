import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // Each end-to-end file boots a cluster of its own.
    maxWorkers: 2,
    maxConcurrency: 4,
    testTimeout: 180_000,
    hookTimeout: 180_000,
    include: ['test/**/*.test.ts'],
  },
});
