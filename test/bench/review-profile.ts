import { existsSync, readFileSync } from 'node:fs';
import type { Profiler } from 'node:inspector';
import { join } from 'node:path';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { report } from './figures.ts';
import { noWriteCalls, reviewsPerSecond } from './review-load.ts';

/** A sample counts for the innermost frame that matches one of these. */
const PARTS = {
  'audit line': /\/(pino|sonic-boom)\/|\/dist\/telemetry\/(audit|log)/,
  metrics: /\/@prometheus-io\/|\/dist\/telemetry\/metrics/,
  'checking the review': /\/zod\/|\/dist\/webhook\/review/,
  JSON: /\/secure-json-parse\/| serialize$/,
  'TLS, HTTP and fastify': /^node:(_http|_tls|net)|\/fastify\//,
  'rules and the answer': /\/dist\//,
  'garbage collection': /\(garbage collector\)$/,
};

/** Where the webhook's time goes in reviews that need no write. */
export async function profileReviews({ cluster, product }: TestLab): Promise<void> {
  await cluster.processes.stop('webhook-0');
  product.options.program = join(import.meta.dirname, 'profiled-program.ts');
  await product.startWebhooks();
  const load = async (count: number) => reviewsPerSecond(await cluster.port('webhook-0'), noWriteCalls('ours'), count);
  const toggleProfiler = () => process.kill(cluster.processes.pid('webhook-0')!, 'SIGUSR2');
  await load(40_000);
  toggleProfiler();
  await load(100_000);
  toggleProfiler();
  const path = cluster.path('profile.json');
  await until('the profile', () => existsSync(path));
  report('Share of a review, %', sharesOf(JSON.parse(readFileSync(path, 'utf8'))));
}

function sharesOf({ nodes }: Profiler.Profile): Record<string, number> {
  const busy = nodes.filter(({ callFrame }) => callFrame.functionName !== '(idle)');
  const samples = busy.reduce((sum, { hitCount = 0 }) => sum + hitCount, 0);
  const callersPart = new Map<number, string>();
  const shares: Record<string, number> = {};
  // V8 lists a caller before its callees.
  for (const { id, callFrame, hitCount = 0, children = [] } of busy) {
    const own = Object.entries(PARTS).find(([, frames]) => frames.test(`${callFrame.url} ${callFrame.functionName}`));
    const part = own?.[0] ?? callersPart.get(id) ?? 'the rest of Node';
    for (const child of children) callersPart.set(child, part);
    shares[part] = (shares[part] ?? 0) + (100 * hitCount) / samples;
  }
  return shares;
}
