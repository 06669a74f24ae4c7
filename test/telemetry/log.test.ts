import { afterEach, expect, test, vi } from 'vitest';
import { createLogger } from '../../src/telemetry/log.ts';

afterEach(() => vi.useRealTimers());

test('each line has the time it was written, also when the clock steps back', () => {
  const times = [
    '2030-01-01T00:00:00.001Z',
    '2030-01-01T00:00:00.001Z',
    '2030-01-01T00:00:00.002Z',
    '2029-06-01T12:00:00.000Z',
  ];
  const written: string[] = [];
  const log = createLogger('test', 'info', { write: (line) => written.push(JSON.parse(line).time) });
  for (const time of times) {
    vi.setSystemTime(time);
    log.info('a line');
  }
  expect(written).toEqual(times);
});
