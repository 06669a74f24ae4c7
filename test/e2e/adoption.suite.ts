import { describe, expect, test } from 'vitest';
import { CONFIG_MAPS, SECRETS, VOLUME_CLAIMS } from '../../src/api/built-in.ts';
import { ADOPT_ANNOTATION } from '../../src/api/helm-release.ts';
import { HAND_OVER_ANNOTATION } from '../../src/naming/hand-over.ts';
import type { Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { uidOf } from './arrange.ts';
import { configMap, DEPLOYMENTS, deployment, templates, volumeClaim } from './objects.ts';

const adopt = (how = 'true') => ({ annotations: { [ADOPT_ANNOTATION]: how } });

export function adoption(lab: TestLab): void {
  const generated = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'db' },
    stringData: { password: '{{ randAlphaNum 9 }}' },
  };

  /** A release with a volume claim and a generated password, installed with the helm CLI. Version 2 has no claim. */
  async function byHand(): Promise<{ a: Tenant; spec: object }> {
    const a = await lab.tenant();
    const name = a.namespace;
    await lab.charts.publish(
      name,
      templates(generated, deployment('web', 'web:1', { replicas: 1 }), volumeClaim('data')),
    );
    await lab.charts.publish(name, templates(generated, deployment('web', 'web:2', { replicas: 1 })), '2.0.0');
    await a.helm('install', name, `${lab.charts.url}/${name}-1.0.0.tgz`, '--set=db.user=app,db.key=hunter2,size=3');
    return {
      a,
      spec: { chartName: name, releaseName: name, version: '1.0.0', values: 'size: 3\ndb: {key: hunter2, user: app}' },
    };
  }

  describe.concurrent('adoption', () => {
    test('needs the annotation, and writes no revision when chart and values match', async () => {
      const { a, spec } = await byHand();
      const before = await a.read(SECRETS, 'db');
      await a.create('app', spec);
      await a.reaches('app', 'ReleaseNotOwned');
      await a.patch('app', { metadata: adopt() });
      await a.reaches('app', 'Deployed');
      expect([await a.history(a.namespace), await a.read(SECRETS, 'db')]).toEqual([['deployed'], before]);
      await a.patch('app', { metadata: { annotations: null } });
      await a.remove('app');
      expect([await a.history(a.namespace), await a.read(SECRETS, 'db')]).toEqual([[], undefined]);
    });

    test('stops before any write if it would lose something, until that is accepted', async () => {
      const { a, spec } = await byHand();
      await a.create('app', { ...spec, chartName: 'hello', values: 'db: {user: other}' }, adopt());
      const message = await a.fails('app', 'AdoptionUnsafe');
      expect(message).toContain(
        `replace chart "${a.namespace}" with "hello"; delete PersistentVolumeClaim ${a.namespace}/data`,
      );
      expect(message).toContain('drop the values db.key, size.');
      expect(message).not.toContain('hunter2');
      await a.patch('app', { spec: { ...spec, version: '2.0.0' } });
      expect(await a.fails('app', 'AdoptionUnsafe')).toContain(
        `would delete PersistentVolumeClaim ${a.namespace}/data. Nothing`,
      );
      expect(await a.history(a.namespace)).toEqual(['deployed']);

      // Helm 4 installed it with server-side apply, which would now stop at this field.
      await a.kubectl(['scale', 'deployment/web', '--replicas=4']);
      await a.patch('app', { metadata: adopt('replace') });
      await a.reaches('app', 'DataAtRisk');
      await a.patch('app', { spec: { allowDelete: ['PersistentVolumeClaim/data'] } });
      await a.reaches('app', 'Deployed');
      expect(await a.history(a.namespace)).toEqual(['superseded', 'deployed']);
      expect((await a.read(DEPLOYMENTS, 'web')).spec.replicas).toBe(1);
    });

    test.each(['uninstalling', 'pending-upgrade'])('takes no release that is %s', async (status) => {
      const { a, spec } = await byHand();
      const name = `sh.helm.release.v1.${a.namespace}.v1`;
      await a.kubectl(['label', `secret/${name}`, `status=${status}`, '--overwrite']);
      const record = await a.read(SECRETS, name);
      await a.create('app', spec, adopt('replace'));
      await a.reaches('app', 'AdoptionUnsafe');
      await a.remove('app');
      expect(await a.read(SECRETS, name)).toEqual(record);
    });

    test('applies the patches of its spec', async () => {
      const { a, spec } = await byHand();
      await a.install('app', { ...spec, patches: [{ type: 'Deployment', patch: { spec: { replicas: 2 } } }] }, adopt());
      expect((await a.read(DEPLOYMENTS, 'web')).spec.replicas).toBe(2);
    });

    test('a successor that is deleted first leaves the release to the object that handed it over', async () => {
      const { a, spec } = await byHand();
      await a.install('old', { ...spec, deletionPolicy: 'Orphan' }, adopt());
      await a.patch('old', { metadata: { annotations: { [HAND_OVER_ANNOTATION]: 'new' } } });
      await a.install('new', spec, adopt());
      const uid = await uidOf(a, VOLUME_CLAIMS, 'data');
      await a.remove('new');
      expect([await a.history(a.namespace), await uidOf(a, VOLUME_CLAIMS, 'data')]).toEqual([['deployed'], uid]);
      expect(await a.event('LeftBehind')).toContain(`HelmRelease ${a.namespace}/old`);
    });

    test('a hand-over to another namespace is refused, saying why', async () => {
      const [a, b] = [await lab.tenant(), await lab.tenant()];
      const annotations = { [HAND_OVER_ANNOTATION]: `${b.namespace}/next` };
      await a.install('app', { deletionPolicy: 'Orphan' }, { annotations });
      await expect(b.create('next', { releaseName: `${a.namespace}-app` }, adopt())).rejects.toThrow(
        /second copy.*\[HandOverElsewhere\]/,
      );
    });

    test('a volume claim in the way is never to be removed, and the own Namespace is left out', async () => {
      const a = await lab.tenant();
      const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: '{{ .Release.Namespace }}' } };
      await lab.charts.publish(a.namespace, templates(namespace, configMap('cm'), volumeClaim('data')));
      await lab.charts.publish(a.namespace, templates(namespace, configMap('cm')), '2.0.0');
      await a.kubectl(['create', '--filename=-'], volumeClaim('data'));
      await a.create('app', { chartName: a.namespace, version: '1.0.0' });
      expect(await a.fails('app', 'ObjectConflict')).not.toMatch(/remove|delete|Namespace/i);
      await a.patch('app', { spec: { version: '2.0.0' } });
      await a.reaches('app', 'Deployed');
      await a.remove('app');
      expect([
        await a.read(CONFIG_MAPS, 'cm'),
        (await a.kubectl(['create', 'configmap', 'still-here'])).failed,
      ]).toEqual([undefined, false]);
    });
  });
}
