import { VOLUME_CLAIMS } from '../../src/api/built-in.ts';
import { templates, volumeClaim } from '../e2e/objects.ts';
import { condition } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { report } from './figures.ts';

/** The reads that spec.wait takes for claims that bind one by one. */
export async function benchWait(lab: TestLab): Promise<void> {
  const readsFor = async (count: number): Promise<number> => {
    const a = await lab.tenant();
    const names = Array.from({ length: count }, (_, index) => `claim-${index}`);
    await lab.charts.publish(a.namespace, templates(...names.map((name) => volumeClaim(name))));
    await a.create('app', { chartName: a.namespace, wait: true, timeout: '10m' });
    await until('the wait', async () => condition(await a.get('app'))?.message.includes(VOLUME_CLAIMS.kind));
    const before = lab.apiAudit().length;
    for (const name of names) await a.setStatus(`pvc/${name}`, { phase: 'Bound' });
    await a.reaches('app', 'Deployed');
    const requests = lab.apiAudit().slice(before);
    return requests.filter(({ verb, objectRef }) => /get|list/.test(verb) && objectRef?.namespace === a.namespace)
      .length;
  };
  const [few, many] = [await readsFor(10), await readsFor(100)];
  report('Reads during a wait', { '10 claims': few, '100 claims': many, ratio: many / few });
}
