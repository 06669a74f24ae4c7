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
const TENANTS = 4;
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

/** etcd's refusal of a large object comes as a 500. */
function ignoringRefusal(error: Error): undefined {
  return error.message === 'etcdserver: request is too large'
    ? undefined
    : ignoring(400, 403, 404, 409, 413, 422)(error);
}

/** New tenants, each with a release, and what it costs the main process when they then change things at random. */
async function costOf(changes: number, dice: Dice) {
  const tenants = await Promise.all(Array.from({ length: TENANTS }, () => lab.tenant()));
  for (const a of tenants) {
    const values = configMap('values', { namespace: a.namespace }, { 'values.yaml': 'v: a' });
    await a.kube.create(CONFIG_MAPS, values, soon());
    await a.install('r0', { chartName: 'valued', valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] });
    await a.reaches('r0', 'InSync', 'Drifted');
  }
  const pid = lab.cluster.processes.pid('reconciler');
  const before = { heap: await heapMiB(), cpu: cpuMs(pid) };
  let made = 0;
  for (let count = 0; count < changes; count += 1) {
    // Some are too large beside the earlier ones, or are refused by our webhook.
    if (await change(dice.pick(tenants), dice).then(() => true, ignoringRefusal)) made += 1;
  }
  await until('the reconciler to rest', async () => (await lab.product.metric('reconciler', 'queue_depth')) === 0);
  return { made, heapMiB: (await heapMiB()) - before.heap, cpuMsEach: (cpuMs(pid) - before.cpu) / made };
}

test("whatever tenants write, the main process's heap and processor time do not follow its size", async () => {
  await lab.charts.publish('valued', templates(configMap('live', {}, { v: '{{ .Values.v }}' })));
  const dice = new Dice(SEED);
  // Compiled code is on the heap too, so a first round has it made.
  await costOf(CHANGES / 2, dice);
  const cost = await costOf(CHANGES, dice);
  console.log(cost);
  expect(cost.made).toBeGreaterThan(CHANGES / 2);
  expect(cost.heapMiB).toBeLessThan(1.5);
  expect(cost.cpuMsEach).toBeLessThan(150);
});
