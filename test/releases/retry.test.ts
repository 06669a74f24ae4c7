import { expect, test } from 'vitest';
import { type FailureReason, ReleaseFailure } from '../../src/api/failure.ts';
import { afterFailure, type Failures, waitBeforeAttempt } from '../../src/releases/decide/retry.ts';

const attempt = { attempt: 'a', spec: 's' };

function waits(...reasons: FailureReason[]): (number | string)[] {
  let previous: Failures | undefined;
  return reasons.map((reason) => {
    const { failures, stalled } = afterFailure(previous, {
      ...attempt,
      failure: new ReleaseFailure(reason, '', { disruptive: /Failed$/.test(reason) }),
      maxAttempts: 3,
      now: 0,
    });
    previous = failures;
    const seconds = waitBeforeAttempt(failures, attempt, 0) / 1000;
    return stalled ? `stalled ${seconds}` : seconds;
  });
}

test('failed upgrades back off and then end', () => {
  expect(waits('UpgradeFailed', 'UpgradeFailed', 'UpgradeFailed')).toEqual([2, 4, 'stalled Infinity']);
});

test('a repository that is down stalls but is still tried, and the install then has all its attempts', () => {
  expect(waits('ChartUnavailable', 'ChartUnavailable', 'ChartUnavailable', 'InstallFailed')).toEqual([
    2,
    4,
    'stalled 30',
    2,
  ]);
});

test('failures that touched nothing use up no attempt, wherever they fall', () => {
  const [harmless, failed] = ['ChartUnavailable', 'InstallFailed'] as const;
  expect(waits(harmless, harmless, failed, harmless, failed, failed)).toEqual([
    2,
    4,
    2,
    'stalled 30',
    4,
    'stalled Infinity',
  ]);
});

test('what passed a limit backs off further, and a server that asks for time gets it', () => {
  expect(waits('LimitExceeded', 'LimitExceeded', 'LimitExceeded')).toEqual([30, 60, 'stalled 300']);
  const failure = new ReleaseFailure('ChartUnavailable', '', { retryAfterMs: 20_000 });
  const { failures } = afterFailure(undefined, { ...attempt, failure, maxAttempts: 3, now: 0 });
  expect(waitBeforeAttempt(failures, attempt, 0)).toBe(20_000);
});

test('an invalid spec is not retried until it changes', () => {
  expect(waits('InvalidSpec')).toEqual(['stalled Infinity']);
  expect(waitBeforeAttempt({ ...attempt, count: 1 }, { attempt: 'b', spec: 't' }, 0)).toBe(0);
});
