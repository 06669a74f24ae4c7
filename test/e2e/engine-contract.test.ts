import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/built-in.ts';
import { type Engine } from '../../src/engines/engine.ts';
import { EngineError } from '../../src/engines/engine-error.ts';
import { helmEngines } from '../../src/engines/helm/engine.ts';
import { HelmProgram } from '../../src/engines/helm/program.ts';
import { tillerEngines } from '../../src/engines/tiller/engine.ts';
import { loadCredentials } from '../../src/kube/credentials.ts';
import { readManifest } from '../../src/manifest/objects.ts';
import { ownershipOf } from '../../src/manifest/ownership.ts';
import { MIB } from '../../src/sandbox/limits.ts';
import { type Sealed, unseal } from '../../src/sandbox/sealed.ts';
import { TillerClient } from '../../src/tiller/client.ts';
import type { Chart } from '../../src/tiller/messages.ts';
import { helmIn, planOf, sourceOf } from '../lab/helm.ts';
import { soon } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { chartFiles, configMap, hook, invalid, OBJECTS_CHART, object, pod, valuesFor } from '../lab/tiller/by-hand.ts';
import { startTiller } from '../lab/tiller/process.ts';
import { until } from '../lab/wait.ts';

const lab = useLab({ bare: true });
const OPTIONS = { wait: false, timeoutSeconds: 20, historyLimit: 10, hooks: true, inputBytes: 0 };
const engines = {} as Record<'helm' | 'tiller', Engine>;
let helm: HelmProgram;
let client: TillerClient;

beforeAll(async () => {
  const { cluster } = lab;
  helm = helmIn(cluster.path('work'));
  client = new TillerClient({ host: await startTiller(cluster, { kubeconfig: cluster.kubeconfig }) });
  engines.helm = helmEngines(cluster.admin, loadCredentials({ kubeconfig: cluster.kubeconfig }))(helm);
  engines.tiller = tillerEngines(client)(helm);
  await cluster.editRoleCovers('configmaps');
});
afterAll(() => client.close());

async function setUp(name: keyof typeof engines) {
  const engine = engines[name];
  const tenant = await lab.tenant();
  await tenant.admitDeployer(tenant);
  const { namespace } = tenant;
  const release = { name: `${namespace}-app`, namespace };
  const owner = { kind: 'HelmRelease', namespace, name: 'app' };
  const plan = (...objects: object[]) =>
    planOf(objects, { owner, values: ['password: hunter2'], preexisting: ['uid-1'] });
  return {
    ...{ engine, tenant, release, owner, plan },
    install: (...objects: object[]) => engine.install(release, plan(...objects), OPTIONS, soon()),
    upgrade: (...objects: object[]) => engine.upgrade(release, plan(...objects), OPTIONS, soon()),
    statuses: async () => (await engine.history(release, soon())).map(({ status }) => status),
    value: async (configMap: string) => (await tenant.read(CONFIG_MAPS, configMap))?.data?.v,
  };
}

const namesIn = async (texts: Sealed<string[]> | undefined) =>
  (await readManifest(unseal(texts!), () => Promise.reject(new Error('not YAML')))).objects.map(
    ({ metadata }) => metadata.name,
  );

describe.concurrent.each([
  ['helm', 'Helm 4'],
  ['tiller', process.env['TILLER_BIN'] ?? 'the test server'],
] as const)('the %s engine, on %s', (name, _on) => {
  test('renders with merged values, keeps hooks apart, and writes nothing', async () => {
    const { engine, release, statuses, value } = await setUp(name);
    const chart = chartFiles({
      ...OBJECTS_CHART,
      'templates/NOTES.txt': '{{ .Release.Name }} {{ .Values.a.x }}{{ .Values.a.y }}',
    });
    const values = [
      'a: {x: 1, "y": 1}',
      `a: {"y": 2}\n${valuesFor(configMap('plain'), configMap('early', 'a', hook('pre-install')))}`,
    ];
    const rendering = await engine.render(release, await sourceOf(chart, values), 'install', soon());
    expect(unseal(rendering.details)).toMatchObject({
      metadata: { name: 'objects', version: '1.0.0' },
      notes: `${release.name} 12`,
    });
    expect([await namesIn(rendering.manifest), await namesIn(rendering.hooks)]).toEqual([['plain'], ['early']]);
    expect([await statuses(), await value('plain'), await value('early')]).toEqual([[], undefined, undefined]);
  });

  test("renders a kind that is not served only offline, even under a name in use, and finds the chart's CRDs", async () => {
    const { engine, release, install } = await setUp(name);
    await install(configMap('one'));
    const widget = 'apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: {{ .Release.Name }}';
    const crd = JSON.stringify(object('CustomResourceDefinition', 'widgets.example.com'));
    const source = await sourceOf(chartFiles({ ...OBJECTS_CHART, 'templates/w.yaml': widget, 'crds/w.yaml': crd }));
    await expect(engine.render(release, source, 'upgrade', soon())).rejects.toThrow(EngineError);
    expect(await namesIn((await engine.render(release, source, 'offline', soon())).manifest)).toEqual([release.name]);
    expect(await namesIn(await engine.renderCrds(release, source, soon()))).toEqual(['widgets.example.com']);
  });

  test('installs the plan word for word, and records whose it is', async () => {
    const { engine, tenant, release, owner, install, value } = await setUp(name);
    const awkward = '{{ randAlpha 9 }} <no value>\n---\nkind: Secret';
    await install(configMap('one', awkward), configMap('early', 'yes', hook('pre-install')));
    expect([await value('one'), await value('early')]).toEqual([awkward, 'yes']);
    expect(ownershipOf(await tenant.read(CONFIG_MAPS, 'one'), { release, mark: owner })).toBe('ours');
    expect(await engine.history(release, soon())).toMatchObject([
      { number: 1, status: 'deployed', namespace: release.namespace, owner, inputs: 'inputs-2' },
    ]);
    const content = await engine.content(release, 1, soon());
    expect({ ...content, values: unseal(content.values) }).toMatchObject({
      chartVersion: '1.2.3',
      preexisting: ['uid-1'],
      values: expect.stringContaining('hunter2'),
    });
    expect([await namesIn(content.manifest), await namesIn(content.hooks)]).toEqual([['one'], ['early']]);
    await expect(install(configMap('two'))).rejects.toThrow(EngineError);
    expect(await value('two')).toBeUndefined();
  });

  test('upgrades, runs a hook again, drops old values, and uninstalls all but what is kept', async () => {
    const { engine, release, plan, install, statuses, value } = await setUp(name);
    const each = (v: string) => configMap('each', v, hook('pre-install,pre-upgrade'));
    const kept = configMap('kept', 'a', { annotations: { 'helm.sh/resource-policy': 'keep' } });
    await install(configMap('one'), configMap('two'), each('first'));
    const next = plan(configMap('one', 'b'), each('second'), kept, configMap('bye', 'a', hook('post-delete')));
    await engine.upgrade(release, { ...next, values: [] }, OPTIONS, soon());
    expect([await value('one'), await value('two'), await value('each')]).toEqual(['b', undefined, 'second']);
    expect(await statuses()).toEqual(['deployed', 'superseded']);
    expect(unseal((await engine.content(release, 2, soon())).values)).not.toContain('hunter2');
    await engine.uninstall(release, OPTIONS, soon());
    expect([await statuses(), await value('one'), await value('kept'), await value('bye')]).toEqual([
      [],
      undefined,
      'a',
      'a',
    ]);
  });

  test('rolls back a failed upgrade', async () => {
    const { engine, release, owner, install, upgrade, statuses, value } = await setUp(name);
    await install(configMap('one'), configMap('two'));
    await expect(upgrade(configMap('one', 'b'), configMap('two'), configMap('three'), invalid('bad'))).rejects.toThrow(
      'bad key',
    );
    expect(await statuses()).toEqual(['failed', 'deployed']);
    await engine.rollback(release, 1, OPTIONS, soon());
    expect([await value('one'), await value('two'), await value('three')]).toEqual(['a', 'a', undefined]);
    expect((await engine.history(release, soon()))[0]).toMatchObject({ status: 'deployed', owner, inputs: 'inputs-2' });
  });

  test.each(['deployed', 'failed'])('forgets a %s release and deletes none of its objects', async (status) => {
    const { engine, release, install, statuses, value } = await setUp(name);
    await install(configMap('one'), ...(status === 'failed' ? [invalid('bad')] : [])).catch(() => undefined);
    expect(await statuses()).toEqual([status]);
    await engine.forget(release, soon());
    expect([await statuses(), await value('one')]).toEqual([[], 'a']);
  });

  test('a wait that times out is a failed install', async () => {
    const { engine, tenant, release, plan, statuses } = await setUp(name);
    await until('the account', async () => !(await tenant.kubectl(['get', 'serviceaccount/default'])).failed);
    const options = { ...OPTIONS, wait: true, timeoutSeconds: 1 };
    await expect(engine.install(release, plan(pod('slow')), options, soon())).rejects.toThrow(EngineError);
    expect(await statuses()).toEqual(['failed']);
  });

  test('nothing reaches a release from another namespace', async () => {
    const [mine, other] = [await setUp(name), await setUp(name)];
    await mine.install(configMap('one'));
    const { engine } = other;
    const reach = { ...mine.release, namespace: other.release.namespace };
    await expect(engine.upgrade(reach, other.plan(configMap('one', 'b')), OPTIONS, soon())).rejects.toThrow(
      EngineError,
    );
    await expect(engine.rollback(reach, 1, OPTIONS, soon())).rejects.toThrow(EngineError);
    await expect(engine.uninstall(reach, OPTIONS, soon())).rejects.toThrow(EngineError);
    await expect(engine.content(reach, 1, soon())).rejects.toThrow(EngineError);
    await engine.forget(reach, soon()).catch(() => undefined);
    expect([await mine.statuses(), await mine.value('one')]).toEqual([['deployed'], 'a']);
  });
});

describe.concurrent("Tiller's 20 MiB limit on an answer", () => {
  const filler = (mib: number): string => `# ${'x'.repeat(mib * MIB)}`;

  test('does not hide a history that is larger', async () => {
    const { release, statuses } = await setUp('tiller');
    const chart = (broken: boolean): Chart => ({
      metadata: { name: 'big', version: '1.0.0', annotations: {} },
      templates: [{ name: 'templates/a', data: Buffer.from(JSON.stringify((broken ? invalid : configMap)('a'))) }],
      dependencies: [],
      values: null,
      files: [{ name: 'filler', data: Buffer.from(filler(11)) }],
    });
    await client.call('InstallRelease', { ...release, chart: chart(false), values: { raw: '' } }, soon());
    const upgrade = client.call('UpdateRelease', { ...release, chart: chart(true), values: { raw: '' } }, soon());
    await expect(upgrade).rejects.toThrow('bad key');
    expect(await statuses()).toEqual(['failed', 'deployed']);
  });

  test('keeps out a revision that could not be read back', async () => {
    const { install, statuses, value } = await setUp('tiller');
    const objects = Array.from({ length: 12 }, (_, index) => configMap(`part-${index}`, filler(0.875)));
    await expect(install(...objects)).rejects.toThrow('more than 4 MiB');
    expect([await statuses(), await value('part-0')]).toEqual([[], undefined]);
  });
});
