import { describe, expect, test } from 'vitest';
import { CONFIG_MAPS, CRDS, SECRETS } from '../../src/api/built-in.ts';
import { ADOPT_ANNOTATION } from '../../src/api/helm-release.ts';
import { chartArchive } from '../lab/chart-repository.ts';
import { policyObject } from '../lab/lab.ts';
import { soon } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { HELM } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';
import { grantEverywhere } from './grants.ts';
import { configMap, DEPLOYMENTS, hook, templates, widget, widgetCrd, widgets, yaml } from './objects.ts';

export const CONTENTS_POLICY = {
  imageRewrites: [{ from: 'docker.io', to: 'mirror.test/hub' }],
  transforms: [{ type: 'listed.test/Widget', labels: ['spec.pod.labels'], images: ['spec.steps.*.image'] }],
};

const DUMP = {
  'templates/dump.yaml': `${yaml({ ...configMap('dump'), data: undefined })}data:\n  values: {{ toJson .Values | quote }}`,
};

export function contents(lab: TestLab): void {
  const crd = (group: string): Promise<any> => lab.cluster.admin.get(CRDS, { name: `widgets.${group}` }, soon());

  describe.concurrent('transforms', () => {
    test('listed types get owner labels and mirrored images; selectors and other types are untouched', async () => {
      const a = await lab.tenant();
      await grantEverywhere(lab, a, ['apiextensions.k8s.io', 'listed.test', 'unlisted.test']);
      const image = `nginx:1.27@sha256:${'a'.repeat(64)}`;
      const spec = { pod: { labels: { a: 'b' } }, steps: [{ image }], image, metadata: { labels: {} } };
      // One map under a YAML anchor serves as both selector and labels.
      const labels = { app: 'web' };
      const pod = { containers: [{ name: 'web', image }] };
      await lab.charts.publish('transformed', {
        'crds/all.yaml': yaml(widgetCrd('listed.test'), widgetCrd('unlisted.test')),
        ...templates(
          {
            apiVersion: 'apps/v1',
            kind: 'Deployment',
            metadata: { name: 'web' },
            spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
          },
          configMap('hooked', hook('post-install')),
          widget('listed.test', 'w', spec),
          widget('unlisted.test', 'w', spec),
        ),
      });
      await a.install('app', { chartName: 'transformed' });

      const owner = {
        'helm-tenancy.dev/owner-kind': 'HelmRelease',
        'helm-tenancy.dev/owner-namespace': a.namespace,
        'helm-tenancy.dev/owner-name': 'app',
      };
      const mirrored = `mirror.test/hub/library/${image}`;
      const deployment = await a.read(DEPLOYMENTS, 'web');
      expect(deployment.spec.selector).toEqual({ matchLabels: labels });
      expect(deployment).toMatchObject({
        metadata: { labels: owner },
        spec: { template: { metadata: { labels: owner }, spec: { containers: [{ image: mirrored }] } } },
      });
      expect((await a.read(CONFIG_MAPS, 'hooked')).metadata.labels).toMatchObject(owner);
      expect((await a.read(widgets('listed.test'), 'w')).spec).toEqual({
        ...spec,
        pod: { labels: { a: 'b', ...owner } },
        steps: [{ image: mirrored }],
      });
      const unlisted = await a.read(widgets('unlisted.test'), 'w');
      expect(unlisted.spec).toEqual(spec);
      expect(unlisted.metadata.labels).toEqual({ 'app.kubernetes.io/managed-by': 'Helm' });
    });

    test('a malformed path is refused at admission, with its position', async () => {
      const policy = policyObject({ transforms: [{ type: 'Pod', images: ['spec.containers[0].image'] }] });
      const { stderr } = await lab.cluster.tryKubectl(['apply', '--filename=-'], policy);
      expect(stderr).toContain('spec.transforms[0].images[0]: "spec.containers[0].image" at character 16');
    });
  });

  describe.concurrent('values', () => {
    test('reach Helm untouched, after valuesFrom, and a change to a source upgrades', async () => {
      const a = await lab.tenant();
      const { namespace } = a;
      await lab.charts.publish('dump', DUMP);
      const valuesFrom = [
        { kind: 'ConfigMap', name: 'base' },
        { kind: 'Secret', name: 'keys', key: 'k' },
        { kind: 'Secret', name: 'none', optional: true },
      ];
      await a.create('app', {
        chartName: 'dump',
        valuesFrom,
        values: '\ufeffflag: yes\r\nmode: 0755\r\ntime: 1:30\r\nlast: inline\r\n',
      });
      expect(await a.fails('app', 'ValuesUnavailable')).toContain(`ConfigMap ${namespace}/base`);

      await a.kube.create(
        CONFIG_MAPS,
        configMap('base', { namespace }, { 'values.yaml': 'a: base\nb: base\nlast: base' }),
        soon(),
      );
      const secret = (k: string) => ({ metadata: { namespace, name: 'keys' }, stringData: { k } });
      await a.kube.create(SECRETS, secret('b: first-s3cret'), soon());
      await a.reaches('app', 'Deployed');
      const values = async () => JSON.parse((await a.read(CONFIG_MAPS, 'dump')).data.values);
      expect(await values()).toEqual({
        a: 'base',
        b: 'first-s3cret',
        flag: true,
        mode: 493,
        time: '1:30',
        last: 'inline',
      });

      await a.kube.replace(SECRETS, secret('b: second-s3cret'), soon());
      await until('the upgrade', async () => (await values()).b === 'second-s3cret');
      expect(lab.helmRuns(a).join()).not.toContain('s3cret');
    });

    test.each([
      [
        'a template that fails with one',
        'RenderFailed',
        'key: t0p-s3cret',
        { 'templates/x.yaml': '{{ fail (print "bad " .Values.key " " (b64enc .Values.key)) }}' },
        'bad t0p-s3cret',
      ],
      [
        'an object that is invalid because of one',
        'InstallFailed',
        'key: t0p-s3cret!',
        { 'templates/x.yaml': yaml(configMap('x', { labels: { a: 'x{{ upper .Values.key }}' } })) },
        'Invalid value',
      ],
      [
        'values that are not YAML',
        'ValuesInvalid',
        'a: b\nkey: t0p-s3cret: x',
        DUMP,
        'spec.values is not valid YAML at line 2',
      ],
      ['values with an unknown anchor', 'ValuesInvalid', 'key: *t0p-s3cret', DUMP, 'spec.values is not'],
    ])('%s shows in no Event or log', async (_, reason, values, files, expected) => {
      const a = await lab.tenant();
      await lab.charts.publish(a.namespace, files);
      await a.create('app', { chartName: a.namespace, values });
      const message = await a.fails('app', reason);
      expect(message).toContain(expected);
      const events = await until('the Event', async () => ((await a.events()).length > 0 ? a.events() : undefined));
      expect([JSON.stringify(events), lab.cluster.processes.log('reconciler')].join()).not.toMatch(/s3cret|dDBwLXMz/i);
      await a.remove('app');
    });

    test("where a Secret went in, Helm's own error goes into a Secret, which goes once the release is Ready", async () => {
      const a = await lab.tenant();
      const template = '{{ if .Values.url }}\n{{ fail (urlParse .Values.url).userinfo }}{{ end }}';
      await lab.charts.publish(a.namespace, { ...DUMP, 'templates/db.yaml': template });
      const secret = (text: string) => ({
        metadata: { namespace: a.namespace, name: 'db' },
        stringData: { 'values.yaml': text },
      });
      await a.kube.create(SECRETS, secret('url: db://app:hunter2x@host/name'), soon());
      await a.create('app', { chartName: a.namespace, valuesFrom: [{ kind: 'Secret', name: 'db' }] });
      const message = await a.fails('app', 'RenderFailed');
      expect(message).toContain(`template ${a.namespace}/templates/db.yaml, line 2 failed`);
      const events = await until('the Event', async () => ((await a.events()).length > 0 ? a.events() : undefined));
      expect([message, JSON.stringify(events), lab.cluster.processes.log('reconciler')].join()).not.toContain(
        'hunter2x',
      );
      const command = /kubectl (.*) \| base64 -d/.exec(message)?.[1]?.split(' ') ?? [];
      expect(atob((await a.kubectl(command)).stdout)).toContain('app:hunter2x');

      await a.kube.replace(SECRETS, secret('{}'), soon());
      await a.reaches('app', 'Deployed');
      expect((await a.kubectl(command)).stderr).toContain('NotFound');
    });

    test("a schema's external $ref is not fetched, in a packed subchart either, and the rest of it applies", async () => {
      const a = await lab.tenant();
      const schema = JSON.stringify({
        properties: { a: { $ref: `${lab.charts.url}/bait.json` }, size: { type: 'integer' } },
      });
      const sub = await chartArchive('sub', '1.0.0', {
        'values.schema.json': JSON.stringify({ $schema: `${lab.charts.url}/bait-meta.json` }),
      });
      await lab.charts.publish('schema', {
        ...DUMP,
        'values.schema.json': `\ufeff${schema}`,
        'charts/sub-1.0.0.tgz': sub,
      });
      await a.install('app', { chartName: 'schema', values: 'a: 1' });
      await a.patch('app', { spec: { values: 'size: large' } });
      expect(await a.fails('app', 'RenderFailed')).toContain('size');
      expect(lab.charts.requests.filter(({ path }) => path.includes('bait'))).toEqual([]);
      await a.remove('app');
    });
  });

  describe.concurrent("a chart's CRDs", () => {
    test('Create makes them, only CreateReplace updates them, and nothing deletes them', async () => {
      const a = await lab.tenant();
      await grantEverywhere(lab, a, ['apiextensions.k8s.io', 'modes.test']);
      for (const [version, description] of [
        ['1.0.0', 'first'],
        ['2.0.0', 'second'],
      ]) {
        const files = {
          'crds/crd.yaml': yaml(widgetCrd('modes.test', description)),
          ...templates(widget('modes.test', 'w'), widgetCrd('templated.test')),
        };
        await lab.charts.publish('modes', files, version);
      }
      const description = async () => (await crd('modes.test')).spec.versions[0].schema.openAPIV3Schema.description;

      await a.create('app', { chartName: 'modes', version: '1.0.0', crds: 'Skip' });
      expect(await a.fails('app', 'RenderFailed')).toContain('does not serve modes.test/v1 Widget');
      expect(await crd('modes.test')).toBeUndefined();
      for (const [spec, expected] of [
        [{ crds: null }, 'first'],
        [{ version: '2.0.0' }, 'first'],
        [{ crds: 'CreateReplace' }, 'second'],
      ]) {
        await a.patch('app', { spec });
        await a.reaches('app', 'Deployed');
        expect(await description()).toBe(expected);
      }
      await a.remove('app');
      expect(await a.read(widgets('modes.test'), 'w')).toBeUndefined();
      for (const group of ['modes.test', 'templated.test'])
        expect((await crd(group)).metadata.deletionTimestamp).toBeUndefined();
    });

    test('one that an admin installed, or that a disabled subchart holds, asks no right of the tenant', async () => {
      const a = await lab.tenant();
      await lab.cluster.kubectl(['create', '--filename=-'], widgetCrd('shared.test'));
      await lab.charts.publish('shared', {
        'Chart.yaml': yaml({
          apiVersion: 'v2',
          name: 'shared',
          version: '1.0.0',
          dependencies: [{ name: 'sub', version: '1.0.0', condition: 'sub.enabled' }],
        }),
        'charts/sub-1.0.0.tgz': await chartArchive('sub', '1.0.0', {
          'crds/crd.yaml': yaml(widgetCrd('disabled.test')),
        }),
        'crds/crd.yaml': yaml(widgetCrd('shared.test', 'newer')),
        ...DUMP,
      });
      await a.install('app', { chartName: 'shared', values: 'sub: {enabled: false}' });
      expect(await crd('disabled.test')).toBeUndefined();
      expect(JSON.stringify(await crd('shared.test'))).not.toContain('newer');
    });

    test('a chart whose CRDs are new can still use lookup and capabilities, and 64-bit numbers', async () => {
      const a = await lab.tenant();
      await grantEverywhere(lab, a, ['apiextensions.k8s.io', 'old-api.test', 'lookup.test']);
      const needs = {
        'old-api': `{{ if not (.Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget") }}
${yaml({ apiVersion: 'policy/v1beta1', kind: 'PodDisruptionBudget', metadata: { name: 'old' } })}{{ end }}`,
        lookup: '# {{ (lookup "v1" "ServiceAccount" .Release.Namespace "helm-tenancy-deployer").metadata.uid }}',
      };
      for (const [name, template] of Object.entries(needs)) {
        await lab.charts.publish(`needs-${name}`, {
          'crds/crd.yaml': yaml(widgetCrd(`${name}.test`)).replace(
            'description: first',
            'maximum: 9223372036854775807',
          ),
          'templates/needs.yaml': template,
          ...templates(widget(`${name}.test`, 'w')),
        });
        await a.install(name, { chartName: `needs-${name}` });
        expect(await a.read(widgets(`${name}.test`), 'w')).toBeDefined();
      }
    });

    test('CreateReplace replaces nothing else, and adopting a release deletes none that its chart dropped', async () => {
      const a = await lab.tenant();
      await grantEverywhere(lab, a, ['apiextensions.k8s.io']);
      await lab.charts.publish('moved', templates(configMap('mine', {}, { by: 'hand' }), widgetCrd('moved.test')));
      await lab.cluster.run(HELM[4], ['install', 'moved', `${lab.charts.url}/moved-1.0.0.tgz`, `-n=${a.namespace}`]);
      await lab.charts.publish(
        'moved',
        { 'crds/all.yaml': yaml(configMap('mine'), widgetCrd('moved.test')), ...DUMP },
        '2.0.0',
      );
      await a.kubectl(['annotate', 'configmap/mine', 'helm.sh/resource-policy=keep']);
      const adopt = { annotations: { [ADOPT_ANNOTATION]: 'replace' } };
      await a.create('app', { chartName: 'moved', releaseName: 'moved', crds: 'CreateReplace' }, adopt);
      await a.reaches('app', 'Deployed');
      expect(await a.event('LeftBehind')).toContain('CustomResourceDefinition widgets.moved.test');
      expect((await crd('moved.test')).metadata.deletionTimestamp).toBeUndefined();
      expect((await a.read(CONFIG_MAPS, 'mine')).data).toEqual({ by: 'hand' });
    });

    test('none is created for a spec that changed while its chart downloaded', async () => {
      const a = await lab.tenant();
      await grantEverywhere(lab, a, ['apiextensions.k8s.io']);
      await lab.charts.publish('stale', { 'crds/crd.yaml': yaml(widgetCrd('stale.test')), ...DUMP });
      const slow = await lab.heldRepository();
      await a.create('app', { chartName: 'stale', repoUrl: slow.url });
      await slow.requested;
      await a.patch('app', { spec: { suspend: true } });
      slow.release();
      await a.reaches('app', 'Suspended');
      expect(await crd('stale.test')).toBeUndefined();
    });

    test('none is created when the rest of the chart is refused', async () => {
      const a = await lab.tenant();
      await grantEverywhere(lab, a, ['apiextensions.k8s.io']);
      await lab.charts.publish('half', {
        'crds/crd.yaml': yaml(widgetCrd('half.test')),
        ...templates(widget('half.test', 'w')),
      });
      await a.create('app', { chartName: 'half' });
      expect(await a.fails('app', 'Forbidden')).toContain('widgets.half.test');
      expect(await crd('half.test')).toBeUndefined();
      await a.remove('app');
    });
  });
}
