import { createReadStream, statSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { CONFIG_MAPS } from '../../src/api/built-in.ts';
import { HELM_RELEASES, type HelmRelease } from '../../src/api/helm-release.ts';
import { treeMemoryMiB } from '../lab/process-tree.ts';
import { condition, soon } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { storeCopies } from './copies.ts';
import { report, timed } from './figures.ts';
import { release } from './releases.ts';

const [NAMESPACES, EACH, SECONDS] = [1000, 10, 60];

/** The API server's own count of the reconciler's and its deployers' requests. */
export const RECONCILER_REQUESTS = [
  { level: 'Metadata', users: ['system:serviceaccount:helm-tenancy:helm-tenancy'], omitStages: ['ResponseStarted'] },
];

/** Reads only the end of the audit log, which is too large to read whole. The API server must not rotate it. */
async function requestsDuring({ cluster }: TestLab, seconds: number): Promise<unknown[]> {
  const log = cluster.path('audit.jsonl');
  const start = statSync(log).size;
  await setTimeout(seconds * 1000);
  const lines = (await text(createReadStream(log, { start }))).split('\n').slice(0, -1);
  return lines.map((line) => JSON.parse(line));
}

/** Releases of one ConfigMap each, which are watched for drift and health. */
export async function benchIdle(lab: TestLab): Promise<void> {
  const tenants = await storeCopies(lab, NAMESPACES, EACH, release('', '').spec);
  await lab.product.startReconciler();
  while ((await lab.product.metric('reconciler', 'queue_depth')) > 0) await setTimeout(5000);
  const all = await lab.cluster.admin.list<HelmRelease>(HELM_RELEASES, {}, soon());
  if (all.some((it) => condition(it, 'Drifted')?.status !== 'False')) throw new Error('not every copy is in sync');

  const requests = await requestsDuring(lab, SECONDS);
  const isOfRelease = ({ objectRef, verb }: any) => verb !== 'watch' && objectRef?.namespace?.startsWith('tenant-');
  const memory = treeMemoryMiB(lab.cluster.processes.pid('reconciler'));

  const last = tenants.at(-1)!;
  const name = `r${NAMESPACES - 1}`;
  await last.kube.delete(CONFIG_MAPS, { namespace: last.namespace, name: `${last.namespace}-${name}` }, soon());
  report(`${all.length} idle releases in ${NAMESPACES} namespaces`, {
    'requests a second': requests.length / SECONDS,
    "reads of releases' objects": requests.filter(isOfRelease).length,
    'MiB with children': memory,
    'seconds until drift shows': (await timed(() => last.reaches(name, 'DriftDetected', 'Drifted'))) / 1000,
  });
}
