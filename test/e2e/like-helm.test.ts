import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { CRDS } from '../../src/api/built-in.ts';
import { Dice } from '../lab/dice.ts';
import { HANDS_FREE } from '../lab/lab.ts';
import type { Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { HELM } from '../lab/tools.ts';
import { grantEverywhere } from './grants.ts';
import { configMap, deployment, failingHook, hook, secret, templates, widget, widgetCrd, yaml } from './objects.ts';

// Plain Helm is the oracle. SEED and CHARTS choose other charts, and more of them.

const lab = useLab({
  policy: { ...HANDS_FREE, maxAttempts: 1 },
  auditRules: [{ level: 'Metadata', verbs: ['create', 'patch'], userGroups: ['system:authenticated'] }],
});
const SEED = process.env['SEED'] ?? '1';
const CHARTS = Number(process.env['CHARTS'] ?? 3);
const EVENTS = ['install', 'upgrade', 'rollback', 'delete'].flatMap((action) => [`pre-${action}`, `post-${action}`]);
const POLICIES = ['', 'before-hook-creation', 'hook-succeeded', 'hook-failed', 'before-hook-creation,hook-succeeded'];

/** Each name has one kind for good, and is in a version, or changed there, by chance. */
function generated(dice: Dice, group: string, ...more: object[]): Record<string, string> {
  const v = () => String(dice.below(2));
  const some = <T>(all: T[]): T[] => all.filter(() => dice.below(3) > 0);
  const kept = { annotations: { 'helm.sh/resource-policy': 'keep' } };
  const ports = some([80, 443])
    .concat(8080)
    .map((port) => ({ name: `p${port}`, port }));
  const hooks = some([0, 1, 2, 3, 4, 5]).map((index) => {
    const { annotations } = hook(dice.shuffled(EVENTS).slice(0, 3).join());
    const policy = dice.pick(POLICIES);
    const rules = {
      'helm.sh/hook-weight': String(dice.below(3) - 1),
      ...(policy && { 'helm.sh/hook-delete-policy': policy }),
    };
    return configMap(`hook-${index}`, { annotations: { ...annotations, ...rules } }, { v: v() });
  });
  const objects = some<object>([
    deployment('web', `web:${v()}`, dice.below(2) ? { minReadySeconds: 5 } : {}),
    { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' }, spec: { clusterIP: 'None', ports } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'web', labels: { [`l${v()}`]: 'x' } } },
    widget(group, 'w', { [`k${v()}`]: v() }),
    secret('password', { password: `p${v()}` }),
    configMap('kept', kept, { v: v() }),
    configMap('plain', {}, { [`k${v()}`]: '{{ .Values.greeting }} {{ .Release.IsUpgrade }}' }),
  ]);
  const items = [configMap('listed'), ...some([configMap('listed-too', {}, { v: v() })])];
  return {
    ...templates(...dice.shuffled([...objects, ...hooks, ...more])),
    'templates/list.yaml': yaml({ apiVersion: 'v1', kind: 'List', items }),
    'crds/crd.yaml': yaml(widgetCrd(group, `described ${v()}`)),
    'templates/NOTES.txt': `notes ${v()}`,
    'charts/sub/Chart.yaml': '{apiVersion: v2, name: sub, version: 1.0.0}',
    'charts/sub/templates/cm.yaml': yaml(configMap(`sub-${v()}`)),
  };
}

/** A CRD has no namespace, so each of the two releases has a group of its own. */
const groupOf = ({ namespace }: Tenant): string => `${namespace}.test`;

/** Leaves out the known differences: our own marks, and Helm's on a hook. */
function comparable({ kind, metadata, data, spec }: any) {
  const isHook = metadata.annotations?.['helm.sh/hook'] !== undefined;
  const ours = isHook ? /^(helm-tenancy.dev|meta.helm.sh|app.kubernetes.io)\// : /^helm-tenancy.dev\//;
  const theirs = (map: object = {}) => Object.entries(map).filter(([key]) => !ours.test(key));
  return {
    kind,
    name: metadata.name,
    labels: theirs(metadata.labels),
    annotations: theirs(metadata.annotations),
    data,
    spec,
  };
}

/** Hooks by name and other objects by kind, since Helm creates those of one kind all at once. */
function creations({ namespace }: Tenant): string[] {
  // A hook's leftover object may be applied over, or made again.
  const isHookRun = (it: any) => it.responseStatus?.code === 200 && it.objectRef.name.startsWith('hook-');
  return lab
    .apiAudit()
    .filter((it) => it.objectRef?.namespace === namespace && (it.responseStatus?.code === 201 || isHookRun(it)))
    .filter((it) => !it.requestURI.includes('dryRun') && !/^(sh\.helm|helm-tenancy|default$)/.test(it.objectRef.name))
    .filter((it) => /^(configmaps|secrets|services|serviceaccounts|deployments|widgets)$/.test(it.objectRef.resource))
    .map(({ objectRef: { name, resource } }) => (name.startsWith('hook-') ? name : resource))
    .filter((it, at, all) => it.startsWith('hook-') || it !== all[at - 1]);
}

async function stateOf(tenant: Tenant) {
  const release = `${tenant.namespace}-app`;
  const kinds = `cm,secret,svc,sa,deploy,widgets.${groupOf(tenant)}`;
  const stdout = await lab.cluster.kubectl(['get', kinds, '-l=owner!=helm', '-o=json', `-n=${tenant.namespace}`]);
  const live = JSON.parse(stdout).items.filter(({ metadata }: any) => !metadata.name.startsWith('helm-tenancy'));
  const history = await tenant.history(release);
  const record = history.length > 0 ? JSON.parse(await tenant.helm('status', release, '--output=json')) : undefined;
  const documents = (text = '') => parseAllDocuments(text).map((it) => it.toJS());
  const state = {
    history,
    live: live.map(comparable),
    crd: (await tenant.read(CRDS, `widgets.${groupOf(tenant)}`)).spec,
    order: creations(tenant),
    values: record?.config,
    notes: record?.info.notes,
    sources: [...new Set(record?.manifest.match(/^# Source: .*/gm))],
    objects: documents(record?.manifest)
      .flatMap((it) => it?.items ?? it ?? [])
      .map(comparable),
    hooks: record?.hooks?.map(({ name, events, weight, delete_policies = ['before-hook-creation'] }: any) => [
      name,
      events,
      weight,
      delete_policies,
    ]),
  };
  // Our marks are on pod templates too.
  const text = JSON.stringify(state, (key, value) => (key.startsWith('helm-tenancy.dev/') ? undefined : value));
  return JSON.parse(text.replaceAll(tenant.namespace, 'NAMESPACE'));
}

test.concurrent.each(Array.from({ length: CHARTS }, (_, index) => `${SEED}-${index}`))(
  'chart %s goes through its life as it does under plain Helm',
  async (seed) => {
    const [ours, plain] = [await lab.tenant(), await lab.tenant()];
    const chartName = `chart-${seed}`;
    const [ourCharts, plainCharts] = [await lab.repository(), await lab.repository()];
    for (const [tenant, charts] of [
      [ours, ourCharts],
      [plain, plainCharts],
    ] as const) {
      const [dice, group] = [new Dice(seed), groupOf(tenant)];
      const versions = [generated(dice, group), generated(dice, group), generated(dice, group, failingHook('bad'))];
      for (const [index, files] of versions.entries()) await charts.publish(chartName, files, `${index + 1}.0.0`);
    }
    await grantEverywhere(lab, ours, [CRDS.group, groupOf(ours)]);
    const release = `${plain.namespace}-app`;
    const asAdmin = async (...args: string[]) => {
      const { failed, stderr } = await lab.cluster.run(HELM[4], [...args, `--namespace=${plain.namespace}`]);
      if (failed) throw new Error(stderr);
    };
    const helm = (verb: string, major: number) =>
      asAdmin(verb, release, `${plainCharts.url}/${chartName}-${major}.0.0.tgz`, '--set=greeting=hi');
    const upgrade = (major: number, reason: string) =>
      ours.patch('app', { spec: { version: `${major}.0.0` } }).then(() => ours.reaches('app', reason));
    const agree = async (step: string, ...work: Promise<unknown>[]) => {
      await Promise.all(work);
      expect(await stateOf(ours), step).toEqual(await stateOf(plain));
    };

    await agree(
      'install',
      ours.install('app', { repoUrl: ourCharts.url, chartName, version: '1.0.0', values: 'greeting: hi' }),
      helm('install', 1),
    );
    await agree('upgrade', upgrade(2, 'Deployed'), helm('upgrade', 2));
    const rolledBack = helm('upgrade', 3).catch(() => asAdmin('rollback', release, '2'));
    await agree('failed upgrade and rollback', upgrade(3, 'UpgradeFailed'), rolledBack);
    await agree('uninstall', ours.remove('app'), asAdmin('uninstall', release));
  },
);

describe.concurrent.each([3, 4] as const)('Helm %i', (major) => {
  test('can read, test, upgrade, roll back and uninstall what we wrote', async () => {
    const a = await lab.tenant();
    const release = `${a.namespace}-app`;
    const chart = {
      apiVersion: 'v2',
      name: a.namespace,
      version: '1.0.0',
      dependencies: [{ name: 'sub', version: '1.0.0' }],
    };
    await lab.charts.publish(a.namespace, {
      ...templates(configMap('cm', {}, { v: '{{ .Values.v }}' }), configMap('check', hook('test'))),
      'Chart.yaml': JSON.stringify(chart),
      'charts/sub/Chart.yaml': '{apiVersion: v2, name: sub, version: 1.0.0}',
    });
    await a.install('app', { chartName: a.namespace, values: 'v: one', deletionPolicy: 'Orphan' });
    await a.remove('app');
    const helm = async (...args: string[]) => {
      const { stdout, stderr, failed } = await lab.cluster.run(HELM[major], [...args, `--namespace=${a.namespace}`]);
      return failed ? Promise.reject(new Error(stderr)) : stdout;
    };
    const value = async () => (await a.kubectl(['get', 'cm/cm', '-o=jsonpath={.data.v}'])).stdout;

    for (const args of [['list'], ['status', release], ['history', release]])
      expect(await helm(...args)).toContain('deployed');
    expect(await helm('get', 'all', release)).toContain(`# Source: ${a.namespace}/templates/all.yaml`);
    expect(await helm('get', 'metadata', release)).toContain('DEPENDENCIES: sub');
    expect(await helm('test', release)).toContain('Succeeded');
    await helm('upgrade', release, `${lab.charts.url}/${a.namespace}-1.0.0.tgz`, '--set=v=two');
    expect(await value()).toBe('two');
    await helm('rollback', release, '1');
    expect(await value()).toBe('one');
    await helm('uninstall', release);
    expect([await value(), await a.history(release)]).toEqual(['', []]);
  });
});
