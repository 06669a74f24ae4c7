import { describe, expect, test } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/built-in.ts';
import { ignoring } from '../../src/kube/errors.ts';
import { claimOf } from '../lab/claims.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';

export function lifecycle(lab: TestLab): void {
  describe.concurrent('lifecycle', () => {
    test('installs, upgrades on a spec change, and uninstalls on delete', async () => {
      const a = await lab.tenant();
      const release = `${a.namespace}-app`;
      await a.install('app', { values: 'greeting: first' });
      expect((await a.read(CONFIG_MAPS, release)).data).toEqual({ greeting: 'first' });

      await a.patch('app', { spec: { values: null } });
      await a.reaches('app', 'Deployed');
      expect((await a.read(CONFIG_MAPS, release)).data).toEqual({ greeting: 'hello' });
      expect((await a.kubectl(['get', 'helmreleases'])).stdout).toMatch(
        new RegExp(`app +${release} +hello +1.0.0 +2 +True +Deployed +2 `),
      );

      await a.remove('app');
      expect(await a.read(CONFIG_MAPS, release)).toBeUndefined();
      expect(await a.history(release)).toEqual([]);
      expect((await a.events()).map(({ reason }) => reason).sort()).toEqual(['Installed', 'Uninstalled', 'Upgraded']);
      const actions = lab
        .auditRecords()
        .filter((line) => line['audit'] === 'release' && line['releaseName'] === release);
      expect(actions.map((line) => line['action'])).toEqual(['install', 'upgrade', 'uninstall']);
    });

    test('the chart from `helm create` gives what plain Helm gives, and keeps its notes and test hook', async () => {
      const a = await lab.tenant();
      await a.install('app', {
        chartName: 'web',
        releaseName: 'site',
        values: 'replicaCount: 3\nimage: {repository: example.test/web}',
      });
      const plain = await a.helm(
        'template',
        'site',
        `${lab.charts.url}/web-0.1.0.tgz`,
        '--set=replicaCount=3,image.repository=example.test/web',
        '--skip-tests',
      );
      const expected = JSON.parse(
        (await a.kubectl(['create', '--dry-run=client', '--filename=-', '-o=jsonpath={@},'], plain)).stdout.replace(
          /^(.*),$/s,
          '[$1]',
        ),
      );
      expect(expected).toHaveLength(3);
      const live = JSON.parse((await a.kubectl(['get', '--filename=-', '-o=json'], plain)).stdout).items;
      // The API server drops empty maps.
      expect(live).toMatchObject(
        JSON.parse(JSON.stringify(expected, (_, value) => (JSON.stringify(value) === '{}' ? undefined : value))),
      );
      expect(await a.helm('get', 'notes', 'site')).toContain('port-forward');
      expect(await a.helm('get', 'hooks', 'site')).toContain('site-web-test-connection');
    });

    test('step 4: a release installed by hand survives an object that is created and deleted under its name', async () => {
      const a = await lab.tenant();
      await a.helm('install', 'by-hand', `${lab.charts.url}/hello-1.0.0.tgz`, '--set=greeting=mine');
      await a.create('thief', { releaseName: 'by-hand' });
      expect(await a.fails('thief', 'ReleaseNotOwned')).toContain('helm-tenancy.dev/adopt');
      await a.remove('thief');
      expect(await a.history('by-hand')).toEqual(['deployed']);
      expect((await a.read(CONFIG_MAPS, 'by-hand')).data.greeting).toBe('mine');
      expect(lab.helmRuns(a)).toEqual([]);
    });

    test('step 3: an object that is recreated while its chart downloads does not get the old spec', async () => {
      const a = await lab.tenant();
      await a.install('app');
      const slow = await lab.heldRepository();
      await a.patch('app', { spec: { repoUrl: slow.url, values: 'greeting: stale' } });
      await slow.requested;
      await a.kubectl(['delete', 'helmrelease/app', '--wait=false']);
      await a.patch('app', { metadata: { finalizers: null } }).catch(ignoring(404));
      await a.create('app');
      slow.release();
      expect((await a.reaches('app', 'Deployed')).status?.revision).toBe(1);
      expect((await a.read(CONFIG_MAPS, `${a.namespace}-app`)).data.greeting).toBe('hello');
    });

    // Nothing is deleted here, so no other guard can end the pass.
    test('step 3: the object is read live before Helm, so an edit during the download keeps the old spec out', async () => {
      const a = await lab.tenant();
      const slow = await lab.heldRepository();
      await a.create('app', { repoUrl: slow.url });
      await slow.requested;
      await a.patch('app', { spec: { suspend: true } });
      slow.release();
      await a.reaches('app', 'Suspended');
      expect(lab.helmRuns(a)).toEqual([expect.stringContaining('--dry-run')]);
      expect(await a.history(`${a.namespace}-app`)).toEqual([]);
    });

    test('suspend stops Helm, even on delete, and keeps the claim', async () => {
      const [a, b] = [await lab.tenant(), await lab.tenant()];
      await a.install('app', { releaseName: 'paused' });
      const runs = lab.helmRuns(a).length;
      await a.patch('app', { spec: { suspend: true, values: 'greeting: later' } });
      await a.reaches('app', 'Suspended');
      await expect(b.create('app', { releaseName: 'paused' })).rejects.toThrow('[NameHeld]');
      expect(lab.helmRuns(a)).toHaveLength(runs);

      await a.patch('app', { spec: { suspend: false } });
      expect((await a.reaches('app', 'Deployed')).status?.revision).toBe(2);
      await a.patch('app', { spec: { suspend: true } });
      await a.remove('app');
      expect(await a.history('paused')).toEqual(['superseded', 'deployed']);
    });

    test('an object that never installed finishes deleting', async () => {
      const a = await lab.tenant();
      await a.create('app', { chartName: 'absent' });
      expect(await a.fails('app', 'ChartUnavailable')).toContain('no chart named absent');
      await a.remove('app');
    });

    test('a namespace with releases finishes deleting, and frees their names', async () => {
      const a = await lab.tenant();
      await a.install('app', { releaseName: 'doomed' });
      await a.create('broken', { chartName: 'absent' });
      await a.tearDown();
      expect(await until('the sweep', async () => (await claimOf(lab.cluster, 'doomed')) === undefined)).toBe(true);
    });
  });
}
