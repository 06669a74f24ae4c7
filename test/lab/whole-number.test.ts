import { expect, onTestFinished, test, vi } from 'vitest';
import { wholeNumber } from './whole-number.ts';

test.each(['10,000', 'many', ''])('OPERATIONS=%s is refused, and does not pass for a clean run', (value) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('OPERATIONS', value);
  expect(() => wholeNumber('OPERATIONS', 1)).toThrow(`OPERATIONS must be a whole number, not "${value}"`);
});
