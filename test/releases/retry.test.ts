import { expect, test } from 'vitest';
import { type FailureReason, ReleaseFailure } from '../../src/api/failure.ts';
import { type HelmRelease, RETRY_ANNOTATION } from '../../src/api/helm-release.ts';
import {
  type Attempt,
  afterFailure,
  attemptOf,
  type FailedAttempt,
  type Failures,
  nextLookMs,
  waitBeforeAttempt,
} from '../../src/releases/decide/retry.ts';
import { annotated, helmRelease } from '../plan/snapshots.ts';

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

const failed = (details: ReleaseFailure['details'] = {}) => ({
  failure: new ReleaseFailure('UpgradeFailed', '', details),
  maxAttempts: 3,
  now: 0,
});

/** Each attempt fails at once, as soon as it is due. Gives the seconds before each. */
function series(attempts: Attempt[], failure: Omit<FailedAttempt, keyof Attempt>) {
  let [failures, now]: [Failures | undefined, number] = [undefined, 0];
  const seconds = attempts.map((it) => {
    const wait = waitBeforeAttempt(failures, it, now);
    now += wait;
    failures = afterFailure(failures, { ...it, ...failure, now }).failures;
    return wait / 1000;
  });
  return { seconds, failures };
}

test('an outage uses up no attempt, and is asked about every half minute at the least', () => {
  expect(series(Array(7).fill(attempt), failed({ outage: true, disruptive: true }))).toMatchObject({
    seconds: [0, 2, 4, 8, 16, 30, 30],
    failures: { count: 0 },
  });
});

test('with onFailure: Retry, attempts go on after the last', () => {
  expect(series(Array(6).fill(attempt), { ...failed({ disruptive: true }), endless: true }).seconds).toEqual([
    0, 2, 4, 8, 16, 32,
  ]);
});

test('a release that changes its own values source by failing backs off, until its spec changes', () => {
  const attempts = Array.from('abcdefg', (it) => ({ attempt: it, spec: it === 'g' ? 'new' : 's' }));
  expect(series(attempts, failed()).seconds).toEqual([0, 0, 0, 2, 4, 8, 0]);
});

test('a changed source is another attempt at the same spec, and the retry annotation starts afresh', () => {
  const first = attemptOf(helmRelease(), ['1']);
  const retried = annotated(helmRelease(), { [RETRY_ANNOTATION]: 'now' }) as HelmRelease;
  const others = [attemptOf(helmRelease(), ['1']), attemptOf(helmRelease(), ['2']), attemptOf(retried, ['1'])];
  expect(others.map((it) => [it.attempt === first.attempt, it.spec === first.spec])).toEqual([
    [true, true],
    [false, true],
    [false, false],
  ]);
});

test.each<[string, Partial<Failures>, number, number | undefined]>([
  ['when its retry is due', { retryAt: new Date(9000).toISOString() }, 0, 9000],
  ['never, once retries have ended', {}, 0, undefined],
  ['soon, if it lacks a right', { needs: [] }, 0, 2000],
  ['less often, the longer it does', { needs: [] }, -3_600_000, 50_000],
])('a failing release is looked at %s', (_, more, failingSince, expected) => {
  expect(nextLookMs({ ...attempt, count: 1, ...more }, attempt, 0, failingSince)).toBe(expected);
});
