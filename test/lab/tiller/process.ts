import { join, resolve } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { Cluster } from '../cluster.ts';
import type { ProductOptions } from '../product.ts';
import { ROOT } from '../tools.ts';

export interface TillerOptions {
  /** A real Tiller. Default: TILLER_BIN, and without that the test server. */
  bin?: string;
  /** For its pid, log and ports. */
  name?: string;
  flags?: string[];
  /** Default: a token of the account that manifests/tiller gives it. */
  kubeconfig?: string;
}

export async function tillerHost(cluster: Cluster, name = 'tiller'): Promise<string> {
  return `127.0.0.1:${await cluster.port(name)}`;
}

function tillerManifests(cluster: Cluster): Promise<string> {
  return cluster.remembered('tiller.yaml', () => cluster.kubectl(['kustomize', join(ROOT, 'manifests/tiller')]));
}

/** Tiller's container in manifests/tiller, with its settings filled in as a kubelet would. */
async function shippedContainer(
  cluster: Cluster,
): Promise<{ args: string[]; env: Record<string, string>; readiness: string }> {
  const objects = parseAllDocuments(await tillerManifests(cluster)).map((it) => it.toJS());
  const { containers } = objects.find(({ kind }) => kind === 'StatefulSet').spec.template.spec;
  const container = containers.find(({ name }: { name: string }) => name === 'tiller');
  const env: Record<string, string> = {};
  for (const { name, valueFrom } of container.env) {
    const { configMapKeyRef: ref } = valueFrom;
    if (ref) env[name] = objects.find(({ metadata }) => metadata.name === ref.name).data[ref.key];
  }
  const args = container.args.map((arg: string) => arg.replace(/\$\((\w+)\)/g, (asIs, name) => env[name] ?? asIs));
  return { args, env, readiness: container.readinessProbe.httpGet.path };
}

/** Makes the product the one in manifests/tiller, pointed at this lab's Tiller. */
export async function withTiller(cluster: Cluster, options: ProductOptions): Promise<ProductOptions> {
  const host = await tillerHost(cluster);
  return {
    ...options,
    manifests: await tillerManifests(cluster),
    webhookArgs: [`--tiller-host=${host}`, ...(options.webhookArgs ?? [])],
    reconcilerArgs: [`--host=${host}`, ...(options.reconcilerArgs ?? [])],
  };
}

/** Starts it unless it is running, and resolves to its address. The test server takes the real one's flags. */
export async function startTiller(cluster: Cluster, options: TillerOptions = {}): Promise<string> {
  const { name = 'tiller', flags = [] } = options;
  const bin = options.bin || process.env['TILLER_BIN'];
  const [host, probes] = [await tillerHost(cluster, name), await tillerHost(cluster, `${name}-health`)];
  const shipped = await shippedContainer(cluster);
  const settings = shipped.args.filter((arg) => !/^--(probe-)?listen=/.test(arg));
  const args = [`--listen=${host}`, `--probe-listen=${probes}`, ...settings, ...flags];
  const env = { ...shipped.env, KUBECONFIG: options.kubeconfig ?? (await accountKubeconfig(cluster)) };
  if (bin) cluster.processes.start(name, bin.includes('/') ? resolve(bin) : bin, args, env);
  else cluster.processes.start(name, process.execPath, [join(import.meta.dirname, 'main.ts'), ...args], env);
  await cluster.processes.ready(name, async () => (await fetch(`http://${probes}${shipped.readiness}`)).ok);
  return host;
}

async function accountKubeconfig(cluster: Cluster): Promise<string> {
  const token = await cluster.remembered('tiller.token', () =>
    cluster.kubectl(['create', 'token', 'tiller', '--namespace=helm-tenancy', '--duration=8760h']),
  );
  return cluster.writeKubeconfig('tiller.kubeconfig', { token });
}
