import type { Cluster } from '../lab/cluster.ts';
import type { Arm } from './arms.ts';
import { inParallel, report } from './figures.ts';

const [ROUNDS, CREATES] = [10, 100];

const TIMERS = {
  'whole request': /^apiserver_request_duration_seconds_sum\{.*"helmreleases".*verb="POST"/,
  'mutating call': /^apiserver_admission_webhook_admission_duration_seconds_sum\{.*type="admit"/,
  'validating call': /^apiserver_admission_webhook_admission_duration_seconds_sum\{.*type="validating"/,
  'claim write within it': /^apiserver_request_duration_seconds_sum\{.*"releaseclaims".*verb="POST"/,
};

/** Where a create's time goes, by the API server's own timers. They do not tell arms apart, so arms take turns. */
export async function profileCreates(cluster: Cluster, create: (arm: Arm) => Promise<unknown>): Promise<void> {
  const spent = { 'one-write': {} as Record<string, number>, ours: {} as Record<string, number> };
  for (let round = 0; round < ROUNDS; round += 1) {
    for (const arm of ['one-write', 'ours'] as const) {
      const before = await timersMs(cluster);
      await inParallel(CREATES, 1, () => create(arm));
      for (const [part, now] of Object.entries(await timersMs(cluster))) {
        spent[arm][part] = (spent[arm][part] ?? 0) + (now - (before[part] ?? 0)) / (ROUNDS * CREATES);
      }
    }
  }
  for (const [arm, parts] of Object.entries(spent)) report(`Mean time in a CREATE, ms, ${arm}`, parts);
}

async function timersMs(cluster: Cluster): Promise<Record<string, number>> {
  const lines = (await cluster.kubectl(['get', '--raw=/metrics'])).split('\n');
  const sum = (series: RegExp): number =>
    lines.filter((line) => series.test(line)).reduce((ms, line) => ms + Number(line.split(' ').at(-1)) * 1000, 0);
  return Object.fromEntries(Object.entries(TIMERS).map(([part, series]) => [part, sum(series)]));
}
