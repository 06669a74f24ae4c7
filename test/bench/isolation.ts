import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import { configMap, hook, templates } from '../e2e/objects.ts';
import { NOISE, type Noise, readyForNoise } from '../lab/noisy.ts';
import { watchPeakMemory } from '../lab/process-tree.ts';
import { condition, soon, type Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { closely, median, report, timed } from './figures.ts';

const SAMPLES = 5;
let serial = 0;

async function measure(tenant: Tenant): Promise<Record<'admission' | 'install' | 'delete', number[]>> {
  const samples = { admission: [] as number[], install: [] as number[], delete: [] as number[] };
  for (let round = 0; round < SAMPLES; round += 1) {
    const name = `probe-${++serial}`;
    samples.admission.push(await timed(() => tenant.create(name, { chartName: 'neighbour', version: '1.0.0' })));
    samples.install.push(
      await timed(() => closely(async () => condition(await tenant.get(name))?.reason === 'Deployed')),
    );
    await tenant.kube.delete(HELM_RELEASES, { namespace: tenant.namespace, name }, soon());
    samples.delete.push(await timed(() => closely(async () => (await tenant.get(name)) === undefined)));
  }
  return samples;
}

/** The API server cannot store those labels in time while all the rest is arriving. */
const all: Noise = async (lab) => {
  const { '25 records with 80,000 labels each': labels, ...rest } = NOISE;
  return [...(await labels(lab)), ...(await Promise.all(Object.values(rest).map((noise) => noise(lab)))).flat()];
};

/** A quiet tenant's small release with a hook, alone and then beside each noise whose name matches NOISE. */
export async function benchIsolation(lab: TestLab): Promise<void> {
  await readyForNoise(lab);
  await lab.charts.publish(
    'neighbour',
    templates(configMap('one'), configMap('{{ .Release.Name }}', hook('pre-install'))),
  );
  const quiet = await lab.tenant();
  await measure(quiet);
  const chosen = Object.entries({ ...NOISE, 'all of those': all }).filter(([name]) =>
    new RegExp(process.env['NOISE'] ?? '').test(name),
  );
  for (const [name, noise] of [['nothing', async () => []] as const, ...chosen]) {
    const peak = watchPeakMemory(lab.cluster.processes.pid('reconciler'));
    const noisy = await noise(lab);
    const samples = Object.entries(await measure(quiet));
    const figures = samples.flatMap(([what, ms]) => [
      [what, median(ms)],
      [`slowest ${what}`, Math.max(...ms)],
    ]);
    report(`Beside ${name}, ms`, { ...Object.fromEntries(figures), 'peak MiB': peak() });
    if (noise !== all) await Promise.all(noisy.map((tenant) => tenant.tearDown()));
  }
}
