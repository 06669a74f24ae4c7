import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CONFIG_MAPS, SECRETS } from '../../src/api/built-in.ts';
import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import type { Resource } from '../../src/api/object.ts';
import { pathOf } from '../../src/kube/client.ts';
import { ignoring } from '../../src/kube/errors.ts';
import { cpuMs } from '../bench/figures.ts';
import { Dice } from '../lab/dice.ts';
import { editRecord } from '../lab/noisy.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { configMap, hook, templates, yaml } from './objects.ts';

// SEED and CHANGES choose other changes, and more of them.

const lab = useLab({ program: join(import.meta.dirname, '../lab/heap-program.ts') });
const SEED = process.env['SEED'] ?? '1';
const CHANGES = Number(process.env['CHANGES'] ?? 60);
const TENANTS = 6;
/** Just under what the API server takes of annotations. */
const TEXT_BYTES = 250_000;
const ANNOTATIONS = ['hand-over-to', 'allow-delete', 'adopt', 'retry', 'repair', 'rollback', 'hook-run']
  .map((name) => `helm-tenancy.dev/${name}`)
  .concat('meta.helm.sh/release-name', 'helm.sh/hook', 'helm.sh/resource-policy');

async function heapMiB(): Promise<number> {
  const readings = () => lab.product.logLines('reconciler').flatMap((it) => it['heapMiB'] ?? []);
  const before = readings().length;
  process.kill(lab.cluster.processes.pid('reconciler')!, 'SIGUSR2');
  return until('a reading', () => readings()[before]);
}

/** Fills one thing that the tenant may write with as much as it takes. */
function change(a: Tenant, dice: Dice): Promise<unknown> {
  const text = () => `${dice.below(1e9)}`.padEnd(TEXT_BYTES, dice.pick(['x', '1 ', 'a/']));
  const keys = () => Object.fromEntries(Array.from({ length: 5000 }, (_, at) => [`k${dice.below(9)}-${at}`, '']));
  const merge = (resource: Resource, name: string, body: object) => {
    const headers = { 'content-type': 'application/merge-patch+json' };
    const path = pathOf(resource, { namespace: a.namespace, name });
    return a.kube.call({ method: 'PATCH', path, headers, body, signal: soon() });
  };
  const [resource, name] = dice.pick([
    [HELM_RELEASES, 'r0'],
    [CONFIG_MAPS, 'live'],
    [CONFIG_MAPS, 'values'],
    [SECRETS, `sh.helm.release.v1.${a.namespace}-r0.v1`],
  ] as const);
  const cleared = Object.fromEntries(ANNOTATIONS.map((key) => [key, null]));
  return dice.pick([
    () => merge(resource, name, { metadata: { annotations: { ...cleared, [dice.pick(ANNOTATIONS)]: text() } } }),
    () => merge(resource, name, { metadata: { labels: keys() } }),
    () => merge(CONFIG_MAPS, 'live', { data: { v: text(), ...keys() } }),
    () => merge(CONFIG_MAPS, 'values', { data: { 'values.yaml': `v: "${text()}"` } }),
    () => merge(HELM_RELEASES, 'r0', { spec: { valuesObject: { [text()]: keys() } } }),
    () => editRecord(a, { manifest: yaml(configMap(text()), configMap('live', { namespace: text() })) }),
    () => editRecord(a, { hooks: [{ name: text(), events: [text()], manifest: yaml(configMap('h', hook(text()))) }] }),
    () => editRecord(a, { chart: { metadata: { name: text(), version: text() } }, info: { status: text() } }),
  ])();
}

test("whatever tenants write, the main process's heap and processor time do not follow its size", async () => {
  await lab.charts.publish('valued', templates(configMap('live', {}, { v: '{{ .Values.v }}' })));
  const tenants = await Promise.all(Array.from({ length: TENANTS }, () => lab.tenant()));
  for (const a of tenants) {
    await a.kube.create(
      CONFIG_MAPS,
      configMap('values', { namespace: a.namespace }, { 'values.yaml': 'v: a' }),
      soon(),
    );
    await a.install('r0', {
      chartName: 'valued',
      valuesFrom: [{ kind: 'ConfigMap', name: 'values' }],
      historyLimit: 100,
    });
    await a.reaches('r0', 'InSync', 'Drifted');
  }
  const pid = lab.cluster.processes.pid('reconciler');
  const before = { heap: await heapMiB(), cpu: cpuMs(pid) };

  const dice = new Dice(SEED);
  let made = 0;
  for (let count = 0; count < CHANGES; count += 1) {
    // Some are too large beside the earlier ones, or are refused by our webhook.
    const isMade = await change(dice.pick(tenants), dice).then(() => true, ignoring(400, 403, 409, 413, 422));
    if (isMade) made += 1;
  }
  await until('the reconciler to rest', async () => (await lab.product.metric('reconciler', 'queue_depth')) === 0);

  const after = { heap: await heapMiB(), cpu: cpuMs(pid) };
  console.log({ made, before, after });
  expect(made).toBeGreaterThan(CHANGES / 2);
  expect(after.heap - before.heap).toBeLessThan(2);
  expect((after.cpu - before.cpu) / made).toBeLessThan(150);
  expect(lab.cluster.processes.pid('reconciler')).toBe(pid);
});
