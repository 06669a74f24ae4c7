import { execa } from 'execa';
import { configMap, yaml } from '../e2e/objects.ts';
import { childrenOf } from '../lab/process-tree.ts';
import { balanced, tenantIn } from '../lab/replicas.ts';
import { condition, type Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { interleaved, report, timed } from './figures.ts';

const NAMESPACES = 8;
const SLOW = '{{ range until 3000 }}{{ range until 300 }}{{ $_ := add 1 1 }}{{ end }}{{ end }}';

/** One reconciler on one core, against two on a core each. The namespaces are split evenly, as many would be. */
export async function benchScaleOut(lab: TestLab): Promise<void> {
  const { cluster, product } = lab;
  await lab.charts.publish('slow', { 'templates/slow.yaml': SLOW + yaml(configMap('x{{ .Release.Name }}')) });
  const seconds = await interleaved(['one', 'two'], 3, async (arm) => {
    await (arm === 'one' ? cluster.processes.stop('reconciler-1', 'SIGTERM') : product.startReconciler('reconciler-1'));
    const shares = [...(await balanced(lab))];
    for (const [core, [name]] of shares.entries()) {
      const pid = cluster.processes.pid(name);
      for (const each of [String(pid), ...childrenOf(pid)]) await execa('taskset', ['-a', '-pc', String(core), each]);
    }
    const slotsFor = (index: number): number[] => shares[index % shares.length]![1].slots;
    const tenants = await Promise.all(Array.from({ length: NAMESPACES }, (_, index) => tenantIn(lab, slotsFor(index))));
    const install =
      (name: string) =>
      async (tenant: Tenant): Promise<void> => {
        await tenant.create(name, { chartName: 'slow' });
        await until('the install', async () => condition(await tenant.get(name))?.status === 'True', 600_000);
      };
    // The second reconciler is new in each round. Without this, only its arm would pay for starting workers.
    await Promise.all(tenants.map(install('first')));
    return (await timed(() => Promise.all(tenants.map(install('timed'))))) / 1000;
  });
  report(`${NAMESPACES} slow charts, s`, { ...seconds, throughput: seconds.one / seconds.two });
}
