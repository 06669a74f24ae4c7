import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test.each([
  ['OPERATIONS', '10,000'],
  ['FAULTS', 'many'],
])('%s=%s is refused, and does not pass for a clean run', (variable, value) => {
  const { status, stderr } = spawnSync(process.execPath, [`${import.meta.dirname}/main.ts`], {
    env: { ...process.env, OPERATIONS: '0', FAULTS: '0', BROKEN: 'no-sweep', [variable]: value },
    encoding: 'utf8',
  });
  expect(stderr).toContain(`${variable} must be a whole number, not "${value}"`);
  expect(status).toBe(1);
});
