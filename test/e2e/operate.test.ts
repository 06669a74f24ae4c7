import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { debianTool } from '../lab/debian-tool.ts';
import { useLab } from '../lab/test-lab.ts';
import { ROOT } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';

const read = (path: string): string => readFileSync(join(ROOT, path), 'utf8');
const lab = useLab({ auditRules: parse(read('manifests/monitoring/audit-policy.yaml')).rules });
const promtool = await debianTool('prometheus', 'promtool');

async function metrics(): Promise<string[]> {
  const scrape = async (name: string) =>
    (await fetch(`http://127.0.0.1:${await lab.cluster.port(`${name}-health`)}/metrics`)).text();
  return Promise.all(['webhook-0', 'reconciler'].map(scrape));
}

beforeAll(async () => {
  const [a, b] = [await lab.tenant('team-a'), await lab.tenant('team-b')];
  await a.install('mydb', { values: 'greeting: s3cret' });
  await assert.rejects(b.create('mydb', { releaseName: 'team-a-mydb' }), /\[NameHeld\]/);
});

test('the documented jq line and the sample audit policy both show who tried to take a name', async () => {
  const [, filter = ''] = /jq -r '(.*)'/.exec(read('docs/audit.md')) ?? [];
  const rows = await until('both records', async () => {
    const { stdout } = await execa(join(ROOT, '.tools/jq/bin/jq'), ['-r', filter, lab.cluster.path('webhook-0.log')]);
    return stdout.includes('denied') && stdout.split('\n').map((row) => row.split('\t'));
  });
  expect(rows).toEqual([
    [expect.stringMatching(/^20.*Z$/), 'team-a', 'helm.bitnami.com/HelmRelease/team-a/mydb', 'allowed', 'Claimed'],
    [expect.stringMatching(/^20.*Z$/), 'team-b', 'helm.bitnami.com/HelmRelease/team-b/mydb', 'denied', 'NameHeld'],
  ]);

  const event = await until('the audit event', () =>
    lab.apiAudit().find(({ objectRef }) => objectRef.namespace === 'team-b'),
  );
  expect(event.annotations).toMatchObject({
    'claims.helm-tenancy.dev/verdict': 'denied',
    'claims.helm-tenancy.dev/holder': rows[0]?.[2],
  });
  expect(JSON.stringify(lab.apiAudit())).not.toContain('s3cret');
});

test('the metrics count what happened, name no release, and are the ones that the docs and alerts name', async () => {
  const a = await lab.tenant();
  await lab.applyPolicy({ mode: 'Audit' });
  for (const name of ['first', 'duplicate']) await a.create(name, { releaseName: 'team-twice', suspend: true });
  const text = await until('the conflict', async () => {
    const all = (await metrics()).join('\n');
    return all.includes('helm_tenancy_conflicts{kind="helm.bitnami.com/HelmRelease"} 1') && all;
  });
  expect(text).toContain(
    'helm_tenancy_admission_decisions_total{phase="validate",verdict="denied",reason="NameHeld"} 1',
  );
  expect(text).toContain('helm_tenancy_release_actions_total{action="install",outcome="succeeded"} 1');
  expect(text).toContain('helm_tenancy_stuck_deletions 0');
  expect(
    Number(/^helm_tenancy_certificate_expiry_timestamp_seconds (.*)/m.exec(text)?.[1]) - Date.now() / 1000,
  ).toBeGreaterThan(364 * 86_400);
  expect(text).toContain('refusals_total{namespace="team-b",tenant="team-b",reason="NameHeld",mode="Enforce"} 1');
  expect(text).not.toMatch(/mydb|twice/);

  const namesIn = (source: string) =>
    new Set(source.match(/helm_tenancy_\w+/g)?.map((name) => name.replace(/_(bucket|sum|count)$/, '')));
  expect(namesIn(read('docs/reference/metrics.md'))).toEqual(namesIn(text));
  expect(namesIn(read('manifests/monitoring/alerts.yaml')).difference(namesIn(text))).toEqual(new Set());
});

test.skipIf(promtool === undefined)('promtool accepts the metrics, and the alerts fire when they should', async () => {
  for (const input of await metrics()) await execa(promtool!, ['check', 'metrics'], { input });
  expect((await execa(promtool!, ['check', 'rules', join(ROOT, 'manifests/monitoring/alerts.yaml')])).stdout).toContain(
    'SUCCESS',
  );
  expect((await execa(promtool!, ['test', 'rules', join(ROOT, 'test/telemetry/alerts.test.yaml')])).stdout).toContain(
    'SUCCESS',
  );
});
