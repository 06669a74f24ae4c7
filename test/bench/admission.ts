import { Pool } from 'undici';
import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import { pathOf } from '../../src/kube/client.ts';
import type { Cluster } from '../lab/cluster.ts';
import type { Product } from '../lab/product.ts';
import { until } from '../lab/wait.ts';
import { ARMS, type Arm, processOf, startArms } from './arms.ts';
import { profileCreates } from './create-profile.ts';
import { inParallel, interleaved, median, memoryMiB, report, timed } from './figures.ts';
import { defaulted, release, storeClaim, storeRelease } from './releases.ts';
import { noWriteCalls, reviewsPerSecond } from './review-load.ts';
import { countStored, forgetSamples } from './samples.ts';

const SIZES = [100, 10_000, 50_000];
const MOST_SAMPLES_STORED = 100;
let serial = 0;

export async function benchAdmission(cluster: Cluster, product: Product): Promise<void> {
  const create = (arm: Arm) => storeRelease(cluster, release(arm, `r${serial++}`, { suspend: true }));
  const createLatency = () => {
    let taken = 0;
    return interleaved(ARMS, 300, async (arm) => {
      const ms = await timed(() => create(arm));
      if (++taken % MOST_SAMPLES_STORED === 0) await forgetSamples(cluster);
      return ms;
    });
  };
  await startArms(cluster);
  for (const arm of ARMS) await until(`the ${arm} arm`, () => create(arm));
  // Paused with SIGTERM, which leaves its first-sync record in place.
  await cluster.processes.stop('reconciler', 'SIGTERM');
  await startToReady(cluster, product);
  await throughput(cluster);
  for (let warmUp = 0; warmUp < 5; warmUp += 1) await createLatency();

  let stored = 0;
  for (const size of SIZES) {
    await inParallel(size - stored, 16, async (index) => {
      await storeRelease(cluster, defaulted('filler', `f${stored + index}`, { suspend: true }));
      await storeClaim(cluster, 'filler', `f${stored + index}`);
    });
    report('Stored', await countStored(cluster));
    const p50 = await createLatency();
    report(`CREATE p50, ms, ${size} existing`, { ...p50, 'ours/one-write': p50.ours / p50['one-write'] });
    report(
      `RSS, MiB, ${size} existing`,
      Object.fromEntries(ARMS.map((arm) => [arm, memoryMiB(cluster.processes.pid(processOf(arm)))])),
    );
    if (stored === 0) {
      await profileCreates(cluster, create);
      await burst(cluster);
      await forgetSamples(cluster);
      await withReconciler(cluster, product, async () => {
        await until('the first sync', () => create('ours'));
        // These samples stay for now, or the reconciler would be busy with their deletion.
        return interleaved(['one-write', 'ours'], 300, (arm) => timed(() => create(arm)));
      });
      await forgetSamples(cluster);
    }
    stored = size;
  }
}

async function startToReady(cluster: Cluster, product: Product): Promise<void> {
  const samples: number[] = [];
  for (let round = 0; round < 5; round += 1) {
    await cluster.processes.stop('webhook-0');
    const started = Date.now();
    await product.startWebhooks();
    samples.push(
      Date.parse(product.logLines('webhook-0').findLast((line) => line['msg'] === 'ready')?.['time']) - started,
    );
  }
  report('Webhook start to ready, ms', { median: median(samples), worst: Math.max(...samples) });
}

async function throughput(cluster: Cluster): Promise<void> {
  const load = async (arm: Arm) =>
    reviewsPerSecond(await cluster.port(processOf(arm)), noWriteCalls(arm), arm === 'pepr' ? 3000 : 10_000);
  // Until V8 has compiled each arm's hot code.
  await interleaved(['floor', 'pepr', 'ours'], 4, load);
  const rates = await interleaved(['floor', 'pepr', 'ours'], 15, load);
  report('Reviews that need no write, per second', {
    ...rates,
    'ours/floor': rates.ours / rates.floor,
    'ours/pepr': rates.ours / rates.pepr,
  });
}

async function withReconciler(
  cluster: Cluster,
  product: Product,
  measure: () => Promise<Record<'one-write' | 'ours', number>>,
): Promise<void> {
  await product.startReconciler();
  // It has every existing release to look at first.
  await until(
    'the reconciler to go quiet',
    async () => {
      const metrics = await (await fetch(`http://127.0.0.1:${await cluster.port('reconciler-health')}/metrics`)).text();
      return !/^helm_tenancy_queue_depth.* [1-9]/m.test(metrics);
    },
    600_000,
  );
  const p50 = await measure();
  report('CREATE p50, ms, reconciler running', { ...p50, 'ours/one-write': p50.ours / p50['one-write'] });
  await cluster.processes.stop('reconciler', 'SIGTERM');
}

/** As an ordinary ServiceAccount, because an admin's requests are exempt from flow control. */
async function burst(cluster: Cluster): Promise<void> {
  await cluster.kubectl([
    'create',
    'rolebinding',
    'ci',
    '--clusterrole=edit',
    '--serviceaccount=ours:default',
    '-n',
    'ours',
  ]);
  const headers = {
    authorization: `Bearer ${await cluster.kubectl(['create', 'token', 'default', '-n', 'ours'])}`,
    'content-type': 'application/json',
  };
  const pool = new Pool(`https://127.0.0.1:${await cluster.port('apiserver')}`, {
    allowH2: false,
    connect: { rejectUnauthorized: false },
  });
  const counts: Record<string, number> = { 'HTTP 500': 0 };
  await inParallel(600, 600, async (index) => {
    const body = JSON.stringify(release('ours', `burst-${index}`, { suspend: true }));
    const answer = await pool.request({
      method: 'POST',
      path: pathOf(HELM_RELEASES, { namespace: 'ours' }),
      headers,
      body,
    });
    await answer.body.dump();
    counts[`HTTP ${answer.statusCode}`] = (counts[`HTTP ${answer.statusCode}`] ?? 0) + 1;
  });
  await pool.close();
  report('600 simultaneous creates', {
    ...counts,
    'webhook peak MiB': memoryMiB(cluster.processes.pid('webhook-0'), 'VmHWM'),
  });
}
