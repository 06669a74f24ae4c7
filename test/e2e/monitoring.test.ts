import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { debianTool } from '../lab/debian-tool.ts';
import { useLab } from '../lab/test-lab.ts';
import { ROOT } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';
import { configMap, deployment, templates } from './objects.ts';

const POLICY = { tenantLabel: 'team', maxAttempts: 1 };
const lab = useLab({ policy: POLICY });
const prometheus = await debianTool('prometheus', 'prometheus');
const monitoring = (file: string): string => join(ROOT, 'manifests/monitoring', file);

/** Starts a Prometheus that scrapes the lab and evaluates the shipped rules, and gives a way to call its API. */
async function startPrometheus(): Promise<(path: string, query?: Record<string, string>) => Promise<any>> {
  const { cluster } = lab;
  const address = async (name: string) => `127.0.0.1:${await cluster.port(name)}`;
  const targets = [await address('webhook-0-health'), await address('reconciler-health')];
  // As the Prometheus operator does, it labels each target with our own namespace.
  const job = {
    job_name: 'lab',
    honor_labels: true,
    static_configs: [{ targets, labels: { namespace: 'helm-tenancy' } }],
  };
  const global = { scrape_interval: '500ms', evaluation_interval: '1s' };
  writeFileSync(
    cluster.path('prometheus.yaml'),
    JSON.stringify({ global, rule_files: [monitoring('alerts.yaml')], scrape_configs: [job] }),
  );
  cluster.processes.start('prometheus', prometheus!, [
    `--config.file=${cluster.path('prometheus.yaml')}`,
    `--storage.tsdb.path=${cluster.path('prometheus')}`,
    `--web.listen-address=${await address('prometheus')}`,
  ]);
  return async (path, query) => {
    const answer: any = await (
      await fetch(`http://${await address('prometheus')}/api/v1/${path}?${new URLSearchParams(query).toString()}`)
    ).json();
    assert.equal(answer.status, 'success', answer.error);
    return answer.data;
  };
}

test.skipIf(prometheus === undefined)(
  "a real Prometheus answers each of the dashboard's queries, and raises the alerts",
  async () => {
    const api = await startPrometheus();
    const [a, b] = [await lab.tenant('a'), await lab.tenant('b')];
    await lab.cluster.kubectl(['label', 'namespace', 'a', 'team=shop']);
    await lab.charts.publish('web', templates(deployment('web'), configMap('settings')));
    await a.install('web', { chartName: 'web' });
    await a.kubectl(['delete', 'configmap/settings']);
    await a.create('stalled', { values: 'not: [yaml' });
    await a.create('paused', { suspend: true });
    await b.create('waiting', { dependsOn: [{ name: 'absent' }] });
    await assert.rejects(b.create('thief', { releaseName: 'a-web' }), /NameHeld/);
    await lab.applyPolicy({ ...POLICY, mode: 'Audit' });
    await b.create('rival', { releaseName: 'a-paused' });

    const { panels, templating } = JSON.parse(readFileSync(monitoring('dashboard.json'), 'utf8'));
    async function shown(tenant: string): Promise<Record<string, string[]>> {
      const variables: Record<string, string> = { tenant, namespace: '.*', __range: '1h', __rate_interval: '1m' };
      const rowsOf = async ({ title, type, targets: [{ expr }] }: any) => {
        const { result } = await api('query', {
          query: expr.replace(/\$(\w+)/g, (_: string, name: string) => variables[name]),
        });
        const row = ({ metric, value }: any) =>
          [...Object.values(metric), ...(type === 'timeseries' ? [] : [Math.round(value[1])])].join(' ');
        return [title, result.map(row).sort()];
      };
      return Object.fromEntries(await Promise.all(panels.map(rowsOf)));
    }
    await until('the dashboard to show it all', async () => {
      expect(await shown('.*')).toEqual({
        HelmReleases: ['5'],
        'Not Ready': ['3'],
        Stalled: ['1'],
        Drifted: ['1'],
        Unhealthy: ['1'],
        'Name conflicts': ['1'],
        'Releases in trouble': ['Drifted', 'NotReady', 'Stalled', 'Unhealthy'],
        'Where they are': [
          'Drifted a shop 1',
          'NotReady a shop 1',
          'NotReady b b 2',
          'Stalled a shop 1',
          'Unhealthy a shop 1',
        ],
        Refused: ['b NameHeld b 1'],
        'Would be refused under Enforce': ['b NameHeld b 1'],
        'Admission time, 99th percentile': ['mutate', 'validate'],
        'Actions on releases': ['install succeeded'],
        'Work that is waiting': ['claims', 'releases'],
      });
      return true;
    });
    expect(await shown('shop')).toMatchObject({ HelmReleases: ['3'], 'Not Ready': ['1'], Refused: [] });
    const [, match = '', label] = /^label_values\((.*), (\w+)\)$/.exec(templating.list[1].query) ?? [];
    expect(await api(`label/${label}/values`, { 'match[]': match })).toEqual(['b', 'shop']);

    await until('the alerts', async () => {
      const { alerts } = await api('alerts');
      const ofTenants = alerts.filter(({ labels }: any) => labels.tenant);
      expect(ofTenants.map(({ labels }: any) => `${labels.alertname.slice(11)} ${labels.namespace}`).sort()).toEqual([
        'Refusals b',
        'ReleaseDrifted a',
        'ReleaseNotReady b',
        'ReleaseStalled a',
        'ReleaseUnhealthy a',
        'WouldRefuse b',
      ]);
      for (const { labels, annotations } of ofTenants)
        expect(annotations.summary).toContain(` in ${labels.namespace} `);
      return true;
    });
  },
);
