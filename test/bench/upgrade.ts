import { writeFileSync } from 'node:fs';
import { configMap, templates } from '../e2e/objects.ts';
import { condition } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { CpuLog } from './cpu-log.ts';
import { closely, interleaved, report, timed } from './figures.ts';

/** Every object changes in each upgrade. Ours is timed from the edit until Ready. */
export async function benchUpgrade(lab: TestLab, count: number, rounds: number): Promise<void> {
  const objects = Array.from({ length: count }, (_, n) => configMap(`part-${n}`, {}, { at: 'v{{ .Values.at }}' }));
  await lab.charts.publish('parts', templates(...objects), '1.0.0');
  const chart = lab.cluster.path('parts.tgz');
  writeFileSync(chart, lab.charts.files.get('/parts-1.0.0.tgz')!);
  const [byHand, ours] = [await lab.tenant(), await lab.tenant()];
  await byHand.helm('install', 'parts', chart);
  await ours.install('parts', { chartName: 'parts', version: '1.0.0' });

  const arms = {
    helm: (at: number) => byHand.helm('upgrade', 'parts', chart, `--set=at=${at}`),
    async ours(at: number) {
      const { generation } = (await ours.patch('parts', { spec: { values: `at: ${at}` } })).metadata;
      await closely(async () => {
        const ready = condition(await ours.get('parts'));
        return ready?.status === 'True' && ready.observedGeneration === generation;
      });
    },
  };
  const cpu = new CpuLog(lab);
  const ms = await interleaved(['helm', 'ours'], rounds, (arm, at) =>
    cpu.charge(arm, () => timed(() => arms[arm](at))),
  );
  report(`Upgrade of ${count} objects, ms`, { ...ms, 'ours/helm': ms.ours / ms.helm });
  cpu.report('upgrade', rounds);
}
