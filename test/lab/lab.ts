import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Cluster } from './cluster.ts';
import { Product, type ProductOptions } from './product.ts';
import { startTiller, type TillerOptions, withTiller } from './tiller/process.ts';

export function policyObject(spec: object): object {
  return { apiVersion: 'helm-tenancy.dev/v1alpha1', kind: 'TenancyPolicy', metadata: { name: 'default' }, spec };
}

export function loopbackPolicy(defaultRepository: string) {
  return { repositories: { default: defaultRepository, allowedAddresses: ['127.0.0.1'] } };
}

/** For tests of what the reconciler does by itself, as it must whenever these two guards have failed open. */
export const HANDS_FREE = { helmCliGuard: { enabled: false }, unownedReleases: { hold: false } };

/** Brings up, or repairs, a cluster with the product and the sample charts. */
export async function labUp(
  directory: string,
  { tiller, policy = true, ...options }: ProductOptions & { tiller?: TillerOptions; policy?: boolean },
): Promise<{ cluster: Cluster; charts: string }> {
  const cluster = new Cluster(directory);
  const port = await cluster.port('charts');
  const charts = `http://127.0.0.1:${port}`;
  const repository = join(import.meta.dirname, tiller ? 'tiller/charts.ts' : 'chart-repository.ts');
  cluster.processes.start('charts', process.execPath, [repository, String(port)]);
  await cluster.start();

  const product = new Product(cluster, tiller ? await withTiller(cluster, options) : options);
  await product.install();
  if (tiller) await startTiller(cluster, tiller);
  // Once only, so that a second call keeps the user's edits.
  const apply = () => cluster.kubectl(['apply', '--filename=-'], policyObject(loopbackPolicy(charts)));
  if (policy) await cluster.remembered('policy-applied', apply);
  await product.start();
  await product.guarding();
  await cluster.processes.ready('charts', async () => (await fetch(`${charts}/index.yaml`)).ok);
  return { cluster, charts };
}

export async function labDown(cluster: Cluster): Promise<void> {
  await cluster.stop();
  await rm(cluster.directory, { recursive: true, force: true, maxRetries: 5 });
}
